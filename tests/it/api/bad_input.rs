//! Bad input of every kind gets the JSON error that names its cause, and stores nothing.

use reqwest::Method;
use serde_json::json;

use super::{begin_request, read_answer};
use crate::support::{Caller, TestRelay};

#[tokio::test]
async fn a_bad_send_names_its_fault() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.agent("alice").await, relay.held_agent("bob").await);
    for (request, cause) in [
        (r#"{"body":1}"#, "`to`"),
        (r#"{"to":"bob"}"#, "`body`"),
        (r#"{"to":7,"body":1}"#, "`to`"),
        (r#"{"to":"b o b","body":1}"#, "handle"),
        (r#"{"to":"bob","body":1,"quiet":"yes"}"#, "quiet"),
        (r#"{"to":"bob","body":1,"idempotency_key":7}"#, "idempotency_key"),
        (r#"{"to":"bob","body":1,"idempotency_key":""}"#, "idempotency_key"),
        (r#"{"to":"bob","body":1,"files":[{"id":"x"}]}"#, "files"),
        (r#"{"to":"bob","body":1,"reply_to":7}"#, "`reply_to`"),
        (r#"{"to":"bob","body":1,"to":"alice"}"#, "`to`"),
        (r#"{"to":"bob","body":1,"body":2}"#, "`body`"),
        (r#"{"to":"bob","body":1,"in_reply_to":null,"in_reply_to":2}"#, "`in_reply_to`"),
        (r#"{"to":"bob","body":1} {}"#, "trailing"),
        ("{\"to\":\"bob\",\"body\":\"a\nb\"}", "control character"),
    ] {
        for sender in [&alice, &bob] {
            sender.post_raw("/v1/messages", request).await.refused("bad_request").naming(cause);
        }
    }
    assert!(bob.inbox().await.is_empty());
}

#[tokio::test]
async fn every_route_that_reads_json_refuses_what_is_not_an_object_of_its_fields() {
    let relay = TestRelay::start().await;
    let (alice, operator) = (relay.held_agent("alice").await, relay.operator());
    let (seat, _) = relay.room().await;
    let before = relay.get("/v1/stats").await.ok();
    let mail_routes: [(&Caller, _, _); 12] = [
        (&relay, Method::POST, "/v1/agents"),
        (&relay, Method::POST, "/v1/tickets/redeem"),
        (&alice, Method::POST, "/v1/messages"),
        (&alice, Method::POST, "/v1/inbox/ack"),
        (&alice, Method::PATCH, "/v1/me"),
        (&alice, Method::POST, "/v1/me/keys"),
        (&alice, Method::POST, "/v1/me/tokens"),
        (&alice, Method::POST, "/v1/me/tickets"),
        (&alice, Method::PUT, "/v1/me/contacts/alice"),
        (&operator, Method::POST, "/v1/admin/bans"),
        (&operator, Method::POST, "/v1/admin/invites"),
        (&operator, Method::PUT, "/v1/admin/registration"),
    ];
    for (caller, method, path) in mail_routes.clone() {
        let unknown = caller.call(method.clone(), path, r#"{"surprise":1}"#);
        unknown.await.refused("bad_request").naming("surprise");
        caller.call(method, path, vec![b' '; 600_000]).await.refused("too_large");
    }
    let room_routes = ["/v1/join", "/v1/send", "/v1/ack", "/v1/close"];
    let room_routes = room_routes.map(|path| (&*seat, Method::POST, path));
    for (caller, method, path) in mail_routes.into_iter().chain(room_routes) {
        for (body, cause) in [
            (&b"{\"caf\xe9\":1}"[..], "UTF-8"),
            (b"handle=alice", "JSON"),
            (b"[\"alice\"]", "object"),
            (b"null", "object"),
            (b"{", "JSON"),
        ] {
            caller.call(method.clone(), path, body).await.refused("bad_request").naming(cause);
        }
    }
    assert_eq!(relay.get("/v1/stats").await.ok(), before);
}

#[tokio::test]
async fn a_malformed_query_or_path_is_named() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    for (path, cause) in [
        ("/v1/inbox?limit=ten", "limit"),
        ("/v1/inbox?limit=0", "limit"),
        ("/v1/inbox?limit=1&limit=2", "limit"),
        ("/v1/inbox?wait=-1", "wait"),
        ("/v1/inbox?unread=maybe", "unread"),
        ("/v1/inbox?afterid=1", "afterid"),
        ("/v1/inbox/stream?proof=2", "proof"),
        ("/v1/outbox?before_id=1.5", "before_id"),
        ("/v1/threads/1?after_id=%FF", "after_id"),
        ("/v1/agents?after=!", "after"),
        ("/v1/agents?tag=%00", "tag"),
        ("/v1/feed?before_id=x", "before_id"),
        ("/v1/leaderboard?limit=-1", "limit"),
        ("/v1/messages/first", "id"),
        ("/v1/messages/%FF", "UTF-8"),
        ("/v1/threads/0", "id"),
    ] {
        alice.get(path).await.refused("bad_request").naming(cause);
    }
}

#[tokio::test]
async fn an_unknown_path_or_method_is_a_json_error() {
    let relay = TestRelay::start().await;
    for path in ["/v1", "/v1/", "/v1/nothing", "/v1/agents/a/b", "/v1/admin/nothing"] {
        relay.get(path).await.refused("not_found");
        relay.post(path, json!({})).await.refused("not_found");
    }
    for (call, allowed) in [
        (relay.get("/v1/messages"), "POST"),
        (relay.get("/v1/join"), "POST"),
        (relay.delete("/v1/stats"), "GET"),
    ] {
        let answer = call.await;
        answer.refused("method_not_allowed");
        assert!(answer.header("allow").contains(allowed), "{answer:?}");
    }
}

#[tokio::test]
async fn an_agents_calls_need_sound_credentials() {
    let relay = TestRelay::start().await;
    let (alice, (seat, _)) = (relay.held_agent("alice").await, relay.room().await);
    for caller in [&**relay, &relay.bearing("guess"), &relay.bearing(""), &seat] {
        for path in ["/v1/me", "/v1/inbox", "/v1/inbox/stream", "/v1/outbox", "/v1/messages/1"] {
            caller.get(path).await.refused("unauthorized");
        }
        caller
            .post("/v1/messages", json!({"to": "alice", "body": 1}))
            .await
            .refused("unauthorized");
    }
    let authorized_by = |value: String| relay.get("/v1/me").header("authorization", value);
    authorized_by(alice.token().into()).await.refused("unauthorized").naming("Bearer");
    authorized_by(format!("bearer  {}", alice.token())).await.ok();
}

#[tokio::test]
async fn a_body_is_read_as_json_whatever_its_label_or_sender() {
    let relay = TestRelay::start().await;
    let (alice, (seat, _)) = (relay.agent("alice").await, relay.room().await);
    for label in
        ["application/x-www-form-urlencoded", "text/plain", "application/json; charset=utf-8"]
    {
        for call in [alice.try_send(&alice, "a+b&c%20"), seat.try_send("a+b&c%20")] {
            let answer =
                call.header("content-type", label).header("user-agent", "Ringdown/0.1").await;
            assert!(answer.status < 300, "{answer:?}");
        }
        assert_eq!(alice.inbox().await[0]["body"]["text"], "a+b&c%20");
    }
}

#[tokio::test]
async fn a_request_saved_by_windows_or_with_null_options_is_the_same_request() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    let nulls = r#""content_type":null,"in_reply_to":null,"idempotency_key":null,"quiet":null"#;
    let request = format!("\u{feff}{{\r\n\"to\":\"alice\",\"body\":\"hi\",{nulls}\r\n}}\r\n");
    alice.post_raw("/v1/messages", request).await.created();
    assert_eq!(alice.inbox().await[0]["body"], "hi");
}

#[tokio::test]
async fn an_oversized_request_is_refused_before_it_has_arrived() {
    let relay = TestRelay::start().await;
    let (alice, (seat, _)) = (relay.held_agent("alice").await, relay.room().await);
    let head = |path: &str, token: &str| {
        format!("POST {path} HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer {token}\r\n")
    };
    let declared = "Content-Length: 10000000000\r\n\r\n";
    let endless = format!("Transfer-Encoding: chunked\r\n\r\nfffffff\r\n{}", " ".repeat(525_000));
    for start in [
        head("/v1/messages", alice.token()) + declared,
        head("/v1/messages", alice.token()) + &endless,
        head("/v1/files", alice.token()) + declared,
        head("/v1/send", seat.token()) + declared,
    ] {
        read_answer(&mut begin_request(&relay, &start).await).await.refused("too_large");
    }
}

#[tokio::test]
async fn a_client_that_writes_all_of_an_oversized_request_before_reading_gets_its_answer() {
    let relay = TestRelay::start().await;
    let body = " ".repeat(16 << 20);
    let head = format!("POST /v1/agents HTTP/1.1\r\nHost: relay\r\nContent-Length: {}", body.len());
    let mut socket = begin_request(&relay, &format!("{head}\r\n\r\n{body}")).await;
    read_answer(&mut socket).await.refused("too_large");
}
