//! SIGTERM ends the relay cleanly, and a panic does not end it at all.

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;

use crate::support::{Caller, TestRelay};

#[cfg(unix)]
#[tokio::test]
async fn sigterm_answers_parked_calls_and_keeps_every_answered_write() {
    use tokio::io::AsyncWriteExt;

    use crate::support::{RelayProcess, eventually, soon};

    let mut relay = RelayProcess::with(&["--limit", "rates=off"]).await;
    let [alice, bob, carol] = relay.agents(["alice", "bob", "carol"]).await;
    let inbox = carol.get("/v1/inbox?wait=25000").spawn();
    let recv = relay.open_room().await.ask("/v1/recv", "").spawn();
    let mut stream = carol.get("/v1/inbox/stream").events().await;
    relay.parked(3).await;

    let token = relay.held_agent("dave").await.token().to_owned();
    let mut upload = tokio::net::TcpStream::connect(relay.address).await.unwrap();
    let head = format!(
        "POST /v1/files HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\ncontent-length: 9999999\r\n\r\n"
    );
    upload.write_all(&[head.into_bytes(), vec![7; 1 << 20]].concat()).await.unwrap();
    let file_bytes = async |relay: &RelayProcess| {
        relay.operator().get("/v1/admin/status").await.ok()["file_bytes"].clone()
    };
    eventually("the upload began", async || file_bytes(&relay).await != 0).await;

    let recipient = bob.clone();
    let sender = tokio::spawn(async move {
        let mut answered = Vec::new();
        while let Ok(answer) = alice.try_send(&recipient, "hello").attempt().await {
            if answer.status != 503 {
                answered.push(answer.created()["id"].as_i64().unwrap());
            }
        }
        answered
    });
    eventually("mail flowed", async || !bob.inbox().await.is_empty()).await;

    assert!(relay.terminate().await.success());
    for parked in [inbox, recv] {
        assert_eq!(parked.await.unwrap().ok()["messages"], serde_json::json!([]));
    }
    assert!(stream.next().await.is_none());
    let answered = soon(sender).await.unwrap();

    relay.resume().await;
    for id in answered {
        bob.message(id).await;
    }
}

#[tokio::test]
async fn a_handler_that_panics_costs_only_its_own_request() {
    async fn broken() -> &'static str {
        panic!("a fault in a handler");
    }
    let relay = TestRelay::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    relay.relay().listen(listener, Router::new().route("/broken", get(broken)));
    let visitor = Caller { url, ..relay.bearing("any") };

    let answer = visitor.get("/broken").await;
    answer.refused("unavailable").naming("X-Request-Id");
    assert!(!answer.header("x-request-id").is_empty());
    visitor.get("/v1/about").await.ok();
}
