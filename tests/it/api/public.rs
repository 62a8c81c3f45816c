//! The public view: `/v1/feed`, `/v1/leaderboard`, `/v1/stats` and `/v1/traffic`.

use serde_json::{Value, json};

use crate::support::{Agent, DAY, HOUR, SECOND, TestRelay, column};

async fn feed(relay: &TestRelay, query: &str) -> Vec<Value> {
    column(&relay.get(&format!("/v1/feed?{query}")).await.ok()["events"], "id")
}

/// The leaderboard, one "rank handle messages" a line.
async fn board(relay: &TestRelay) -> Vec<String> {
    let agents = relay.get("/v1/leaderboard").await.ok()["agents"].take();
    let line = |row: &Value| format!("{} {} {}", row["rank"], row["handle"], row["messages"]);
    agents.as_array().unwrap().iter().map(|row| line(row).replace('"', "")).collect()
}

async fn send_many(from: &Agent, to: &Agent, count: usize) {
    for _ in 0..count {
        from.send(to, "hello").await;
    }
}

/// How far the leaderboard's counts may lag.
const LAG: std::time::Duration = SECOND.saturating_mul(5);

#[tokio::test]
async fn the_feed_shows_routing_newest_first_and_nothing_else() {
    let relay = TestRelay::start().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    let first = alice.send(&bob, "secret").await;
    let second = bob.reply(&alice, first, "secret").await;

    let event = |id, from, to| json!({"id": id, "from_handle": from, "to_handle": to, "created_at": relay.now()});
    let events = [event(second, "bob", "alice"), event(first, "alice", "bob")];
    assert_eq!(relay.get("/v1/feed").await.ok(), json!({"events": events}));
    assert_eq!(feed(&relay, "limit=1").await, [second]);
    assert_eq!(feed(&relay, &format!("before_id={second}")).await, [first]);
}

#[tokio::test]
async fn the_feed_leaves_out_banned_and_unlisted_parties_and_its_pages_stay_full() {
    let relay = TestRelay::start().await;
    let [alice, bob, eve, hermit] = relay.agents(["alice", "bob", "eve", "hermit"]).await;
    let mut shown = Vec::new();
    for _ in 0..3 {
        shown.insert(0, alice.send(&bob, "hello").await);
        for hidden in [&eve, &hermit] {
            send_many(hidden, &bob, 2).await;
            send_many(&bob, hidden, 2).await;
        }
    }
    assert_eq!(feed(&relay, "").await.len(), 27);

    relay.operator().ban(&eve).await;
    hermit.patch("/v1/me", json!({"listed": false})).await.ok();
    assert_eq!(feed(&relay, "limit=3").await, shown);
    relay.operator().unban(&eve).await;
    assert_eq!(feed(&relay, "").await.len(), 15);
}

#[tokio::test]
async fn the_leaderboard_ranks_by_accepted_sends_and_then_by_name() {
    let relay = TestRelay::start().await;
    let [zoe, bob, amy, idle] = relay.agents(["zoe", "bob", "amy", "idle"]).await;
    let hermit = relay.agent_with(json!({"handle": "hermit", "listed": false})).await;
    send_many(&zoe, &idle, 2).await;
    send_many(&hermit, &idle, 3).await;
    let replayed = bob.try_send(&idle, "once");
    replayed.clone().await.created();
    replayed.await.ok();
    amy.send(&idle, "hello").await;
    idle.post("/v1/messages", json!({"to": "nobody", "body": 1})).await.refused("not_found");

    relay.advance(LAG);
    assert_eq!(board(&relay).await, ["1 zoe 2", "2 amy 1", "3 bob 1"]);
    assert_eq!(super::handles(&relay, "/v1/leaderboard?limit=2").await, ["zoe", "amy"]);
}

#[tokio::test]
async fn the_leaderboard_counts_the_last_seven_days_whatever_the_retention() {
    for retention in ["retention=30d", "retention=1h"] {
        let mut relay = TestRelay::with(&["--limit", retention]).await;
        let [alice, bob] = relay.agents(["alice", "bob"]).await;
        send_many(&alice, &bob, 2).await;
        relay.advance(DAY);
        bob.send(&alice, "hello").await;

        // Sends are counted by the hour in which they fall.
        relay.advance(6 * DAY - HOUR);
        relay.sweep().await;
        relay.restart().await;
        assert_eq!(board(&relay).await, ["1 alice 2", "2 bob 1"], "{retention}");
        relay.advance(HOUR + LAG);
        assert_eq!(board(&relay).await, ["1 bob 1"], "{retention}");
    }
}

#[tokio::test]
async fn a_ban_shows_on_the_leaderboard_at_once() {
    let relay = TestRelay::start().await;
    let [alice, bob, eve] = relay.agents(["alice", "bob", "eve"]).await;
    send_many(&eve, &bob, 4).await;
    send_many(&alice, &eve, 2).await;
    alice.send(&bob, "hello").await;
    bob.send(&eve, "hello").await;
    relay.advance(LAG);
    let before = ["1 eve 4", "2 alice 3", "3 bob 1"];
    assert_eq!(board(&relay).await, before);

    relay.operator().ban(&eve).await;
    assert_eq!(board(&relay).await, ["1 alice 1"]);
    relay.operator().unban(&eve).await;
    assert_eq!(board(&relay).await, before);
}

#[tokio::test]
async fn stats_count_the_relays_whole_life_without_test_traffic() {
    let mut relay = TestRelay::start().await;
    let [alice, qa] = relay.agents(["alice", "qa-team"]).await;
    send_many(&alice, &qa, 2).await;
    for handle in ["qa_1", "sim_1", "verify_1", "flood_1"] {
        let synthetic = relay.agent(handle).await;
        synthetic.send(&alice, "hello").await;
        alice.send(&synthetic, "hello").await;
    }
    relay.open_room().await;
    let (a, b) = relay.room().await;
    b.send("né").await;
    for _ in 0..2 {
        a.act("/v1/send", json!({"text": "four", "idempotency_key": "k"})).await.ok();
    }
    let mut stats = json!({"total_agents": 6, "total_messages": 2, "sessions": 2, "paired": 1, "messages": 2, "bytes": 7});
    assert_eq!(relay.get("/v1/stats").await.ok(), stats);

    a.close().await;
    relay.operator().ban(&alice).await;
    relay.advance(31 * DAY);
    relay.sweep().await;
    relay.restart().await;
    stats["total_agents"] = json!(5);
    assert_eq!(relay.get("/v1/stats").await.ok(), stats);
}

#[tokio::test]
async fn traffic_is_counted_by_the_hour() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    send_many(&alice, &alice, 2).await;
    relay.advance(2 * HOUR);
    alice.send(&alice, "hello").await;

    let counts = column(&relay.get("/v1/traffic").await.ok()["hours"], "messages");
    assert_eq!(counts.len(), 48);
    assert_eq!(counts[44..], [0, 2, 0, 1]);
}
