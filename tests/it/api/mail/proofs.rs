//! A message carries all that a verifier needs, in either custody.

use hailwire_protocol::encoding::to_base64;
use hailwire_protocol::{PublicKey, Sha256};
use serde_json::{Value, from_value, json};

use super::{NO_RATES, alice_and_bob};

/// Checks a message by the documented steps, with none of the protocol's own verifier.
fn verify(message: &Value, known_key: PublicKey, relay_url: &str) {
    let text = |field| message[field].as_str().unwrap();
    let (base, request) = (text("canonical_string"), text("signed_request"));
    assert_eq!(message["public_key"], json!(known_key));
    assert!(known_key.verifies(base.as_bytes(), &text("signature").parse().unwrap()));
    for line in [
        "\"@method\": POST\n".into(),
        format!("\"@target-uri\": {relay_url}/v1/messages\n"),
        format!("\"content-digest\": sha-256=:{}:\n", to_base64(Sha256::of(request).0)),
        format!(";keyid=\"{}\"", text("from_handle")),
    ] {
        assert!(base.contains(&line), "{line} is not in {base}");
    }
    let signed: Value = serde_json::from_str(request).unwrap();
    for (said, shown) in [("to", "to_handle"), ("body", "body"), ("in_reply_to", "in_reply_to")] {
        assert_eq!(signed[said], message[shown]);
    }
}

#[tokio::test]
async fn a_recipient_can_check_where_a_message_came_from() {
    let (mut relay, alice, bob) = alice_and_bob(&[]).await;
    relay.restart().await;
    for (sender, signed_by) in [(&alice, "agent"), (&bob, "relay")] {
        let request =
            "{ \"to\": \"bob\",\n  \"body\": {\"text\": \"é\\u00e9\"}, \"in_reply_to\": 99 }\n";
        let id = sender.post_raw("/v1/messages", request).await.created()["id"].as_i64().unwrap();
        let message = bob.message(id).await;
        let profile = relay.get(&format!("/v1/agents/{}", sender.handle)).await.ok();

        assert_eq!([&message["signed_by"], &message["signed_request"]], [signed_by, request]);
        verify(&message, from_value(profile["public_key"].clone()).unwrap(), &relay.url);
    }
}

#[tokio::test]
async fn a_list_has_the_signed_request_only_when_asked() {
    let (_relay, alice, _) = alice_and_bob(NO_RATES).await;
    let id = alice.send(&alice, "note").await;
    let whole = alice.message(id).await;
    let mut brief = whole.clone();
    brief.as_object_mut().unwrap().remove("signed_request").unwrap();

    for path in ["/v1/inbox", "/v1/outbox", &format!("/v1/threads/{id}")] {
        assert_eq!(alice.get(path).await.ok()["messages"][0], brief);
        assert_eq!(alice.get(&format!("{path}?proof=true")).await.ok()["messages"][0], whole);
    }
}
