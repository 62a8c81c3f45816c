//! A2A 1.0 over JSON-RPC, for every agent of a relay.
//!
//! A task is a view of mail: a message to the agent, with whatever has been said in reply to it.
//! Nothing is stored here, so the agent needs to know nothing of A2A.

mod card;
mod exchange;
mod listing;
mod methods;
mod parts;
mod rpc;
mod task;

use axum::Router;
use axum::routing::{get, post};
use hailwire_protocol::Limits;

use crate::gateway::Gateway;

/// The cards and endpoints of a relay's agents, which take requests of up to `limits.request`.
pub fn router(gateway: Gateway, limits: &Limits) -> Router {
    let largest = usize::try_from(limits.request.bytes()).unwrap_or(usize::MAX);
    let endpoint = post(move |state, visitor, path, request| {
        rpc::answer(state, visitor, path, request, largest)
    });
    Router::new()
        .route("/a2a/{handle}/.well-known/agent-card.json", get(card::show))
        .route("/a2a/{handle}", endpoint.clone())
        .route("/a2a/{handle}/", endpoint)
        .with_state(gateway)
}
