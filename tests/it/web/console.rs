//! The operator's console.

use serde_json::json;

use super::browser::{Browser, between, secret};
use crate::support::TestRelay;

#[tokio::test]
async fn only_the_operator_gets_in() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let agent = Browser::signed_in(&alice).await;

    agent.get("/console").await.is(401);
    agent.post("/console/bans", &[("handle", "alice")]).await.is(401);
    let refused = agent.post("/console/sign-in", &[("token", alice.token())]).await;
    assert_eq!(refused.is(401).header("set-cookie"), "");
    relay.operator().get("/console").await.is(200);
}

#[tokio::test]
async fn it_bans_and_unbans_and_shows_no_content() {
    let relay = TestRelay::start().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    alice.send(&bob, "a private word").await;
    let console = Browser::of_operator(&relay.operator()).await;

    console.post("/console/bans", &[("handle", "alice"), ("reason", "")]).await.is(303);
    alice.get("/v1/me").await.refused("banned");
    let page = console.read("/console").await;
    assert!(page.contains("Lift the ban on alice") && !page.contains("private word"));
    console.post("/console/bans/lift", &[("handle", "alice")]).await.is(303);
    alice.get("/v1/me").await.ok();
}

#[tokio::test]
async fn while_registration_is_paused_only_a_live_invite_admits() {
    let relay = TestRelay::start().await;
    let console = Browser::of_operator(&relay.operator()).await;
    console.post("/console/registration", &[("paused", "true")]).await.is(303);
    relay.post("/v1/agents", json!({"handle": "alice"})).await.refused("forbidden");

    let invite = secret(
        &console.post("/console/invites", &[("handle", ""), ("uses", "2"), ("days", "1")]).await,
    );
    relay.post("/v1/agents", json!({"handle": "alice", "invite": invite})).await.created();
    let page = console.read("/console").await;
    console
        .post("/console/invites/revoke", &[("id", between(&page, "name=\"id\" value=\"", "\""))])
        .await
        .is(303);
    relay.post("/v1/agents", json!({"handle": "bob", "invite": invite})).await.refused("forbidden");
}

#[tokio::test]
async fn it_closes_a_room() {
    let relay = TestRelay::start().await;
    let seat = relay.open_room().await;
    Browser::of_operator(&relay.operator())
        .await
        .post("/console/rooms/close", &[("code", &seat.code)])
        .await
        .is(303);
    seat.ask("/v1/status", "").await.refused("not_found");
}
