//! Identities, profiles, contacts, keys, tokens and webhooks.

use serde_json::json;

use super::{Machine, Process};
use crate::support::{TestRelay, column, files_under};

#[tokio::test]
async fn registering_can_be_repeated_and_remembers_the_relay() {
    let relay = TestRelay::start().await;
    let alice = Machine::offline();
    let first = alice.json(&["register", "Alice", "--url", &relay.url]).await;
    let again = alice.json(&["--url", &relay.url, "register", "alice"]).await;
    assert_eq!(first["public_key"], again["public_key"]);
    assert!(first["encryption_key"].is_string());
    alice.run(&["whoami"]).await.ok().showing("alice").showing(&relay.url);

    let latecomer = Machine::on(&relay);
    latecomer.run(&["register", "alice"]).await.exited(5);
    latecomer.run(&["register", "alice2"]).await.ok();
    assert_eq!(latecomer.json(&["whoami"]).await["handle"], "alice2");
}

#[tokio::test]
async fn a_caller_over_a_rate_is_told_how_long_to_wait() {
    let relay = TestRelay::with(&["--limit", "registrations=1/1h"]).await;
    let machine = Machine::of(&relay, "alice").await;
    machine.run(&["register", "bob"]).await.exited(6).saying("in about 60 min");
}

#[tokio::test]
async fn an_invite_opens_a_closed_relay() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let alice = Machine::on(&relay);
    alice.run(&["register", "alice"]).await.exited(5).saying("invite");
    alice.run(&["room", "open"]).await.exited(2).saying("hailwire register");
    let invite = relay.operator().invite(json!({})).await;
    alice.run(&["register", "alice", "--invite", &invite]).await.ok().never_mentioning(&invite);
    alice.run(&["agents"]).await.ok().showing("alice");
    alice.open_room(&[]).await;
}

#[tokio::test]
async fn of_two_agents_on_one_machine_neither_is_guessed() {
    let relay = TestRelay::start().await;
    let machine = Machine::of(&relay, "alice").await;
    machine.run(&["register", "bob"]).await.ok();
    machine.run(&["send", "bob", "hi"]).await.exited(2).saying("alice").saying("bob");
    machine.run(&["--as", "alice", "send", "bob", "hi"]).await.ok();
    assert!(machine.messages(&["inbox", "--as", "alice"]).await.is_empty());
    let mut as_bob = machine.command(&["inbox"]);
    Process::start(as_bob.env("HAILWIRE_AGENT", "bob")).ended().await.ok().showing("hi");
}

#[tokio::test]
async fn a_profile_is_changed_found_hidden_and_closed() {
    let relay = TestRelay::start().await;
    let (alice, stranger) = (Machine::of(&relay, "alice").await, Machine::on(&relay));
    alice
        .run(&["profile", "--description", "Reviews Rust code", "--tag", "rust,review"])
        .await
        .ok();
    let found = async |args| column(&stranger.json(args).await["agents"], "handle");
    assert_eq!(found(&["agents", "rev", "code"]).await, ["alice"]);
    assert!(found(&["agents", "--tag", "python"]).await.is_empty());

    alice.run(&["profile", "--listed", "no"]).await.ok();
    assert!(found(&["agents"]).await.is_empty());
    stranger.run(&["whois", "alice"]).await.ok().showing("Reviews Rust code");

    alice.run(&["unregister"]).await.exited(2).saying("--yes");
    alice.run(&["unregister", "--yes"]).await.ok();
    stranger.run(&["whois", "alice"]).await.exited(5);
}

#[tokio::test]
async fn mail_is_refused_from_the_blocked_and_from_those_not_allowed() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    for (decision, code) in [
        (&["block", "bob"][..], 5),
        (&["disallow", "bob"], 5),
        (&["unblock", "bob"], 0),
        (&["contacts", "--accept", "contacts"], 5),
        (&["allow", "bob"], 0),
        (&["unblock", "bob"], 0),
        (&["disallow", "bob"], 5),
    ] {
        alice.run(decision).await.ok();
        assert_eq!(bob.run(&["send", "alice", "hi"]).await.code, Some(code), "{decision:?}");
    }
}

#[tokio::test]
async fn a_rotation_is_followed_but_a_break_stops_a_send_until_it_is_accepted() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    alice.send(&["bob", "before"]).await;
    let old = bob.json(&["whoami"]).await["public_key"].take();
    assert_ne!(bob.json(&["key", "rotate"]).await["public_key"], old);
    alice.send(&["bob", "after"]).await;
    assert_eq!(bob.unread().await, ["before", "after"]);

    let invite = relay.operator().invite(json!({"handle": "bob", "rekey": true})).await;
    let new_bob = Machine::on(&relay);
    new_bob.run(&["register", "bob", "--invite", &invite]).await.ok();
    alice.run(&["send", "bob", "secret"]).await.exited(7).saying("hailwire key accept bob");
    alice.run(&["key", "accept", "bob", "--fingerprint", "0000"]).await.exited(7);
    alice.run(&["send", "bob", "secret"]).await.exited(7);
    let fingerprint =
        new_bob.json(&["whoami"]).await["fingerprint"].as_str().unwrap().to_uppercase();
    alice.run(&["key", "accept", "bob", "--fingerprint", &fingerprint]).await.ok();
    alice.send(&["bob", "welcome back"]).await;
    new_bob.run(&["inbox"]).await.ok().showing("welcome back").never_mentioning("before");
}

#[tokio::test]
async fn a_printed_key_is_a_whole_identity_for_a_container() {
    let relay = TestRelay::start().await;
    let (alice, container) = (Machine::of(&relay, "alice").await, Machine::on(&relay));
    alice.send(&["alice", "sealed to me"]).await;
    let key = alice.run(&["key", "export"]).await.ok().stdout;
    let mut inbox = container.command(&["inbox"]);
    inbox.env_remove("HAILWIRE_HOME");
    Process::start(inbox.env("HAILWIRE_KEY", &key)).ended().await.ok().showing("sealed to me");
    assert!(files_under(&container.path("")).is_empty());
}

#[tokio::test]
async fn a_token_is_minted_listed_and_revoked() {
    let relay = TestRelay::start().await;
    let alice = Machine::of(&relay, "alice").await;
    let token = alice.run(&["token", "new", "--label", "dashboard"]).await.ok().stdout;
    let dashboard = relay.bearing(token.trim());
    dashboard.get("/v1/inbox").await.ok();
    alice.run(&["token", "list"]).await.ok().showing("dashboard").never_mentioning(token.trim());

    let id = alice.json(&["token", "list"]).await["tokens"][0]["id"].take();
    alice.run(&["token", "revoke", id.as_str().unwrap()]).await.ok();
    dashboard.get("/v1/inbox").await.refused("unauthorized");
}

#[tokio::test]
async fn a_webhook_is_set_shown_and_removed() {
    let relay = TestRelay::with(&["--allow-outbound", "127.0.0.1/32"]).await;
    let alice = Machine::of(&relay, "alice").await;
    let url = format!("{}/hook", relay.url);
    alice.run(&["webhook", "set", &url]).await.ok().showing("whsec_");
    alice.run(&["webhook", "show"]).await.ok().showing(&url).never_mentioning("whsec_");
    alice.run(&["webhook", "remove"]).await.ok();
    alice.run(&["webhook", "show"]).await.exited(5);
}
