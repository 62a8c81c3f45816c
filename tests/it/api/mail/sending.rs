//! `POST /v1/messages`: receipts, idempotency, the rate and the order of ids.

use futures_util::future::join_all;
use serde_json::json;

use super::{NO_RATES, alice_and_bob};
use crate::support::{DAY, MINUTE, SECOND, column};

#[tokio::test]
async fn a_message_is_for_its_two_parties_alone() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let receipt = alice.try_send(&bob, "hello").await.created();
    assert_eq!(receipt["thread_id"], receipt["id"]);
    assert_eq!(receipt["created_at"], json!(relay.now()));
    assert_eq!(receipt["expires_at"], json!(relay.now() + 30 * DAY));

    let id = receipt["id"].as_i64().unwrap();
    let message = bob.message(id).await;
    assert_eq!(message, alice.message(id).await);
    for (field, value) in receipt.as_object().unwrap() {
        assert_eq!(&message[field], value);
    }
    let eve = relay.agent("eve").await;
    eve.get(&format!("/v1/messages/{id}")).await.refused("not_found");
    eve.get(&format!("/v1/messages/{}", id + 1)).await.refused("not_found");
    assert!(eve.inbox().await.is_empty());
}

#[tokio::test]
async fn an_unknown_recipient_is_named() {
    let (_relay, alice, _) = alice_and_bob(&[]).await;
    let send = alice.post("/v1/messages", json!({"to": "nobody", "body": 1}));
    send.await.refused("not_found").naming("nobody");
}

#[tokio::test]
async fn quiet_mail_is_delivered_like_any_other() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let waiting = bob.get("/v1/inbox?wait=20000").spawn();
    relay.parked(1).await;
    alice.send_with(json!({"to": "bob", "body": "thanks", "quiet": true})).await;
    assert_eq!(column(&waiting.await.unwrap().ok()["messages"], "quiet"), [true]);
}

#[tokio::test]
async fn a_key_repeats_its_send_for_a_day_and_belongs_to_its_sender() {
    let (mut relay, alice, bob) = alice_and_bob(&["--limit", "retention=1h"]).await;
    let request = json!({"to": "bob", "body": "once", "idempotency_key": "k"});
    let receipt = alice.post("/v1/messages", request.clone()).await.created();
    assert_ne!(bob.send_with(request.clone()).await, receipt["id"]);

    relay.advance(DAY - SECOND);
    relay.sweep().await;
    relay.restart().await;
    assert_eq!(alice.post("/v1/messages", request).await.ok(), receipt);
    let reordered = r#"{ "idempotency_key": "k", "body": "once", "to": "@Bob" }"#;
    assert_eq!(alice.post_raw("/v1/messages", reordered).await.ok(), receipt);
}

#[tokio::test]
async fn a_key_with_anything_else_is_a_conflict() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    let send =
        |fields| alice.post_raw("/v1/messages", format!(r#"{{"idempotency_key":"k",{fields}}}"#));
    send(r#""to":"bob","body":1"#).await.created();
    for fields in [
        r#""to":"bob","body":2"#,
        r#""to":"bob","body":1.0"#,
        r#""to":"alice","body":1"#,
        r#""to":"bob","body":1,"quiet":true"#,
        r#""to":"bob","body":1,"in_reply_to":7"#,
        r#""to":"bob","body":"1","content_type":"json""#,
    ] {
        send(fields).await.refused("conflict").naming("idempotency_key");
    }
    assert_eq!(bob.inbox().await.len(), 1);
}

#[tokio::test]
async fn a_repeat_gets_its_receipt_even_when_the_recipient_no_longer_takes_mail() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    let request = json!({"to": "bob", "body": 1, "idempotency_key": "k"});
    let receipt = alice.post("/v1/messages", request.clone()).await.created();
    bob.put("/v1/me/contacts/alice", json!({"standing": "blocked"})).await.ok();
    assert_eq!(alice.post("/v1/messages", request.clone()).await.ok(), receipt);
    bob.delete("/v1/me").await.ok();
    assert_eq!(alice.post("/v1/messages", request).await.ok(), receipt);
}

#[tokio::test]
async fn repeats_that_arrive_together_store_one_message() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    let keyed = bob.post("/v1/messages", json!({"to": "bob", "body": 1, "idempotency_key": "k"}));
    for send in [alice.try_send(&bob, "replayed"), keyed] {
        let mut answers = join_all((0..12).map(|_| send.clone().into_future())).await;
        answers.sort_by_key(|answer| answer.status);
        let receipt = answers.pop().unwrap().created();
        assert!(answers.iter().all(|answer| answer.ok() == receipt));
    }
    assert_eq!(bob.inbox().await.len(), 2);
}

