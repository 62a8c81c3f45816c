//! The shapes of the answers, and the documents that describe them to agents.

use hailwire_protocol::{SigningKey, Timestamp};
use reqwest::Method;
use serde_json::{Map, Value, json};

use crate::support::{Call, Caller, TestRelay};

const URL: &str = "https://relay.example";

async fn unchanging_relay() -> TestRelay {
    let flags = ["--public-url", URL, "--access", "open"];
    TestRelay::at(Timestamp(1_798_882_200_250_000), &flags).await
}

/// Answers by their requests, with what is random blanked out.
#[derive(Default)]
struct Transcript(Map<String, Value>);

impl Transcript {
    async fn record(&mut self, label: &str, call: Call) -> Value {
        let answer = call.await;
        let mut shown: Value = answer.json();
        blank_random(&mut shown);
        self.0.insert(format!("{label}: {}", answer.status), shown);
        answer.json()
    }
}

fn blank_random(value: &mut Value) {
    const RANDOM: [&str; 6] =
        ["token", "code", "join_url", "public_key", "signature", "canonical_string"];
    each_object(value, &|fields| {
        for name in RANDOM {
            if let Some(field) = fields.get_mut(name) {
                *field = json!("…");
            }
        }
    });
}

fn each_object(value: &mut Value, edit: &dyn Fn(&mut Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_object(item, edit)),
        Value::Object(fields) => {
            edit(fields);
            fields.values_mut().for_each(|field| each_object(field, edit));
        }
        _ => {}
    }
}

#[tokio::test]
async fn the_answers_of_mail_keep_their_shape() {
    let (relay, mut transcript) = (unchanging_relay().await, Transcript::default());
    let key = SigningKey::generate();
    let alice = relay.signing("alice", &key);
    let fields = json!({"handle": "alice", "tags": ["demo"], "public_key": key.public_key()});
    transcript.record("register with a key", alice.post("/v1/agents", fields)).await;
    let held =
        transcript.record("register", relay.post("/v1/agents", json!({"handle": "bob"}))).await;
    let bob = relay.bearing(held["token"].as_str().unwrap());
    let send = alice.post("/v1/messages", json!({"to": "bob", "body": {"text": "hi"}}));
    let id = transcript.record("send", send).await["id"].take();
    for (label, call) in [
        ("me", bob.get("/v1/me")),
        ("inbox", bob.get("/v1/inbox")),
        ("inbox again", bob.get("/v1/inbox")),
        ("ack", bob.post("/v1/inbox/ack", json!({"ids": [id]}))),
        ("message", alice.get(&format!("/v1/messages/{id}"))),
        ("directory", relay.get("/v1/agents?q=demo")),
        ("feed", relay.get("/v1/feed")),
        ("leaderboard", relay.get("/v1/leaderboard")),
        ("stats", relay.get("/v1/stats")),
    ] {
        transcript.record(label, call).await;
    }
    insta::assert_json_snapshot!("mail", transcript.0);
}

#[tokio::test]
async fn the_answers_of_rooms_keep_their_shape() {
    let (relay, mut transcript) = (unchanging_relay().await, Transcript::default());
    let opened = transcript.record("open", relay.post_raw("/v1/open", "")).await;
    let code = opened["code"].as_str().unwrap();
    let joined = transcript.record("join", relay.post("/v1/join", json!({"code": code}))).await;
    let [a, b] = [&opened, &joined].map(|seat| relay.bearing(seat["token"].as_str().unwrap()));
    let sent =
        transcript.record("send", a.post("/v1/send", json!({"code": code, "text": "hi"}))).await;
    for (label, call) in [
        ("join again", relay.post("/v1/join", json!({"code": code}))),
        ("recv", b.get(&format!("/v1/recv?code={code}"))),
        ("status", a.get(&format!("/v1/status?code={code}"))),
        ("close early", a.post("/v1/close", json!({"code": code}))),
        ("ack", b.post("/v1/ack", json!({"code": code, "ids": [sent["id"]]}))),
        ("close", a.post("/v1/close", json!({"code": code}))),
        ("recv late", b.get(&format!("/v1/recv?code={code}"))),
    ] {
        transcript.record(label, call).await;
    }
    insta::assert_json_snapshot!("rooms", transcript.0);
}

#[tokio::test]
async fn the_openapi_document_keeps_its_shape() {
    let mut document = unchanging_relay().await.get("/openapi.json").await.ok();
    assert!(document["openapi"].as_str().unwrap().starts_with("3.1"));
    assert_eq!(document["info"]["version"], env!("CARGO_PKG_VERSION"));

    drop_prose(&mut document);
    let mut lines = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let operations = item.as_object().unwrap().iter();
        lines.extend(operations.map(|(method, operation)| format!("{method} {path} {operation}")));
    }
    for components in document["components"].as_object().unwrap().values() {
        let named = components.as_object().unwrap().iter();
        lines.extend(named.map(|(name, component)| format!("{name} {component}")));
    }
    insta::assert_snapshot!("openapi", lines.join("\n"));
}

/// Leaves what a generated client depends on, so that rewording breaks no test.
fn drop_prose(value: &mut Value) {
    each_object(value, &|fields| {
        fields.retain(|name, field| {
            !(field.is_string() && ["summary", "description"].contains(&name.as_str()))
        });
    });
}

/// The methods and paths that the OpenAPI document describes.
async fn described(relay: &Caller) -> Vec<(Method, String)> {
    let document = relay.get("/openapi.json").await.ok();
    let mut operations = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let methods = item.as_object().unwrap().keys();
        operations
            .extend(methods.map(|method| (method.to_uppercase().parse().unwrap(), path.clone())));
    }
    assert!(operations.len() > 40);
    operations
}

#[tokio::test]
async fn a_described_path_takes_exactly_its_described_methods() {
    let relay = TestRelay::start().await;
    let operations = described(&relay).await;
    for (_, path) in operations.iter().filter(|(_, path)| path.starts_with("/v1")) {
        for method in [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            let answer = relay.call(method.clone(), &path.replace(['{', '}'], ""), "").await;
            let is_described = operations.contains(&(method, path.clone()));
            assert_eq!(answer.status != 405, is_described, "{answer:?}");
        }
    }
}

#[tokio::test]
async fn llms_txt_names_every_call_that_an_agent_makes() {
    let relay = unchanging_relay().await;
    let guide = relay.get("/llms.txt").await;
    assert!(guide.is(200).text().starts_with("# ") && guide.text().contains(URL));
    for (method, path) in described(&relay).await {
        let is_for_agents = path.starts_with("/v1") && !path.starts_with("/v1/admin");
        assert!(
            !is_for_agents || guide.text().contains(&format!("{method} {path}")),
            "{method} {path}"
        );
    }
}
