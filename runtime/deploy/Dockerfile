# From the repository's root: docker build --file runtime/deploy/Dockerfile --tag gatewright:0.2.0 .

FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path compiler/cli --root /built

FROM debian:trixie-slim
# For an issuer's keys, an upstream or a webhook on HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /built/bin/gatewright /usr/local/bin/
# A new volume takes its owner from this folder. The home holds the default file of state.
RUN install --directory --owner 10001 --group 10001 --mode 0700 /var/lib/gatewright
ENV HOME=/var/lib/gatewright
USER 10001:10001
ENTRYPOINT ["gatewright"]
CMD ["--help"]
