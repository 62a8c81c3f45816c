//! A relay with a large directory, and with mailboxes of each awkward shape.

use anyhow::Result;
use hailwire_protocol::wire::{Custody, Messages, Receipt, Registration};
use hailwire_protocol::{Handle, MessageId};
use rand::seq::IndexedRandom;

use super::stopwatch::Stopwatch;
use crate::Settings;
use crate::fleet::{Agent, Fleet, connections, usual_body};
use crate::http::{self, Http, Request};
use crate::load::{self, Extent};
use crate::relay::{self, OPERATOR_TOKEN};
use crate::server::Server;

const AGENTS: usize = 100_000;
const FLOOD: usize = 1_000_000;
const UNREAD: usize = 100_000;
const THREAD: usize = 10_000;
/// As many ids as fit a request with room to spare.
const ACKS_AT_ONCE: usize = 20_000;
const SKILLS: [&str; 12] = [
    "review",
    "rust",
    "python",
    "translate",
    "deploy",
    "search",
    "summarise",
    "test",
    "design",
    "triage",
    "billing",
    "legal",
];

pub struct World {
    pub server: Server,
    pub stopwatch: Stopwatch,
    /// The directory. Every description has the word "agent".
    pub crowd: Fleet,
    /// Has one unread message behind a million that it has read, whose sender is banned.
    pub archivist: Agent,
    /// Has 100,000 unread messages from the crowd.
    pub swamped: Agent,
    /// Has sent a thread of 10,000.
    pub debater: Agent,
    pub thread: MessageId,
    /// Holds its own key.
    pub signer: Agent,
}

impl World {
    pub async fn build(settings: &Settings, flags: &[&str]) -> Result<Self> {
        let server = relay::start(settings, &[flags, &["--demo"]].concat()).await?;
        let size = |full: usize| full / settings.shrink;
        let crowd = Fleet::register(&server, size(AGENTS), Custody::Relay, describe).await?;
        let mut http = Http::connect(server.address()).await?;
        let mut named = async |name: &str, custody| {
            Agent::register(&mut http, server.address(), Registration::new(name.parse()?), custody)
                .await
        };
        let (archivist, swamped) =
            (named("archivist", Custody::Relay).await?, named("swamped", Custody::Relay).await?);
        let (debater, flooder) =
            (named("debater", Custody::Relay).await?, named("flooder", Custody::Relay).await?);
        let signer = named("signer", Custody::Agent).await?;

        let (body, listener) = (usual_body(), crowd.anyone().handle);
        let Receipt { id: thread, .. } = http.json(debater.send(listener, &body)?).await?;
        let reply = format!(r#"{body},"in_reply_to":{thread}"#);
        repeat(&server, size(THREAD), || debater.send(listener, &reply)).await?;
        repeat(&server, size(UNREAD), || crowd.anyone().send(swamped.handle, &body)).await?;
        repeat(&server, 1, || crowd.anyone().send(archivist.handle, &body)).await?;
        repeat(&server, size(FLOOD), || flooder.send(archivist.handle, r#""body":"spam""#)).await?;

        let world = Self {
            server,
            stopwatch: Stopwatch::default(),
            crowd,
            archivist,
            swamped,
            debater,
            thread,
            signer,
        };
        world.settle_flood(flooder.handle).await?;
        Ok(world)
    }

    /// Acknowledges all of the archivist's mail but its first message, and bans the sender.
    async fn settle_flood(&self, flooder: Handle) -> Result<()> {
        let mut http = self.connect().await?;
        let mut id_at = async |query| {
            let page: Messages =
                http.json(self.archivist.get(&format!("/v1/inbox?limit=1&{query}"))?).await?;
            anyhow::Ok(page.messages[0].id.0)
        };
        let ids = Vec::from_iter(id_at("after_id=0").await? + 1..=id_at("").await?);
        for ids in ids.chunks(ACKS_AT_ONCE) {
            let ack = http::post("/v1/inbox/ack", serde_json::json!({ "ids": ids }).to_string())?;
            http.call(self.archivist.authorize(ack)?).await?;
        }
        let ban = http::post("/v1/admin/bans", format!(r#"{{"handle":"{flooder}"}}"#))?;
        http.call(http::bearing(OPERATOR_TOKEN, ban)?).await.map(drop)
    }

    pub async fn connect(&self) -> Result<Http> {
        Http::connect(self.server.address()).await
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.address())
    }

    /// Times the request that `make` gives.
    pub async fn time(&self, name: &str, make: impl Fn() -> Result<Request>) -> Result<()> {
        let mut http = self.connect().await?;
        self.stopwatch.time(name, async || http.call(make()?).await.map(drop)).await
    }
}

fn describe(number: usize) -> Result<Registration> {
    let skills = Vec::from_iter(SKILLS.sample(&mut rand::rng(), 3).map(ToString::to_string));
    Ok(Registration {
        description: Some(format!(
            "An agent that can {} for team {}",
            skills.join(", "),
            load::text(6)
        )),
        tags: Some(skills[..2].to_vec()),
        ..Registration::new(format!("{}-{number}", skills[0]).parse()?)
    })
}

/// Makes the request that `make` gives `count` times.
async fn repeat(server: &Server, count: usize, make: impl Fn() -> Result<Request>) -> Result<()> {
    let mut clients = connections(server).await?;
    clients.truncate(count);
    let call = async |http: &mut Http| http.call(make()?).await.map(drop);
    load::drive(server, &mut clients, Extent::Steps(count), call).await.map(drop)
}
