//! `in_reply_to` and `GET /v1/threads/{id}`.

use serde_json::{Value, json};

use super::alice_and_bob;
use crate::support::{Agent, DAY};

/// A message's `in_reply_to`, `thread_id` and `depth`.
async fn place(party: &Agent, id: i64) -> Value {
    let message = party.message(id).await;
    json!([message["in_reply_to"], message["thread_id"], message["depth"]])
}

#[tokio::test]
async fn replies_form_a_thread_that_is_read_oldest_first() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    let root = alice.send(&bob, "question").await;
    let answer = bob.reply(&alice, root, "answer").await;
    alice.send(&bob, "unrelated").await;
    let by_digits = json!({"to": "bob", "body": "thanks", "in_reply_to": answer.to_string()});
    let thanks = alice.send_with(by_digits).await;

    assert_eq!(place(&bob, root).await, json!([null, root, 0]));
    assert_eq!(place(&bob, answer).await, json!([root, root, 1]));
    assert_eq!(place(&bob, thanks).await, json!([answer, root, 2]));
    let thread = format!("/v1/threads/{root}");
    assert_eq!(alice.ids(&thread).await, [root, answer, thanks]);
    assert_eq!(bob.ids(&format!("{thread}?limit=1&after_id={root}")).await, [answer]);
    assert_eq!(bob.get(&format!("{thread}?limit=2")).await.ok()["has_more"], true);
    assert_eq!(bob.get(&format!("{thread}?limit=3")).await.ok()["has_more"], false);
}

#[tokio::test]
async fn each_party_sees_only_its_own_part_of_a_thread() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let carol = relay.agent("carol").await;
    let root = alice.send(&bob, "question").await;
    let passed_on = bob.reply(&carol, root, "can you help?").await;

    let thread = format!("/v1/threads/{root}");
    assert_eq!(alice.ids(&thread).await, [root]);
    assert_eq!(bob.ids(&thread).await, [root, passed_on]);
    assert_eq!(carol.ids(&thread).await, [passed_on]);
}

#[tokio::test]
async fn a_stranger_can_neither_enter_nor_probe_a_thread() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let eve = relay.agent("eve").await;
    let private = alice.send(&bob, "private").await;
    for parent in [private, i64::MAX] {
        let id = eve.reply(&bob, parent, "me too").await;
        assert_eq!(place(&bob, id).await, json!([parent, id, 0]));
        assert!(eve.ids(&format!("/v1/threads/{parent}")).await.is_empty());
    }
    assert_eq!(bob.ids(&format!("/v1/threads/{private}")).await, [private]);
}

#[tokio::test]
async fn a_reply_outlives_its_parent_and_an_expired_parent_is_unknown() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let root = alice.send(&bob, "question").await;
    relay.advance(20 * DAY);
    let early = bob.reply(&alice, root, "in time").await;
    relay.advance(10 * DAY);
    let late = bob.reply(&alice, root, "too late").await;
    relay.sweep().await;

    assert_eq!(place(&alice, early).await, json!([root, root, 1]));
    assert_eq!(place(&alice, late).await, json!([root, late, 0]));
    assert_eq!(alice.ids(&format!("/v1/threads/{root}")).await, [early]);
}

#[tokio::test]
async fn only_the_field_counts_and_only_a_malformed_one_is_refused() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    let root = alice.send(&bob, "question").await;
    let id = bob.send_with(json!({"to": "alice", "body": {"in_reply_to": root}})).await;
    assert_eq!(place(&alice, id).await, json!([null, id, 0]));

    for parent in ["0", "-1", "1.5", "9223372036854775808", "true", "[1]", r#""""#, r#""1x""#] {
        let request = format!(r#"{{"to":"bob","body":1,"in_reply_to":{parent}}}"#);
        alice.post_raw("/v1/messages", request).await.refused("bad_request").naming("in_reply_to");
    }
}
