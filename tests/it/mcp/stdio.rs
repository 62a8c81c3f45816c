//! What is particular to `hailwire mcp`: identities in a home, pins and outages.

use serde_json::json;

use super::host::{Host, Transport};
use crate::cli::Machine;
use crate::support::TestRelay;

#[tokio::test]
async fn an_identity_is_taken_up_without_a_restart_and_then_kept() {
    let relay = TestRelay::start().await;
    let machine = Machine::on(&relay);
    let mut host = Host::local(&machine, &[]).await;
    let refusal = host.refused("read_inbox", json!({}), "no_identity").await;
    assert!(refusal["message"].as_str().unwrap().contains("hailwire register"));
    for newcomer in ["alice", "bob"] {
        machine.run(&["register", newcomer]).await.ok();
        assert_eq!(host.call("whoami", json!({})).await["handle"], "alice");
    }

    let undecided = machine.command(&["mcp"]).stdin(std::process::Stdio::null()).output().await;
    let undecided = undecided.unwrap();
    assert!(!undecided.status.success());
    assert!(String::from_utf8_lossy(&undecided.stderr).contains("alice, bob"));
}

#[tokio::test]
async fn two_agents_on_one_machine_keep_to_their_own_seats() {
    let relay = TestRelay::start().await;
    let machine = Machine::of(&relay, "alice").await;
    machine.run(&["register", "bob"]).await.ok();
    let mut alice = Host::local(&machine, &["--as", "alice"]).await;
    let mut bob = Host::local(&machine, &["--as", "bob"]).await;
    let (a, b) = alice.meet(&mut bob, json!({})).await;
    bob.refused("room_send", json!({"seat": a, "text": "as alice"}), "not_found").await;
    bob.call("room_send", json!({"seat": b, "text": "as bob"})).await;

    let mut restarted = Host::local(&machine, &["--as", "alice"]).await;
    assert_eq!(restarted.call("whoami", json!({})).await["seats"], json!([a]));
    let heard = restarted.call("room_recv", json!({"seat": a})).await;
    assert_eq!(heard["messages"][0]["untrusted"]["text"], "as bob");
}

#[tokio::test]
async fn a_changed_key_stops_a_send_until_it_is_accepted() {
    let relay = TestRelay::start().await;
    let mut alice = Transport::Stdio.agent(&relay, "alice").await;
    relay.agent("bob").await;
    let send = json!({"to": "bob", "text": "hi"});
    alice.call("send_message", send.clone()).await;
    let invite = relay.operator().invite(json!({"handle": "bob", "rekey": true})).await;
    Machine::on(&relay).run(&["register", "bob", "--invite", &invite]).await.ok();

    alice.refused("send_message", send.clone(), "key_changed").await;
    alice.call("manage", json!({"action": "accept_key", "handle": "bob"})).await;
    assert_eq!(alice.call("send_message", send).await["sealed"], true);
}

#[tokio::test]
async fn a_wait_outlasts_a_restart_of_the_relay() {
    let mut relay = TestRelay::start().await;
    let mut bob = Transport::Stdio.agent(&relay, "bob").await;
    let alice = relay.agent("alice").await;
    let meanwhile = async {
        relay.parked(1).await;
        relay.restart().await;
        alice.send_with(json!({"to": "bob", "body": {"text": "back"}})).await
    };
    let (inbox, id) = tokio::join!(bob.call("read_inbox", json!({"wait_seconds": 45})), meanwhile);
    assert_eq!(inbox["messages"][0]["id"], id);
}
