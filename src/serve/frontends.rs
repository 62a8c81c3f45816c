//! Joins the front ends to the relay. Each reaches it through the API alone.

use axum::Router;
use hailwire_frontends::{skill, web};
use hailwire_relay::Relay;

/// Every path outside `/v1`.
pub(super) fn router(relay: &Relay) -> Router {
    skill::router().merge(web::router(relay.api(), relay.derive_secret("console pass")))
}
