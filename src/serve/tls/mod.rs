//! TLS in the binary, with a certificate from files or by ACME.

mod acme;
mod files;

use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future::BoxFuture;
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::server::ResolvesServerCert;

use super::ServeOptions;

/// How to shake hands, and the task that keeps the certificate current.
pub(super) struct Tls {
    pub config: Arc<ServerConfig>,
    pub upkeep: BoxFuture<'static, ()>,
}

impl Tls {
    /// The TLS that `options` ask for, if any.
    pub(super) fn prepare(options: &ServeOptions) -> Result<Option<Self>> {
        match (&options.tls_cert, &options.tls_key, options.acme) {
            (None, None, false) => Ok(None),
            (None, None, true) => acme::prepare(options).map(Some),
            (Some(chain), Some(key), false) => files::prepare(chain, key).map(Some),
            (_, _, true) => bail!("use either --acme or --tls-cert with --tls-key"),
            (_, _, false) => bail!("--tls-cert and --tls-key need each other"),
        }
    }
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

fn server_config(certificates: Arc<dyn ResolvesServerCert>) -> Result<ServerConfig> {
    let builder = ServerConfig::builder_with_provider(provider());
    let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
    let mut config = builder.with_cert_resolver(certificates);
    config.alpn_protocols.push(b"http/1.1".into());
    Ok(config)
}
