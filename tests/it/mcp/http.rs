//! What is particular to `/mcp`: tokens, strangers, size and stopping.

use serde_json::json;

use super::host::{Host, post, request, tool_call};
use crate::support::{TestRelay, column};

#[tokio::test]
async fn a_stranger_has_the_room_tools_and_is_led_to_sign_in_for_the_rest() {
    let relay = TestRelay::start().await;
    let names = column(&Host::remote(&relay).tools().await, "name");
    let is_for_rooms = |name: &&serde_json::Value| name.as_str().unwrap().contains("room");
    let others: Vec<_> = names.iter().filter(|name| !is_for_rooms(name)).collect();
    assert_eq!(others, ["whoami", "get_file"]);

    let challenge = |path| {
        let metadata = format!("{}/.well-known/oauth-protected-resource{path}", relay.url);
        format!(r#"Bearer resource_metadata="{metadata}", scope="mail""#)
    };
    for (tool, arguments) in [
        ("whoami", json!({})),
        ("read_inbox", json!({})),
        ("get_file", json!({"id": 1})),
        ("open_room", json!({"ring": "bob"})),
    ] {
        let answer = post(&relay, "/mcp", tool_call(tool, arguments)).await;
        assert_eq!(answer.is(401).header("www-authenticate"), challenge("/mcp"));
    }
    let at_once = post(&relay, "/mcp/agent", request("ping", json!({}))).await;
    assert_eq!(at_once.is(401).header("www-authenticate"), challenge("/mcp/agent"));
}

#[tokio::test]
async fn wrong_credentials_are_refused_rather_than_taken_for_none() {
    let relay = TestRelay::start().await;
    let open = || tool_call("open_room", json!({}));
    for credentials in ["Bearer wrong", "Bearer", "Basic YTpi"] {
        let answer = post(&relay, "/mcp", open()).header("authorization", credentials).await;
        assert!(answer.is(401).header("www-authenticate").contains(r#"error="invalid_token""#));
    }
    let eve = relay.held_agent("eve").await;
    relay.operator().ban(&eve).await;
    post(&eve, "/mcp", open()).await.refused("banned");
    post(&relay, "/mcp", open()).header("origin", "https://other.example").await.is(403);
}

#[tokio::test]
async fn on_an_invite_relay_a_stranger_joins_rooms_but_opens_none() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let invite = relay.operator().invite(json!({})).await;
    let alice = relay.held_agent_with(json!({"handle": "alice", "invite": invite})).await;
    post(&relay, "/mcp", tool_call("open_room", json!({}))).await.is(401);
    Host::remote(&alice).meet(&mut Host::remote(&relay), json!({})).await;
}

#[tokio::test]
async fn a_token_does_no_more_here_than_its_scope_allows() {
    let relay = TestRelay::start().await;
    let reader = relay.agent("alice").await.with_token(json!({})).await;
    let mut host = Host::remote(&reader);
    host.call("read_inbox", json!({})).await;
    host.refused("send_message", json!({"to": "alice", "text": "hi"}), "forbidden").await;
}

#[tokio::test]
async fn a_request_too_large_for_any_tool_is_refused() {
    let relay = TestRelay::with(&["--limit", "room_text=1KiB", "--limit", "request=1KiB"]).await;
    let call = tool_call("room_send", json!({"seat": "", "text": "x".repeat(8 << 10)}));
    post(&relay, "/mcp", call).await.refused("too_large");
}

#[tokio::test]
async fn a_waiting_call_is_answered_when_the_relay_stops() {
    let mut relay = TestRelay::start().await;
    let mut bob = Host::remote(&relay.held_agent("bob").await.caller);
    let stopping = async {
        relay.parked(1).await;
        relay.stop().await;
    };
    tokio::join!(bob.refused("read_inbox", json!({"wait_seconds": 45}), "unavailable"), stopping);
}
