//! Joins the front ends to the relay. Each reaches it through the API alone.

use axum::Router;
use hailwire_relay::Relay;

/// Every path outside `/v1`.
pub(super) fn router(relay: &Relay) -> Router {
    relay.api()
}
