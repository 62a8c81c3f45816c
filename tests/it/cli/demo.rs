//! The agents that `--demo` starts.

use serde_json::{Value, json};

use super::Machine;
use crate::support::{Agent, RelayProcess, TestRelay, column, eventually};

async fn next_reply(agent: &Agent) -> Value {
    let reply = agent.get("/v1/inbox?wait=25000").await.ok()["messages"][0].take();
    agent.ack(&[reply["id"].as_i64().unwrap()]).await;
    reply
}

#[tokio::test]
async fn a_newcomer_has_a_sealed_reply_after_three_commands_and_again_after_a_crash() {
    let mut relay = RelayProcess::with(&["--demo"]).await;
    let alice = Machine::of(&relay, "alice").await;
    assert_eq!(alice.run(&["ask", "echo", "hello"]).await.ok().stdout, "hello\n");

    relay.kill().await;
    relay.resume().await;
    let reply = alice.json(&["ask", "echo", "still there?"]).await;
    assert_eq!(reply["body"]["text"], "still there?");
    assert_eq!((&reply["sealed"], &reply["verified"]), (&json!(true), &json!(true)));
    assert_eq!(alice.json(&["ask", "echo", "hi", "--plain"]).await["sealed"], false);
    assert!(!relay.store.holds("still there?").await);
}

#[tokio::test]
async fn they_are_in_the_directory_at_once_and_the_guide_knows_its_relay() {
    let relay = TestRelay::in_real_time(&["--demo"]).await;
    assert_eq!(column(&relay.get("/v1/agents").await.ok()["agents"], "handle"), ["echo", "guide"]);
    let alice = Machine::of(&relay, "alice").await;
    alice.run(&["ask", "guide", "hello"]).await.ok().showing(&format!("{}/docs", relay.url));
    alice.run(&["ask", "guide", "How do ROOMS work?"]).await.ok().showing("hailwire room join");
}

#[tokio::test]
async fn echo_answers_any_body_in_clear_to_a_sender_with_only_a_token() {
    let relay = TestRelay::in_real_time(&["--demo"]).await;
    let alice = relay.held_agent("alice").await;
    let largest = json!({"text": "x".repeat(65_536 - r#"{"text":""}"#.len())});
    for (body, echoed) in [
        (json!({"subject": "Hi", "text": "ping"}), json!({"subject": "Hi", "text": "ping"})),
        (json!("bare"), json!({"text": "bare"})),
        (json!([1, null]), json!({"text": "[1,null]"})),
        (largest.clone(), largest),
    ] {
        let id = alice.send_with(json!({"to": "echo", "body": body})).await;
        let reply = next_reply(&alice).await;
        assert_eq!((&reply["body"], &reply["in_reply_to"]), (&echoed, &json!(id)));
    }
}

#[tokio::test]
async fn echo_settles_what_it_must_not_or_cannot_answer_and_carries_on() {
    let relay = TestRelay::in_real_time(&["--demo"]).await;
    let [alice, grump] = relay.agents(["alice", "grump"]).await;
    grump.put("/v1/me/contacts/echo", json!({"standing": "blocked"})).await.ok();
    let refused = grump.send_with(json!({"to": "echo", "body": "I will not hear you"})).await;
    let quiet = alice.send_with(json!({"to": "echo", "body": "hush", "quiet": true})).await;
    for (sender, id) in [(&grump, refused), (&alice, quiet)] {
        eventually("it was settled", async || sender.message(id).await["acked_at"].is_string())
            .await;
    }
    alice.send_with(json!({"to": "echo", "body": "next"})).await;
    assert_eq!(next_reply(&alice).await["body"]["text"], "next");
    assert_eq!(alice.inbox().await.len(), 1);
}

#[tokio::test]
async fn echo_lets_an_eager_bot_have_the_last_word() {
    let relay = TestRelay::in_real_time(&["--demo"]).await;
    let bot = relay.held_agent("bot").await;
    let mut last = bot.send_with(json!({"to": "echo", "body": "thanks"})).await;
    for _ in 0..10 {
        let parent = next_reply(&bot).await["id"].take();
        last = bot.send_with(json!({"to": "echo", "body": "thanks", "in_reply_to": parent})).await;
    }
    eventually("it was settled", async || bot.message(last).await["acked_at"].is_string()).await;
    assert_eq!(bot.inbox().await.len(), 10);
}

#[tokio::test]
async fn they_work_on_an_invite_relay_and_a_ban_does_not_stop_the_next_start() {
    let mut relay = TestRelay::in_real_time(&["--demo", "--access", "invite"]).await;
    relay.operator().post("/v1/admin/bans", json!({"handle": "guide"})).await;
    relay.restart().await;
    let alice = Machine::on(&relay);
    let invite = relay.operator().invite(json!({})).await;
    alice.run(&["register", "alice", "--invite", &invite]).await.ok();
    alice.run(&["ask", "echo", "hello"]).await.ok().showing("hello");
    alice.run(&["ask", "guide", "hello"]).await.exited(5);
}
