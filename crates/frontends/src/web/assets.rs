//! The stylesheet, script and icon, built into the binary.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::routing::{MethodRouter, get};
use hailwire_protocol::Sha256;

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/pages.css"),
);
const SCRIPT: &str = include_str!("assets/live.js");
const MARK: &str = include_str!("assets/mark.svg");

/// Goes into the assets' links and changes with their bytes, so browsers may keep them for good.
pub(super) static VERSION: LazyLock<String> = LazyLock::new(|| {
    Sha256::of_parts(&[STYLE, SCRIPT, MARK].map(str::as_bytes)).to_string()[..12].to_owned()
});

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/assets/style.css", asset("text/css; charset=utf-8", STYLE))
        .route("/assets/live.js", asset("text/javascript; charset=utf-8", SCRIPT))
        .route("/assets/mark.svg", asset("image/svg+xml", MARK))
}

fn asset<S: Clone + Send + Sync + 'static>(
    kind: &'static str,
    text: &'static str,
) -> MethodRouter<S> {
    let headers = [
        (CONTENT_TYPE, kind),
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    get((headers, text))
}
