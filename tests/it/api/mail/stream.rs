//! `GET /v1/inbox/stream`.

use futures_util::future::join_all;

use super::{NO_RATES, alice_and_bob};
use crate::support::{SECOND, column};

#[tokio::test]
async fn a_stream_starts_with_the_unread_and_goes_on_with_the_new() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    bob.ack(&[alice.send(&bob, "read").await]).await;
    let unread = alice.send(&bob, "unread").await;
    let mut stream = bob.get("/v1/inbox/stream?proof=true").events().await;
    assert_eq!(stream.response.headers()["x-accel-buffering"], "no");

    let event = stream.next().await.unwrap();
    assert_eq!((event.id, event.data), (unread.to_string(), bob.message(unread).await));
    let new = alice.send(&bob, "new").await;
    assert_eq!(stream.next().await.unwrap().id, new.to_string());
    assert_eq!(bob.ids("/v1/inbox?unread=true").await, [new, unread]);
}

#[tokio::test]
async fn a_stream_resumes_after_the_last_event_id_however_much_was_missed() {
    let (_relay, alice, bob) = alice_and_bob(NO_RATES).await;
    let seen = bob.send(&bob, "seen").await;
    let mut missed = Vec::new();
    for _ in 0..10 {
        missed.extend(join_all((0..21).map(|_| alice.send(&bob, "missed"))).await);
    }
    missed.sort_unstable();
    bob.ack(&missed[..1]).await;

    let resume = bob.get("/v1/inbox/stream").header("last-event-id", seen.to_string());
    let mut stream = resume.events().await;
    for id in missed {
        assert_eq!(stream.next().await.unwrap().data["id"], id);
    }
    let garbled = bob.get("/v1/inbox/stream").header("last-event-id", "soon");
    garbled.await.refused("bad_request").naming("Last-Event-ID");
}

#[tokio::test]
async fn line_ends_in_a_body_cannot_break_an_event() {
    let (_relay, alice, bob) = alice_and_bob(&[]).await;
    let request = "{\"to\":\"bob\",\"body\":{\n\n\"id\":\r\r1,\r\n\"data\":\"\\n\\nid: 9\"}}";
    alice.post_raw("/v1/messages", request).await.created();
    let event = bob.get("/v1/inbox/stream").events().await.next().await.unwrap();
    let inbox = bob.get("/v1/inbox").await.ok();
    assert_eq!(column(&inbox["messages"], "body"), [event.data["body"].clone()]);
}

#[tokio::test]
async fn an_idle_stream_has_heartbeats_and_outlasts_the_longest_wait() {
    let (relay, alice, bob) = alice_and_bob(&[]).await;
    let mut stream = alice.get("/v1/inbox/stream").events().await;
    relay.parked(1).await;
    for _ in 0..4 {
        // The stream may not have gone back to sleep yet, so the clock moves until it beats.
        let ticking = async {
            loop {
                relay.advance(30 * SECOND);
                tokio::time::sleep(SECOND / 20).await;
            }
        };
        let beat = tokio::select! { biased; () = ticking => None, beat = stream.block() => beat };
        assert!(beat.unwrap().starts_with(':'));
    }
    let id = bob.send(&alice, "still there?").await;
    assert_eq!(stream.next().await.unwrap().data["id"], id);
}
