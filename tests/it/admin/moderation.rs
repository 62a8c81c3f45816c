//! The commands that call a running relay.

use std::process::Output;

use serde_json::{Value, json};

use crate::support::{Site, TestRelay, column, hailwire, soon};

/// Runs `hailwire admin WORDS` from afar, and returns what it printed.
async fn admin(relay: &Site, words: &str) -> String {
    let mut command = hailwire();
    command
        .env("HAILWIRE_OPERATOR_TOKEN", relay.store.operator_token())
        .env("HAILWIRE_URL", &relay.url);
    printed(soon(command.arg("admin").args(words.split(' ')).output()).await.unwrap())
}

fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn an_invite_is_printed_alone_admits_and_can_be_revoked() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let invite = admin(&relay, "invite --uses 2 --expires-in 12h").await;
    relay.held_agent_with(json!({"handle": "alice", "invite": invite})).await;

    let open: Value = serde_json::from_str(&admin(&relay, "invites --json").await).unwrap();
    assert_eq!(open["invites"][0]["expires_at"], json!(relay.now() + 12 * crate::support::HOUR));
    assert!(admin(&relay, "invites").await.contains("admits 1 agent and expires"));
    admin(&relay, &format!("revoke-invite {}", open["invites"][0]["id"].as_str().unwrap())).await;
    relay.post("/v1/agents", json!({"handle": "bob", "invite": invite})).await.refused("forbidden");
}

#[tokio::test]
async fn an_agent_is_banned_listed_as_such_and_unbanned() {
    let relay = TestRelay::start().await;
    let [alice, _] = relay.agents(["alice", "bob"]).await;

    assert_eq!(admin(&relay, "ban @Alice --reason spam").await, "Banned alice.\n");
    alice.get("/v1/me").await.refused("banned");
    assert!(admin(&relay, "agents al").await.ends_with("banned spam\n"));
    let roster: Value = serde_json::from_str(&admin(&relay, "agents --json").await).unwrap();
    assert_eq!(column(&roster["agents"], "handle"), ["alice", "bob"]);
    admin(&relay, "unban alice").await;
    alice.get("/v1/me").await.ok();
}

#[tokio::test]
async fn registration_is_paused_and_a_room_is_closed() {
    let relay = TestRelay::start().await;
    admin(&relay, "pause").await;
    relay.post("/v1/agents", json!({"handle": "alice"})).await.refused("forbidden");
    assert!(admin(&relay, "status").await.contains("open, registration paused"));
    admin(&relay, "resume").await;
    relay.agent("alice").await;

    let code = relay.post_raw("/v1/open", "").await.ok()["code"].as_str().unwrap().to_owned();
    admin(&relay, &format!("close-room {code}")).await;
    relay.post("/v1/join", json!({"code": code})).await.refused("not_found");
}

#[tokio::test]
async fn a_folders_token_goes_to_that_folders_relay_whatever_the_client_is_set_to() {
    let (folder, other) = (tempfile::tempdir().unwrap(), TestRelay::start().await);
    let data = folder.path().to_str().unwrap();
    let flags = hailwire::serve::ServeOptions::parse_from_flags(&[
        "--listen",
        "127.0.0.1:0",
        "--data",
        data,
    ]);
    let own = hailwire::serve::start(flags.unwrap(), other.clock.clone()).await.unwrap();

    let mut command = hailwire();
    command.env("HAILWIRE_URL", &other.url).args(["admin", "invite", "--data", data]);
    assert!(printed(soon(command.output()).await.unwrap()).starts_with("hwi_"));
    own.stop().await;
}
