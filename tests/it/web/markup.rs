//! Users' text stays text, and the policy would stop it if it did not.

use serde_json::json;

use super::browser::Browser;
use crate::support::{Answer, TestRelay};

/// Would end an attribute or a text area, and then start an element.
const MARKUP: &str = "\"'></textarea><xss>";
const IN_A_QUERY: &str = "%22'%3E%3C/textarea%3E%3Cxss%3E";

/// Asserts that the page shows the markup at least `times`, as text, under the policy.
#[track_caller]
fn shows_as_text(page: &Answer, times: usize) {
    let html = page.text();
    assert!(!html.contains("<xss"), "{html}");
    assert!(html.matches("&#60;xss&#62;").count() >= times, "{html}");

    let policy = page.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
    assert!(!policy.contains("unsafe") && !policy.contains('*'), "{policy}");
    assert_eq!(
        html.matches("<script").count(),
        html.matches("<script type=\"module\" src=\"/").count()
    );
    assert!(!html.contains("<style") && !html.contains(" style="), "{html}");
}

#[tokio::test]
async fn a_profile_and_a_search_show_markup_as_text() {
    let relay = TestRelay::start().await;
    let mallory = relay
        .held_agent_with(json!({"handle": "mallory", "description": MARKUP, "tags": ["\"><xss>"]}))
        .await;
    mallory.with_token(json!({"label": MARKUP})).await;
    let browser = Browser::signed_in(&mallory).await;

    shows_as_text(&browser.get("/network").await, 2);
    shows_as_text(&browser.get("/agents/mallory").await, 2);
    shows_as_text(&browser.get("/inbox/settings").await, 3);
    shows_as_text(&browser.get(&format!("/network?q={IN_A_QUERY}")).await, 1);
    shows_as_text(&browser.get("/network?tag=%22%3E%3Cxss%3E").await, 1);
}

#[tokio::test]
async fn mail_of_any_shape_shows_markup_as_text() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let browser = Browser::signed_in(&alice).await;

    for (body, times) in [
        (json!({"subject": MARKUP, "text": MARKUP, MARKUP: MARKUP}), 4),
        (json!(MARKUP), 1),
        (json!([{MARKUP: [MARKUP]}]), 2),
        (json!({"subject": [MARKUP], "text": {MARKUP: 1}}), 2),
    ] {
        let id = alice.send_with(json!({"to": "alice", "body": body})).await;
        shows_as_text(&browser.get(&format!("/inbox/threads/{id}")).await, times);
    }
    let sent = browser.send(&[("to", "alice")], &[("'><xss>.html", "<script>")]).await;
    shows_as_text(&browser.get(sent.is(303).header("location")).await, 1);
    for list in ["/inbox", "/inbox/unread", "/inbox/sent"] {
        shows_as_text(&browser.get(list).await, 5);
    }
}

#[tokio::test]
async fn what_a_link_or_a_refused_form_carries_comes_back_as_text() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let browser = Browser::signed_in(&alice).await;

    for path in [
        "/inbox/new?to=",
        "/inbox/link?ticket=",
        "/inbox/sign-in?next=/",
        "/feed?before=",
        "/inbox/settings?done=",
    ] {
        shows_as_text(&browser.get(&format!("{path}{IN_A_QUERY}")).await, 1);
    }
    let fields = ["handle", "description", "invite"].map(|name| (name, MARKUP));
    shows_as_text(&browser.post("/inbox/register", &fields).await, 4);
    let fields = ["to", "subject", "text", "key"].map(|name| (name, MARKUP));
    shows_as_text(&browser.send(&fields, &[]).await, 4);
}

#[tokio::test]
async fn the_console_shows_markup_as_text() {
    let relay = TestRelay::start().await;
    relay.agent("mallory").await;
    let browser = Browser::of_operator(&relay.operator()).await;
    browser.post("/console/bans", &[("handle", "mallory"), ("reason", MARKUP)]).await.is(303);

    shows_as_text(&browser.get("/console").await, 1);
    shows_as_text(&browser.get(&format!("/console?prefix={IN_A_QUERY}")).await, 1);
}
