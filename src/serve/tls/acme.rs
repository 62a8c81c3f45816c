//! A certificate for the public URLs, got and renewed by ACME with the TLS-ALPN-01 challenge.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::StreamExt;
use rustls::ClientConfig;
use rustls_acme::acme::ACME_TLS_ALPN_NAME;
use rustls_acme::caches::DirCache;
use rustls_acme::{AcmeConfig, EventOk};
use rustls_platform_verifier::BuilderVerifierExt;
use url::Url;

use super::{ServeOptions, Tls, provider, server_config};
use crate::data_folder::DataFolder;

pub(super) fn prepare(options: &ServeOptions) -> Result<Tls> {
    let secure_urls = options.public_url.iter().filter(|url| url.is_https());
    let domains: BTreeSet<_> = secure_urls
        .filter_map(|url| Url::parse(url.as_str()).ok()?.domain().map(str::to_owned))
        .collect();
    ensure!(!domains.is_empty(), "--acme needs a --public-url such as https://relay.example.com");

    let client = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_platform_verifier()
        .context("--acme needs the system's root certificates")?
        .with_no_client_auth();
    let contact = options.acme_contact.iter().map(|contact| contact.trim());
    let cache = DataFolder::locate(options.data.as_deref())?.private_subfolder("acme")?;
    let mut orders = AcmeConfig::new_with_client_config(domains, Arc::new(client))
        .directory(&options.acme_directory)
        .contact(contact.map(|email| format!("mailto:{}", email.trim_start_matches("mailto:"))))
        .cache(DirCache::new(cache))
        .state();

    let mut config = server_config(orders.resolver())?;
    config.alpn_protocols.push(ACME_TLS_ALPN_NAME.into());
    let upkeep = Box::pin(async move {
        while let Some(event) = orders.next().await {
            match event {
                Ok(EventOk::DeployedNewCert) => tracing::info!("got a new TLS certificate"),
                Ok(_) => {}
                Err(cause) => tracing::error!(
                    %cause,
                    "could not get a TLS certificate: port 443 of each public URL must lead here"
                ),
            }
        }
    });
    Ok(Tls { config: Arc::new(config), upkeep })
}
