//! The two kinds of client: registered, and described at a URL.

use std::net::Ipv4Addr;

use axum::Extension;
use futures_util::future::BoxFuture;
use hailwire_frontends::{Gateway, oauth};
use hailwire_protocol::Visitor;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tower::ServiceExt;

use super::{App, CALLBACK};
use crate::support::TestRelay;

#[tokio::test]
async fn a_registration_outlives_a_restart_and_means_nothing_to_another_relay() {
    let (mut relay, other) = (TestRelay::start().await, TestRelay::start().await);
    let (app, alice) = (App::register(&relay).await, relay.held_agent("alice").await);
    relay.restart().await;
    app.connect(&alice).await.get("/v1/me").await.ok();
    let elsewhere = other.get(&app.request(json!({"resource": null}))).await;
    assert!(elsewhere.is(400).text().contains("invalid_client"));
}

#[tokio::test]
async fn a_registration_needs_safe_callbacks_of_a_sane_size() {
    let relay = TestRelay::start().await;
    let long = format!("{CALLBACK}/{}", "x".repeat(3000));
    for uris in [json!([]), json!([CALLBACK, "http://app.example/"]), json!([long])] {
        let answer = relay.post("/oauth/register", json!({"redirect_uris": uris})).await;
        assert_eq!(answer.is(400).json::<Value>()["error"], "invalid_redirect_uri");
    }
}

#[tokio::test]
async fn metadata_on_a_private_address_is_not_fetched() {
    let relay = TestRelay::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let id = format!("https://{}/client.json", listener.local_addr().unwrap());
    let alice = relay.held_agent("alice").await;
    let request = App { relay: alice.caller.clone(), id }.request(json!({}));
    relay.get(&request).await.is(303);
    let answer = alice.get(&request).await;
    assert!(answer.is(400).text().contains("--allow-outbound"));
    assert!(listener.into_std().unwrap().accept().is_err(), "it was dialled");
}

/// A web on which every URL holds the same document.
struct Published(Value);

impl oauth::Fetch for Published {
    fn get<'a>(&'a self, _: &'a str, _: usize) -> BoxFuture<'a, Result<Vec<u8>, String>> {
        Box::pin(async { Ok(self.0.to_string().into_bytes()) })
    }
}

#[tokio::test]
async fn a_client_can_be_known_by_the_url_of_its_metadata() {
    const ID: &str = "https://publisher.example/client.json";
    let relay = TestRelay::start().await;
    let alice = relay.held_agent("alice").await;
    let document = json!({"client_id": ID, "client_name": "Notes", "redirect_uris": [CALLBACK]});
    let gateway = Gateway::new(relay.relay().api(), relay.relay().stopping());
    let visitor =
        Visitor { address: Ipv4Addr::LOCALHOST.into(), base_url: relay.url.parse().unwrap() };
    let consent = oauth::router(gateway, [0; 32], Published(document)).layer(Extension(visitor));
    let app = App { relay: alice.caller.clone(), id: ID.into() };
    let allow = async |changes| {
        let request = axum::http::Request::post(app.request(changes))
            .header("authorization", format!("Bearer {}", alice.token()));
        consent.clone().oneshot(request.body("allow=alice".to_owned()).unwrap()).await.unwrap()
    };

    let allowed = allow(json!({})).await;
    let location = url::Url::parse(allowed.headers()["location"].to_str().unwrap()).unwrap();
    let (_, code) = location.query_pairs().find(|(name, _)| name == "code").unwrap();
    assert_eq!(app.exchange(&code, json!({})).await.ok()["scope"], "mail");
    for changes in [
        json!({"client_id": "https://copycat.example/client.json"}),
        json!({"client_id": "http://publisher.example/client.json"}),
        json!({"redirect_uri": "https://other.example/callback"}),
    ] {
        assert_eq!(allow(changes).await.status(), 400);
    }
}
