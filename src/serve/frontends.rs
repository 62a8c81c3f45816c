//! Joins the front ends to the relay. Each reaches it through the API alone.

use axum::Router;
use futures_util::future::BoxFuture;
use hailwire_frontends::{Gateway, a2a, mcp, oauth, skill, web};
use hailwire_relay::{Fetcher, Relay};

/// Every path outside `/v1`.
pub(super) fn router(relay: &Relay) -> Router {
    let pages = web::router(relay.api(), relay.derive_secret("console pass"));
    skill::router().merge(protocols(relay)).merge(pages)
}

/// MCP with its OAuth, and A2A.
fn protocols(relay: &Relay) -> Router {
    let gateway = Gateway::new(relay.api(), relay.stopping());
    let fetch = GuardedFetch(relay.fetcher().clone());
    mcp::router(gateway.clone(), relay.limits())
        .merge(a2a::router(gateway.clone(), relay.limits()))
        .merge(oauth::router(gateway, relay.derive_secret("oauth clients"), fetch))
}

/// Fetches OAuth clients' metadata under the same guard as webhooks.
struct GuardedFetch(Fetcher);

impl oauth::Fetch for GuardedFetch {
    fn get<'a>(&'a self, url: &'a str, limit: usize) -> BoxFuture<'a, Result<Vec<u8>, String>> {
        Box::pin(async move {
            self.0.get(url, limit).await.map(Vec::from).map_err(|why| why.to_string())
        })
    }
}
