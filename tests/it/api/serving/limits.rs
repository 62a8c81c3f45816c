//! The table of limits, and those of its rows that no one route owns.

use serde_json::json;

use crate::support::{DAY, TestRelay};

#[tokio::test]
async fn the_defaults_are_as_published() {
    let relay = TestRelay::with(&[]).await;
    let limits = relay.get("/v1/limits").await.ok();
    let published = "registrations=5/1h messages=60/1m inbox_poll=2s searches=30/1m body=64KiB \
        retention=30d signature_window=300s room_idle=30m room_lifetime=30m room_wait=25s \
        room_text=2MiB room_messages=8 room_bytes=2MiB room_opens=30/1m room_requests=3000/1m \
        request=512KiB nesting=64 file=100MiB";
    for (name, value) in published.split(' ').map(|row| row.split_once('=').unwrap()) {
        assert_eq!(limits[name], value, "{name}");
    }
}

#[tokio::test]
async fn the_value_in_force_is_shown_everywhere() {
    let relay = TestRelay::with(&["--limit", "body=9KiB", "--limit", "body=77KiB"]).await;
    for path in ["/v1/limits", "/docs/limits", "/openapi.json", "/llms.txt"] {
        let page = relay.get(path).await;
        assert!(page.is(200).text().contains("77KiB") && !page.text().contains("64KiB"), "{path}");
    }
    let alice = relay.agent("alice").await;
    alice.send(&alice, &"x".repeat(70_000)).await;
    alice.try_send(&alice, &"x".repeat(80_000)).await.refused("too_large").naming("77KiB");
}

#[tokio::test]
async fn rates_off_lifts_rates_and_leaves_sizes_lifetimes_and_signatures() {
    let flags = ["--limit", "messages=1/1h", "--limit", "rates=off", "--limit", "searches=0/1h"];
    let relay = TestRelay::with(&flags).await;
    let [alice, ..] = relay.agents(["alice", "a2", "a3", "a4", "a5", "a6"]).await;
    for _ in 0..2 {
        alice.send(&alice, "hello").await;
        alice.inbox().await;
    }
    relay.get("/v1/agents?q=x").await.refused("rate_limited");
    alice.try_send(&alice, &"x".repeat(70_000)).await.refused("too_large");
    let stale = alice.get("/v1/me");
    relay.advance(30 * DAY);
    stale.await.refused("unauthorized");
    assert!(alice.inbox().await.is_empty());
}

#[tokio::test]
async fn an_agents_other_requests_have_a_rate_that_spares_its_sends() {
    let relay = TestRelay::with(&["--limit", "agent_requests=2/1m"]).await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    alice.get("/v1/me").await.ok();
    alice.get("/v1/outbox").await.ok();
    let refusal = alice.get("/v1/me").await.refused("rate_limited").naming("2/1m");
    alice.send(&bob, "hello").await;
    bob.get("/v1/me").await.ok();
    relay.advance(refusal.retry_after());
    alice.get("/v1/me").await.ok();
}

#[tokio::test]
async fn an_address_has_a_rate_that_spares_the_health_checks() {
    let relay = TestRelay::with(&["--limit", "ip_requests=2/1m"]).await;
    relay.get("/v1/stats").await.ok();
    relay.get("/v1/nothing").await.refused("not_found");
    let refusal = relay.get("/v1/stats").await.refused("rate_limited").naming("2/1m");
    relay.get("/healthz").await.is(200);
    relay.advance(refusal.retry_after());
    relay.get("/v1/stats").await.ok();
}

#[tokio::test]
async fn parked_waits_are_capped_and_one_that_is_abandoned_frees_its_place() {
    let relay = TestRelay::with(&["--limit", "agent_waits=1", "--limit", "waits=2"]).await;
    let [alice, bob, carol] = relay.agents(["alice", "bob", "carol"]).await;
    let path = "/v1/inbox?wait=20000";
    let abandoned = alice.get(path).spawn();
    relay.parked(1).await;
    alice.get(path).await.refused("rate_limited").naming("agent_waits");
    let stream = bob.get("/v1/inbox/stream").events().await;
    relay.parked(2).await;
    carol.get(path).await.refused("unavailable").naming("waits");

    abandoned.abort();
    drop(stream);
    relay.parked(0).await;
    let waiting = alice.get(path).spawn();
    bob.send(&alice, "hello").await;
    assert_eq!(waiting.await.unwrap().ok()["messages"][0]["body"], json!({"text": "hello"}));
}
