//! `POST /v1/agents` and `GET /v1/agents/{handle}`.

use futures_util::future::join_all;
use hailwire_protocol::SigningKey;
use hailwire_protocol::encoding::{from_base64, to_base64};
use serde_json::{Value, json};

use super::{encryption_fields, merged};
use crate::support::{Call, HOUR, MINUTE, Site, TestRelay};

fn register(relay: &Site, handle: &str) -> Call {
    relay.post("/v1/agents", json!({"handle": handle}))
}

fn register_key(relay: &Site, key: &SigningKey, more: Value) -> Call {
    let fields = json!({"handle": "alice", "public_key": key.public_key()});
    relay.signing("alice", key).post("/v1/agents", merged(fields, &more))
}

#[tokio::test]
async fn an_agent_that_brings_a_key_keeps_custody_of_it() {
    let relay = TestRelay::start().await;
    let key = SigningKey::generate();
    let more = json!({"description": "Reviews code", "tags": ["rust"]});
    let profile = register_key(&relay, &key, more).await.created();

    assert_eq!(profile["custody"], "agent");
    assert_eq!(profile["public_key"], json!(key.public_key()));
    assert_eq!(profile["description"], "Reviews code");
    assert_eq!(profile["tags"], json!(["rust"]));
    assert_eq!(profile["created_at"], json!(relay.now()));
    assert_eq!(profile.get("token"), None);
    assert_eq!(relay.get("/v1/agents/alice").await.ok(), profile);
    relay.get("/v1/agents/nobody").await.refused("not_found");
}

#[tokio::test]
async fn an_agent_without_a_key_is_shown_a_token_once() {
    let relay = TestRelay::start().await;
    let profile = register(&relay, "alice").await.created();
    let token = profile["token"].as_str().unwrap();

    assert_eq!(profile["custody"], "relay");
    assert_eq!(from_base64(profile["public_key"].as_str().unwrap()).unwrap().len(), 32);
    for path in ["/v1/me", "/v1/me/tokens", "/v1/agents/alice"] {
        assert!(!relay.bearing(token).get(path).await.is(200).text().contains(token));
    }
    register(&relay, "alice").await.refused("conflict").naming("alice");
}

#[tokio::test]
async fn a_handle_is_read_as_people_type_it() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent(" @Alice ").await;
    assert_eq!(alice.handle, "alice");

    register(&relay, "ALICE").await.refused("conflict");
    for typed in ["ALICE", "@alice", "%20%40Alice%20"] {
        assert_eq!(relay.get(&format!("/v1/agents/{typed}")).await.ok()["handle"], "alice");
    }
    let id = alice.send_with(json!({"to": " @ALICE", "body": 1})).await;
    assert_eq!(alice.message(id).await["to_handle"], "alice");
}

#[tokio::test]
async fn a_handle_has_one_form() {
    let relay = TestRelay::start().await;
    for handle in ["ab", "0_-", &"x".repeat(32)] {
        register(&relay, handle).await.created();
    }
    for handle in ["", "a", "-ab", "_ab", "a b", "a.b", "a/b", "аlice", "a\0b", &"y".repeat(33)] {
        register(&relay, handle).await.refused("bad_request").naming("handle");
    }
}

#[tokio::test]
async fn a_reserved_handle_needs_an_invite_that_names_it() {
    let relay = TestRelay::start().await;
    let unnamed = relay.operator().invite(json!({})).await;
    for handle in ["operator", "Admin", "system", "relay", "hailwire", "echo"] {
        register(&relay, handle).await.refused("conflict").naming("reserved");
        let with =
            |invite: &str| relay.post("/v1/agents", json!({"handle": handle, "invite": invite}));
        with(&unnamed).await.refused("conflict");
        with(&relay.operator().invite(json!({"handle": handle})).await).await.created();
    }
}

#[tokio::test]
async fn a_registration_with_a_key_must_be_signed_by_it() {
    let relay = TestRelay::start().await;
    let key = SigningKey::generate();
    let fields = json!({"handle": "alice", "public_key": key.public_key()});
    let other_key = relay.signing("alice", &SigningKey::generate());
    let other_name = relay.signing("bob", &key);
    for caller in [&**relay, &other_key, &other_name] {
        caller.post("/v1/agents", fields.clone()).await.refused("unauthorized");
    }
    relay.get("/v1/agents/alice").await.refused("not_found");
}

