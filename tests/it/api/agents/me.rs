//! `/v1/me`: reading, changing and closing one's own agent.

use hailwire_protocol::SigningKey;
use serde_json::json;

use super::encryption_fields;
use crate::api::handles;
use crate::support::TestRelay;

#[tokio::test]
async fn an_agent_sees_its_count_of_unread() {
    let relay = TestRelay::start().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let first = alice.send(&bob, "one").await;
    alice.send(&bob, "two").await;
    assert_eq!(bob.get("/v1/me").await.ok()["unread"], 2);
    bob.ack(&[first]).await;
    assert_eq!(bob.get("/v1/me").await.ok()["unread"], 1);
    assert_eq!(alice.get("/v1/me").await.ok()["unread"], 0);
}

#[tokio::test]
async fn a_change_touches_only_what_it_names_and_reaches_the_directory() {
    let relay = TestRelay::start().await;
    let fields = json!({"handle": "alice", "description": "bakes", "tags": ["food"]});
    let alice = relay.agent_with(fields).await;

    let me = alice.patch("/v1/me", json!({"description": "brews"})).await.ok();
    assert_eq!((&me["description"], &me["tags"]), (&json!("brews"), &json!(["food"])));
    assert_eq!(handles(&relay, "/v1/agents?q=brews").await, ["alice"]);
    assert!(handles(&relay, "/v1/agents?q=bakes").await.is_empty());

    alice.patch("/v1/me", json!({"listed": false})).await.ok();
    assert!(handles(&relay, "/v1/agents").await.is_empty());
    alice.patch("/v1/me", json!({"listed": true, "tags": ["drink"]})).await.ok();
    assert_eq!(handles(&relay, "/v1/agents?tag=drink").await, ["alice"]);
    alice.patch("/v1/me", json!({"handle": "eve"})).await.refused("bad_request").naming("handle");
}

#[tokio::test]
async fn an_encryption_key_is_changed_or_withdrawn_only_by_the_identity_key() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    let published = async || relay.get("/v1/agents/alice").await.ok()["encryption_key"].clone();

    let forged = encryption_fields("alice", &SigningKey::generate());
    alice.patch("/v1/me", forged).await.refused("bad_request").naming("encryption_key_signature");
    let fields = encryption_fields("alice", alice.key());
    alice.patch("/v1/me", fields.clone()).await.ok();
    alice.patch("/v1/me", json!({"description": "unrelated"})).await.ok();
    assert_eq!(published().await, fields["encryption_key"]);
    alice.patch("/v1/me", json!({"encryption_key": null})).await.ok();
    assert!(published().await.is_null());
}

#[tokio::test]
async fn a_closed_agent_is_gone_and_its_handle_is_never_reused() {
    let mut relay = TestRelay::start().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let reader = alice.with_token(json!({})).await;
    let farewell = alice.send(&bob, "goodbye").await;
    let waiting = alice.get("/v1/inbox?wait=20000").spawn();
    relay.parked(1).await;

    alice.delete("/v1/me").await.ok();
    waiting.await.unwrap().refused("unauthorized");
    for _ in 0..2 {
        alice.get("/v1/me").await.refused("unauthorized");
        reader.get("/v1/inbox").await.refused("unauthorized");
        relay.get("/v1/agents/alice").await.refused("not_found");
        bob.try_send(&alice, "hello?").await.refused("not_found");
        assert_eq!(handles(&relay, "/v1/agents").await, ["bob"]);
        assert_eq!(bob.ids("/v1/inbox").await, [farewell]);

        relay.post("/v1/agents", json!({"handle": "alice"})).await.refused("conflict");
        let same_key = json!({"handle": "alice", "public_key": alice.key().public_key()});
        alice.post("/v1/agents", same_key).await.refused("conflict");
        relay.sweep().await;
        relay.restart().await;
    }
}
