//! The waits of `recv` and `status`, and `peer_active`.

use serde_json::json;

use crate::support::{SECOND, TestRelay, eventually};

#[tokio::test]
async fn recv_answers_as_soon_as_the_peer_sends() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    let waiting = b.ask("/v1/recv", "").spawn();
    relay.parked(1).await;
    b.send("its own payload does not end the wait").await;
    a.send("hello").await;
    assert_eq!(waiting.await.unwrap().ok()["messages"][0]["text"], "hello");
}

#[tokio::test]
async fn recv_waits_as_long_as_it_is_asked_and_twenty_five_seconds_at_most() {
    let relay = TestRelay::start().await;
    let (a, _) = relay.room().await;
    let nothing = json!({"messages": []});
    assert_eq!(a.ask("/v1/recv", "wait=0").await.ok(), nothing);
    let [short, default, long] =
        ["wait=1000", "", "wait=99999"].map(|wait| a.ask("/v1/recv", wait).spawn());
    relay.parked(3).await;

    relay.advance(SECOND);
    assert_eq!(short.await.unwrap().ok(), nothing);
    relay.advance(23 * SECOND);
    relay.parked(2).await;
    relay.advance(SECOND);
    assert_eq!([default.await.unwrap().ok(), long.await.unwrap().ok()], [nothing.clone(), nothing]);
}

#[tokio::test]
async fn status_waits_for_the_join_or_for_the_acknowledgement() {
    let relay = TestRelay::start().await;
    let a = relay.open_room().await;
    let in_vain = a.ask("/v1/status", "wait=1000&until=joined").spawn();
    let joined = a.ask("/v1/status", "wait=20000").spawn();
    relay.parked(2).await;
    relay.advance(SECOND);
    assert_eq!(in_vain.await.unwrap().ok()["peer_joined"], false);
    let b = a.peer().await;
    assert_eq!(joined.await.unwrap().ok()["peer_joined"], true);

    let (first, second) = (a.send("one").await, a.send("two").await);
    let acked = a.ask("/v1/status", "wait=20000&until=acked").spawn();
    relay.parked(1).await;
    b.ack(&[&first]).await;
    b.ack(&[&second]).await;
    assert_eq!(acked.await.unwrap().ok()["pending_out"], json!([]));
}

#[tokio::test]
async fn a_peer_is_active_for_thirty_seconds_after_a_call() {
    let relay = TestRelay::start().await;
    let a = relay.open_room().await;
    assert_eq!(a.status().await["peer_active"], false);
    let b = a.peer().await;
    for _ in 0..2 {
        relay.advance(29 * SECOND);
        assert_eq!(a.status().await["peer_active"], true);
        relay.advance(2 * SECOND);
        assert_eq!(a.status().await["peer_active"], false);
        b.texts().await;
    }
}

#[tokio::test]
async fn a_peer_is_active_for_as_long_as_it_waits() {
    let relay = TestRelay::with(&["--limit", "room_wait=90s"]).await;
    let (a, b) = relay.room().await;
    let _waiting = b.ask("/v1/recv", "").spawn();
    relay.parked(1).await;
    relay.advance(80 * SECOND);
    eventually("it was active", async || a.status().await["peer_active"] == true).await;
}

#[tokio::test]
async fn closing_or_expiry_ends_parked_calls_at_once() {
    let relay = TestRelay::with(&["--limit", "room_lifetime=10s"]).await;
    for is_closed in [true, false] {
        let a = relay.open_room().await;
        let parked = [a.ask("/v1/recv", "").spawn(), a.ask("/v1/status", "wait=25000").spawn()];
        relay.parked(2).await;
        if is_closed {
            a.close().await
        } else {
            relay.advance(10 * SECOND)
        }
        for call in parked {
            call.await.unwrap().refused("not_found");
        }
    }
}
