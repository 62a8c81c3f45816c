//! A 2xx to a write means that it is on disk, whatever happens next.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Agent, Call, RelayProcess, column, eventually};

const KILLS: usize = 12;
const WRITERS: usize = 4;
/// Accepted writes between two kills, so that each kill lands among writes in flight.
const WRITES_A_LIFE: usize = 30;

/// What the writers have done, and whether they are to go on.
#[derive(Default)]
struct Progress {
    accepted: Cell<usize>,
    is_over: Cell<bool>,
}

impl Progress {
    /// Writes until the test is over, each write again until it is answered, as a careful client
    /// would. Returns the id and the text of each.
    async fn write(&self, name: String, call: impl Fn(&str) -> Call) -> Vec<(Value, Value)> {
        let mut written = Vec::new();
        while !self.is_over.get() {
            let text = format!("{name}-{}", written.len());
            let call = call(&text);
            let answer = loop {
                match call.clone().attempt().await {
                    Ok(answer) => break answer,
                    Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
                }
            };
            assert!(answer.status < 300, "{answer:?}");
            written.push((answer.json::<Value>()["id"].take(), json!(text)));
            self.accepted.update(|accepted| accepted + 1);
        }
        written
    }
}

/// The id and `field` of each message, in the order of their texts.
fn sorted(mut pairs: Vec<(Value, Value)>) -> Vec<(Value, Value)> {
    pairs.sort_by_key(|(_, text)| text.to_string());
    pairs
}

fn pairs(page: &Value, field: &str) -> Vec<(Value, Value)> {
    column(&page["messages"], "id").into_iter().zip(column(&page["messages"], field)).collect()
}

async fn whole_inbox(reader: &Agent) -> Vec<(Value, Value)> {
    let mut found: Vec<(Value, Value)> = Vec::new();
    loop {
        let last = found.last().map_or(json!(0), |(id, _)| id.clone());
        let page = reader.get(&format!("/v1/inbox?after_id={last}&limit=200")).await.ok();
        found.extend(pairs(&page, "body"));
        if page["has_more"] == false {
            return found;
        }
    }
}

#[tokio::test]
async fn every_accepted_message_and_payload_is_there_exactly_once_after_many_kills() {
    let mut relay =
        RelayProcess::with(&["--limit", "rates=off", "--limit", "room_messages=9999"]).await;
    let (alice, bob) = (relay.agent("alice").await, relay.held_agent("bob").await);
    let (a, b) = relay.room().await;
    let progress = Progress::default();

    let mail = join_all((0..WRITERS).map(|writer| {
        let (alice, bob) = (&alice, &bob);
        // Alice's retry is known by its signature, and bob's by its key.
        progress.write(format!("mail{writer}"), move |text| match writer % 2 {
            0 => alice.post("/v1/messages", json!({"to": "bob", "body": text})),
            _ => bob
                .post("/v1/messages", json!({"to": "bob", "body": text, "idempotency_key": text})),
        })
    }));
    let payloads = join_all((0..WRITERS).map(|writer| {
        let send = |text: &str| a.act("/v1/send", json!({"text": text, "idempotency_key": text}));
        progress.write(format!("room{writer}"), send)
    }));
    let killer = async {
        for _ in 0..KILLS {
            let enough = progress.accepted.get() + WRITES_A_LIFE;
            eventually("writes went on", async || progress.accepted.get() >= enough).await;
            relay.kill().await;
            relay.resume().await;
        }
        progress.is_over.set(true);
    };
    let (mail, payloads, ()) = tokio::join!(mail, payloads, killer);

    let (mail, payloads) = (sorted(mail.concat()), sorted(payloads.concat()));
    assert_eq!(sorted(whole_inbox(&bob).await), mail);
    assert_eq!(sorted(pairs(&b.ask("/v1/recv", "wait=0").await.ok(), "text")), payloads);
    let stats = relay.get("/v1/stats").await.ok();
    assert_eq!(
        json!([stats["total_messages"], stats["messages"]]),
        json!([mail.len(), payloads.len()])
    );
}

#[tokio::test]
async fn every_other_kind_of_write_survives_a_kill() {
    let mut relay = RelayProcess::with(&[]).await;
    let [alice, eve] = relay.agents(["alice", "eve"]).await;
    let id = alice.send(&alice, "hello").await;
    let ((a, b), closed) = (relay.room().await, relay.open_room().await);
    let revoked = alice.with_token(json!({})).await;
    let payload = a.send("read").await;
    tokio::join!(
        alice.ack(std::slice::from_ref(&id)),
        async { revoked.delete("/v1/me/tokens/current").await.ok() },
        async { b.ack(&[&payload]).await },
        async { relay.operator().ban(&eve).await },
        closed.close(),
    );
    relay.kill().await;
    relay.resume().await;

    assert!(alice.message(id).await["acked_at"].is_string());
    revoked.get("/v1/me").await.refused("unauthorized");
    assert!(b.texts().await.is_empty());
    eve.get("/v1/me").await.refused("banned");
    closed.ask("/v1/status", "").await.refused("not_found");
}

#[cfg(unix)]
#[tokio::test]
async fn when_the_disk_takes_no_more_writes_are_refused_and_reads_go_on() {
    let mut relay = RelayProcess::prepare(&[]).await;
    // No file may grow past 4,000 blocks, and a write that would make it do so fails.
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", r#"trap '' XFSZ; ulimit -f 4000; exec "$@""#, "sh"]).kill_on_drop(true);
    command.args([env!("CARGO_BIN_EXE_hailwire"), "serve", "--limit", "rates=off"]);
    command.args(["--listen", &relay.address.to_string(), "--data"]).arg(&relay.store.data);
    relay.launch(&mut command).await;
    let alice = relay.held_agent("alice").await;

    let (text, mut accepted) = ("x".repeat(60_000), Vec::new());
    let refused = loop {
        let answer = alice.try_send(&alice, &text).await;
        if answer.status != 201 {
            break answer;
        }
        accepted.push(answer.created()["id"].as_i64().unwrap());
        assert!(accepted.len() < 200, "the limit on files never took effect");
    };
    refused.refused("unavailable");
    assert_eq!(alice.get("/v1/me").await.ok()["unread"], accepted.len());
    assert_eq!(alice.ids("/v1/inbox?limit=1").await, accepted[accepted.len() - 1..]);
    relay.get("/healthz").await.is(200);
    // The last of the space may still hold a few of the check's own small writes.
    eventually("it was not ready", async || relay.get("/readyz").await.status == 503).await;
}
