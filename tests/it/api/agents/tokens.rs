//! `/v1/me/tokens` and tickets: what each token may do, and for how long.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Agent, MINUTE, SECOND, TestRelay, column};

#[tokio::test]
async fn an_agent_of_either_custody_mints_lists_and_revokes_tokens() {
    let relay = TestRelay::start().await;
    let eve = relay.agent("eve").await;
    for agent in [relay.agent("alice").await, relay.held_agent("bob").await] {
        let minted = agent.post("/v1/me/tokens", json!({"label": "laptop"})).await.created();
        let laptop = relay.bearing(minted["token"].as_str().unwrap());
        let path = format!("/v1/me/tokens/{}", minted["id"].as_str().unwrap());
        let labels = async || column(&agent.get("/v1/me/tokens").await.ok()["tokens"], "label");
        assert!(labels().await.contains(&json!("laptop")));

        eve.delete(&path).await.refused("not_found");
        assert_eq!(laptop.get("/v1/me").await.ok()["handle"], agent.handle);
        agent.delete(&path).await.ok();
        laptop.get("/v1/me").await.refused("unauthorized");
        assert!(!labels().await.contains(&json!("laptop")));
    }
}

async fn cannot_manage(agent: &Agent) {
    for call in [
        agent.patch("/v1/me", json!({"description": "changed"})),
        agent.delete("/v1/me"),
        agent.post("/v1/me/keys", json!({})),
        agent.post("/v1/me/tokens", json!({"scope": "full"})),
        agent.post("/v1/me/tickets", json!({"token": {"scope": "full"}})),
        agent.put("/v1/me/webhook", json!({"url": "https://hooks.invalid/"})),
    ] {
        call.await.refused("forbidden");
    }
}

#[tokio::test]
async fn the_token_of_an_agent_with_its_own_key_only_reads_and_acknowledges() {
    let relay = TestRelay::start().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let id = bob.send(&alice, "hello").await;
    let reader = alice.with_token(json!({})).await;

    assert_eq!(reader.ids("/v1/inbox").await, [id]);
    reader.ack(&[id]).await;
    reader.try_send(&bob, "forged").await.refused("forbidden");
    reader.post_raw("/v1/files", "bytes").await.refused("forbidden");
    reader.put("/v1/me/contacts/bob", json!({"standing": "blocked"})).await.refused("forbidden");
    cannot_manage(&reader).await;
    for scope in ["mail", "full"] {
        alice
            .post("/v1/me/tokens", json!({"scope": scope}))
            .await
            .refused("bad_request")
            .naming("scope");
    }
}

#[tokio::test]
async fn a_token_can_be_narrowed_to_mail_or_to_reading() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let mailer = alice.with_token(json!({"scope": "mail"})).await;
    let reader = alice.with_token(json!({"scope": "read"})).await;

    mailer.send(&alice, "note").await;
    cannot_manage(&mailer).await;
    assert_eq!(reader.inbox().await.len(), 1);
    reader.try_send(&alice, "note").await.refused("forbidden");

    reader.delete("/v1/me/tokens/current").await.ok();
    reader.get("/v1/me").await.refused("unauthorized");
    assert_eq!(mailer.get("/v1/me").await.ok()["scope"], "mail");
}

#[tokio::test]
async fn a_token_lapses_when_its_time_is_up_and_then_frees_its_place() {
    let relay = TestRelay::with(&["--limit", "tokens=1"]).await;
    let alice = relay.agent("alice").await;
    let brief = alice.with_token(json!({"expires_in": 60})).await;
    relay.advance(MINUTE - SECOND);
    brief.get("/v1/me").await.ok();
    alice.post("/v1/me/tokens", json!({})).await.refused("conflict").naming("tokens");

    relay.advance(SECOND);
    brief.get("/v1/me").await.refused("unauthorized");
    assert_eq!(alice.get("/v1/me/tokens").await.ok()["tokens"], json!([]));
    alice.with_token(json!({})).await;
}

#[tokio::test]
async fn revoking_a_token_ends_its_waits_and_streams() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    let stolen = alice.with_token(json!({})).await;
    let mut stream = stolen.get("/v1/inbox/stream").events().await;
    let waiting = stolen.get("/v1/inbox?wait=20000").spawn();
    relay.parked(2).await;

    stolen.delete("/v1/me/tokens/current").await.ok();
    alice.send(&alice, "after the revocation").await;
    waiting.await.unwrap().refused("unauthorized");
    assert!(stream.next().await.is_none());
}

#[tokio::test]
async fn a_ticket_becomes_its_token_once() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let request = json!({"token": {"scope": "mail", "label": "browser"}});
    let ticket = alice.post("/v1/me/tickets", request).await.created()["ticket"].clone();
    relay.bearing(ticket.as_str().unwrap()).get("/v1/me").await.refused("unauthorized");

    let redeem = relay.post("/v1/tickets/redeem", json!({"ticket": ticket}));
    let mut answers = join_all((0..4).map(|_| redeem.clone().into_future())).await;
    answers.sort_by_key(|answer| answer.status);
    let minted = answers[0].created();
    answers[1].refused("unauthorized").naming("ticket");
    let me = relay.bearing(minted["token"].as_str().unwrap()).get("/v1/me").await.ok();
    assert_eq!([&me["handle"], &me["scope"], &minted["label"]], ["alice", "mail", "browser"]);
}

#[tokio::test]
async fn a_ticket_needs_its_binding_and_lasts_five_minutes() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    let mint = async || {
        alice.post("/v1/me/tickets", json!({"binding": "right"})).await.created()["ticket"].clone()
    };
    let redeem = |ticket, binding: Option<&str>| {
        relay.post("/v1/tickets/redeem", json!({"ticket": ticket, "binding": binding}))
    };
    redeem(mint().await, None).await.refused("unauthorized");
    redeem(mint().await, Some("wrong")).await.refused("unauthorized");

    let (early, late) = (mint().await, mint().await);
    relay.advance(5 * MINUTE - SECOND);
    assert_eq!(redeem(early, Some("right")).await.created()["scope"], "read");
    relay.advance(SECOND);
    redeem(late, Some("right")).await.refused("unauthorized");
}
