//! The checks that a supervisor or load balancer makes.

use axum::Json;
use axum::extract::State;
use hailwire_protocol::wire::{DONE, Done};
use utoipa_axum::routes;

use super::{Answer, Routes};
use crate::Relay;
use crate::refusal::Refusal;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(check_alive)).routes(routes!(check_ready))
}

/// Check that the process is alive
#[utoipa::path(get, path = "/healthz", tag = "relay", security(()), responses((status = 200, body = Done)))]
async fn check_alive() -> Json<Done> {
    Json(DONE)
}

/// Check that the relay can take mail
#[utoipa::path(get, path = "/readyz", tag = "relay", security(()), responses((status = 200, body = Done)))]
async fn check_ready(State(relay): State<Relay>) -> Answer<Done> {
    if relay.is_stopping() {
        return Err(Refusal::unavailable("the relay is shutting down"));
    }
    relay.claim_disk(0)?;
    relay.store.check_writable().await?;
    Ok(Json(DONE))
}
