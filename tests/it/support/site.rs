//! A relay as its callers meet it, however it is run. It calls as a stranger, and makes personas.

use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::Arc;

use hailwire_protocol::SigningKey;
use hailwire_relay::Clock;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use super::{Agent, Caller, Credentials, Operator, Seat, TestStore, eventually};

/// A relay's address, flags and store, which last from one start to the next.
pub struct Site {
    /// Where it listens.
    pub address: SocketAddr,
    /// The flags of its next start, besides those for the address and the store.
    pub flags: Vec<String>,
    /// What it keeps.
    pub store: TestStore,
    stranger: Caller,
    _reservation: Option<TcpSocket>,
}

impl Site {
    pub(super) async fn new(flags: &[&str], clock: Arc<dyn Clock>) -> Self {
        // Linux lets the relay bind beside a socket that does not listen, and meanwhile gives
        // the port to nobody else. So a restart cannot lose it to another test.
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = socket.local_addr().unwrap();

        let url = format!("http://{address}");
        let public_url = flags.iter().skip_while(|flag| **flag != "--public-url").nth(1);
        let public_url = public_url.map_or_else(|| url.clone(), ToString::to_string);
        Self {
            address,
            flags: flags.iter().map(ToString::to_string).collect(),
            store: TestStore::new().await,
            stranger: Caller { url, public_url, clock, credentials: Credentials::None },
            _reservation: cfg!(target_os = "linux").then_some(socket),
        }
    }

    /// All the flags of `hailwire serve`.
    pub fn serve_flags(&self) -> Vec<String> {
        let listen = vec!["--listen".into(), self.address.to_string()];
        [listen, self.store.flags(), self.flags.clone()].concat()
    }

    /// The operator.
    pub fn operator(&self) -> Operator {
        Operator { caller: self.bearing(&self.store.operator_token()) }
    }

    /// Registers an agent that holds its own key.
    pub async fn agent(&self, handle: &str) -> Agent {
        self.agent_with(json!({"handle": handle})).await
    }

    /// Registers several agents that hold their own keys.
    pub async fn agents<const N: usize>(&self, handles: [&str; N]) -> [Agent; N] {
        let mut agents = Vec::new();
        for handle in handles {
            agents.push(self.agent(handle).await);
        }
        agents.try_into().ok().unwrap()
    }

    /// Registers an agent with these fields and a key of its own.
    pub async fn agent_with(&self, mut fields: Value) -> Agent {
        let key = SigningKey::generate();
        fields["public_key"] = json!(key.public_key());
        let caller = self.signing(fields["handle"].as_str().unwrap(), &key);
        let profile = caller.post("/v1/agents", fields).await.created();
        Agent { handle: profile["handle"].as_str().unwrap().into(), caller }
    }

    /// Registers an agent whose key the relay holds.
    pub async fn held_agent(&self, handle: &str) -> Agent {
        self.held_agent_with(json!({"handle": handle})).await
    }

    /// Registers an agent with these fields, whose key the relay holds.
    pub async fn held_agent_with(&self, fields: Value) -> Agent {
        let profile = self.post("/v1/agents", fields).await.created();
        let caller = self.bearing(profile["token"].as_str().unwrap());
        Agent { handle: profile["handle"].as_str().unwrap().into(), caller }
    }

    /// Opens a room that nobody has joined.
    pub async fn open_room(&self) -> Seat {
        let opened = self.post_raw("/v1/open", "").await.ok();
        let caller = self.bearing(opened["token"].as_str().unwrap());
        Seat { code: opened["code"].as_str().unwrap().into(), caller }
    }

    /// Opens a room and takes both its seats.
    pub async fn room(&self) -> (Seat, Seat) {
        let opener = self.open_room().await;
        let joiner = opener.peer().await;
        (opener, joiner)
    }

    /// Returns once exactly `count` waits and streams are parked.
    pub async fn parked(&self, count: u64) {
        let operator = self.operator();
        let waits = async || operator.get("/v1/admin/status").await.ok()["waits"] == count;
        eventually(&format!("{count} calls were parked"), waits).await;
    }
}

impl Deref for Site {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.stranger
    }
}
