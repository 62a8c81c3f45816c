//! Registered agents, and the requests that they make.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::time::SystemTime;

use anyhow::{Context, Result};
use hailwire_protocol::signing::Outgoing;
use hailwire_protocol::wire::{Custody, Registered, Registration};
use hailwire_protocol::{Handle, Secret, Sha256, SigningKey};
use rand::seq::IndexedRandom;

use crate::http::{self, Http, Request};
use crate::load::{self, Extent, Measured, PAYLOAD_BYTES};
use crate::server::Server;

pub enum Credential {
    Key(SigningKey),
    Token(Secret),
}

pub struct Agent {
    pub handle: Handle,
    pub credential: Credential,
    relay: SocketAddr,
}

impl Agent {
    pub async fn register(
        http: &mut Http,
        relay: SocketAddr,
        mut registration: Registration,
        custody: Custody,
    ) -> Result<Self> {
        let (handle, key) =
            (registration.handle, (custody == Custody::Agent).then(SigningKey::generate));
        registration.public_key = key.as_ref().map(SigningKey::public_key);
        let request = http::post("/v1/agents", serde_json::to_vec(&registration)?)?;
        let Some(key) = key else {
            let token = http.json::<Registered>(request).await?.token.context("no token came")?;
            return Ok(Self { handle, credential: Credential::Token(token), relay });
        };
        let agent = Self { handle, credential: Credential::Key(key), relay };
        http.call(agent.authorize(request)?).await.map(|_| agent)
    }

    /// Signs `request`, or puts the agent's token on it.
    pub fn authorize(&self, mut request: Request) -> Result<Request> {
        let key = match &self.credential {
            Credential::Token(token) => return http::bearing(token.expose(), request),
            Credential::Key(key) => key,
        };
        let outgoing = Outgoing {
            method: request.method(),
            url: &format!("http://{}{}", self.relay, request.uri()),
            body: (!request.body().is_empty()).then(|| Sha256::of(request.body())),
            handle: self.handle,
            created: SystemTime::now().into(),
        };
        let headers = outgoing.sign(key).headers();
        request.headers_mut().extend(headers);
        Ok(request)
    }

    pub fn get(&self, path: &str) -> Result<Request> {
        self.authorize(http::get(path)?)
    }

    /// A send under a new random idempotency key. `fields` are the request's others, as JSON.
    pub fn send(&self, to: Handle, fields: &str) -> Result<Request> {
        let key: u128 = rand::random();
        let request = format!(r#"{{"to":"{to}","idempotency_key":"{key:032x}",{fields}}}"#);
        self.authorize(http::post("/v1/messages", request)?)
    }
}

/// The `body` field of a send, with a value of 1 KiB.
pub fn usual_body() -> String {
    format!(r#""body":{{"text":"{}"}}"#, load::text(PAYLOAD_BYTES - r#"{"text":""}"#.len()))
}

/// Opens a connection for each client.
pub async fn connections(server: &Server) -> Result<Vec<Http>> {
    load::clients(async || Http::connect(server.address()).await).await
}

pub struct Fleet(pub Vec<Agent>);

impl Fleet {
    /// Registers `size` agents with plain names.
    pub async fn plain(server: &Server, size: usize, custody: Custody) -> Result<Self> {
        let name = |number| Ok(Registration::new(format!("{custody:?}-{number}").parse()?));
        Self::register(server, size, custody, name).await
    }

    /// Registers the agents that `describe` makes of the numbers below `size`.
    pub async fn register(
        server: &Server,
        size: usize,
        custody: Custody,
        describe: impl Fn(usize) -> Result<Registration>,
    ) -> Result<Self> {
        let (next, agents) = (Cell::new(0), RefCell::new(Vec::new()));
        let register_all = async |http: &mut Http| {
            while next.get() < size {
                let registration = describe(next.replace(next.get() + 1))?;
                let agent = Agent::register(http, server.address(), registration, custody).await?;
                agents.borrow_mut().push(agent);
            }
            Ok(())
        };
        load::drive(server, &mut connections(server).await?, Extent::Steps(1), register_all)
            .await?;
        Ok(Self(agents.into_inner()))
    }

    pub fn anyone(&self) -> &Agent {
        self.0.choose(&mut rand::rng()).expect("a fleet has agents")
    }

    /// Sends 1 KiB messages between random agents.
    pub async fn chatter(&self, server: &Server, extent: Extent) -> Result<Measured> {
        let body = usual_body();
        let send = async |http: &mut Http| {
            http.call(self.anyone().send(self.anyone().handle, &body)?).await.map(drop)
        };
        load::drive(server, &mut connections(server).await?, extent, send).await
    }
}
