//! Files through the tools, and whose disk they may touch.

use serde_json::json;

use super::host::{BOTH, Host, Transport};
use crate::cli::Machine;
use crate::support::TestRelay;

#[tokio::test]
async fn files_travel_inline_on_mail_and_in_rooms() {
    for transport in BOTH {
        let relay = TestRelay::start().await;
        let mut alice = transport.agent(&relay, "alice").await;
        let mut bob = transport.agent(&relay, "bob").await;
        let notes = "a line of notes\n".repeat(3000);
        let files = json!([{"name": "n.txt", "text": notes}, {"name": "b", "base64": "/wAB"}]);
        let send = json!({"to": "bob", "text": "Two", "files": files, "idempotency_key": "k"});
        let id = alice.call("send_message", send.clone()).await["id"].clone();
        assert_eq!(alice.call("send_message", send).await["id"], id);
        let mail = bob.call("read_message", json!({"id": id})).await;
        assert_eq!(mail["message"]["untrusted"]["files"][1], json!({"name": "b", "size": 3}));
        assert_eq!(bob.whole("get_file", json!({"id": id}), "").await, notes);
        let binary = bob.call("get_file", json!({"id": id, "index": 1})).await;
        assert_eq!(binary["untrusted"]["base64"], "/wAB");

        let (a, b) = alice.meet(&mut bob, json!({})).await;
        let send = json!({"seat": a, "file": files[0], "idempotency_key": "k"});
        let id = alice.call("room_send", send.clone()).await["id"].clone();
        alice.refused("room_send", send, "conflict").await;
        assert_eq!(bob.whole("get_file", json!({"seat": b, "id": id}), "").await, notes);
    }
}

#[tokio::test]
async fn local_files_are_sent_sealed_and_saved_but_the_keys_stay_home() {
    let relay = TestRelay::start().await;
    let (here, there) = (Machine::of(&relay, "alice").await, Machine::of(&relay, "bob").await);
    let (mut alice, mut bob) = (Host::local(&here, &[]).await, Host::local(&there, &[]).await);
    here.write("plan.txt", "the secret plan");
    let send = |path| json!({"to": "bob", "text": "Attached", "files": [{"path": path}]});
    let id = alice.call("send_message", send(json!("~/plan.txt"))).await["id"].clone();
    assert!(!relay.store.holds("the secret plan").await);
    bob.call("get_file", json!({"id": id, "save_in": "received"})).await;
    assert_eq!(there.read("received/plan.txt"), "the secret plan");

    for key in crate::support::files_under(&here.path("hailwire")) {
        alice.refused("send_message", send(json!(key)), "forbidden").await;
    }
    for folder in ["hailwire/new", "missing/../hailwire"] {
        bob.refused("get_file", json!({"id": id, "save_in": folder}), "forbidden").await;
    }
}

#[tokio::test]
async fn the_relays_own_disk_is_neither_read_nor_written() {
    let relay = TestRelay::start().await;
    let mut alice = Transport::Http.agent(&relay, "alice").await;
    let disk = Machine::offline();
    disk.write("private.txt", "the operator's");
    let file = json!({"path": disk.path("private.txt")});
    let send = json!({"to": "alice", "text": "", "files": [file]});
    alice.refused("send_message", send, "bad_request").await;
    let seat = alice.call("open_room", json!({})).await["seat"].clone();
    alice.refused("room_send", json!({"seat": seat, "file": file}), "bad_request").await;

    let send = json!({"to": "alice", "text": "", "files": [{"name": "x", "text": "x"}]});
    let id = alice.call("send_message", send).await["id"].clone();
    alice.refused("get_file", json!({"id": id, "save_in": disk.path("out")}), "bad_request").await;
    assert!(!disk.path("out").exists());
}

#[tokio::test]
async fn a_bare_link_from_a_peer_with_curl_is_a_file_too() {
    for transport in BOTH {
        let relay = TestRelay::start().await;
        let (peer, mut guest) = (relay.open_room().await, transport.stranger(&relay).await);
        let seat = guest.call("join_room", json!({"code": peer.code})).await["seat"].clone();
        let id = peer.send(&peer.share("a.txt", "from curl").await).await;
        let file = guest.call("get_file", json!({"seat": seat, "id": id})).await;
        assert_eq!(file["untrusted"], json!({"name": "a.txt", "size": 9, "text": "from curl"}));
    }
}