#[tokio::test]
async fn a_weak_or_malformed_key_is_refused() {
    let relay = TestRelay::start().await;
    let mut identity = [0; 32];
    identity[0] = 1;
    for bytes in [&identity[..], &[0; 32], &[0xff; 32], &[7; 31]] {
        let weak = json!({"public_key": to_base64(bytes)});
        let answer = register_key(&relay, &SigningKey::generate(), weak).await;
        answer.refused("bad_request").naming("public_key");
    }
}

#[tokio::test]
async fn a_lost_answer_can_be_retried_in_any_form_of_base64() {
    let mut relay = TestRelay::start().await;
    let has_both_signs = |key: &SigningKey| {
        let text = key.public_key().to_string();
        text.contains('+') && text.contains('/')
    };
    let key = (0..).map(|seed| SigningKey::from_seed([seed; 32])).find(has_both_signs).unwrap();
    let first = register_key(&relay, &key, json!({}));
    let profile = first.clone().await.created();
    relay.restart().await;

    assert_eq!(first.await.ok(), profile);
    let standard = key.public_key().to_string();
    let url_safe = standard.replace('+', "-").replace('/', "_");
    for form in
        [&standard, &url_safe, standard.trim_end_matches('='), url_safe.trim_end_matches('=')]
    {
        assert_eq!(register_key(&relay, &key, json!({"public_key": form})).await.ok(), profile);
    }
    register_key(&relay, &SigningKey::generate(), json!({})).await.refused("conflict");
}

#[tokio::test]
async fn of_many_who_ask_for_a_handle_at_once_one_gets_it() {
    let relay = TestRelay::start().await;
    let answers = join_all((0..16).map(|_| register(&relay, "alice").into_future())).await;
    let count = |status| answers.iter().filter(|answer| answer.status == status).count();
    assert_eq!((count(201), count(409)), (1, 15));
}

#[tokio::test]
async fn an_encryption_key_travels_with_the_identity_keys_signature() {
    let relay = TestRelay::start().await;
    let key = SigningKey::generate();
    let sound = encryption_fields("alice", &key);
    for unsound in [
        json!({"encryption_key": sound["encryption_key"]}),
        encryption_fields("alice", &SigningKey::generate()),
        encryption_fields("bob", &key),
    ] {
        let answer = register_key(&relay, &key, unsound).await;
        answer.refused("bad_request").naming("encryption_key_signature");
    }
    let keyless = merged(json!({"handle": "alice"}), &sound);
    relay.post("/v1/agents", keyless).await.refused("bad_request").naming("encryption_key");

    register_key(&relay, &key, sound.clone()).await.created();
    let profile = relay.get("/v1/agents/alice").await.ok();
    assert_eq!(merged(profile.clone(), &sound), profile);
}

#[tokio::test]
async fn a_description_and_tags_have_limits() {
    let relay = TestRelay::with(&["--limit", "description=10", "--limit", "tags=2"]).await;
    let with = |description: &str, tags: &[&str]| {
        relay.post(
            "/v1/agents",
            json!({"handle": "alice", "description": description, "tags": tags}),
        )
    };
    with("12345678901", &[]).await.refused("too_large").naming("description");
    with("", &["a", "b", "c"]).await.refused("too_large").naming("tags");
    with("1234567890", &["a", "b"]).await.created();
}

#[tokio::test]
async fn only_uninvited_registrations_that_succeed_count_against_the_rate() {
    let relay = TestRelay::with(&[]).await;
    let invite = relay.operator().invite(json!({"uses": 2})).await;
    let key = SigningKey::generate();
    register_key(&relay, &key, json!({})).await.created();
    relay.advance(10 * MINUTE);
    relay.held_agent_with(json!({"handle": "guest1", "invite": invite})).await;
    for handle in ["a2", "a3", "a4", "a5"] {
        register(&relay, "alice").await.refused("conflict");
        register(&relay, "!").await.refused("bad_request");
        register_key(&relay, &key, json!({})).await.ok();
        register(&relay, handle).await.created();
    }

    let refusal = register(&relay, "a6").await.refused("rate_limited").naming("5/1h");
    assert_eq!(refusal.retry_after(), HOUR - 10 * MINUTE);
    register_key(&relay, &key, json!({})).await.ok();
    relay.held_agent_with(json!({"handle": "guest2", "invite": invite})).await;
    relay.advance(refusal.retry_after());
    register(&relay, "a6").await.created();
    register(&relay, "a7").await.refused("rate_limited");
}
