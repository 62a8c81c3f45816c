//! What is announced, in which order, and what happens when an endpoint fails.

use serde_json::{Value, json};

use super::receiver::Receiver;
use crate::support::{Agent, DAY, SECOND, TestRelay, eventually};

async fn relay() -> TestRelay {
    TestRelay::with(&["--limit", "rates=off", "--allow-outbound", "127.0.0.1"]).await
}

async fn hook(agent: &Agent) -> Receiver {
    let receiver = Receiver::start().await;
    agent.put("/v1/me/webhook", json!({"url": receiver.url})).await.ok();
    receiver
}

async fn until_failures(agent: &Agent, failures: u32) -> Value {
    let webhook = async || agent.get("/v1/me/webhook").await.ok();
    eventually("the attempt was recorded", async || webhook().await["failures"] == failures).await;
    webhook().await
}

#[tokio::test]
async fn new_mail_is_announced_in_order_with_its_routing_alone() {
    let relay = relay().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    alice.send(&bob, "before the webhook").await;
    let mut receiver = hook(&bob).await;

    let first = alice.send(&bob, "a secret").await;
    let second = alice.send_with(json!({"to": "bob", "body": 2, "quiet": true})).await;

    let (post, sent_at) = (receiver.next().await, relay.now());
    let data = json!({"id": first, "from_handle": "alice", "to_handle": "bob", "created_at": sent_at, "quiet": false});
    assert_eq!(post.event, json!({"type": "message.received", "timestamp": sent_at, "data": data}));
    assert_eq!(post.headers["webhook-id"], format!("msg_{first}"));
    post.answer(204);
    let post = receiver.next().await;
    assert_eq!(post.event["data"]["quiet"], true);
    assert_eq!(post.answer(200), second);
    assert_eq!(bob.message(first).await["acked_at"], Value::Null);
}

#[tokio::test]
async fn a_failure_is_retried_later_and_later_even_across_a_restart() {
    let mut relay = relay().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let mut receiver = hook(&bob).await;
    let (first, second) = (alice.send(&bob, "one").await, alice.send(&bob, "two").await);

    assert_eq!(receiver.next().await.answer(500), first);
    assert_eq!(
        until_failures(&bob, 1).await["last_error"],
        "it answered 500 Internal Server Error"
    );
    relay.advance(SECOND);
    assert_eq!(receiver.next().await.answer(500), first);
    until_failures(&bob, 2).await;

    relay.advance(4 * SECOND);
    relay.restart().await;
    assert_eq!(bob.get("/v1/me/webhook").await.ok()["failures"], 2);
    assert!(receiver.has_heard_nothing_more());
    relay.advance(SECOND);
    assert_eq!(receiver.next().await.answer(200), first);
    assert_eq!(receiver.next().await.answer(200), second);
    assert_eq!(until_failures(&bob, 0).await["last_error"], Value::Null);
}

#[tokio::test]
async fn a_message_that_always_fails_is_given_up_for_the_next() {
    let relay = relay().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let mut receiver = hook(&bob).await;
    let (first, second) = (alice.send(&bob, "one").await, alice.send(&bob, "two").await);

    for failures in 1..10 {
        assert_eq!(receiver.next().await.answer(400), first);
        until_failures(&bob, failures).await;
        relay.advance(DAY);
    }
    assert_eq!(receiver.next().await.answer(400), first);
    assert_eq!(receiver.next().await.answer(200), second);
}

#[tokio::test]
async fn a_slow_endpoint_holds_up_no_other() {
    let relay = relay().await;
    let [alice, bob, carol] = relay.agents(["alice", "bob", "carol"]).await;
    let (mut slow, mut quick) = (hook(&bob).await, hook(&carol).await);

    let to_bob = alice.send(&bob, "one").await;
    let unanswered = slow.next().await;
    let to_carol = alice.send(&carol, "two").await;
    assert_eq!(quick.next().await.answer(200), to_carol);
    assert_eq!(unanswered.answer(200), to_bob);
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let relay = relay().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let mut receiver = hook(&bob).await;

    alice.send(&bob, "one").await;
    receiver.next().await.answer(307);
    assert_eq!(until_failures(&bob, 1).await["last_error"], "it answered 307 Temporary Redirect");
    assert!(receiver.has_heard_nothing_more());
}

#[tokio::test]
async fn a_webhook_can_be_removed_and_set_again() {
    let relay = relay().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let old = hook(&bob).await;
    bob.delete("/v1/me/webhook").await.ok();
    bob.get("/v1/me/webhook").await.refused("not_found");
    alice.send(&bob, "unannounced").await;

    let mut new = hook(&bob).await;
    let id = alice.send(&bob, "announced").await;
    assert_eq!(new.next().await.answer(200), id);
    assert!(old.has_heard_nothing_more());
}

#[tokio::test]
async fn the_secret_is_shown_once_and_only_a_full_scope_manages_a_webhook() {
    let relay = relay().await;
    let (bob, receiver) = (relay.held_agent("bob").await, Receiver::start().await);
    let request = json!({"url": receiver.url});

    let set = bob.put("/v1/me/webhook", request.clone()).await.ok();
    let secret = set["secret"].as_str().unwrap().strip_prefix("whsec_").unwrap();
    assert_eq!(bob.get("/v1/me/webhook").await.ok().get("secret"), None);
    assert!(!relay.store.holds(secret).await);
    let grant = bob.with_token(json!({"scope": "mail"})).await;
    grant.put("/v1/me/webhook", request).await.refused("forbidden");
}
