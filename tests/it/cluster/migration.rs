//! `hailwire admin migrate` moves an embedded relay to PostgreSQL.

use std::process::Output;

use hailwire_test_postgres::Database;
use serde_json::json;

use crate::support::{DAY, RelayProcess, Site, TestRelay, TestStore, column, hailwire, soon};

async fn embedded_relay() -> RelayProcess {
    let mut relay = RelayProcess::prepare(&["--limit", "rates=off"]).await;
    relay.store = TestStore::embedded();
    relay.resume().await;
    relay
}

async fn migrate(relay: &Site, database: &Database) -> Output {
    let mut command = hailwire();
    command.args(["admin", "migrate", "--database-url", &database.url(), "--data"]);
    soon(command.arg(&relay.store.data).output()).await.unwrap()
}

fn assert_fails(output: &Output, cause: &str) {
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && complaint.contains(cause), "{complaint}");
}

#[tokio::test]
async fn a_relay_goes_on_where_it_left_off() {
    let Some(database) = Database::create() else { return };
    let mut relay = embedded_relay().await;
    let ([alice, pest], bob) =
        (relay.agents(["alice", "pest"]).await, relay.held_agent("bob").await);
    let shy = relay.agent_with(json!({"handle": "shy", "listed": false})).await;
    let content = "more than a chunk ".repeat(100_000);
    let file = alice.post_raw("/v1/files", content.clone()).await.created();
    let attachment = json!({"id": file["id"], "sha256": file["sha256"], "size": file["size"]});
    let keyed = json!({"to": "bob", "body": "a\0b", "idempotency_key": "k", "files": [attachment]});
    let first = alice.send_with(keyed.clone()).await;
    bob.reply(&alice, first, "got it").await;
    bob.ack(&[first]).await;
    shy.send(&alice, "off the feed").await;
    let hidden = pest.send(&bob, "hidden by a ban").await;
    relay.operator().ban(&pest).await;
    let (signed, change) =
        (alice.try_send(&bob, "signed"), alice.patch("/v1/me", json!({"tags": ["x"]})));
    let last = signed.clone().await.created()["id"].clone();
    change.clone().await.ok();
    let invite = relay.operator().invite(json!({"handle": "admin"})).await;
    let (speaker, listener) = relay.room().await;
    let say = |text| speaker.act("/v1/send", json!({"text": text, "idempotency_key": "k"}));
    let payload = say("waiting").await.ok();
    let thread = format!("/v1/threads/{first}?proof=true");
    let views = [
        "/v1/inbox",
        "/v1/me",
        "/v1/stats",
        "/v1/feed",
        "/v1/leaderboard",
        "/v1/agents?q=x",
        &thread,
    ];
    let look = async || {
        futures_util::future::join_all(views.map(async |view| bob.get(view).await.ok())).await
    };
    let before = look().await;

    assert_fails(&migrate(&relay, &database).await, "cannot open the embedded store");
    relay.kill().await;
    let moved = migrate(&relay, &database).await;
    let report = String::from_utf8_lossy(&moved.stdout);
    assert!(report.contains("4 agents, 5 messages, 1 rooms and 1 files"), "{moved:?}");
    assert_fails(&migrate(&relay, &database).await, "already used");

    let secret = |name| std::fs::read_to_string(relay.store.data.join(name)).unwrap();
    let mut node = relay.command();
    node.args(["--database-url", &database.url()])
        .env("HAILWIRE_MASTER_KEY", secret("master.key"))
        .env("HAILWIRE_OPERATOR_TOKEN", secret("operator.token"));
    relay.launch(&mut node).await;

    assert_eq!(look().await, before);
    assert!(
        bob.get(&format!("/v1/files/{}", file["id"].as_str().unwrap())).await.text() == content
    );
    assert_eq!(alice.post("/v1/messages", keyed).await.ok()["id"], first);
    assert_eq!(signed.await.ok()["id"], last);
    change.await.refused("conflict");
    assert_eq!(say("waiting").await.ok(), payload);
    say("another text").await.refused("conflict");
    assert_eq!(listener.texts().await, ["waiting"]);
    assert!(bob.send(&alice, "signed with the key that moved").await > last.as_i64().unwrap());
    relay.held_agent_with(json!({"handle": "admin", "invite": invite})).await;
    relay.operator().unban(&pest).await;
    assert!(column(&json!(bob.inbox().await), "id").contains(&json!(hidden)));
    assert_eq!(database.sql("SELECT count(*) FROM messages"), "6");
}

#[tokio::test]
async fn a_damaged_file_stops_the_move_and_it_can_be_made_again() {
    let Some(database) = Database::create() else { return };
    let mut relay = embedded_relay().await;
    let file = relay.agent("alice").await.post_raw("/v1/files", "whole").await.created();
    let id = file["id"].as_str().unwrap();
    let path = relay.store.data.join("files").join(id);
    relay.kill().await;

    std::fs::write(&path, "wrong").unwrap();
    assert_fails(&migrate(&relay, &database).await, id);
    std::fs::write(&path, "whole").unwrap();
    assert!(migrate(&relay, &database).await.status.success());
}

#[tokio::test]
async fn a_key_that_was_used_again_after_it_lapsed_means_its_latest_send() {
    let Some(database) = Database::create() else { return };
    let mut relay = TestRelay::start().await;
    relay.stop().await;
    relay.store = TestStore::embedded();
    relay.resume().await;
    let alice = relay.agent("alice").await;
    let daily = json!({"to": "alice", "body": "report", "idempotency_key": "daily"});
    alice.send_with(daily.clone()).await;
    relay.advance(2 * DAY);
    let latest = alice.send_with(daily).await;
    relay.stop().await;

    let moved = migrate(&relay, &database).await;
    assert!(moved.status.success(), "{}", String::from_utf8_lossy(&moved.stderr));
    assert_eq!(database.sql("SELECT message FROM send_memories"), latest.to_string());
}
