//! OAuth 2.1 for `/mcp`, for hosts that cannot be given a token by hand.
//!
//! Nothing is stored here. A registered client's id carries its own metadata, a code is one of the
//! API's tickets, and a grant is an ordinary token of scope `mail`.

mod clients;
mod code;
mod consent;
mod discovery;
mod grants;
mod redirects;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
pub use clients::Fetch;
pub(crate) use discovery::challenge;
use hailwire_protocol::{ApiError, Malformed};
use serde_json::json;

use crate::gateway::Gateway;
use crate::web;

/// The one scope that is granted.
const SCOPE: &str = "mail";
/// Several times the size of any real client's registration.
const LARGEST_REQUEST: usize = 16 * 1024;

struct Authority {
    gateway: Gateway,
    clients: clients::Clients,
}

/// The authorisation server. `secret` must be the same on every node and every start.
pub fn router(gateway: Gateway, secret: [u8; 32], fetch: impl Fetch) -> Router {
    let clients = clients::Clients::new(secret, fetch);
    let consent =
        get(consent::ask).post(consent::decide).layer(middleware::from_fn(web::same_origin));
    Router::new()
        .route("/oauth/register", post(clients::register))
        .route("/oauth/authorize", consent)
        .route("/oauth/token", post(grants::exchange))
        .route("/oauth/revoke", post(grants::revoke))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .with_state(Arc::new(Authority { gateway, clients }))
        .merge(discovery::routes())
}

/// A refusal in OAuth's words.
#[derive(Debug)]
struct Refusal {
    status: StatusCode,
    error: &'static str,
    description: String,
}

impl Refusal {
    fn new(error: &'static str, description: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, error, description: description.into() }
    }
}

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        Self::new("invalid_request", malformed.0)
    }
}

impl From<ApiError> for Refusal {
    fn from(refusal: ApiError) -> Self {
        let status = refusal.error.status();
        let passes = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
        let error = if passes { "temporarily_unavailable" } else { "access_denied" };
        Self { status, error, description: refusal.message }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = json!({"error": self.error, "error_description": self.description});
        (self.status, [(CACHE_CONTROL, "no-store")], Json(body)).into_response()
    }
}
