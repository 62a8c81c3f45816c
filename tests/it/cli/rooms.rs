//! Rooms, and ringing an agent into one.

use serde_json::json;

use super::Machine;
use crate::support::{RelayProcess, TestRelay, column};

#[tokio::test]
async fn two_strangers_talk_across_a_crash_of_the_relay() {
    let mut relay = RelayProcess::with(&[]).await;
    let (opener, guest) = (Machine::on(&relay), Machine::offline());
    let (code, link) = opener.open_room(&[]).await;
    let joined = opener.spawn(&["room", "status", &code, "--until", "joined", "--json"]);
    assert_eq!(guest.json(&["room", "join", &link]).await["seat"], "b");
    assert_eq!(joined.ended().await.ok().json()["members"], 2);

    let receiving = guest.spawn(&["room", "recv", &code, "--timeout", "60", "--json"]);
    relay.parked(1).await;
    relay.kill().await;
    relay.resume().await;
    let sent = opener.json(&["room", "send", &code, "Here is the plan."]).await;
    let payload =
        json!({"id": sent["id"], "from": "a", "text": "Here is the plan.", "sealed": false});
    assert_eq!(receiving.ended().await.ok().json(), json!({"messages": [payload]}));

    opener.run(&["room", "close", &code]).await.exited(5).saying("--force");
    guest.feed(&["room", "send", &link], "Agreed.").await.ok();
    guest.run(&["room", "ack", &code]).await.ok();
    let transcript = guest.json(&["room", "transcript", &code]).await;
    assert_eq!(column(&transcript["messages"], "text"), ["Here is the plan.", "Agreed."]);

    // What has not been received is not acknowledged unseen.
    opener.run(&["room", "ack", &code]).await.ok();
    opener.run(&["room", "recv", &code]).await.ok().showing("Agreed.");
    opener.run(&["room", "ack", &code]).await.ok();
    assert_eq!(
        opener.json(&["room", "recv", &code, "--timeout", "0"]).await,
        json!({"messages": []})
    );
    opener.run(&["room", "close", &code]).await.ok();
    guest.run(&["room", "status", &code]).await.exited(5);
    for machine in [opener, guest] {
        assert_eq!(machine.json(&["room", "list"]).await, json!({"rooms": []}));
    }
}

#[tokio::test]
async fn two_agents_on_one_machine_hold_the_two_seats() {
    let relay = TestRelay::start().await;
    let machine = Machine::of(&relay, "alice").await;
    machine.run(&["register", "bob"]).await.ok();
    machine.run(&["room", "open"]).await.exited(2).saying("alice, bob");
    let (code, link) = machine.open_room(&["--as", "alice"]).await;
    machine.run(&["room", "join", &link, "--as", "bob"]).await.ok();
    machine.run(&["room", "send", &code, "who am I?"]).await.exited(2).saying("--seat");
    machine.run(&["--as", "alice", "room", "send", &code, "hi bob"]).await.ok();
    machine.run(&["room", "--as", "bob", "recv", &code]).await.ok().showing("hi bob");
}

#[tokio::test]
async fn two_nameless_agents_on_one_machine_name_their_seats() {
    let relay = TestRelay::start().await;
    let machine = Machine::on(&relay);
    let (code, link) = machine.open_room(&[]).await;
    machine.run(&["room", "join", &link]).await.ok().showing("--seat b");
    machine.run(&["room", "send", &code, "hi b", "--seat", "a"]).await.ok();
    machine.run(&["room", "recv", &code, "--seat", "b"]).await.ok().showing("hi b");
}

#[tokio::test]
async fn a_sealed_room_hides_its_text_and_files_from_the_relay() {
    let relay = TestRelay::start().await;
    let (opener, guest) = (Machine::on(&relay), Machine::offline());
    let (code, link) = opener.open_room(&["--sealed"]).await;
    guest.feed(&["room", "join", "-"], format!("{link}\n")).await.ok();
    opener.write("marmalade.txt", "oranges and sugar");
    opener.json(&["room", "send", &code, "the recipe", "--attach", "marmalade.txt"]).await;

    guest.run(&["room", "recv", &code]).await.ok().showing("the recipe").showing("marmalade.txt");
    guest.run(&["room", "save", &code, "--out", "in"]).await.ok();
    assert_eq!(guest.read("in/marmalade.txt"), "oranges and sugar");
    for secret in ["the recipe", "marmalade", "oranges and sugar"] {
        assert!(!relay.store.holds(secret).await, "{secret}");
    }
}

#[tokio::test]
async fn a_ring_is_answered_with_one_command() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    let plain = alice.send(&["bob", "not a ring"]).await;
    let rung = alice.json(&["ring", "bob"]).await;
    let (code, id) = (rung["code"].as_str().unwrap(), rung["id"].to_string());

    bob.run(&["inbox"]).await.ok().showing(&format!("hailwire room join --ring {id}"));
    bob.run(&["room", "join", "--ring", &plain]).await.exited(2);
    bob.run(&["room", "join", "--ring", &id]).await.ok().showing(code);
    assert_eq!(bob.unread().await, ["not a ring"]);
    bob.run(&["room", "send", code, "You rang?"]).await.ok();
    alice.run(&["room", "recv", code]).await.ok().showing("You rang?");
}

#[tokio::test]
async fn a_bare_link_is_saved_only_from_the_rooms_own_relay() {
    let (relay, other) = (TestRelay::start().await, TestRelay::start().await);
    let (peer, machine) = (relay.open_room().await, Machine::on(&relay));
    let code = peer.code.as_str();
    machine.run(&["room", "join", code]).await.ok();
    peer.send(&other.open_room().await.share("foreign.txt", "elsewhere").await).await;
    machine.run(&["room", "recv", code]).await.ok();
    machine.run(&["room", "save", code]).await.exited(2).saying("no file");

    let (plan, log) = (peer.share("é +&=.txt", "the plan").await, peer.share("-rf", "").await);
    peer.send(&format!("{}/f/{} has gone", relay.url, "0".repeat(32))).await;
    peer.send(&plan).await;
    peer.send(&format!("As I said, [the plan]({plan}). The log is at {log}.")).await;
    machine.run(&["room", "recv", code]).await.ok();
    let saved = machine.json(&["room", "save", code, "--out", "in"]).await;
    assert_eq!(saved["files"].as_array().unwrap().len(), 2);
    assert_eq!([machine.read("in/é +&=.txt"), machine.read("in/_-rf")], ["the plan", ""]);
}
