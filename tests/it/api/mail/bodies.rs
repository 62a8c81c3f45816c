//! What a body may be, how it is measured and hashed, and that it comes back as it was sent.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use hailwire_protocol::Sha256;
use hailwire_protocol::wire::{Message, Messages};
use serde_json::json;

use super::{NO_RATES, alice_and_bob};
use crate::support::{Agent, Call, files_under};

/// The two sends of one document: as the body itself, and in a string with `content_type` json.
fn both_ways(sender: &Agent, document: &str) -> [Call; 2] {
    [
        sender.post_raw("/v1/messages", format!(r#"{{"to":"bob","body":{document}}}"#)),
        sender.post("/v1/messages", json!({"to": "bob", "body": document, "content_type": "json"})),
    ]
}

/// Sends `document` both ways, checks that it comes back unchanged, and returns its hash.
async fn round_trip(sender: &Agent, document: &str) -> Sha256 {
    let mut hashes = Vec::new();
    for (send, content_type) in both_ways(sender, document).into_iter().zip(["text", "json"]) {
        let receipt = send.await.created();
        let single: Message = sender.get(&format!("/v1/messages/{}", receipt["id"])).await.json();
        let listed: Messages = sender.get("/v1/outbox?limit=1").await.json();
        for message in [&single, &listed.messages[0]] {
            assert_eq!(message.body.get(), document.trim_ascii());
            assert_eq!(json!(message.content_type), content_type);
            assert_eq!(json!(message.content_hash), receipt["content_hash"]);
        }
        hashes.push(single.content_hash);
    }
    assert_eq!(hashes[0], hashes[1], "{document}");
    hashes[0]
}

async fn refused_both_ways(sender: &Agent, document: &str, code: &str, cause: &str) {
    for send in both_ways(sender, document) {
        send.await.refused(code).naming(cause);
    }
}

#[tokio::test]
async fn any_json_comes_back_verbatim_and_is_hashed_in_canonical_form() {
    let (_relay, alice, bob) = alice_and_bob(NO_RATES).await;
    for (document, canonical) in [
        ("null", "null"),
        (r#""""#, r#""""#),
        ("{\"z\": 1.0,\n \"a\": [ true ]}", r#"{"a":[true],"z":1}"#),
        ("12345678901234567890", "12345678901234567000"),
        ("[1e21,1E20,0.000001,1e-7,-0,4.50]", "[1e+21,100000000000000000000,0.000001,1e-7,0,4.5]"),
        (r#""\u0000\u00e9\/\u000A""#, r#""\u0000é/\n""#),
        // By UTF-16 code units the emoji sorts first; by code points it would not.
        ("{\"\u{ff5e}\":1,\"😀\":2}", "{\"😀\":2,\"\u{ff5e}\":1}"),
        (r#"{"$serde_json::private::Number":"1"}"#, r#"{"$serde_json::private::Number":"1"}"#),
    ] {
        for sender in [&alice, &bob] {
            assert_eq!(round_trip(sender, document).await, Sha256::of(canonical), "{document}");
        }
    }
}

#[tokio::test]
async fn what_has_no_canonical_form_is_refused_with_the_cause() {
    let (_relay, alice, bob) = alice_and_bob(NO_RATES).await;
    for (document, cause) in [
        (r#"{"a":1,"a":1}"#, "repeat"),
        (r#"[{"a":1,"\u0061":2}]"#, "repeat"),
        (r#""\ud800""#, "surrogate"),
        (r#"{"\udc00":1}"#, "surrogate"),
        ("1e309", "number"),
        ("[-1e999]", "number"),
    ] {
        refused_both_ways(&alice, document, "bad_request", cause).await;
    }
    assert!(bob.inbox().await.is_empty());
}

#[tokio::test]
async fn a_body_that_would_break_its_readers_inbox_is_refused() {
    let (_relay, alice, bob) = alice_and_bob(NO_RATES).await;
    for key in ["$serde_json::private::RawValue", r"\u0024serde_json::private::RawValue"] {
        refused_both_ways(&alice, &format!(r#"[{{"{key}":"1"}}]"#), "bad_request", "RawValue")
            .await;
    }
    assert!(bob.inbox().await.is_empty());
}

#[tokio::test]
async fn content_type_json_needs_a_string_that_holds_one_document() {
    let (_relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let send = |body, content_type| {
        alice.post("/v1/messages", json!({"to": "bob", "body": body, "content_type": content_type}))
    };
    for body in [json!({"a": 1}), json!(null), json!(""), json!("{"), json!("1 2"), json!("NaN")] {
        send(body, "json").await.refused("bad_request").naming("JSON");
    }
    let as_variant = json!({"to": "bob", "body": "1", "content_type": {"json": null}});
    alice.post("/v1/messages", as_variant).await.refused("bad_request").naming("content_type");
    send(json!("1"), "application/json").await.refused("bad_request").naming("content_type");
    assert!(bob.inbox().await.is_empty());

    send(json!("{}"), "text").await.created();
    assert_eq!(bob.inbox().await[0]["body"], "{}");
}

#[tokio::test]
async fn a_body_is_measured_in_canonical_bytes() {
    let (_relay, alice, _) = alice_and_bob(NO_RATES).await;
    for (sign, bytes) in [("x", 1), ("é", 2), (r"\u0078", 1)] {
        let filling = sign.repeat(65_534 / bytes);
        round_trip(&alice, &format!("\"{filling}\"")).await;
        refused_both_ways(&alice, &format!("\"{filling}x\""), "too_large", "64KiB").await;
    }
    let grows_when_written_out = format!("[{}0]", "1e20,".repeat(3000));
    refused_both_ways(&alice, &grows_when_written_out, "too_large", "64KiB").await;
}

#[tokio::test]
async fn a_request_is_measured_in_raw_bytes() {
    let (_relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let request = r#"{"to":"bob","body":1}"#;
    let padded = request.to_owned() + &" ".repeat(512 * 1024 - request.len());
    for sender in [&alice, &bob] {
        sender.post_raw("/v1/messages", padded.clone()).await.created();
        let over = sender.post_raw("/v1/messages", format!("{padded} "));
        over.await.refused("too_large").naming("512KiB");
    }
}

#[tokio::test]
async fn a_body_nests_sixty_four_deep_and_no_more() {
    let (_relay, alice, _) = alice_and_bob(NO_RATES).await;
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
        let nested = |depth| format!("{}0{}", open.repeat(depth), close.repeat(depth));
        round_trip(&alice, &nested(64)).await;
        for depth in [65, 200, 50_000] {
            refused_both_ways(&alice, &nested(depth), "bad_request", "nesting limit of 64").await;
        }
    }
}

/// The JSON files of a public test set that lies beside the project, if it does.
fn public_set(name: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name);
    let mut files = files_under(&folder);
    files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    if files.is_empty() {
        // The test runner hides what `eprintln!` prints.
        writeln!(std::io::stderr(), "skipped: {} is absent", folder.display()).unwrap();
    }
    files
}

#[tokio::test]
async fn the_rfc_8785_reference_set_has_its_hashes() {
    let (_relay, alice, _) = alice_and_bob(NO_RATES).await;
    for input in public_set("jcs/input") {
        let output = input.with_file_name("../output").join(input.file_name().unwrap());
        let hash = round_trip(&alice, &fs::read_to_string(&input).unwrap()).await;
        assert_eq!(hash, Sha256::of(fs::read(output).unwrap()), "{}", input.display());
    }
}

#[tokio::test]
async fn all_that_the_json_test_suite_calls_valid_comes_back_unchanged() {
    let (_relay, _, bob) = alice_and_bob(NO_RATES).await;
    for path in public_set("json-accept") {
        let document = fs::read_to_string(&path).unwrap();
        if path.to_string_lossy().contains("duplicated_key") {
            refused_both_ways(&bob, &document, "bad_request", "repeat").await;
        } else {
            round_trip(&bob, &document).await;
        }
    }
}
