//! Mail: sending, reading, acknowledging and expiring it.

mod bodies;
mod files;
mod inbox;
mod proofs;
mod retention;
mod sending;
mod stream;
mod threads;

use crate::support::{Agent, TestRelay};

/// A relay with these flags, where alice holds her own key and the relay holds bob's.
async fn alice_and_bob(flags: &[&str]) -> (TestRelay, Agent, Agent) {
    let relay = TestRelay::with(flags).await;
    let (alice, bob) = (relay.agent("alice").await, relay.held_agent("bob").await);
    (relay, alice, bob)
}

const NO_RATES: &[&str] = &["--limit", "rates=off"];
