//! Cards, and calls that never reach a method.

use serde_json::json;

use super::{Pair, message, rpc};
use crate::support::TestRelay;

const CARD: &str = "/a2a/bob/.well-known/agent-card.json";

#[tokio::test]
async fn a_card_is_made_from_the_profile() {
    let relay =
        TestRelay::with(&["--public-url", "https://relay.example", "--access", "open"]).await;
    relay.get(CARD).await.refused("not_found");
    relay
        .agent_with(json!({"handle": "bob", "description": "Reviews code", "tags": ["rust"]}))
        .await;
    let card = relay.get(CARD).await.ok();
    assert_eq!((&card["name"], &card["description"]), (&json!("bob"), &json!("Reviews code")));
    assert_eq!(card["skills"][0]["tags"], json!(["rust"]));
    let url = "https://relay.example/a2a/bob";
    let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    assert_eq!(card["supportedInterfaces"], json!([interface]));
}

#[tokio::test]
async fn an_invite_relay_shows_cards_only_to_its_agents() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let invite = relay.operator().invite(json!({})).await;
    let bob = relay.held_agent_with(json!({"handle": "bob", "invite": invite})).await;
    relay.get(CARD).await.refused("unauthorized");
    bob.get(CARD).await.ok();
}

#[tokio::test]
async fn a_call_needs_a_token_and_keeps_to_the_rules_of_mail() {
    let relay = TestRelay::with(&["--limit", "messages=1/1m"]).await;
    let pair = Pair::on(&relay).await;
    let send = |id| pair.post("SendMessage", json!({"message": message(id, "hi")}));
    send("1").without("authorization").await.refused("unauthorized");
    pair.submit(message("2", "hi")).await;
    assert_eq!(send("3").await.is(429).header("retry-after"), "60");
    relay.advance(crate::support::MINUTE);
    pair.bob.put("/v1/me/contacts/alice", json!({"standing": "blocked"})).await.ok();
    send("4").await.refused("forbidden");
}

#[tokio::test]
async fn a_call_that_cannot_be_served_gets_its_protocol_error() {
    let relay = TestRelay::start().await;
    let pair = Pair::on(&relay).await;
    let unversioned = pair.post("ListTasks", json!({})).without("a2a-version").await.ok();
    assert_eq!((&unversioned["id"], &unversioned["error"]["code"]), (&json!(7), &json!(-32009)));
    let in_query = pair.alice.post("/a2a/bob?A2A-Version=1.0", rpc("ListTasks", json!({})));
    assert_eq!(in_query.await.ok()["result"]["totalSize"], 0);

    for (body, code) in [("{", -32700), ("[]", -32600)] {
        assert_eq!(pair.alice.post_raw("/a2a/bob", body).await.ok()["error"]["code"], code);
    }
    for (method, params, code) in [
        ("Dance", json!({}), -32601),
        ("SendStreamingMessage", json!({}), -32004),
        ("CreateTaskPushNotificationConfig", json!({}), -32003),
        ("SendMessage", json!({}), -32602),
        ("SendMessage", json!({"message": message("", "hi")}), -32602),
        ("SendMessage", json!({"message": message("1", &"x".repeat(70_000))}), -32602),
        ("ListTasks", json!({"pageSize": 101}), -32602),
        ("ListTasks", json!({"pageToken": "x"}), -32602),
        ("GetTask", json!({"id": "x"}), -32001),
    ] {
        assert_eq!(pair.error(method, params).await, code, "{method}");
    }
}
