//! Recipients see signed requests, so sending one again must change nothing.

use serde_json::json;

use crate::support::{MINUTE, SECOND, TestRelay};

#[tokio::test]
async fn a_replay_is_harmless_even_after_a_restart() {
    let mut relay = TestRelay::start().await;
    let [alice, _] = relay.agents(["alice", "bob"]).await;
    let send = alice.try_send(&alice, "once");
    let receipt = send.clone().await.created();
    let others = [
        alice.patch("/v1/me", json!({"description": "old"})),
        alice.post("/v1/me/tokens", json!({})),
        alice.post("/v1/me/tickets", json!({})),
        alice.post("/v1/inbox/ack", json!({"ids": [receipt["id"]]})),
        alice.post("/v1/inbox/ack", json!({"ids": []})),
        alice.put("/v1/me/contacts/bob", json!({"standing": "blocked"})),
        alice.delete("/v1/me/contacts/bob"),
        alice.post_raw("/v1/files", "bytes"),
    ];
    for call in &others {
        let answer = call.clone().await;
        assert!(answer.status < 300, "{answer:?}");
    }
    alice.patch("/v1/me", json!({"description": "new"})).await.ok();

    for _ in 0..2 {
        relay.advance(2 * MINUTE + 30 * SECOND);
        relay.sweep().await;
        assert_eq!(send.clone().await.ok(), receipt);
        for call in &others {
            call.clone().await.refused("conflict");
        }
        relay.restart().await;
    }
    assert_eq!(alice.inbox().await.len(), 1);
    assert_eq!(alice.get("/v1/me").await.ok()["description"], "new");
    relay.advance(SECOND);
    send.await.refused("unauthorized");
}

#[tokio::test]
async fn a_recipient_gains_nothing_by_replaying_a_proof() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.agent("alice").await, relay.held_agent("bob").await);
    let keyed = json!({"to": "alice", "body": 1, "idempotency_key": "k"});
    let ids = [
        alice.send(&alice, "signed").await,
        bob.send(&alice, "held").await,
        bob.send_with(keyed).await,
    ];
    for id in ids {
        let message = alice.message(id).await;
        let text = |field| message[field].as_str().unwrap();
        let line = |name| text("canonical_string").lines().find_map(|line| line.strip_prefix(name));
        let replay = (relay.post_raw("/v1/messages", text("signed_request")))
            .header("content-digest", line("\"content-digest\": ").unwrap())
            .header("signature-input", format!("s={}", line("\"@signature-params\": ").unwrap()))
            .header("signature", format!("s=:{}:", text("signature")));
        assert_eq!(replay.await.ok()["id"], id);
    }
    assert_eq!(alice.inbox().await.len(), ids.len());
}

#[tokio::test]
async fn a_replay_does_not_put_its_recipient_back_on_an_allow_list() {
    let relay = TestRelay::start().await;
    let [alice, eve] = relay.agents(["alice", "eve"]).await;
    alice.patch("/v1/me", json!({"accepts": "contacts"})).await.ok();
    let send = alice.try_send(&eve, "hello");
    send.clone().await.created();
    alice.delete("/v1/me/contacts/eve").await.ok();

    send.await.ok();
    eve.try_send(&alice, "I am back").await.refused("forbidden");
}
