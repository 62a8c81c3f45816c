//! Files on mail, and what the relay gets to see of them.

use std::fs;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::Machine;
use crate::support::{RelayProcess, TestRelay, files_under, soon};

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

#[tokio::test]
async fn a_send_says_that_it_waits_on_a_silent_pipe_and_loses_none_of_its_text() {
    let relay = TestRelay::in_real_time(&[]).await;
    let alice = Machine::of(&relay, "alice").await;
    alice.write("notes.txt", "notes");
    let mut send = alice.command(&["send", "alice", "--attach", "notes.txt"]);
    send.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut send = send.spawn().unwrap();

    let mut remarks = BufReader::new(send.stderr.take().unwrap()).lines();
    assert!(soon(remarks.next_line()).await.unwrap().unwrap().contains("standard input"));
    send.stdin.take().unwrap().write_all(b"late").await.unwrap();
    assert!(soon(send.wait()).await.unwrap().success());
    assert_eq!(alice.unread().await, ["late"]);
}
