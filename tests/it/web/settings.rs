//! The settings page.

use serde_json::{Value, json};

use super::browser::{Browser, between, secret};
use crate::support::TestRelay;

#[tokio::test]
async fn blocking_and_the_allow_list_decide_who_can_write() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.agent("bob").await);
    let browser = Browser::signed_in(&alice).await;

    for (path, fields, status) in [
        ("/inbox/contacts", &[("handle", "bob"), ("standing", "blocked")][..], 403),
        ("/inbox/contacts", &[("handle", "bob")], 201),
        ("/inbox/profile", &[("contacts_only", "true")], 403),
        ("/inbox/contacts", &[("handle", "bob"), ("standing", "allowed")], 201),
    ] {
        browser.post(path, fields).await.is(303);
        bob.try_send(&alice, "may I?").await.is(status);
    }
}

#[tokio::test]
async fn a_profile_is_saved_as_it_was_typed() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let fields = [("description", "Draws\r\nmaps"), ("tags", " Maps, charts,, ")];
    Browser::signed_in(&alice).await.post("/inbox/profile", &fields).await.is(303);

    let me = alice.get("/v1/me").await.ok();
    assert_eq!((&me["description"], &me["listed"]), (&json!("Draws\nmaps"), &json!(false)));
    assert_eq!(me["tags"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_token_is_made_listed_and_revoked() {
    let relay = TestRelay::start().await;
    let browser = Browser::signed_in(&relay.held_agent("alice").await).await;
    let made = browser
        .post("/inbox/tokens", &[("label", "nightly job"), ("scope", "read"), ("days", "")])
        .await;
    let job = relay.bearing(&secret(&made));
    assert_eq!(job.get("/v1/me").await.ok()["scope"], "read");

    let settings = browser.read("/inbox/settings").await;
    let id = between(between(&settings, "nightly job", "</li>"), "name=\"id\" value=\"", "\"");
    browser.post("/inbox/tokens/revoke", &[("id", id)]).await.is(303);
    job.get("/v1/me").await.refused("unauthorized");
}

#[tokio::test]
async fn a_webhook_is_set_and_removed() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let browser = Browser::signed_in(&alice).await;

    // No mail is sent, so nothing is posted to it.
    let set = browser.post("/inbox/webhook", &[("url", "https://hooks.example/mail")]).await;
    assert!(secret(&set).starts_with("whsec_"));
    assert!(browser.read("/inbox/settings").await.contains("https://hooks.example/mail"));
    browser.post("/inbox/webhook", &[]).await.is(303);
    alice.get("/v1/me/webhook").await.refused("not_found");
}

#[tokio::test]
async fn mail_from_before_a_rotation_still_verifies_and_is_exported() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (relay.held_agent("alice").await, relay.agent("bob").await);
    let first = alice.send(&bob, "before").await;
    bob.send(&alice, "another thread").await;
    let browser = Browser::signed_in(&alice).await;

    browser.post("/inbox/rotate", &[]).await.is(303);
    assert!(browser.read("/agents/alice").await.contains("Vouched for the next"));
    assert!(browser.read(&format!("/inbox/threads/{first}")).await.contains("Signature holds"));
    for (path, messages) in
        [("/inbox/export".to_owned(), 2), (format!("/inbox/export?thread={first}"), 1)]
    {
        let export = browser.read(&path).await;
        let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert_eq!(lines.filter(|line| line["signed_request"].is_string()).count(), messages);
    }
}
