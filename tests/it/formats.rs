//! The folders that earlier builds wrote, kept in `tests/fixtures`, open whole in this one.
//!
//! `make.sh` there tells what they hold. The relay's clock stands at the moment they were made.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hailwire_client::{Client, Home};
use hailwire_protocol::wire::{InboxQuery, PageQuery};
use hailwire_protocol::{MessageId, RelayUrl, Timestamp, Visitor};
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use crate::backup::admin;
use crate::support::{TestRelay, TestStore, files_under};

#[derive(Deserialize)]
struct Facts {
    url: RelayUrl,
    carol: String,
    invite: String,
    made_at: Timestamp,
}

fn fixtures() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let fixtures: Vec<_> = paths.filter(|path| path.is_dir()).collect();
    assert!(!fixtures.is_empty());
    fixtures
}

fn copy(from: &Path, to: &Path) {
    for file in files_under(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

#[tokio::test]
async fn every_kept_relay_folder_opens_whole() {
    for fixture in fixtures() {
        check(&fixture, async |data| copy(&fixture.join("relay"), data)).await;
    }
}

#[tokio::test]
async fn every_kept_backup_restores_whole() {
    for fixture in fixtures() {
        check(&fixture, async |data| {
            admin("restore", &fixture.join("backup.tar"), data).await.unwrap();
            fs::copy(fixture.join("relay/master.key"), data.join("master.key")).unwrap();
        })
        .await;
    }
}

/// Starts a relay on the folder that `fill` makes, and uses it with the fixture's client folder.
async fn check(fixture: &Path, fill: impl AsyncFnOnce(&Path)) {
    let facts = fs::read(fixture.join("facts.json")).unwrap();
    let facts: Facts = serde_json::from_slice(&facts).unwrap();
    let url = facts.url.to_string();
    let mut relay = TestRelay::at(facts.made_at, &["--public-url", &url, "--access", "open"]).await;
    relay.stop().await;
    relay.store = TestStore::embedded();
    fill(&relay.store.data).await;
    relay.resume().await;

    // In process, because a client's folder names the relay by a port that may now be taken.
    let home = TempDir::new().unwrap();
    copy(&fixture.join("client"), home.path());
    let visitor = Visitor { address: [127, 0, 0, 1].into(), base_url: facts.url.clone() };
    let client = Client::in_process(relay.relay().api(), visitor).with_home(Home::at(home.path()));
    let [alice, bob] =
        ["alice", "bob"].map(|handle| client.clone().signed_in(handle.parse().ok()).unwrap());

    check_public_view(&relay).await;
    check_mail(&alice, &bob).await;
    check_room(&bob).await;
    check_credentials(&relay, &facts, &bob).await;
}

async fn check_public_view(relay: &TestRelay) {
    let stats = relay.get("/v1/stats").await.ok();
    let counts = ["total_agents", "total_messages", "paired", "messages"].map(|name| &stats[name]);
    assert_eq!(counts, [3, 6, 1, 2]);
    assert_eq!(relay.get("/v1/agents?q=patch").await.ok()["agents"][0]["handle"], "alice");
    let second = json!({"rank": 2, "handle": "carol", "messages": 2});
    assert_eq!(relay.get("/v1/leaderboard").await.ok()["agents"][1], second);
    assert_eq!(relay.get("/v1/feed").await.ok()["events"].as_array().unwrap().len(), 4);
}

async fn check_mail(alice: &Client, bob: &Client) {
    assert!(bob.pinned_key(alice.handle().unwrap()).unwrap().is_some());
    let unread = bob.unread(10).await.unwrap().messages;
    let seen: Vec<_> =
        unread.iter().map(|mail| (mail.text(), mail.verified, mail.sealed)).collect();
    let expected =
        [("sealed, with a file", true), ("signed by the relay", false), ("not yet indexed", true)];
    assert_eq!(seen, expected.map(|(text, sealed)| (text.to_owned(), true, sealed)));
    let file = bob.download(&unread[0], 0).await.unwrap();
    assert_eq!(file.name(), "patch.txt");
    assert_eq!(file.into_bytes().await.unwrap(), b"the patch");

    // Alice has rotated her keys since the first two of these.
    let thread = alice.thread(MessageId(1), PageQuery::default()).await.unwrap().messages;
    let texts: Vec<_> = thread.iter().map(|mail| mail.text()).collect();
    assert_eq!(texts, ["sealed, with a file", "a reply", "not yet indexed"]);
    let inbox = alice.inbox(InboxQuery::default()).await.unwrap().messages;
    assert!(inbox[0].verified && inbox[0].acked_at.is_some());
}

async fn check_room(bob: &Client) {
    let room = bob.rooms().unwrap().pop().unwrap();
    assert_eq!(room.transcript().unwrap()[0].text, "acknowledged");
    let pending = room.recv(Duration::ZERO).await.unwrap();
    let seen: Vec<_> =
        pending.iter().map(|payload| (payload.text.as_str(), payload.sealed)).collect();
    assert_eq!(seen, [("pending", true)]);
}

async fn check_credentials(relay: &TestRelay, facts: &Facts, bob: &Client) {
    let carol = relay.bearing(&facts.carol);
    let repeat = r#"{"to":"bob","body":"expired","idempotency_key":"kept"}"#;
    assert_eq!(carol.post_raw("/v1/messages", repeat).await.ok()["id"], 5);
    let sent = carol.post("/v1/messages", json!({"to": "bob", "body": "new"})).await.created();
    let id = MessageId(sent["id"].as_i64().unwrap());
    assert!(id.0 > 6 && bob.message(id).await.unwrap().verified);
    relay.held_agent_with(json!({"handle": "admin", "invite": facts.invite})).await;
}
