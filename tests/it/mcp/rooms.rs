//! The room tools, and who can use a seat.

use serde_json::json;

use super::host::{BOTH, Host, Transport};
use crate::support::TestRelay;

#[tokio::test]
async fn strangers_talk_in_a_room_until_it_is_closed() {
    for (transport, sealed) in BOTH.into_iter().flat_map(|each| [(each, false), (each, true)]) {
        let relay = TestRelay::start().await;
        let mut host = transport.stranger(&relay).await;
        let mut guest = transport.stranger(&relay).await;
        let (a, b) = host.meet(&mut guest, json!({"sealed": sealed})).await;
        let send = json!({"seat": a, "text": "a private word", "idempotency_key": "k"});
        let sending = async {
            relay.parked(1).await;
            host.call("room_send", send.clone()).await
        };
        let (sent, heard) = tokio::join!(sending, guest.call("room_recv", json!({"seat": b})));
        let payload = json!({"id": sent["id"], "untrusted": {"text": "a private word"}});
        assert_eq!(heard["messages"], json!([payload]));
        assert_eq!(relay.store.holds("a private word").await, !sealed);
        assert_eq!(host.call("room_send", send).await, sent);

        host.refused("room_close", json!({"seat": a}), "unread").await;
        guest.call("room_ack", json!({"seat": b, "ids": [sent["id"]]})).await;
        let acked = json!({"seat": a, "until_acked": true, "wait_seconds": 45});
        assert_eq!(host.call("room_status", acked).await["pending_out"], json!([]));
        host.call("room_close", json!({"seat": a})).await;
        guest.refused("room_recv", json!({"seat": b}), "not_found").await;
    }
}

#[tokio::test]
async fn knowing_the_code_gives_nobody_a_seat_on_the_relay() {
    let mut relay = TestRelay::start().await;
    let (mut host, mut other) = (Host::remote(&relay), Host::remote(&relay));
    let opened = host.call("open_room", json!({})).await;
    let (code, seat) = (opened["code"].as_str().unwrap(), opened["seat"].as_str().unwrap());
    other.call("join_room", json!({"code": code})).await;
    other.refused("join_room", json!({"code": code}), "full").await;
    other.refused("room_status", json!({"seat": code}), "bad_request").await;
    other.refused("room_status", json!({"seat": format!("{code}.a.guess")}), "unauthorized").await;

    let careless = json!({"seat": seat, "text": format!("Join me: {seat}")});
    host.refused("room_send", careless, "bad_request").await;
    relay.restart().await;
    assert_eq!(host.call("room_status", json!({"seat": seat})).await["pending_out"], json!([]));
}

#[tokio::test]
async fn a_long_payload_comes_in_pages() {
    let relay = TestRelay::start().await;
    let (mut host, mut guest) = (Host::remote(&relay), Host::remote(&relay));
    let (a, b) = host.meet(&mut guest, json!({})).await;
    let long = "line é\n".repeat(10_000);
    let id = host.call("room_send", json!({"seat": a, "text": long})).await["id"].clone();
    host.call("room_send", json!({"seat": a, "text": "after"})).await;
    let first = guest.call("room_recv", json!({"seat": b})).await;
    assert_eq!((&first["messages"][0]["id"], &first["has_more"]), (&id, &json!(true)));
    assert_eq!(guest.whole("room_recv", json!({"seat": b, "id": id}), "/messages/0").await, long);
}

#[tokio::test]
async fn a_ring_is_answered_with_one_call() {
    for transport in BOTH {
        let relay = TestRelay::start().await;
        let mut alice = transport.agent(&relay, "alice").await;
        let mut bob = transport.agent(&relay, "bob").await;
        let opened = alice.call("open_room", json!({"ring": "bob"})).await;
        let ring = bob.call("read_inbox", json!({})).await["messages"][0].clone();
        assert!(ring["advice"].as_str().unwrap().contains("join_room"));
        bob.call("join_room", json!({"code": ring["id"]})).await;
        let status = alice.call("room_status", json!({"seat": opened["seat"]})).await;
        assert_eq!(status["peer_joined"], true);
    }
}

#[tokio::test]
async fn only_the_users_own_server_follows_a_link_to_another_relay() {
    let (home, abroad) = (TestRelay::start().await, TestRelay::start().await);
    let peer = abroad.open_room().await;
    let link = json!({"code": format!("{}/j/{}", abroad.url, peer.code)});
    let refusal = Host::remote(&home).refused("join_room", link.clone(), "not_found").await;
    assert!(refusal["next"].as_str().unwrap().contains("another relay"));
    assert_eq!(peer.status().await["peer_joined"], false);

    let mut local = Transport::Stdio.stranger(&home).await;
    let seat = local.call("join_room", link).await["seat"].clone();
    local.call("room_send", json!({"seat": seat, "text": "hello"})).await;
    assert_eq!(peer.texts().await, ["hello"]);
    let refusal = local.refused("room_close", json!({"seat": seat}), "unread").await;
    assert!(refusal["untrusted"]["message"].is_string(), "that relay's words are the peer's");
}
