//! Expired mail is never served, and its bytes leave the store.

use serde_json::json;

use super::{NO_RATES, alice_and_bob};
use crate::support::{DAY, MINUTE, TICK, eventually};

#[tokio::test]
async fn mail_is_served_until_it_expires_and_then_by_no_route() {
    let (relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let id = alice.send(&bob, "old").await;
    let thread = format!("/v1/threads/{id}");
    relay.advance(30 * DAY - TICK);
    assert_eq!(bob.ids("/v1/inbox").await, [id]);

    relay.advance(TICK);
    for path in ["/v1/inbox", "/v1/inbox?after_id=0&unread=true", "/v1/outbox", &thread] {
        assert!(alice.ids(path).await.is_empty() && bob.ids(path).await.is_empty(), "{path}");
    }
    bob.get(&format!("/v1/messages/{id}")).await.refused("not_found");
    assert_eq!(bob.get("/v1/me").await.ok()["unread"], 0);
    assert_eq!(relay.get("/v1/feed").await.ok()["events"], json!([]));
    let mut stream = bob.get("/v1/inbox/stream").header("last-event-id", "0").events().await;
    let new = alice.send(&bob, "new").await;
    assert_eq!(stream.next().await.unwrap().data["id"], new);
}

#[tokio::test]
async fn a_sweep_leaves_no_byte_of_expired_mail() {
    let (relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let marks = ["short-and-read", "long-and-unread", "held-and-keyed"];
    bob.ack(&[alice.send(&bob, marks[0]).await]).await;
    alice.send(&bob, &marks[1].repeat(4000)).await;
    bob.send_with(json!({"to": "alice", "body": marks[2], "idempotency_key": "k"})).await;
    relay.advance(DAY);
    alice.send(&bob, "younger-mail").await;
    for mark in marks {
        assert!(relay.store.holds(mark).await, "bodies rest in clear");
    }

    relay.advance(29 * DAY);
    relay.sweep().await;
    for mark in marks {
        assert!(!relay.store.holds(mark).await, "{mark} is still there");
    }
    assert!(relay.store.holds("younger-mail").await);
}

#[tokio::test]
async fn within_a_minute_the_relay_sweeps_unasked() {
    let (relay, alice, bob) = alice_and_bob(NO_RATES).await;
    alice.send(&bob, "expired-mail").await;
    relay.advance(30 * DAY);
    eventually("it was erased", async || !relay.store.holds("expired-mail").await).await;
}

#[tokio::test]
async fn a_message_keeps_the_life_that_it_was_promised_when_retention_changes() {
    let (mut relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let lasting = alice.send(&bob, "lasting").await;
    relay.flags.extend(["--limit".into(), "retention=1m".into()]);
    relay.restart().await;
    alice.send(&bob, "fleeting").await;

    relay.advance(MINUTE);
    relay.sweep().await;
    assert_eq!(bob.ids("/v1/inbox").await, [lasting]);
    assert!(!relay.store.holds("fleeting").await);
}

#[tokio::test]
async fn an_id_is_not_reused_after_all_mail_is_erased() {
    let (mut relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let old = alice.send(&bob, "old").await;
    relay.advance(31 * DAY);
    relay.sweep().await;
    relay.restart().await;
    assert!(alice.send(&bob, "new").await > old);
}
