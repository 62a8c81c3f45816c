//! The operator's calls under `/v1/admin`, `/metrics`, and `hailwire admin`.

use futures_util::future::join_all;
use serde_json::json;

use super::handles;
use crate::support::{Call, DAY, MINUTE, RelayProcess, Site, TestRelay, column};

fn register(relay: &Site, handle: &str, invite: &str) -> Call {
    relay.post("/v1/agents", json!({"handle": handle, "invite": invite}))
}

#[tokio::test]
async fn nobody_else_makes_the_operators_calls() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.agent("alice").await, relay.held_agent("bob").await);
    for caller in [&**relay, &relay.bearing("guess"), &alice, &bob] {
        for call in [
            caller.post("/v1/admin/bans", json!({"handle": "alice"})),
            caller.delete("/v1/admin/bans/alice"),
            caller.post("/v1/admin/invites", json!({})),
            caller.get("/v1/admin/invites"),
            caller.delete("/v1/admin/invites/1"),
            caller.get("/v1/admin/agents"),
            caller.put("/v1/admin/registration", json!({"paused": true})),
            caller.post("/v1/admin/rooms/close", json!({"code": "any"})),
            caller.get("/v1/admin/status"),
            caller.get("/metrics"),
        ] {
            call.await.refused("unauthorized").naming("operator");
        }
    }
    relay.operator().get("/v1/inbox").await.refused("unauthorized");
}

#[tokio::test]
async fn an_invite_admits_as_many_as_it_says_and_a_failure_spends_none() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let single = relay.operator().invite(json!({})).await;
    register(&relay, "alice", &format!(" {single}\n")).await.created();
    register(&relay, "bob", &single).await.refused("forbidden").naming("invite");

    let triple = relay.operator().invite(json!({"uses": 3})).await;
    register(&relay, "alice", &triple).await.refused("conflict");
    let rush = (0..8).map(|n| register(&relay, &format!("guest{n}"), &triple).into_future());
    assert_eq!(join_all(rush).await.iter().filter(|answer| answer.status == 201).count(), 3);
}

#[tokio::test]
async fn a_lost_answer_to_an_invited_registration_can_be_retried() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let invite = relay.operator().invite(json!({})).await;
    let alice = relay.agent_with(json!({"handle": "alice", "invite": invite})).await;
    let again =
        json!({"handle": "alice", "invite": invite, "public_key": alice.key().public_key()});
    alice.post("/v1/agents", again).await.ok();
}

#[tokio::test]
async fn an_invite_can_name_its_handle_lapse_and_be_revoked() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let operator = relay.operator();
    let named = operator.invite(json!({"handle": "alice"})).await;
    let brief = operator.invite(json!({"expires_in": 60})).await;
    let revoked = operator.post("/v1/admin/invites", json!({})).await.created();
    operator.delete(&format!("/v1/admin/invites/{}", revoked["id"].as_str().unwrap())).await.ok();
    relay.advance(MINUTE);

    for invite in [&named, &brief, revoked["invite"].as_str().unwrap(), "made-up"] {
        register(&relay, "bob", invite).await.refused("forbidden").naming("invite");
    }
    let listed = operator.get("/v1/admin/invites").await;
    assert_eq!(column(&listed.ok()["invites"], "handle"), ["alice"]);
    assert!(!listed.text().contains(&named));
    relay.advance(6 * DAY);
    register(&relay, "alice", &named).await.created();
}

#[tokio::test]
async fn an_invite_that_could_not_work_is_not_minted() {
    let relay = TestRelay::start().await;
    for (fields, cause) in [
        (json!({"rekey": true}), "handle"),
        (json!({"uses": 0}), "uses"),
        (json!({"expires_in": 0}), "expires_in"),
    ] {
        relay
            .operator()
            .post("/v1/admin/invites", fields)
            .await
            .refused("bad_request")
            .naming(cause);
    }
}

#[tokio::test]
async fn paused_registration_admits_only_the_invited() {
    let mut relay = TestRelay::start().await;
    let operator = relay.operator();
    let pause = |paused| operator.put("/v1/admin/registration", json!({"paused": paused}));
    pause(true).await.ok();
    relay.restart().await;

    relay
        .post("/v1/agents", json!({"handle": "alice"}))
        .await
        .refused("forbidden")
        .naming("paused");
    register(&relay, "bob", &operator.invite(json!({})).await).await.created();
    assert_eq!(operator.get("/v1/admin/status").await.ok()["registration_paused"], true);
    pause(false).await.ok();
    relay.agent("alice").await;
}

#[tokio::test]
async fn the_operator_closes_a_room_whatever_it_holds() {
    let relay = TestRelay::start().await;
    let (a, _) = relay.room().await;
    a.send("unread").await;
    let waiting = a.ask("/v1/recv", "").spawn();
    relay.parked(1).await;

    let close = relay.operator().post("/v1/admin/rooms/close", json!({"code": a.code}));
    close.clone().await.ok();
    waiting.await.unwrap().refused("not_found");
    close.await.refused("not_found");
}

#[tokio::test]
async fn the_roster_has_every_agent_with_its_state() {
    let relay = TestRelay::start().await;
    let operator = relay.operator();
    let [closed, _] = relay.agents(["closed", "eve"]).await;
    relay.agent_with(json!({"handle": "hermit", "listed": false})).await;
    closed.delete("/v1/me").await.ok();
    operator.post("/v1/admin/bans", json!({"handle": "@Eve", "reason": "spam"})).await;

    let roster = operator.get("/v1/admin/agents").await.ok()["agents"].take();
    assert_eq!(column(&roster, "closed"), [true, false, false]);
    assert_eq!(roster[1]["ban"]["reason"], "spam");
    assert_eq!(roster[2]["listed"], false);
    assert_eq!(handles(&operator, "/v1/admin/agents?prefix=e").await, ["eve"]);
    assert_eq!(handles(&operator, "/v1/admin/agents?after=closed&limit=1").await, ["eve"]);
}

#[tokio::test]
async fn metrics_are_in_the_prometheus_format_and_name_nobody() {
    let relay = RelayProcess::with(&[]).await;
    let alice = relay.agent("alice").await;
    alice.send(&alice, "hello").await;
    relay.get("/v1/agents/alice").await.ok();

    let metrics = relay.operator().get("/metrics").await;
    assert!(metrics.is(200).header("content-type").starts_with("text/plain"));
    assert!(metrics.text().contains("# TYPE hailwire_") && !metrics.text().contains("alice"));
    for sample in metrics.text().lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        assert!(sample.rsplit_once(' ').unwrap().1.parse::<f64>().is_ok(), "{sample}");
    }
}
