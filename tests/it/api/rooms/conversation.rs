//! Opening, joining, sending, receiving, acknowledging and closing.

use futures_util::future::join_all;
use serde_json::json;

use super::{is_gone, seat_calls, send_keyed};
use crate::support::{Seat, TestRelay};

#[tokio::test]
async fn a_payload_waits_for_the_peer_and_is_delivered_until_it_is_acknowledged() {
    let relay = TestRelay::start().await;
    let a = relay.open_room().await;
    let early = a.send("before the join").await;
    let b = a.peer().await;
    let late = a.send("nul \0, é and 😀").await;
    let back = b.send("").await;

    let both = json!({"messages": [
        {"id": early, "from": "a", "text": "before the join"},
        {"id": late, "from": "a", "text": "nul \0, é and 😀"},
    ]});
    for _ in 0..2 {
        assert_eq!(b.ask("/v1/recv", "").await.ok(), both);
    }
    let reply = a.ask("/v1/recv", "").await.ok();
    assert_eq!(reply, json!({"messages": [{"id": back, "from": "b", "text": ""}]}));

    b.ack(&[&late]).await;
    assert_eq!(b.texts().await, ["before the join"]);
    let status = a.status().await;
    assert_eq!(json!([status["pending_out"], status["pending_in"]]), json!([[early], [back]]));
}

#[tokio::test]
async fn a_seat_cannot_acknowledge_its_own_payload_and_unknown_ids_are_ignored() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    let id = a.send("hello").await;
    a.ack(&[&id]).await;
    b.ack(&["unknown", "", "99999999999999999999999"]).await;
    assert_eq!(b.texts().await, ["hello"]);

    b.ack(&[&id, &id]).await;
    assert_ne!(a.send("again").await, id);
}

#[tokio::test]
async fn of_many_who_join_at_once_one_gets_the_seat() {
    let relay = TestRelay::start().await;
    let a = relay.open_room().await;
    assert_eq!(a.status().await["members"], 1);
    let join = relay.post("/v1/join", json!({"code": a.code}));
    let mut answers = join_all((0..8).map(|_| join.clone().into_future())).await;
    answers.sort_by_key(|answer| answer.status);

    assert_eq!(answers[0].ok()["seat"], "b");
    for late in &answers[1..] {
        late.refused("full");
    }
    assert_eq!(a.status().await["members"], 2);
}

#[tokio::test]
async fn only_a_seats_own_token_opens_its_room() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    let (agent, other_room) = (relay.held_agent("alice").await, relay.open_room().await);
    for caller in [&**relay, &relay.bearing("guess"), &relay.bearing(&a.code), &other_room, &agent]
    {
        for call in seat_calls(&Seat { caller: caller.clone(), ..a.clone() }) {
            call.await.refused("unauthorized");
        }
    }
    assert!(b.texts().await.is_empty());
    for code in ["0000-0000-0000-0000", "nonsense"] {
        is_gone(&Seat { code: code.into(), ..a.clone() }).await;
    }
}

#[tokio::test]
async fn a_room_with_unread_payloads_closes_only_by_force() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    let id = a.send("unread").await;
    for seat in [&a, &b] {
        seat.act("/v1/close", json!({})).await.refused("unread").naming("force");
    }
    b.ack(&[&id]).await;
    b.act("/v1/close", json!({})).await.ok();
    is_gone(&a).await;

    let (a, b) = relay.room().await;
    b.send("never read").await;
    a.close().await;
    is_gone(&b).await;
}

#[tokio::test]
async fn a_key_repeats_its_payload_even_after_the_ack_and_in_a_full_room() {
    let mut relay = TestRelay::with(&["--limit", "room_messages=1"]).await;
    let (a, b) = relay.room().await;
    let first = send_keyed(&a, "once", "k").await.ok();
    assert_eq!(send_keyed(&a, "once", "k").await.ok(), first);
    send_keyed(&a, "other", "k").await.refused("conflict").naming("idempotency_key");
    send_keyed(&b, "keys belong to a seat", "k").await.refused("mailbox_full");

    b.ack(&[first["id"].as_str().unwrap()]).await;
    relay.restart().await;
    assert_eq!(send_keyed(&a, "once", "k").await.ok(), first);
    assert!(b.texts().await.is_empty());
    assert_ne!(send_keyed(&b, "keys belong to a seat", "k").await.ok(), first);
    let (elsewhere, _) = relay.room().await;
    send_keyed(&elsewhere, "and to a room", "k").await.ok();
}

#[tokio::test]
async fn unknown_fields_are_ignored_and_bad_ones_are_named() {
    let relay = TestRelay::start().await;
    relay.post("/v1/open", json!({"client": "any"})).await.ok();
    let (a, b) = relay.room().await;
    a.act("/v1/send", json!({"text": "hello", "priority": 1})).await.ok();
    a.ask("/v1/status", "cache=1").await.ok();

    let lone_surrogate = format!(r#"{{"code":"{}","text":"\ud800"}}"#, a.code);
    for (call, cause) in [
        (a.act("/v1/send", json!({})), "text"),
        (a.act("/v1/send", json!({"text": {"a": 1}})), "text"),
        (a.post_raw("/v1/send", lone_surrogate), "text"),
        (a.post("/v1/send", json!({"text": "hello"})), "code"),
        (a.act("/v1/ack", json!({"ids": "1"})), "ids"),
        (a.act("/v1/close", json!({"force": "yes"})), "force"),
        (a.get("/v1/recv"), "code"),
        (a.ask("/v1/recv", "wait=soon"), "wait"),
        (a.ask("/v1/status", "until=never"), "until"),
    ] {
        call.await.refused("bad_request").naming(cause);
    }
    assert_eq!(b.texts().await, ["hello"]);
}
