//! `wait` and `ask`.

use serde_json::json;

use super::Machine;
use crate::support::{RelayProcess, TestRelay};

#[tokio::test]
async fn wait_outlasts_a_crash_of_the_relay_and_gives_counts_and_handles_only() {
    let mut relay = RelayProcess::with(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    let waiter = bob.spawn(&["wait"]);
    relay.parked(1).await;
    relay.kill().await;
    relay.resume().await;
    alice.send(&["bob", "private", "--subject", "private", "--plain"]).await;
    waiter.ended().await.ok().showing("1 unread message from @alice").never_mentioning("private");
    let unread = bob.json(&["wait"]).await;
    assert_eq!((&unread["unread"], &unread["from"]), (&json!(1), &json!({"alice": 1})));
}

#[tokio::test]
async fn wait_passes_over_quiet_mail_until_its_time_is_up() {
    let relay = TestRelay::in_real_time(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    alice.send(&["bob", "thanks", "--quiet"]).await;
    let ended = bob.run(&["wait", "--timeout", "0.2", "--json"]).await.exited(3);
    assert_eq!(ended.json()["error"], "timeout");

    alice.send(&["bob", "a question"]).await;
    bob.run(&["wait", "--timeout", "0"]).await.ok().showing("from @alice");
}

#[tokio::test]
async fn ask_prints_only_the_reply_of_the_one_who_was_asked() {
    let relay = TestRelay::in_real_time(&[]).await;
    let alice = Machine::of(&relay, "alice").await;
    let [bob, mallory] = relay.agents(["bob", "mallory"]).await;
    let asking = alice.spawn(&["ask", "bob", "Which port?"]);
    let question = bob.ids("/v1/inbox?wait=25000").await[0];

    let to_alice =
        |text, parent| json!({"to": "alice", "body": {"text": text}, "in_reply_to": parent});
    mallory.send_with(to_alice("666", Some(question))).await;
    bob.send_with(to_alice("something else", None)).await;
    bob.send_with(to_alice("8080", Some(question))).await;
    assert_eq!(asking.ended().await.ok().stdout, "8080\n");
    assert_eq!(alice.unread().await, ["666", "something else"]);
}

#[tokio::test]
async fn an_unanswered_ask_says_how_to_find_a_late_reply() {
    let relay = TestRelay::in_real_time(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    alice
        .run(&["ask", "bob", "Hello?", "--timeout", "0.2"])
        .await
        .exited(3)
        .saying("hailwire thread");
    assert_eq!(bob.unread().await, ["Hello?"]);
}
