//! Metrics and logs tell the operator what happens, and nothing that users said or hold.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{RelayProcess, TestRelay};

#[tokio::test]
async fn metrics_count_by_route_and_are_the_operators_alone() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let id = alice.send(&alice, "hello").await;
    alice.message(id).await;
    relay.call(Method::from_bytes(b"BREW").unwrap(), "/v1/made-up", "").await.refused("not_found");
    let _parked = relay.open_room().await.ask("/v1/recv", "").spawn();
    relay.parked(1).await;

    relay.get("/metrics").await.refused("unauthorized");
    alice.get("/metrics").await.refused("unauthorized");
    let metrics = relay.operator().get("/metrics").await;
    for expected in [
        r#"hailwire_requests_total{method="POST",route="/v1/messages",status="201"} 1"#,
        r#"hailwire_requests_total{method="GET",route="/v1/messages/{id}",status="200"} 1"#,
        r#"hailwire_requests_total{method="other",route="unmatched",status="404"} 1"#,
        r#"hailwire_request_seconds_count{route="/v1/messages"} 1"#,
        "hailwire_messages_total 1",
        "hailwire_rooms 1",
        "hailwire_waits 1",
    ] {
        assert!(metrics.text().lines().any(|line| line == expected), "{}", metrics.text());
    }
}

#[tokio::test]
async fn the_fullest_log_holds_routes_and_request_ids_but_no_secret() {
    let relay = RelayProcess::with(&["--log-level", "debug", "--log-format", "json"]).await;
    let alice = relay.held_agent("alice").await;
    let sent = alice.try_send(&alice, "the-private-text").await;
    let seat = relay.open_room().await;
    seat.send("the-private-text").await;
    seat.status().await;
    let upload = format!("/v1/upload?code={}", seat.code);
    let file = seat.post_raw(&upload, "the-private-text").await.ok();
    let file = file["id"].as_str().unwrap();
    for path in [format!("/f/{file}"), format!("/j/{}", seat.code), format!("/no/{}", seat.code)] {
        relay.get(&path).await;
    }
    alice.post("/v1/messages", json!({"the-private-text": 1})).await.refused("bad_request");

    let log = relay.log();
    let operator = relay.operator();
    for secret in
        ["the-private-text", alice.token(), seat.token(), operator.token(), &seat.code, file]
    {
        assert!(!log.contains(secret), "{secret} is in:\n{log}");
    }
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["request_id"] == sent.header("x-request-id")).unwrap();
    assert_eq!((&line["route"], &line["status"]), (&json!("/v1/messages"), &json!(201)));
    assert!(lines.iter().any(|line| line["route"] == "/j/{code}"), "{log}");
}

#[tokio::test]
async fn by_default_a_request_that_goes_well_logs_nothing() {
    let relay = RelayProcess::with(&[]).await;
    let before = relay.log();
    let alice = relay.agent("alice").await;
    alice.send(&alice, "hello").await;
    assert_eq!(relay.log(), before);
}
