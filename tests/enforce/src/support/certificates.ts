// An authority of the tests' own, and certificates that it has signed.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { scratch } from "./project.js";

export interface Certificates {
  /** The paths of files in PEM. */
  authority: string;
  client: { cert: string; key: string };
  /** For a server on loopback that accepts only this authority's clients. */
  arguments: string[];
}

export function certificates(): Certificates {
  const folder = scratch();
  const make = (name: string, more: string): Certificates["client"] => {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`;
    const command = `${request} -keyout ${name}.key -out ${name}.pem ${more}`;
    execFileSync("openssl", command.trim().split(" "), { cwd: folder, stdio: "pipe" });
    return { cert: join(folder, `${name}.pem`), key: join(folder, `${name}.key`) };
  };
  const signed =
    "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
  const [{ cert: authority }, server, client] = [
    make("ca", ""),
    make("server", signed),
    make("client", signed),
  ];
  return {
    authority,
    client,
    arguments: ["--tls-cert", server.cert, "--tls-key", server.key, "--tls-client-ca", authority],
  };
}
