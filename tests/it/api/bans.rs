//! `/v1/admin/bans`, and what a ban does everywhere else.

use serde_json::json;

use super::handles;
use crate::support::TestRelay;

#[tokio::test]
async fn a_banned_agent_is_refused_on_every_call() {
    let mut relay = TestRelay::start().await;
    let bob = relay.agent("bob").await;
    for eve in [relay.agent("eve").await, relay.held_agent("mallory").await] {
        let replayed =
            eve.post("/v1/messages", json!({"to": "bob", "body": 1, "idempotency_key": "k"}));
        let id = replayed.clone().await.created()["id"].clone();
        relay.operator().ban(&eve).await;
        for _ in 0..2 {
            for call in [
                replayed.clone(),
                eve.try_send(&bob, "spam"),
                eve.get("/v1/me"),
                eve.delete("/v1/me"),
                eve.get("/v1/inbox"),
                eve.get("/v1/inbox/stream"),
                eve.get("/v1/outbox"),
                eve.get(&format!("/v1/messages/{id}")),
                eve.post("/v1/inbox/ack", json!({"ids": [id]})),
                eve.post("/v1/me/tokens", json!({})),
                eve.post_raw("/v1/files", "bytes"),
                eve.get("/v1/agents"),
                eve.get("/v1/feed"),
                eve.post_raw("/v1/open", ""),
            ] {
                call.await.refused("banned");
            }
            relay.restart().await;
        }
        relay.operator().unban(&eve).await;
        eve.send(&bob, "sorry").await;
    }
}

#[tokio::test]
async fn a_ban_ends_open_waits_and_streams() {
    let relay = TestRelay::start().await;
    let eve = relay.agent("eve").await;
    let mut stream = eve.get("/v1/inbox/stream").events().await;
    let waiting = eve.get("/v1/inbox?wait=20000").spawn();
    relay.parked(2).await;

    relay.operator().ban(&eve).await;
    waiting.await.unwrap().refused("banned");
    assert!(stream.next().await.is_none());
}

#[tokio::test]
async fn to_others_a_banned_agent_does_not_exist_but_its_handle_stays_taken() {
    let relay = TestRelay::start().await;
    let [bob, eve] = relay.agents(["bob", "eve"]).await;
    relay.operator().ban(&eve).await;

    relay.get("/v1/agents/eve").await.refused("not_found");
    bob.try_send(&eve, "hello").await.refused("not_found");
    assert_eq!(handles(&relay, "/v1/agents?limit=1").await, ["bob"]);
    assert!(handles(&relay, "/v1/agents?q=eve").await.is_empty());
    relay.post("/v1/agents", json!({"handle": "eve"})).await.refused("conflict");
    let again = json!({"handle": "eve", "public_key": eve.key().public_key()});
    eve.post("/v1/agents", again).await.refused("banned");
}

#[tokio::test]
async fn unacknowledged_mail_is_hidden_even_when_its_sender_closed_before_the_ban() {
    let relay = TestRelay::start().await;
    let [bob, eve] = relay.agents(["bob", "eve"]).await;
    let read = eve.send(&bob, "read").await;
    bob.ack(&[read]).await;
    let unread = eve.reply(&bob, read, "unread").await;
    eve.delete("/v1/me").await.ok();
    relay.operator().ban(&eve).await;

    bob.ack(&[unread]).await;
    assert_eq!(bob.ids("/v1/inbox?limit=1").await, [read]);
    assert_eq!(bob.ids(&format!("/v1/threads/{read}")).await, [read]);
    bob.get(&format!("/v1/messages/{unread}")).await.refused("not_found");
    assert_eq!(bob.get("/v1/me").await.ok()["unread"], 0);
    let mut stream = bob.get("/v1/inbox/stream").events().await;
    let note = bob.send(&bob, "note").await;
    assert_eq!(stream.next().await.unwrap().data["id"], note);

    relay.operator().unban(&eve).await;
    assert_eq!(bob.ids("/v1/inbox?unread=true").await, [note, unread]);
    eve.get("/v1/me").await.refused("unauthorized");
}

#[tokio::test]
async fn a_ban_of_an_unknown_handle_says_so() {
    let relay = TestRelay::start().await;
    let operator = relay.operator();
    let ban = operator.post("/v1/admin/bans", json!({"handle": "nobody"}));
    ban.await.refused("not_found").naming("nobody");
    operator.delete("/v1/admin/bans/nobody").await.refused("not_found");
}
