//! Clients that keep a cluster busy, retry on whichever node is next, and note all they are told.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::Via;
use crate::support::{Agent, Call, Caller, RelayProcess, Seat, eventually, soon};

const SENDERS: usize = 9;
/// Shorter than a node's own deadline, so that sends are repeated while their first try is open.
const CLIENT_PATIENCE: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// The sends that show that the cluster is working.
const PROGRESS: usize = 150;

/// For each recipient and id, the text.
type Entries = BTreeMap<(String, i64), Value>;

pub struct Ledger {
    balancer: Arc<Balancer>,
    accepted: JoinSet<Entries>,
    delivered: JoinSet<Entries>,
}

struct Balancer {
    nodes: Vec<Caller>,
    calls: AtomicUsize,
    sends: AtomicUsize,
    senders_stop: AtomicBool,
    readers_stop: AtomicBool,
}

impl Ledger {
    /// Starts many senders to two inboxes, a reader of each that follows its cursor, and a room.
    pub async fn open(nodes: &[RelayProcess; 3]) -> Self {
        let balancer = Arc::new(Balancer {
            nodes: nodes.iter().map(|node| Caller::clone(node)).collect(),
            calls: 0.into(),
            sends: 0.into(),
            senders_stop: false.into(),
            readers_stop: false.into(),
        });
        let (mut accepted, mut delivered) = (JoinSet::new(), JoinSet::new());
        let readers = nodes[0].agents(["ann", "bob"]).await;
        for number in 0..SENDERS {
            let sender = nodes[number % 3].agent(&format!("sender-{number}")).await;
            accepted.spawn(Arc::clone(&balancer).send(sender, readers[number % 2].handle.clone()));
        }
        for reader in readers {
            delivered.spawn(Arc::clone(&balancer).follow(reader));
        }
        let (speaker, listener) = nodes[1].room().await;
        accepted.spawn(Arc::clone(&balancer).converse(speaker, listener));
        let ledger = Self { balancer, accepted, delivered };
        ledger.progress().await;
        ledger
    }

    /// Returns once many more sends have been accepted.
    pub async fn progress(&self) {
        self.progress_by(PROGRESS).await;
    }

    /// Returns once `count` more sends have been accepted.
    pub async fn progress_by(&self, count: usize) {
        let sends = || self.balancer.sends.load(SeqCst);
        let goal = sends() + count;
        eventually("the sends went on", async || sends() >= goal).await;
    }

    /// Every accepted send was read exactly once, under the id that its sender was given.
    pub async fn balance(self) {
        self.progress().await;
        self.balancer.senders_stop.store(true, SeqCst);
        let accepted: Entries =
            soon(self.accepted.join_all()).await.into_iter().flatten().collect();
        self.balancer.readers_stop.store(true, SeqCst);
        let read: Entries = soon(self.delivered.join_all()).await.into_iter().flatten().collect();

        let lost: Vec<_> =
            accepted.iter().filter(|(at, text)| read.get(at) != Some(text)).collect();
        assert_eq!(lost, [], "lost, or skipped by a cursor");
        assert_eq!(read.len(), accepted.len(), "doubled");
        assert_eq!(accepted.len(), self.balancer.sends.load(SeqCst), "an id was given twice");
        let stats = self.balancer.insist(|node| node.get("/v1/stats")).await;
        assert_eq!(stats["total_messages"], accepted.len());
    }
}

impl Balancer {
    /// Tries node after node. The only refusal that a node may give is 503.
    async fn insist(&self, call: impl Fn(&Caller) -> Call) -> Value {
        let mut nodes = self.nodes.iter().cycle().skip(self.calls.fetch_add(1, SeqCst) % 3);
        loop {
            let node = nodes.next().unwrap();
            match tokio::time::timeout(CLIENT_PATIENCE, call(node).attempt()).await {
                Ok(Ok(answer)) if answer.status < 300 => return answer.json(),
                Ok(Ok(answer)) => drop(answer.refused("unavailable")),
                _ => {}
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn send(self: Arc<Self>, sender: Agent, to: String) -> Entries {
        let mut accepted = Entries::new();
        while !self.senders_stop.load(SeqCst) {
            let text = json!(format!("{} {}", sender.handle, accepted.len()));
            let fields = json!({"to": to, "body": text, "idempotency_key": text});
            let sent =
                self.insist(|node| sender.via(node).post("/v1/messages", fields.clone())).await;
            accepted.insert((to.clone(), sent["id"].as_i64().unwrap()), text);
            self.sends.fetch_add(1, SeqCst);
        }
        accepted
    }

    async fn follow(self: Arc<Self>, reader: Agent) -> Entries {
        let (mut read, mut cursor) = (Entries::new(), 0);
        loop {
            let is_last_look = self.readers_stop.load(SeqCst);
            let path = format!("/v1/inbox?after_id={cursor}&wait=200&limit=200");
            let page = self.insist(|node| reader.via(node).get(&path)).await;
            for message in page["messages"].as_array().unwrap() {
                let id = message["id"].as_i64().unwrap();
                assert!(std::mem::replace(&mut cursor, id) < id, "ids rise");
                read.insert((reader.handle.clone(), id), message["body"].clone());
            }
            if is_last_look && page["has_more"] == false {
                return read;
            }
        }
    }

    /// Checks each payload as it goes, so it has nothing to enter in the ledger.
    async fn converse(self: Arc<Self>, speaker: Seat, listener: Seat) -> Entries {
        for text in (0_u64..).take_while(|_| !self.senders_stop.load(SeqCst)).map(|n| n.to_string())
        {
            let fields = json!({"text": text, "idempotency_key": text});
            let sent = self.insist(|node| speaker.via(node).act("/v1/send", fields.clone())).await;
            let heard = self.insist(|node| listener.via(node).ask("/v1/recv", "wait=0")).await;
            assert_eq!(heard["messages"], json!([{"id": sent["id"], "from": "a", "text": text}]));
            self.insist(|node| listener.via(node).act("/v1/ack", json!({"ids": [sent["id"]]})))
                .await;
        }
        Entries::new()
    }
}
