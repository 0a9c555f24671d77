//! The options of a command that listens with TLS.

use std::path::PathBuf;

use anyhow::Result;
use gatewright_gateway::http::Tls;

#[derive(clap::Args)]
#[command(next_help_heading = "TLS")]
pub struct TlsArguments {
    /// Listen with TLS, with this certificate and then its chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Accept only clients with a certificate that one of these authorities has signed
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
}

impl TlsArguments {
    pub fn load(&self) -> Result<Option<Tls>> {
        let files = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        files.map(|(chain, key)| Tls::load(chain, key, self.tls_client_ca.as_deref())).transpose()
    }
}
