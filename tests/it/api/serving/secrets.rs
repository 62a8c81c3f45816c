//! No secret reaches the log, and none rests in the store.

use hailwire_protocol::encoding::{array_from_base64, array_from_hex, to_base64};
use hailwire_protocol::{PublicKey, SigningKey};
use serde_json::{Value, from_value, json};

use crate::support::{RelayProcess, TestRelay};

#[tokio::test]
async fn secrets_are_neither_logged_nor_stored() {
    let mut relay = RelayProcess::with(&["--log-level", "debug"]).await;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let invite = relay.operator().invite(json!({"uses": 2})).await;
    let alice = relay.held_agent_with(json!({"handle": "alice", "invite": invite})).await;
    let ticket = text(&alice.post("/v1/me/tickets", json!({})).await.created()["ticket"]);
    let second = alice.with_token(json!({})).await;
    second.send(&alice, "private-words").await;
    second.post("/v1/messages", json!({"to": "private-words!"})).await.is(400);

    let (a, b) = relay.room().await;
    a.send("private-words").await;
    b.texts().await;
    let file = a.post_raw(&format!("/v1/upload?code={}", a.code), "private-words").await.ok();
    for path in [
        format!("/f/{}", text(&file["id"])),
        format!("/j/{}", a.code),
        format!("/j/{}.md", a.code),
        format!("/j/{}/mistyped", a.code),
        format!("/v1/recv?code={}&wait=soon", a.code),
        format!("/v1/nothing?token={}", a.token()),
    ] {
        relay.get(&path).header("accept", "text/html").await;
        a.get(&path).await;
    }

    relay.kill().await;

    let (log, bare_code) = (relay.log(), a.code.replace('-', ""));
    assert!(log.contains("/v1/messages"), "requests are logged: {log}");
    let tokens = [alice.token(), second.token(), a.token(), b.token()];
    for secret in tokens.into_iter().chain([&*invite, &ticket, &a.code, &bare_code]) {
        assert!(!log.contains(secret), "{secret} is in the log");
        assert!(!relay.store.holds(secret).await, "{secret} is in the store");
    }
    for private in [&relay.store.operator_token(), &text(&file["id"]), "private-words"] {
        assert!(!log.contains(private), "{private} is in the log");
    }
}

/// The public half of each private key that `bytes` could hold: raw, in base64 or in hexadecimal.
fn keys_in(bytes: &[u8]) -> Vec<PublicKey> {
    let is_random = |run: &&[u8]| !run.is_ascii() && !run.windows(4).any(|four| four == [0; 4]);
    let raw = bytes.windows(32).filter(is_random).map(|run| run.try_into().unwrap());
    let words = || bytes.split(|byte| !byte.is_ascii_graphic());
    let texts =
        |length| words().flat_map(move |word| word.windows(length)).flat_map(str::from_utf8);
    let seeds =
        raw.chain(texts(43).flat_map(array_from_base64)).chain(texts(64).flat_map(array_from_hex));
    seeds.map(|seed| SigningKey::from_seed(seed).public_key()).collect()
}

#[tokio::test]
async fn a_key_that_the_relay_holds_is_encrypted_at_rest() {
    let mut relay = TestRelay::start().await;
    let planted = SigningKey::generate();
    relay
        .held_agent_with(json!({"handle": "alice", "description": to_base64(planted.seed())}))
        .await;
    let held = from_value(relay.get("/v1/agents/alice").await.ok()["public_key"].take()).unwrap();
    relay.stop().await;

    let found: Vec<_> = relay.store.contents().iter().flat_map(|bytes| keys_in(bytes)).collect();
    assert!(found.contains(&planted.public_key()));
    assert!(!found.contains(&held));
}
