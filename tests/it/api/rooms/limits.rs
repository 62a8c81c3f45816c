//! How much a room holds, and the rates on rooms.

use futures_util::future::join_all;
use serde_json::json;

use crate::api::PROXIED;
use crate::support::TestRelay;

const MIB: usize = 1 << 20;

#[tokio::test]
async fn a_payload_is_measured_in_utf_8_bytes_however_it_is_escaped() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    let send =
        |text: &str| a.post_raw("/v1/send", format!(r#"{{"code":"{}","text":"{text}"}}"#, a.code));
    send(&format!("{}x", "é".repeat(MIB))).await.refused("too_large").naming("2MiB").naming("link");
    send(&r"\u0078".repeat(2 * MIB)).await.ok();
    assert!(b.texts().await == ["x".repeat(2 * MIB)]);
}

#[tokio::test]
async fn a_room_holds_eight_payloads_in_both_directions_together() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    let first = a.send("first").await;
    let rush = join_all((0..12).map(|n| [&a, &b][n % 2].try_send("more").into_future())).await;
    assert_eq!(rush.iter().filter(|answer| answer.status == 200).count(), 7);

    b.try_send("ninth").await.refused("mailbox_full").naming("acknowledge");
    b.ack(&[&first]).await;
    b.send("now it fits").await;
}

#[tokio::test]
async fn a_room_holds_two_mebibytes_in_both_directions_together() {
    let relay = TestRelay::start().await;
    let (a, b) = relay.room().await;
    let large = a.send(&"x".repeat(2 * MIB - 2)).await;
    b.send("é").await;
    b.try_send("x").await.refused("mailbox_full").naming("2MiB");
    b.ack(&[&large]).await;
    b.send("x").await;
}

#[tokio::test]
async fn an_address_opens_thirty_rooms_a_minute() {
    let relay = TestRelay::with(&PROXIED).await;
    let open_from = |address| relay.post_raw("/v1/open", "").header("x-forwarded-for", address);
    for _ in 0..30 {
        open_from("192.0.2.1").await.ok();
    }
    let refusal = open_from("192.0.2.1").await.refused("rate_limited").naming("30/1m");
    open_from("192.0.2.2").await.ok();
    relay.advance(refusal.retry_after());
    open_from("192.0.2.1").await.ok();
}

#[tokio::test]
async fn every_call_that_takes_a_code_counts_even_a_guess() {
    let relay = TestRelay::with(&["--limit", "room_requests=5/1m"]).await;
    let a = relay.open_room().await;
    let guess = "0000-0000-0000-0000";
    relay.post("/v1/join", json!({"code": guess})).await.is(404);
    relay.get(&format!("/j/{guess}")).await.is(404);
    relay.get(&format!("/v1/invitation?code={guess}")).await.is(404);
    a.get(&format!("/v1/recv?code={guess}")).await.is(404);
    a.status().await;

    relay.get(&format!("/j/{}", a.code)).await.is(429);
    let refusal = a.try_send("hello").await.refused("rate_limited").naming("5/1m");
    relay.advance(refusal.retry_after());
    a.send("hello").await;
}

#[tokio::test]
async fn a_relay_holds_only_so_many_live_rooms() {
    let relay = TestRelay::with(&["--limit", "rooms=1"]).await;
    let a = relay.open_room().await;
    relay.post_raw("/v1/open", "").await.refused("unavailable").naming("rooms");
    a.close().await;
    relay.open_room().await;
}
