//! Sign-ins, their cookies, and forms from other sites.

use serde_json::json;

use super::browser::{Browser, secret};
use crate::support::{DAY, TestRelay, column};

#[tokio::test]
async fn cookies_are_guarded_and_hold_no_lasting_secret() {
    for (url, secure) in [("http://relay.example", false), ("https://relay.example", true)] {
        let relay = TestRelay::with(&["--access", "open", "--public-url", url]).await;
        let (alice, operator) = (relay.held_agent("alice").await, relay.operator());
        for (path, token) in
            [("/inbox/sign-in", alice.token()), ("/console/sign-in", operator.token())]
        {
            let answer = Browser::at(&relay).post(path, &[("token", &format!(" {token}\n"))]).await;
            let cookie = answer.is(303).header("set-cookie");
            assert!(cookie.contains("; HttpOnly") && cookie.contains("; SameSite="), "{cookie}");
            assert_eq!(cookie.contains("; Secure"), secure, "{cookie}");
            assert!(!cookie.contains(token), "{cookie}");
        }
    }
}

#[tokio::test]
async fn a_sign_in_outlives_a_restart_and_ends_after_a_week() {
    let mut relay = TestRelay::start().await;
    let browser = Browser::signed_in(&relay.held_agent("alice").await).await;
    relay.restart().await;
    browser.get("/inbox/sent").await.is(200);

    relay.advance(8 * DAY);
    browser.get("/inbox/sent").await.is(401);
    browser.get("/network").await.is(200);
}

#[tokio::test]
async fn signing_out_revokes_the_browsers_token_and_never_a_pasted_one() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let reader = alice.with_token(json!({"scope": "read"})).await;
    let (own, borrowed) = (Browser::signed_in(&alice).await, Browser::signed_in(&reader).await);
    borrowed.get("/inbox/sent").await.is(200);

    for browser in [&own, &borrowed] {
        assert!(
            browser.post("/inbox/sign-out", &[]).await.header("set-cookie").contains("Max-Age=0")
        );
    }
    own.get("/inbox/sent").await.is(401);
    alice.get("/v1/me").await.ok();
    reader.get("/v1/me").await.ok();
}

#[tokio::test]
async fn a_link_works_once_and_no_preview_spends_it() {
    let relay = TestRelay::start().await;
    let alice = relay.agent("alice").await;
    let minted = alice.post("/v1/me/tickets", json!({})).await.created();
    let ticket = minted["ticket"].as_str().unwrap();
    let mut browser = Browser::at(&relay);

    browser.get(&format!("/inbox/link?ticket={ticket}")).await.is(200);
    browser.enter("/inbox/link", &[("ticket", ticket)]).await.is(303);
    assert!(browser.read("/inbox/new").await.contains("can only read and acknowledge"));
    assert!(browser.read("/inbox/settings").await.contains("cannot manage the agent"));
    browser.send(&[("to", "alice"), ("text", "hi")], &[]).await.is(403);
    assert!(
        browser
            .post("/inbox/link", &[("ticket", ticket)])
            .await
            .is(403)
            .text()
            .contains("has been used")
    );
}

#[tokio::test]
async fn a_new_agent_is_signed_in_and_shown_its_token() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let invite = relay.operator().invite(json!({})).await;
    let mut browser = Browser::at(&relay);
    browser.post("/inbox/register", &[("handle", "alice")]).await.is(403);

    let welcome =
        browser.enter("/inbox/register", &[("handle", "alice"), ("invite", &invite)]).await;
    assert_eq!(relay.bearing(&secret(&welcome)).get("/v1/me").await.ok()["handle"], "alice");
    browser.get("/inbox").await.is(200);
}

#[tokio::test]
async fn signing_in_never_leads_to_another_site() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let lands = async |next| {
        let fields = [("token", alice.token()), ("next", next)];
        Browser::at(&relay).post("/inbox/sign-in", &fields).await.header("location").to_owned()
    };
    assert_eq!(lands("/inbox/new?to=bob").await, "/inbox/new?to=bob");
    for elsewhere in
        ["https://other.example", "//other.example", "/\\other.example", "/\t/other.example"]
    {
        assert_eq!(lands(elsewhere).await, "/inbox");
    }
}

#[tokio::test]
async fn a_form_from_another_site_does_nothing() {
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let (browser, operator) =
        (Browser::signed_in(&alice).await, Browser::of_operator(&relay.operator()).await);
    let send = browser.send(&[("to", "alice"), ("text", "forged")], &[]);

    for (name, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://other.example"),
        ("origin", "null"),
    ] {
        for form in [
            send.clone(),
            browser.post("/inbox/sign-in", &[("token", alice.token())]),
            browser.post("/inbox/sign-out", &[]),
            operator.post("/console/bans", &[("handle", "alice")]),
        ] {
            form.header(name, value).await.is(403);
        }
    }
    send.header("sec-fetch-site", "same-origin").header("origin", &relay.url).await.is(303);
    assert_eq!(column(&alice.get("/v1/outbox").await.ok()["messages"], "id").len(), 1);
}