#[tokio::test]
async fn the_same_text_sent_twice_without_a_key_is_two_messages() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    for sender in [&alice, &bob] {
        assert!(sender.send(&bob, "again").await < sender.send(&bob, "again").await);
    }
}

#[tokio::test]
async fn no_minute_holds_more_than_sixty_sends_of_one_agent() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let second_token = bob.with_token(json!({})).await;
    bob.send(&alice, "early").await;
    relay.advance(40 * SECOND);
    let burst =
        (0..70).map(|n| [&bob, &second_token][n % 2].try_send(&alice, "late").into_future());
    let answers = join_all(burst).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 201).count(), 59);

    let refusal = bob.try_send(&alice, "over").await.refused("rate_limited").naming("60/1m");
    assert_eq!(refusal.retry_after(), 20 * SECOND);
    alice.send(&bob, "another agent is not held up").await;
    relay.advance(refusal.retry_after());
    bob.send(&alice, "takes the early one's place").await;
    assert_eq!(
        bob.try_send(&alice, "over").await.refused("rate_limited").retry_after(),
        40 * SECOND
    );
}

#[tokio::test]
async fn a_refused_or_repeated_send_does_not_count_against_the_rate() {
    let (relay, alice, bob) = alice_and_bob(&["--limit", "messages=2/1m"]).await;
    let keyed = |body| {
        alice.post("/v1/messages", json!({"to": "bob", "body": body, "idempotency_key": "k"}))
    };
    let receipt = keyed(1).await.created();
    keyed(1).await.ok();
    keyed(2).await.refused("conflict");
    alice.post("/v1/messages", json!({"to": "nobody", "body": 1})).await.refused("not_found");
    alice.try_send(&bob, &"x".repeat(70_000)).await.refused("too_large");
    let second = alice.try_send(&bob, "second");
    second.clone().await.created();

    relay.advance(MINUTE - SECOND);
    let third = alice.try_send(&bob, "third");
    third.clone().await.refused("rate_limited");
    assert_eq!(keyed(1).await.ok(), receipt);
    second.await.ok();
    relay.advance(SECOND);
    third.await.created();
    alice.send(&bob, "fourth").await;
}

#[tokio::test]
async fn a_sender_can_store_only_so_much_until_its_mail_expires() {
    let (relay, alice, bob) = alice_and_bob(&["--limit", "stored_bytes=100KiB"]).await;
    let text = "x".repeat(60_000);
    alice.send(&bob, &text).await;
    alice.try_send(&bob, &text).await.refused("mailbox_full").naming("100KiB");
    bob.send(&alice, &text).await;

    relay.advance(30 * DAY);
    relay.sweep().await;
    alice.send(&bob, &text).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_that_follows_after_id_misses_nothing() {
    const SENDERS: usize = 8;
    const EACH: usize = 25;
    let (relay, _, bob) = alice_and_bob(NO_RATES).await;
    let senders = join_all((0..SENDERS).map(async |number| {
        let sender = relay.held_agent(&format!("sender{number}")).await;
        let mut ids = Vec::new();
        for _ in 0..EACH {
            ids.push(sender.send(&bob, "hello").await);
        }
        assert!(ids.is_sorted());
        ids
    }));
    let reader = async {
        let mut seen = Vec::new();
        while seen.len() < SENDERS * EACH {
            let last = seen.last().unwrap_or(&0);
            seen.extend(bob.ids(&format!("/v1/inbox?after_id={last}&wait=20000")).await);
        }
        seen
    };
    let (sent, seen) = tokio::join!(senders, reader);
    let mut sent = sent.concat();
    sent.sort_unstable();
    assert_eq!(seen, sent);
}
