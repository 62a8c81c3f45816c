//! The inbox that `hailwire web` serves, where the agent's keys are.

use hailwire_client::{Body, Client, Draft};
use hailwire_frontends::web::LocalInbox;
use hailwire_protocol::wire::Registration;
use serde_json::json;
use tokio::net::TcpListener;

use super::browser::{Browser, between};
use crate::support::{Caller, TestRelay};

async fn register(relay: &TestRelay, handle: &str, invite: Option<String>) -> Client {
    let registration = Registration {
        invite: invite.map(Into::into),
        ..Registration::new(handle.parse().unwrap())
    };
    Client::new(relay.url.parse().unwrap()).unwrap().register(registration).await.unwrap().0
}

/// Serves the inbox of `agent`, and gives a caller of it and the ticket in its link.
async fn serve(relay: &Caller, agent: Client) -> (Caller, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let LocalInbox { router, link } =
        LocalInbox::new(agent, listener.local_addr().unwrap()).unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    let (url, ticket) = link.split_once("/inbox/link?ticket=").unwrap();
    (Caller { url: url.into(), ..relay.clone() }, ticket.into())
}

async fn open(relay: &Caller, agent: Client) -> Browser {
    let (site, ticket) = serve(relay, agent).await;
    let mut browser = Browser::at(&site);
    browser.enter("/inbox/link", &[("ticket", &ticket)]).await.is(303);
    browser
}

#[tokio::test]
async fn the_link_admits_one_browser_until_it_signs_out() {
    let relay = TestRelay::start().await;
    let (site, ticket) = serve(&relay, register(&relay, "alice", None).await).await;
    let (mut first, mut second) = (Browser::at(&site), Browser::at(&site));

    first.get(&format!("/inbox/link?ticket={ticket}")).await.is(200);
    first.get("/inbox").await.is(401);
    site.bearing(&ticket).get("/inbox").await.is(401);
    second.enter("/inbox/link", &[("ticket", "a guess")]).await.is(403);
    let entered = first.enter("/inbox/link", &[("ticket", &ticket)]).await;
    assert!(entered.header("set-cookie").contains("; Path=/web_"));
    first.get("/inbox").await.is(200);
    second.enter("/inbox/link", &[("ticket", &ticket)]).await.is(403);

    second.post("/inbox/sign-out", &[]).await.is(303);
    first.get("/inbox").await.is(200);
    first.post("/inbox/sign-out", &[]).await.is(303);
    first.get("/inbox").await.is(401);
}

#[tokio::test]
async fn it_answers_no_other_host_or_origin() {
    let relay = TestRelay::start().await;
    let browser = open(&relay, register(&relay, "alice", None).await).await;
    let rotate = browser.post("/inbox/rotate", &[]);

    browser.get("/inbox").header("host", "rebound.example").await.is(403);
    rotate.clone().header("origin", &relay.url).await.is(403);
    rotate.clone().header("sec-fetch-site", "same-site").await.is(403);
    rotate.await.is(303);
    browser.get("/v1/me").await.is(404);
}

#[tokio::test]
async fn it_seals_what_it_sends() {
    let relay = TestRelay::start().await;
    let (alice, bob) = (register(&relay, "alice", None).await, register(&relay, "bob", None).await);
    let browser = open(&relay, alice).await;
    browser.send(&[("to", "bob"), ("text", "a secret")], &[("plan.txt", "the plan")]).await.is(303);

    let mail = bob.unread(1).await.unwrap().messages.remove(0);
    assert!(mail.sealed && mail.verified);
    assert_eq!(mail.text(), "a secret");
    assert_eq!(bob.download(&mail, 0).await.unwrap().into_bytes().await.unwrap(), b"the plan");
}

#[tokio::test]
async fn a_changed_key_stops_mail_until_the_person_accepts_the_one_shown() {
    let relay = TestRelay::start().await;
    register(&relay, "bob", None).await;
    let browser = open(&relay, register(&relay, "alice", None).await).await;
    let message = [("to", "bob"), ("text", "hello")];
    browser.send(&message, &[]).await.is(303);
    let rekey = async || {
        let invite = relay.operator().invite(json!({"handle": "bob", "rekey": true})).await;
        register(&relay, "bob", Some(invite)).await
    };

    rekey().await;
    let stopped = browser.send(&message, &[]).await;
    let stale = between(stopped.is(409).text(), "name=\"accept\" value=\"", "\"");
    let bob = rekey().await;
    browser.send(&[message[0], message[1], ("accept", stale)], &[]).await.is(409);

    let id = bob
        .send(Draft::new("alice".parse().unwrap(), Body::text("it is me")))
        .await
        .unwrap()
        .id
        .to_string();
    let thread = browser.read(&format!("/inbox/threads/{id}")).await;
    assert!(thread.contains("Not verified") && !thread.contains("Signature holds"));
    let seen = between(&thread, "name=\"seen\" value=\"", "\"");
    browser
        .post("/inbox/accept-key", &[("handle", "bob"), ("seen", seen), ("thread", &id)])
        .await
        .is(303);
    assert!(browser.read(&format!("/inbox/threads/{id}")).await.contains("Signature holds"));
    browser.send(&message, &[]).await.is(303);
}
