//! Consent, codes and what a grant may do.

use serde_json::{Value, json};

use super::{App, CALLBACK, returned};
use crate::mcp::{Host, post, tool_call};
use crate::support::{Answer, MINUTE, TestRelay};

#[track_caller]
fn assert_fails(answer: &Answer, error: &str) {
    assert_eq!(answer.is(400).json::<Value>()["error"], error);
}

#[tokio::test]
async fn the_metadata_leads_from_each_endpoint_to_this_relay() {
    let relay = TestRelay::with(&["--public-url", "https://relay.example"]).await;
    for path in ["/mcp", "/mcp/agent"] {
        let resource =
            relay.get(&format!("/.well-known/oauth-protected-resource{path}")).await.ok();
        assert_eq!(resource["resource"], format!("https://relay.example{path}"));
        assert_eq!(resource["authorization_servers"], json!(["https://relay.example"]));
    }
    insta::assert_json_snapshot!(relay.get("/.well-known/oauth-authorization-server").await.ok());
}

#[tokio::test]
async fn a_grant_sends_mail_and_is_a_listed_token_that_can_do_no_more() {
    let relay = TestRelay::start().await;
    let (app, alice) = (App::register(&relay).await, relay.held_agent("alice").await);
    let grant = app.connect(&alice).await;
    Host::remote(&grant).call("send_message", json!({"to": "alice", "text": "hi"})).await;
    grant.post("/v1/me/tokens", json!({})).await.refused("forbidden");
    grant.delete("/v1/me").await.refused("forbidden");
    grant.post_raw(&app.request(json!({})), "allow=alice").await.is(403);

    let tokens = alice.get("/v1/me/tokens").await.ok();
    let mut tokens = tokens["tokens"].as_array().unwrap().iter();
    let listed = tokens.find(|token| token["label"] == "Notes (connected app)").unwrap();
    alice.delete(&format!("/v1/me/tokens/{}", listed["id"].as_str().unwrap())).await.ok();
    post(&grant, "/mcp", tool_call("whoami", json!({}))).await.is(401);
}

#[tokio::test]
async fn an_app_can_give_its_grant_back() {
    let relay = TestRelay::start().await;
    let grant = App::register(&relay).await.connect(&relay.held_agent("alice").await).await;
    for _ in 0..2 {
        relay.post_raw("/oauth/revoke", format!("token={}", grant.token())).await.is(200);
    }
    grant.get("/v1/me").await.refused("unauthorized");
}

#[tokio::test]
async fn a_code_works_once_briefly_and_only_on_its_own_terms() {
    let relay = TestRelay::start().await;
    let (app, alice) = (App::register(&relay).await, relay.held_agent("alice").await);
    let code = app.code(&alice).await;
    for (changes, error) in [
        (json!({"code_verifier": "w".repeat(43)}), "invalid_grant"),
        (json!({"code_verifier": super::CHALLENGE}), "invalid_grant"),
        (json!({"code_verifier": null}), "invalid_request"),
        (json!({"client_id": "another"}), "invalid_grant"),
        (json!({"redirect_uri": "https://app.example/other"}), "invalid_grant"),
        (json!({"resource": "https://other.example/mcp"}), "invalid_target"),
        (json!({"grant_type": "password"}), "unsupported_grant_type"),
    ] {
        assert_fails(&app.exchange(&code, changes).await, error);
    }
    let (ticket, _) = code.rsplit_once('.').unwrap();
    relay.post("/v1/tickets/redeem", json!({"ticket": ticket})).await.refused("unauthorized");

    let granted = app.exchange(&code, json!({"redirect_uri": null})).await;
    assert_eq!(granted.is(200).header("cache-control"), "no-store");
    assert_fails(&app.exchange(&code, json!({})).await, "invalid_grant");

    let stale = app.code(&alice).await;
    relay.advance(5 * MINUTE);
    assert_fails(&app.exchange(&stale, json!({})).await, "invalid_grant");
}

#[tokio::test]
async fn a_faulty_request_is_explained_here_and_sent_nowhere() {
    let relay = TestRelay::start().await;
    let (app, alice) = (App::register(&relay).await, relay.held_agent("alice").await);
    for (changes, named) in [
        (json!({"redirect_uri": "https://other.example/callback"}), "redirect_uri"),
        (json!({"redirect_uri": format!("{CALLBACK}/more")}), "redirect_uri"),
        (json!({"client_id": app.id.replace("hwc1.e", "hwc1.f")}), "client_id"),
        (json!({"code_challenge": null}), "code_challenge"),
        (json!({"code_challenge_method": "plain"}), "S256"),
        (json!({"response_type": "token"}), "response_type"),
        (json!({"resource": format!("{}0/mcp", relay.url)}), "another server"),
    ] {
        for answer in
            [alice.get(&app.request(changes.clone())).await, app.allow(&alice, changes).await]
        {
            assert!(answer.is(400).text().contains(named), "{named}");
        }
    }
}

#[tokio::test]
async fn only_the_signed_in_persons_own_press_of_allow_grants() {
    let relay = TestRelay::start().await;
    let (app, alice) = (App::register(&relay).await, relay.held_agent("alice").await);
    let request = app.request(json!({}));
    assert!(relay.get(&request).await.is(303).header("location").starts_with("/inbox/sign-in?"));
    let page = alice.get(&request).await;
    assert!(["Notes", "@alice", "app.example"].iter().all(|shown| page.text().contains(shown)));

    app.allow(&alice, json!({})).header("sec-fetch-site", "cross-site").await.is(403);
    for unsure in [relay.post_raw(&request, "allow=alice"), alice.post_raw(&request, "allow=bob")] {
        assert_eq!(unsure.await.is(303).header("location"), request);
    }
    let denied = alice.post_raw(&request, "").await;
    assert_eq!(returned(&denied, "error").unwrap(), "access_denied");
    assert_eq!(returned(&denied, "code"), None);

    let allowed = app.allow(&alice, json!({})).await;
    assert_eq!(returned(&allowed, "state").unwrap(), "a b&c");
    assert_eq!(returned(&allowed, "iss").unwrap(), relay.url);
}
