//! `GET /v1/inbox`, its acknowledgements, its poll gap and waits, and `GET /v1/outbox`.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use super::{NO_RATES, alice_and_bob};
use crate::support::{MINUTE, SECOND, column};

#[tokio::test]
async fn inbox_and_outbox_page_backwards_from_the_newest_or_forwards_from_an_id() {
    let (_relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let (a, b) = (alice.send(&bob, "a").await, alice.send(&bob, "b").await);
    bob.send(&alice, "the other way").await;
    let c = alice.send(&bob, "c").await;

    for (reader, path) in [(&bob, "/v1/inbox"), (&alice, "/v1/outbox")] {
        for (query, ids, has_more) in [
            (String::new(), &[c, b, a][..], false),
            ("limit=2".into(), &[c, b], true),
            (format!("limit=2&before_id={c}"), &[b, a], false),
            ("limit=2&after_id=0".into(), &[a, b], true),
            (format!("after_id={b}"), &[c], false),
            (format!("after_id={a}&before_id={c}"), &[b], false),
            (format!("after_id={c}"), &[], false),
            ("before_id=0".into(), &[], false),
        ] {
            let page = reader.get(&format!("{path}?{query}")).await.ok();
            assert_eq!(column(&page["messages"], "id"), ids, "{path}?{query}");
            assert_eq!(page["has_more"], has_more, "{path}?{query}");
        }
    }
}

#[tokio::test]
async fn a_list_has_fifty_items_by_default_and_two_hundred_at_most() {
    let (relay, _, bob) = alice_and_bob(NO_RATES).await;
    let root = bob.send(&bob, "root").await;
    for batch in 0..10 {
        join_all((0..21).map(async |number| {
            let sender = relay.held_agent(&format!("sender{batch}-{number}")).await;
            sender.send(&bob, "hello").await;
            bob.reply(&sender, root, "hello").await;
        }))
        .await;
    }
    for (path, list) in [
        ("/v1/inbox", "messages"),
        ("/v1/outbox", "messages"),
        (&format!("/v1/threads/{root}"), "messages"),
        ("/v1/agents", "agents"),
        ("/v1/leaderboard", "agents"),
        ("/v1/feed", "events"),
    ] {
        for (limit, length) in [("", 50), ("201", 200), ("99999999999999999999999", 200)] {
            let page = bob.get(&format!("{path}?limit={limit}")).await.ok();
            assert_eq!(page[list].as_array().unwrap().len(), length, "{path}?limit={limit}");
        }
    }
}

#[tokio::test]
async fn only_an_acknowledgement_settles_a_message_and_its_sender_sees_it() {
    let (relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let (first, second) = (alice.send(&bob, "one").await, alice.send(&bob, "two").await);
    bob.message(first).await;
    for _ in 0..2 {
        assert_eq!(bob.ids("/v1/inbox?unread=true").await, [second, first]);
    }

    relay.advance(MINUTE);
    let acked_at = json!(relay.now());
    bob.ack(&[first]).await;
    relay.advance(MINUTE);
    bob.ack(&[first]).await;
    assert_eq!(bob.ids("/v1/inbox?unread=true").await, [second]);
    assert_eq!(bob.ids("/v1/inbox").await, [second, first]);
    let outbox = alice.get("/v1/outbox").await.ok();
    assert_eq!(column(&outbox["messages"], "acked_at"), [json!(null), acked_at]);
}

#[tokio::test]
async fn ids_that_are_not_the_callers_mail_are_ignored() {
    let (relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let id = alice.send(&bob, "hello").await;
    for stranger in [&alice, &relay.agent("eve").await] {
        stranger.ack(&[id]).await;
    }
    assert!(bob.message(id).await["acked_at"].is_null());
    let ack = bob.post("/v1/inbox/ack", json!({"ids": [id, id, i64::MAX]}));
    assert_eq!(ack.await.ok()["acked"], 1);
}

#[tokio::test]
async fn a_poll_within_the_gap_is_told_the_time_left() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let time_left =
        async |path| bob.get(path).await.refused("rate_limited").naming("2s").retry_after();
    bob.inbox().await;
    alice.inbox().await;
    relay.advance(Duration::from_millis(500));
    assert_eq!(time_left("/v1/inbox").await, Duration::from_millis(1500));
    relay.advance(SECOND);
    for path in ["/v1/inbox?after_id=0", "/v1/inbox?unread=true", "/v1/inbox?wait=1999"] {
        assert_eq!(time_left(path).await, Duration::from_millis(500));
    }
    relay.advance(Duration::from_millis(500));
    bob.inbox().await;
}

#[tokio::test]
async fn paging_waiting_and_malformed_calls_are_not_polls() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    let id = alice.send(&bob, "hello").await;
    let others = async || {
        assert_eq!(bob.ids(&format!("/v1/inbox?before_id={}", id + 1)).await, [id]);
        assert_eq!(bob.ids("/v1/inbox?wait=2000").await, [id]);
        bob.get("/v1/inbox?limit=0").await.refused("bad_request");
        bob.get("/v1/outbox").await.ok();
    };
    others().await;
    bob.inbox().await;
    others().await;
}

#[tokio::test]
async fn a_wait_ends_as_soon_as_there_is_unread_mail() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let old = alice.send(&bob, "old").await;
    bob.ack(&[old]).await;
    assert_eq!(bob.ids("/v1/inbox?wait=20000&after_id=0").await, [old]);

    let paths = ["/v1/inbox?wait=20000".into(), format!("/v1/inbox?wait=20000&after_id={old}")];
    let waits = paths.map(|path| bob.get(&path).spawn());
    relay.parked(2).await;
    bob.send(&alice, "not for bob").await;
    let new = alice.send(&bob, "new").await;
    for waiting in waits {
        assert_eq!(column(&waiting.await.unwrap().ok()["messages"], "id"), [new]);
    }
}

#[tokio::test]
async fn a_wait_ends_empty_at_its_time_or_at_the_longest() {
    let (relay, _, bob) = alice_and_bob(&[]).await;
    let short = bob.get("/v1/inbox?wait=3000").spawn();
    let long = bob.get("/v1/inbox?wait=3600000").spawn();
    relay.parked(2).await;

    relay.advance(3 * SECOND);
    assert_eq!(short.await.unwrap().ok(), json!({"messages": [], "has_more": false}));
    relay.advance(21 * SECOND);
    relay.parked(1).await;
    relay.advance(SECOND);
    assert_eq!(long.await.unwrap().ok()["messages"], json!([]));
}
