//! What a supervisor, a load balancer or a monitor asks.

use axum::Json;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use hailwire_protocol::wire::{DONE, Done};
use utoipa_axum::routes;

use super::extract::Operator;
use super::{Answer, Routes};
use crate::Relay;
use crate::refusal::Result;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(check_alive))
        .routes(routes!(check_ready))
        .routes(routes!(get_metrics))
}

/// Check that the process is alive
#[utoipa::path(get, path = "/healthz", tag = "relay", security(()), responses((status = 200, body = Done)))]
async fn check_alive() -> Json<Done> {
    Json(DONE)
}

/// Check that the relay can take mail
#[utoipa::path(get, path = "/readyz", tag = "relay", security(()), responses((status = 200, body = Done)))]
async fn check_ready(State(relay): State<Relay>) -> Answer<Done> {
    relay.check_ready().await.and(Ok(Json(DONE)))
}

/// Read this node's metrics, in Prometheus's text format
#[utoipa::path(get, path = "/metrics", tag = "operator", security(("operator" = [])), responses((status = 200, body = String)))]
async fn get_metrics(State(relay): State<Relay>, _: Operator) -> Result<impl IntoResponse> {
    let headers = [(CONTENT_TYPE, prometheus::TEXT_FORMAT), (CACHE_CONTROL, "no-store")];
    Ok((headers, relay.render_metrics().await?))
}
