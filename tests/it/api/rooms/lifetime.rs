//! How long a room lasts, and what is left of it afterwards.

use serde_json::json;

use super::{is_gone, send_keyed};
use crate::support::{MINUTE, SECOND, Seat, TestRelay};

#[tokio::test]
async fn a_room_ends_thirty_minutes_after_it_opened_whatever_happens() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    assert_eq!(a.status().await["expires_in"], 1800);
    relay.advance(30 * MINUTE - SECOND);
    b.send("just in time").await;
    assert_eq!(a.status().await["expires_in"], 1);
    relay.advance(SECOND);
    is_gone(&a).await;
}

#[tokio::test]
async fn only_a_seats_call_keeps_a_room_from_idling() {
    let mut relay = TestRelay::with(&["--limit", "room_idle=1m"]).await;
    let (a, b) = relay.room().await;
    for _ in 0..2 {
        relay.advance(50 * SECOND);
        assert_eq!(b.status().await["expires_in"], 60);
        relay.advance(50 * SECOND);
        relay.sweep().await;
        a.texts().await;
        relay.restart().await;
    }

    relay.advance(50 * SECOND);
    let stranger = Seat { caller: relay.bearing("guess"), ..a.clone() };
    stranger.ask("/v1/status", "").await.refused("unauthorized");
    relay.post("/v1/join", json!({"code": a.code})).await.refused("full");
    relay.get(&format!("/j/{}", a.code)).await;
    relay.advance(10 * SECOND);
    is_gone(&a).await;
}

#[tokio::test]
async fn a_room_is_kept_across_a_restart_with_its_deadline() {
    let mut relay = TestRelay::start().await;
    let a = relay.open_room().await;
    let id = a.send("kept").await;
    relay.stop().await;
    relay.advance(10 * MINUTE);
    relay.resume().await;

    let b = a.peer().await;
    assert_eq!(b.texts().await, ["kept"]);
    let status = a.status().await;
    assert_eq!(json!([status["expires_in"], status["pending_out"]]), json!([1200, [id]]));
}

#[tokio::test]
async fn a_sweep_leaves_no_byte_of_an_ended_room() {
    let relay = TestRelay::start().await;
    for is_closed in [true, false] {
        let (a, b) = relay.room().await;
        b.ack(&[&a.send("read-text").await]).await;
        send_keyed(&b, &"unread-text".repeat(20_000), "secret-key").await.ok();
        assert!(relay.store.holds("unread-text").await);

        if is_closed {
            a.close().await
        } else {
            relay.advance(30 * MINUTE)
        }
        relay.sweep().await;
        assert!(!relay.store.holds("read-text").await && !relay.store.holds("secret-key").await);
    }
}
