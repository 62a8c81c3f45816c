//! Files on mail, and what the relay gets to see of them.

use std::fs;

use super::Machine;
use crate::support::{RelayProcess, TestRelay, files_under};

#[tokio::test]
async fn by_default_neither_text_nor_file_is_anywhere_in_the_relays_folder_or_log() {
    let relay = RelayProcess::with(&[]).await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    let secrets = ["meet at the quarry", "Operation Marmot", "blueprints-7", "load-bearing wall"];
    let [text, subject, name, contents] = secrets;
    alice.write(name, contents.repeat(10_000));
    let id = alice.send(&["bob", text, "--subject", subject, "--attach", name]).await;

    bob.run(&["inbox"]).await.ok().showing(text).showing(subject).showing(name);
    bob.run(&["save", &id, "--out", "in"]).await.ok().showing(name);
    assert_eq!(bob.read(&format!("in/{name}")), contents.repeat(10_000));
    for secret in secrets {
        assert!(!relay.store.holds(secret).await && !relay.log().contains(secret), "{secret}");
    }

    // The same search does find what is sent in clear.
    alice.send(&["bob", text, "--attach", name, "--plain"]).await;
    assert!(relay.store.holds(text).await && relay.store.holds(contents).await);
}

#[tokio::test]
async fn saving_never_overwrites_a_file() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    alice.write("notes.txt", "hers");
    bob.write("in/notes.txt", "his");
    let id = alice.send(&["bob", "--attach", "notes.txt"]).await;
    bob.run(&["save", &id, "--out", "in"]).await.ok();

    assert_eq!(bob.read("in/notes.txt"), "his");
    let saved = files_under(&bob.path("in"));
    assert!(saved.iter().any(|path| fs::read(path).unwrap() == b"hers"), "{saved:?}");
}

#[tokio::test]
async fn a_missing_file_is_named_and_nothing_is_sent() {
    let relay = TestRelay::start().await;
    let alice = Machine::of(&relay, "alice").await;
    alice.run(&["send", "alice", "hi", "--attach", "gone.txt"]).await.exited(1).saying("gone.txt");
    assert!(alice.unread().await.is_empty());
    let id = alice.send(&["alice", "hi"]).await;
    alice.run(&["save", &id]).await.exited(2).saying("no files");
}
