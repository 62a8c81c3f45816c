//! Rooms: the Ringdown protocol and Hailwire's own rules for it.

mod conversation;
mod files;
mod invitation;
mod lifetime;
mod limits;
mod waiting;

use serde_json::json;

use crate::support::{Call, Seat};

/// Every call that takes the seat's token.
fn seat_calls(seat: &Seat) -> [Call; 6] {
    [
        seat.try_send("hello"),
        seat.ask("/v1/recv", "wait=0"),
        seat.act("/v1/ack", json!({"ids": []})),
        seat.ask("/v1/status", ""),
        seat.post_raw(&format!("/v1/upload?code={}", seat.code), "bytes"),
        seat.act("/v1/close", json!({"force": true})),
    ]
}

async fn is_gone(seat: &Seat) {
    for call in seat_calls(seat) {
        call.await.refused("not_found");
    }
    seat.act("/v1/join", json!({})).without("authorization").await.refused("not_found");
}

fn send_keyed(seat: &Seat, text: &str, key: &str) -> Call {
    seat.act("/v1/send", json!({"text": text, "idempotency_key": key}))
}
