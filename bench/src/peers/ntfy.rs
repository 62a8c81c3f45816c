//! ntfy: a publish to a topic, kept in SQLite with every commit synced.

use std::path::Path;

use anyhow::Result;
use bytes::Bytes;

use super::recipient;
use crate::fleet::connections;
use crate::http::{self, Http};
use crate::load::{self, Extent, Measured, PAYLOAD_BYTES};
use crate::server::{Server, Site};

pub async fn start(peers: &Path) -> Result<Server> {
    let site = Site::new()?;
    let (listen, cache) = (site.address.to_string(), site.path("cache.db"));
    let settings = [
        ("NTFY_LISTEN_HTTP", listen.as_str()),
        ("NTFY_CACHE_FILE", &cache),
        ("NTFY_CACHE_STARTUP_QUERIES", "pragma journal_mode = WAL; pragma synchronous = FULL;"),
        ("NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS", "127.0.0.1"),
        ("NTFY_VISITOR_SUBSCRIPTION_LIMIT", "100000"),
        ("NTFY_LOG_LEVEL", "warn"),
    ];
    site.launch(&peers.join("bin/ntfy"), &["serve"], &settings).await
}

pub async fn measure(peers: &Path, extent: Extent) -> Result<Measured> {
    let (server, payload) = (start(peers).await?, Bytes::from(load::text(PAYLOAD_BYTES)));
    let publish = async |http: &mut Http| {
        http.call(http::post(&format!("/mail{}", recipient()), payload.clone())?).await.map(drop)
    };
    load::drive(&server, &mut connections(&server).await?, extent, publish).await
}
