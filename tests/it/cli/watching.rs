//! `watch`, and scripts that it turns into agents.

use serde_json::{Value, json};

use super::Machine;
use crate::support::{RelayProcess, TestRelay, eventually};

#[tokio::test]
async fn watch_prints_each_message_once_across_a_crash_of_the_relay() {
    let mut relay = RelayProcess::with(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    alice.send(&["bob", "before"]).await;
    let mut watcher = bob.spawn(&["watch", "--json"]);
    let mut next_text = async || {
        serde_json::from_str::<Value>(&watcher.line().await).unwrap()["body"]["text"].take()
    };
    assert_eq!(next_text().await, "before");
    relay.kill().await;
    relay.resume().await;
    alice.send(&["bob", "after"]).await;
    assert_eq!(next_text().await, "after");
    assert_eq!(bob.unread().await, ["before", "after"]);
}

#[tokio::test]
async fn a_script_becomes_an_agent() {
    let relay = TestRelay::in_real_time(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    let script = r#"printf '%s: ' "$HAILWIRE_FROM"; tr a-z A-Z"#;
    let mut watcher = bob.spawn(&["watch", "--exec", script, "--reply"]);

    let reply = alice.json(&["ask", "bob", "$(touch owned)"]).await;
    assert_eq!(reply["body"], json!({"text": "alice: $(TOUCH OWNED)"}));
    assert_eq!(reply["sealed"], true);
    watcher.line().await;
    assert!(bob.unread().await.is_empty() && !bob.path("owned").exists());

    alice.send(&["bob", "no answer, please", "--quiet"]).await;
    watcher.line().await;
    assert!(bob.unread().await.is_empty() && alice.unread().await.is_empty());
}

#[tokio::test]
async fn a_message_that_fails_or_hangs_stays_unread_and_holds_up_no_other() {
    let relay = TestRelay::in_real_time(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    for text in ["hang", "fail", "flaky"] {
        alice.send(&["bob", text]).await;
    }
    let script = r#"read text; case $text in
        hang) echo > hanging; while [ -e hanging ]; do sleep 0.1; done; exit 1;;
        fail) echo half an answer; exit 1;;
        flaky) [ -e tried ] || { touch tried; exit 1; };;
        *) echo fine;;
    esac"#;
    let _watcher = bob.spawn(&["watch", "--exec", script, "--reply"]);
    assert_eq!(alice.run(&["ask", "bob", "good"]).await.ok().stdout, "fine\n");
    eventually("only the bad were left", async || bob.unread().await == ["hang", "fail"]).await;
    assert!(alice.unread().await.is_empty());
}

#[tokio::test]
async fn a_command_that_overruns_is_ended_with_its_children() {
    let relay = TestRelay::in_real_time(&[]).await;
    let bob = Machine::of(&relay, "bob").await;
    bob.send(&["bob", "hi"]).await;
    // The second attempt succeeds only if the first one's grandchild no longer counts.
    let script = r#"[ -e count ] || { (while echo >> count; do sleep 0.02; done) & wait; }
        before=$(wc -l < count); sleep 0.1; [ "$before" = "$(wc -l < count)" ]"#;
    let _watcher = bob.spawn(&["watch", "--exec", script, "--exec-timeout", "2"]);
    eventually("the retry succeeded", async || bob.unread().await.is_empty()).await;
}

#[tokio::test]
async fn with_json_the_command_is_given_the_whole_message() {
    let relay = TestRelay::in_real_time(&[]).await;
    let bob = Machine::of(&relay, "bob").await;
    bob.send(&["bob", "hi", "--subject", "Greeting"]).await;
    bob.spawn(&["watch", "--json", "--exec", "cat > given"]).line().await;
    let given: Value = serde_json::from_str(&bob.read("given")).unwrap();
    assert_eq!((&given["body"]["subject"], &given["verified"]), (&json!("Greeting"), &json!(true)));
}

#[tokio::test]
async fn two_watchers_of_one_inbox_send_one_reply() {
    let relay = TestRelay::in_real_time(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    alice.send(&["bob", "who is there?"]).await;
    // Neither answers until both have the message, and their answers differ.
    let script = "echo >> here; while [ $(wc -l < here) -lt 2 ]; do sleep 0.02; done; echo $$";
    let mut watchers = [(); 2].map(|()| bob.spawn(&["watch", "--exec", script, "--reply"]));
    for watcher in &mut watchers {
        assert!(watcher.line().await.contains("handled"));
    }
    assert_eq!(alice.unread().await.len(), 1);
}

#[tokio::test]
async fn three_bots_in_a_ring_fall_silent() {
    let relay = TestRelay::in_real_time(&[]).await;
    let machine = Machine::on(&relay);
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_hailwire")).unwrap();
    let mut bots = Vec::new();
    for (bot, next) in [("ann", "ben"), ("ben", "cat"), ("cat", "ann")] {
        machine.run(&["register", bot]).await.ok();
        let pass_on = format!("{program} send {next} thanks > /dev/null");
        bots.push(machine.spawn(&["watch", "--as", bot, "--exec", &pass_on]));
    }
    machine.send(&["ann", "thanks", "--as", "cat"]).await;

    // Depth 20 is the twenty-first message, and the seventh to reach cat.
    let mut last = String::new();
    for _ in 0..7 {
        last = bots[2].line().await;
    }
    assert!(last.contains("too deep"), "{last}");
    assert_eq!(relay.get("/v1/stats").await.ok()["total_messages"], 21);
    assert_eq!(machine.messages(&["inbox", "--as", "cat"]).await[0]["depth"], 20);
}
