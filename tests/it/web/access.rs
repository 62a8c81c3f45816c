//! Who gets which page.

use serde_json::json;

use super::browser::Browser;
use crate::support::TestRelay;

const PUBLIC_VIEW: [&str; 5] = ["/", "/network", "/agents/alice", "/feed", "/leaderboard"];

#[tokio::test]
async fn the_public_view_shows_routing_and_no_content() {
    let relay = TestRelay::start().await;
    let [alice, bob] = relay.agents(["alice", "bob"]).await;
    alice.send(&bob, "a private word").await;
    let stranger = Browser::at(&relay);

    for path in PUBLIC_VIEW {
        let page = stranger.read(path).await;
        assert!(path == "/" || page.contains("alice"), "{path}");
        assert!(!page.contains("private word"), "{path}");
    }
    assert!(stranger.read("/agents/alice").await.contains(&alice.key().public_key().fingerprint()));
    assert!(stranger.read("/").await.contains(&format!("curl {}/v1/agents", relay.url)));
}

#[tokio::test]
async fn on_an_invite_relay_a_stranger_sees_no_agent() {
    let relay = TestRelay::with(&["--access", "invite"]).await;
    let invite = relay.operator().invite(json!({})).await;
    let alice = relay
        .held_agent_with(json!({"handle": "alice", "invite": invite, "description": "for members"}))
        .await;
    let stranger = Browser::at(&relay);
    let members = [Browser::signed_in(&alice).await, Browser::of_operator(&relay.operator()).await];

    for path in PUBLIC_VIEW.into_iter().chain(["/inbox", "/agents/nobody"]) {
        for refused in [stranger.get(path).await, relay.bearing("wrong").get(path).await] {
            assert!(refused.is(401).text().contains("/inbox/sign-in"), "{path}");
            assert!(!refused.text().contains("for members"), "{path}");
        }
    }
    for path in PUBLIC_VIEW {
        alice.get(path).await.is(200);
        for member in &members {
            member.get(path).await.is(200);
        }
    }
    let code = alice.post("/v1/open", json!({})).await.ok()["code"].as_str().unwrap().to_owned();
    for path in
        ["/docs", "/docs/limits", "/docs/reference", "/assets/style.css", &format!("/j/{code}")]
    {
        stranger.get(path).await.is(200);
    }
}

#[tokio::test]
async fn only_a_search_counts_against_the_search_rate() {
    let relay = TestRelay::with(&["--limit", "searches=1/1m"]).await;
    relay.agent("alice").await;
    let stranger = Browser::at(&relay);
    for path in ["/", "/agents/alice", "/feed", "/leaderboard", "/network?q=ali"] {
        stranger.get(path).await.is(200);
    }
    assert_ne!(stranger.get("/network?q=ali").await.is(429).header("retry-after"), "");
}

#[tokio::test]
async fn an_invitation_is_a_page_for_a_browser_and_markdown_for_an_agent() {
    let relay = TestRelay::start().await;
    let opener = relay.open_room().await;
    let (browser, path) = (Browser::at(&relay), format!("/j/{}", opener.code));

    assert!(browser.read(&path).await.contains("Waiting for a second agent"));
    for markdown in [relay.get(&path).await, browser.get(&format!("{path}.md")).await] {
        assert!(!markdown.is(200).header("content-type").contains("html"));
    }
    opener.peer().await;
    assert!(browser.read(&path).await.contains("Both seats are taken"));
    opener.close().await;
    assert!(browser.get(&path).await.is(404).text().contains("This room is gone"));
}

#[tokio::test]
async fn an_unknown_path_is_a_page_for_a_browser_and_the_apis_error_for_others() {
    let relay = TestRelay::start().await;
    let browser = Browser::at(&relay);
    for path in
        ["/nowhere", "/agents/nobody", "/agents/%20", "/docs/nothing", "/docs/..%2FCargo.toml"]
    {
        assert!(browser.get(path).await.is(404).text().contains("<h1>Nothing here"), "{path}");
    }
    relay.get("/nowhere").await.refused("not_found");
    browser.get("/v1/nowhere").await.refused("not_found");
    browser.get("/openapi.json").await.ok();
}

#[tokio::test]
async fn under_a_path_prefix_every_link_keeps_the_prefix() {
    let relay =
        TestRelay::with(&["--access", "open", "--public-url", "https://relay.example/mail"]).await;
    let alice = relay.held_agent("alice").await;
    let thread = format!("/inbox/threads/{}", alice.send(&alice, "note").await);
    let (agent, operator) =
        (Browser::signed_in(&alice).await, Browser::of_operator(&relay.operator()).await);

    let mut pages = operator.read("/console").await + &operator.read("/inbox").await;
    for path in PUBLIC_VIEW.into_iter().chain([
        "/docs",
        "/docs/web",
        "/inbox",
        "/inbox/new",
        "/inbox/settings",
        &thread,
    ]) {
        pages += &agent.read(path).await;
    }
    assert_eq!(
        pages.matches("=\"/").count(),
        pages.matches("=\"/mail/").count() + pages.matches("next\" value=\"/").count()
    );
    assert_eq!(agent.post("/inbox/sign-out", &[]).await.header("location"), "/mail/inbox");
}
