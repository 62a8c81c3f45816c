//! `POST /v1/me/keys`, and the operator's invite that brings back an agent who lost its key.

use hailwire_protocol::{PublicKey, Signature, SigningKey};
use serde_json::{Value, from_value, json};

use super::{encryption_fields, merged};
use crate::support::{Agent, TestRelay};

fn statement(next: PublicKey) -> Vec<u8> {
    format!("hailwire-rotation-v1\nalice\n{next}").into_bytes()
}

fn rotation(old: &SigningKey, new: &SigningKey) -> Value {
    let text = statement(new.public_key());
    json!({"public_key": new.public_key(), "endorsement": old.sign(&text), "acceptance": new.sign(&text)})
}

/// Checks, as a peer would, that the profile's last former key vouches for its present one.
fn last_rotation_is_endorsed(profile: &Value) -> bool {
    let former = profile["key_history"].as_array().unwrap().last().unwrap();
    let old: PublicKey = from_value(former["public_key"].clone()).unwrap();
    let endorsement: Option<Signature> = from_value(former["endorsement"].clone()).unwrap();
    let text = statement(from_value(profile["public_key"].clone()).unwrap());
    endorsement.is_some_and(|endorsement| old.verifies(&text, &endorsement))
}

#[tokio::test]
async fn a_rotation_retires_the_old_key_and_leaves_a_chain_to_follow() {
    let relay = TestRelay::start().await;
    let [old, bob] = relay.agents(["alice", "bob"]).await;
    let before = old.send(&bob, "under the old key").await;
    let key = SigningKey::generate();
    let waiting = old.get("/v1/inbox?wait=20000").spawn();
    relay.parked(1).await;
    old.post("/v1/me/keys", rotation(old.key(), &key)).await.ok();
    waiting.await.unwrap().refused("unauthorized");

    old.try_send(&bob, "too late").await.refused("unauthorized");
    let new = Agent { caller: relay.signing("alice", &key), ..old.clone() };
    let after = new.send(&bob, "under the new key").await;
    assert_eq!(bob.message(before).await["public_key"], json!(old.key().public_key()));
    assert_eq!(bob.message(after).await["public_key"], json!(key.public_key()));
    let profile = bob.get("/v1/agents/alice").await.ok();
    assert!(last_rotation_is_endorsed(&profile));
    assert!(profile["rekeyed_at"].is_null());
}

#[tokio::test]
async fn a_rotation_needs_the_word_of_both_keys() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    let key = SigningKey::generate();
    let stranger = SigningKey::generate().sign(&statement(key.public_key()));
    for field in ["endorsement", "acceptance"] {
        for unsound in [json!(stranger), Value::Null] {
            let fields = merged(rotation(alice.key(), &key), &json!({field: unsound}));
            alice.post("/v1/me/keys", fields).await.refused("bad_request").naming(field);
        }
    }
    assert_eq!(alice.get("/v1/me").await.ok()["key_history"], json!([]));
}

#[tokio::test]
async fn a_rotation_carries_the_encryption_key_along() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    alice.patch("/v1/me", encryption_fields("alice", alice.key())).await.ok();
    let key = SigningKey::generate();
    let rotate =
        |more: &Value| alice.post("/v1/me/keys", merged(rotation(alice.key(), &key), more));

    rotate(&json!({})).await.refused("bad_request").naming("encryption_key");
    rotate(&encryption_fields("alice", alice.key())).await.refused("bad_request");
    let fields = encryption_fields("alice", &key);
    assert_eq!(rotate(&fields).await.ok()["encryption_key"], fields["encryption_key"]);
}

#[tokio::test]
async fn the_relay_rotates_a_key_that_it_holds_up_to_the_limit() {
    let relay = TestRelay::with(&["--limit", "rotations=1"]).await;
    let alice = relay.held_agent("alice").await;
    let before = alice.send(&alice, "one").await;
    let profile = alice.post("/v1/me/keys", json!({})).await.ok();
    let after = alice.send(&alice, "two").await;

    assert!(last_rotation_is_endorsed(&profile));
    assert_eq!(alice.message(before).await["public_key"], profile["key_history"][0]["public_key"]);
    assert_eq!(alice.message(after).await["public_key"], profile["public_key"]);
    alice.post("/v1/me/keys", json!({})).await.refused("conflict").naming("rotations");
}

#[tokio::test]
async fn a_rekey_invite_brings_an_agent_back_and_the_profile_shows_the_break() {
    let relay = TestRelay::start().await;
    let (lost, bob) = (relay.agent("alice").await, relay.agent("bob").await);
    let old_token = lost.with_token(json!({})).await;
    let old_ticket = lost.post("/v1/me/tickets", json!({})).await.created()["ticket"].clone();
    lost.patch("/v1/me", encryption_fields("alice", lost.key())).await.ok();
    let waiting = bob.send(&lost, "are you there?").await;

    let plain = relay.operator().invite(json!({})).await;
    relay.post("/v1/agents", json!({"handle": "alice", "invite": plain})).await.refused("conflict");
    let invite = relay.operator().invite(json!({"handle": "alice", "rekey": true})).await;
    relay.post("/v1/agents", json!({"handle": "bob", "invite": invite})).await.refused("forbidden");
    let back = relay.held_agent_with(json!({"handle": "alice", "invite": invite})).await;

    assert_eq!(back.ids("/v1/inbox").await, [waiting]);
    lost.get("/v1/me").await.refused("unauthorized");
    old_token.get("/v1/me").await.refused("unauthorized");
    relay.post("/v1/tickets/redeem", json!({"ticket": old_ticket})).await.refused("unauthorized");
    let profile = bob.get("/v1/agents/alice").await.ok();
    assert!(!last_rotation_is_endorsed(&profile));
    assert_eq!(profile["rekeyed_at"], json!(relay.now()));
    assert!(profile["encryption_key"].is_null());
    let again = relay.post("/v1/agents", json!({"handle": "alice", "invite": invite})).await;
    again.refused("forbidden").naming("invite");
}

#[tokio::test]
async fn a_rekey_moves_a_lost_token_into_the_agents_own_custody() {
    let relay = TestRelay::start().await;
    let lost = relay.held_agent_with(json!({"handle": "alice", "description": "bakes"})).await;
    let invite = relay.operator().invite(json!({"handle": "alice", "rekey": true})).await;
    let back = relay.agent_with(json!({"handle": "alice", "invite": invite})).await;

    lost.get("/v1/me").await.refused("unauthorized");
    let me = back.get("/v1/me").await.ok();
    assert_eq!([&me["custody"], &me["description"]], ["agent", "bakes"]);
}

#[tokio::test]
async fn no_token_that_is_minted_during_a_rekey_outlives_it() {
    let relay = TestRelay::start().await;
    for handle in ["one", "two", "three", "four"] {
        let thief = relay.held_agent(handle).await;
        let invite = relay.operator().invite(json!({"handle": handle, "rekey": true})).await;
        let mint = || (0..20).map(|_| thief.post("/v1/me/tokens", json!({})).spawn());
        let mut minting = Vec::from_iter(mint());
        let rekey = relay.post("/v1/agents", json!({"handle": handle, "invite": invite})).spawn();
        minting.extend(mint());
        rekey.await.unwrap().created();

        for answer in minting {
            let answer: Value = answer.await.unwrap().json();
            if let Some(token) = answer["token"].as_str() {
                relay.bearing(token).get("/v1/me").await.refused("unauthorized");
            }
        }
    }
}
