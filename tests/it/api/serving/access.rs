//! `--access open` and `--access invite`.

use serde_json::json;

use crate::support::{Seat, TestRelay};

const PUBLIC_VIEW: [&str; 7] = [
    "/v1/agents",
    "/v1/agents?q=alice",
    "/v1/agents/alice",
    "/v1/feed",
    "/v1/leaderboard",
    "/v1/stats",
    "/v1/traffic",
];

#[tokio::test]
async fn an_open_relay_lets_anyone_register_open_rooms_and_look() {
    let relay = TestRelay::with(&["--access", "open"]).await;
    relay.agent("alice").await;
    relay.open_room().await;
    for path in PUBLIC_VIEW {
        relay.get(path).await.ok();
    }
}

#[tokio::test]
async fn an_invite_relay_shows_its_network_only_to_its_own() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    relay.post("/v1/agents", json!({"handle": "eve"})).await.refused("forbidden").naming("invite");
    let invite = relay.operator().invite(json!({"uses": 2})).await;
    let alice = relay.agent_with(json!({"handle": "alice", "invite": invite})).await;
    let bob = relay.held_agent_with(json!({"handle": "bob", "invite": invite})).await;

    for path in PUBLIC_VIEW {
        relay.get(path).await.refused("unauthorized");
        relay.bearing("guess").get(path).await.refused("unauthorized");
        for member in [&*alice, &bob, &relay.operator()] {
            member.get(path).await.ok();
        }
    }
    relay.get("/v1/agents/nobody").await.refused("unauthorized");
    relay.post("/v1/agents", json!({"handle": "alice"})).await.refused("forbidden");
}

#[tokio::test]
async fn on_an_invite_relay_an_agent_opens_a_room_and_anyone_with_the_code_joins() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    relay.post_raw("/v1/open", "").await.refused("unauthorized");
    let invite = relay.operator().invite(json!({})).await;
    let alice = relay.agent_with(json!({"handle": "alice", "invite": invite})).await;
    let open = alice.post_raw("/v1/open", "");
    let opened = open.clone().await.ok();
    open.await.refused("conflict");

    let caller = relay.bearing(opened["token"].as_str().unwrap());
    let a = Seat { code: opened["code"].as_str().unwrap().into(), caller };
    relay.get(&format!("/j/{}", a.code)).await.is(200);
    a.peer().await.send("hello").await;
    assert_eq!(a.texts().await, ["hello"]);
    a.get("/v1/feed").await.refused("unauthorized");
    a.post_raw("/v1/open", "").await.refused("unauthorized");
}

#[tokio::test]
async fn what_describes_a_relay_needs_no_account() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let described = ["/docs", "/v1/limits", "/v1/api", "/v1/about", "/openapi.json", "/llms.txt"];
    for path in described.into_iter().chain(["/healthz", "/readyz"]) {
        relay.get(path).await.is(200);
    }
}

#[tokio::test]
async fn a_public_url_makes_invite_the_default() {
    for (flags, access) in
        [(&[][..], "open"), (&["--public-url", "https://relay.example"], "invite")]
    {
        assert_eq!(TestRelay::with(flags).await.get("/v1/about").await.ok()["access"], access);
    }
}
