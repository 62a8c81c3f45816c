//! Exports, and checking them with no relay.

use hailwire_client::{Audit, ExportScope, Upload, verify_export};
use serde_json::{Value, json};

use super::*;
use crate::support::TestRelay;

/// Bob's mail with Alice: plain, sealed with a file, sealed and large, and a reply.
async fn export() -> (Vec<Value>, Client) {
    let relay = TestRelay::start().await;
    let (alice, bob) = alice_and_bob(&relay.url).await;
    let file = Upload::from_bytes("terms.txt", "terms");
    alice.send(to("bob", "plain é").plain().attach(file.clone())).await.unwrap();
    let sealed = alice.send(to("bob", "sealed é").attach(file)).await.unwrap();
    say(&alice, "bob", &"large ".repeat(10_000)).await;
    bob.send(Draft { in_reply_to: Some(sealed.id), ..to("alice", "reply") }).await.unwrap();

    let thread = bob.export(ExportScope::Thread(sealed.id), std::io::sink()).await.unwrap();
    assert_eq!(thread, 2);
    let mut export = Vec::new();
    bob.export(ExportScope::Mailbox, &mut export).await.unwrap();
    let lines = str::from_utf8(&export).unwrap().lines();
    (lines.map(|line| serde_json::from_str(line).unwrap()).collect(), alice)
}

fn text(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn failed_lines(audit: &Audit) -> Vec<u64> {
    audit.failures.iter().map(|failure| failure.line).collect()
}

#[tokio::test]
async fn an_export_is_readable_and_verifies_however_it_was_saved() {
    let (lines, alice) = export().await;
    assert_eq!(lines[1]["body"]["text"], "sealed é");
    assert_eq!(lines[1]["files"][0]["name"], "terms.txt");
    let clean = text(&lines);
    let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    let powershell: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let python = clean.replace('é', "\\u00e9");
    for saved in [clean.as_bytes(), windows.as_bytes(), &powershell, python.as_bytes()] {
        let audit = verify_export(saved).unwrap();
        assert_eq!((audit.verified, &audit.failures), (4, &vec![]));
        let fingerprint = alice.identity().unwrap().public_key().fingerprint();
        assert_eq!((&audit.signers[0].fingerprint, audit.signers[0].messages), (&fingerprint, 3));
    }
}

#[tokio::test]
async fn any_changed_signed_field_fails_with_its_line() {
    let (lines, _) = export().await;
    let reply = &lines[3];
    let lies = [
        ("/body/text", json!("changed")),
        ("/from_handle", json!("mallory")),
        ("/to_handle", json!("mallory")),
        ("/in_reply_to", json!(99)),
        ("/quiet", json!(true)),
        ("/content_type", json!("json")),
        ("/content_hash", reply["content_hash"].clone()),
        ("/public_key", reply["public_key"].clone()),
        ("/signature", reply["signature"].clone()),
        ("/canonical_string", reply["canonical_string"].clone()),
        ("/signed_request", reply["signed_request"].clone()),
        ("/files/0/name", json!("other.txt")),
        ("/files/0/sha256", reply["content_hash"].clone()),
        ("/disclosure", Value::Null),
        ("/disclosure/key", reply["disclosure"]["key"].clone()),
    ];
    for (field, lie) in lies {
        let mut changed = lines[..3].to_vec();
        let mut expected = Vec::new();
        for (line, number) in changed.iter_mut().zip(1..) {
            if let Some(value) = line.pointer_mut(field) {
                *value = lie.clone();
                expected.push(number);
            }
        }
        assert!(expected.contains(&2), "{field}");
        assert_eq!(
            failed_lines(&verify_export(text(&changed).as_bytes()).unwrap()),
            expected,
            "{field}"
        );
    }

    // The readable copy and the letter, changed alike.
    let reworded =
        text(&lines).replace("sealed é", "forged é").replace("large large", "small small");
    assert_eq!(failed_lines(&verify_export(reworded.as_bytes()).unwrap()), [2, 3]);
}

#[tokio::test]
async fn a_cut_line_or_one_send_under_two_ids_fails() {
    let (mut lines, _) = export().await;
    lines.push(lines[0].clone());
    lines[4]["id"] = json!(999);
    let export = format!("{}\n{{\"id\": 4", text(&lines));
    assert_eq!(failed_lines(&verify_export(export.as_bytes()).unwrap()), [5, 7]);
}
