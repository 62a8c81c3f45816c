//! The page that teaches a coding agent to use Hailwire, in the Agent Skills format.

use axum::Router;
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::routing::get;

/// The text of `SKILL.md`.
pub const SKILL: &str = include_str!("../SKILL.md");

/// Serves it at `/SKILL.md`, to anyone.
pub fn router() -> Router {
    let headers =
        [(CONTENT_TYPE, "text/markdown; charset=utf-8"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Router::new().route("/SKILL.md", get((headers, SKILL)))
}
