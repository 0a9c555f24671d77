//! A server's certificate, and the authority that signs its clients'.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

pub struct Tls {
    config: ServerConfig,
    verifies_clients: bool,
}

pub(super) fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the audit log links it already")]
    Arc::new(rustls::crypto::ring::default_provider())
}

fn pem(path: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem(path)?).collect();
    let all = all.with_context(|| format!("{} is not in PEM", path.display()))?;
    ensure!(!all.is_empty(), "{} holds no certificate in PEM", path.display());
    Ok(all)
}

impl Tls {
    /// With `client_authorities`, only a client whose certificate one of them has signed can connect.
    pub fn load(chain: &Path, key: &Path, client_authorities: Option<&Path>) -> Result<Self> {
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let builder = match client_authorities {
            None => builder.with_no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                for authority in certificates(path)? {
                    roots.add(authority).with_context(|| format!("cannot trust {}", path.display()))?;
                }
                let verifier =
                    WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build()?;
                builder.with_client_cert_verifier(verifier)
            }
        };
        let secret = PrivateKeyDer::from_pem_slice(&pem(key)?)
            .with_context(|| format!("{} holds no unencrypted private key in PEM", key.display()))?;
        let config = builder
            .with_single_cert(certificates(chain)?, secret)
            .with_context(|| format!("cannot use {} with the key {}", chain.display(), key.display()))?;
        Ok(Self { config, verifies_clients: client_authorities.is_some() })
    }

    pub fn verifies_clients(&self) -> bool {
        self.verifies_clients
    }

    pub(super) fn acceptor(mut self, protocols: &[&[u8]]) -> TlsAcceptor {
        self.config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
        Arc::new(self.config).into()
    }
}
