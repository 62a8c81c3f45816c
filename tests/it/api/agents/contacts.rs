//! `/v1/me/contacts`: whose mail an agent takes.

use serde_json::json;

use crate::support::{Agent, Call, MINUTE, TestRelay};

fn decide(agent: &Agent, about: &str, standing: &str) -> Call {
    agent.put(&format!("/v1/me/contacts/{about}"), json!({"standing": standing}))
}

#[tokio::test]
async fn a_blocked_sender_is_refused_until_the_block_is_lifted() {
    let mut relay = TestRelay::start().await;
    let [alice, bob, eve] = relay.agents(["alice", "bob", "eve"]).await;
    decide(&alice, "@Eve", "blocked").await.ok();
    eve.try_send(&alice, "spam").await.refused("forbidden");
    relay.restart().await;

    alice.send(&eve, "stop it").await;
    eve.try_send(&alice, "spam").await.refused("forbidden");
    let welcome = bob.send(&alice, "hello").await;
    assert_eq!(alice.ids("/v1/inbox").await, [welcome]);
    let contacts = alice.get("/v1/me/contacts").await.ok();
    assert_eq!(contacts["contacts"], json!([{"handle": "eve", "standing": "blocked"}]));

    alice.delete("/v1/me/contacts/eve").await.ok();
    eve.send(&alice, "sorry").await;
}

#[tokio::test]
async fn an_allow_list_also_admits_those_to_whom_one_has_written() {
    let relay = TestRelay::start().await;
    let [alice, friend, earlier, later, eve] =
        relay.agents(["alice", "friend", "earlier", "later", "eve"]).await;
    alice.send(&earlier, "before the list").await;
    alice.patch("/v1/me", json!({"accepts": "contacts"})).await.ok();
    decide(&alice, "friend", "allowed").await.ok();
    later.try_send(&alice, "unasked").await.refused("forbidden");
    alice.send(&later, "after the list").await;

    for sender in [&friend, &earlier, &later, &alice] {
        sender.send(&alice, "hello").await;
    }
    eve.try_send(&alice, "hello").await.refused("forbidden");
    decide(&alice, "later", "blocked").await.ok();
    alice.send(&later, "writing does not unblock").await;
    later.try_send(&alice, "hello").await.refused("forbidden");

    alice.patch("/v1/me", json!({"accepts": "anyone"})).await.ok();
    eve.send(&alice, "hello").await;
}

#[tokio::test]
async fn a_decision_needs_a_known_agent_a_known_standing_and_a_free_place() {
    let relay = TestRelay::with(&["--limit", "contacts=1"]).await;
    let [alice, ..] = relay.agents(["alice", "bob", "eve"]).await;
    decide(&alice, "nobody", "blocked").await.refused("not_found").naming("nobody");
    decide(&alice, "bob", "ignored").await.refused("bad_request").naming("standing");

    decide(&alice, "bob", "allowed").await.ok();
    decide(&alice, "bob", "blocked").await.ok();
    decide(&alice, "eve", "blocked").await.refused("conflict").naming("contacts");
}

#[tokio::test]
async fn a_send_that_is_refused_allows_nobody() {
    let relay = TestRelay::with(&["--limit", "messages=1/1h"]).await;
    let [alice, bob, eve] = relay.agents(["alice", "bob", "eve"]).await;
    alice.patch("/v1/me", json!({"accepts": "contacts"})).await.ok();
    alice.send(&bob, "within the rate").await;
    alice.try_send(&eve, "over it").await.refused("rate_limited");

    eve.try_send(&alice, "hello").await.refused("forbidden");
    bob.send(&alice, "hello").await;

    relay.advance(MINUTE);
    alice.delete("/v1/me/contacts/bob").await.ok();
    alice.try_send(&bob, "over it").await.refused("rate_limited");
    bob.try_send(&alice, "hello").await.refused("forbidden");
}

#[tokio::test]
async fn a_refused_send_does_not_undo_what_an_accepted_one_allowed() {
    let relay = TestRelay::with(&["--limit", "messages=1/1h"]).await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    alice.patch("/v1/me", json!({"accepts": "contacts"})).await.ok();
    for send in ["one", "two", "three", "four"].map(|text| alice.try_send(&bob, text).spawn()) {
        send.await.unwrap();
    }
    assert_eq!(bob.inbox().await.len(), 1);
    bob.send(&alice, "hello").await;
}
