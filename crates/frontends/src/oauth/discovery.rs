//! How a host finds the way in: the 401, and the metadata of RFC 9728 and RFC 8414.

use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Extension, Json, Router};
use hailwire_protocol::{ApiError, RelayUrl, Visitor};
use serde_json::{Value, json};

use super::{Refusal, SCOPE};
use crate::{gateway, mcp};

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub(super) fn routes() -> Router {
    let routes = Router::new()
        .route("/.well-known/oauth-authorization-server", document(server))
        .route(RESOURCE_METADATA, document(|base| resource(base, mcp::PATHS[0])));
    mcp::PATHS.into_iter().fold(routes, |routes, path| {
        routes.route(&format!("{RESOURCE_METADATA}{path}"), document(|base| resource(base, path)))
    })
}

fn document(describe: impl Fn(&RelayUrl) -> Value + Copy + Send + Sync + 'static) -> MethodRouter {
    get(move |Extension(visitor): Extension<Visitor>| async move {
        ([(ACCESS_CONTROL_ALLOW_ORIGIN, "*")], Json(describe(&visitor.base_url)))
    })
}

fn resource(base: &RelayUrl, path: &str) -> Value {
    json!({
        "resource": format!("{base}{path}"),
        "resource_name": "Hailwire",
        "resource_documentation": format!("{base}/docs/mcp"),
        "authorization_servers": [base],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    })
}

fn server(base: &RelayUrl) -> Value {
    json!({
        "issuer": base,
        "authorization_endpoint": format!("{base}/oauth/authorize"),
        "token_endpoint": format!("{base}/oauth/token"),
        "registration_endpoint": format!("{base}/oauth/register"),
        "revocation_endpoint": format!("{base}/oauth/revoke"),
        "scopes_supported": [SCOPE],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    })
}

/// The 401 that leads a caller of the MCP endpoint at `path` into the flow.
pub(crate) fn challenge(base: &RelayUrl, path: &str, why: ApiError, had_token: bool) -> Response {
    let error = if had_token { r#"error="invalid_token", "# } else { "" };
    let metadata = format!("{base}{RESOURCE_METADATA}{path}");
    let challenge = format!(r#"Bearer {error}resource_metadata="{metadata}", scope="{SCOPE}""#);
    ([(WWW_AUTHENTICATE, challenge)], gateway::refuse(why)).into_response()
}

/// Refuses a grant that is wanted for anything but this relay (RFC 8707), as it is when another
/// server names this one as its authority in order to be sent its tokens.
pub(super) fn check_resource(base: &RelayUrl, resource: Option<&str>) -> Result<(), Refusal> {
    let is_ours = |resource: RelayUrl| {
        let path = resource.as_str().strip_prefix(base.as_str());
        path.is_some_and(|path| path.is_empty() || mcp::PATHS.contains(&path))
    };
    if resource.is_none_or(|resource| resource.parse().is_ok_and(is_ours)) {
        return Ok(());
    }
    let why = format!("the app wants access for another server; this one is {base}/mcp");
    Err(Refusal::new("invalid_target", why))
}
