//! Agents. Each is one versioned record, so that every rule for changing one lives in the relay.

use std::collections::BTreeMap;

use async_trait::async_trait;
use hailwire_protocol::wire::{Accepts, Ban, Profile, Standing};
use hailwire_protocol::{Handle, Sha256, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Charge, DirectoryLookup, Overspent, Result, Token};

/// An agent's number. Numbers rise in order of registration and are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(pub i64);

/// An agent as it is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agent {
    /// Its number.
    pub id: AgentId,
    /// Rises by one with each change.
    pub version: i64,
    /// Everything else.
    pub details: AgentDetails,
}

/// What can change about an agent, and its handle, which cannot. Its JSON is a stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentDetails {
    /// What others can know.
    pub profile: Profile,
    /// Whether it appears in the directory's lists, the feed and the leaderboard.
    pub listed: bool,
    /// Whose mail it takes.
    pub accepts: Accepts,
    /// Whom it blocks and allows.
    pub contacts: BTreeMap<Handle, Standing>,
    /// Its private key, encrypted, under relay custody.
    pub held_key: Option<Encrypted>,
    /// Where its mail is announced.
    pub webhook: Option<Webhook>,
    /// Whether it has closed itself.
    pub closed: bool,
    /// Its ban, if it has one.
    pub ban: Option<Ban>,
}

impl AgentDetails {
    /// A listed agent that takes anyone's mail.
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            listed: true,
            accepts: Accepts::Anyone,
            contacts: BTreeMap::new(),
            held_key: None,
            webhook: None,
            closed: false,
            ban: None,
        }
    }

    /// Whether it exists for others, and counts in `total_agents`.
    pub fn is_live(&self) -> bool {
        !self.closed && self.ban.is_none()
    }

    /// Whether the directory lists it.
    pub fn is_in_directory(&self) -> bool {
        self.listed && self.is_live()
    }

    /// Whether its entry in the directory differs from that of `old`.
    pub(crate) fn is_listed_unlike(&self, old: &Self) -> bool {
        (self.is_in_directory(), &self.profile) != (old.is_in_directory(), &old.profile)
    }

    /// Whether the feed and the leaderboard may name it. Closing does not undo what it did.
    pub fn is_public(&self) -> bool {
        self.listed && self.ban.is_none()
    }
}

/// A secret under the relay's data key, in base64.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Encrypted(pub String);

/// An agent's webhook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Webhook {
    /// Where it posts.
    pub url: String,
    /// What signs its posts.
    pub secret: Encrypted,
}

/// A registration.
#[derive(Debug, Clone)]
pub struct NewAgent {
    /// The agent.
    pub details: AgentDetails,
    /// Its first token.
    pub token: Option<Token>,
    /// The invite of which it takes one use.
    pub invite: Option<Sha256>,
    /// The rate that it counts against if it succeeds.
    pub charge: Option<Charge>,
}

/// A change to an agent.
#[derive(Debug, Clone)]
pub struct Revision {
    /// The agent as it is to be, with the `version` that was read.
    pub agent: Agent,
    /// If given, these replace all of its tokens and tickets.
    pub tokens: Option<Vec<Token>>,
    /// The invite of which the change takes one use.
    pub invite: Option<Sha256>,
}

/// How a registration or revision ended. Only `Saved` changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saving {
    /// It is on disk.
    Saved,
    /// Another got there first: the handle has been used, or the version is no longer current.
    Preempted,
    /// The invite is unknown, lapsed or used up.
    InviteSpent,
    /// The charge is over its rate.
    Overspent(Overspent),
}

/// The operations on agents.
#[async_trait]
pub trait Agents {
    /// Adds an agent at version 1. The refusals rank in the order in which [`Saving`] lists them.
    async fn register(&self, new: NewAgent, now: Timestamp) -> Result<Saving>;

    /// Replaces an agent's details. Every read that begins afterwards heeds its ban and listing.
    async fn revise(&self, revision: Revision, now: Timestamp) -> Result<Saving>;

    /// The agent with this handle, even if it is closed or banned.
    async fn agent(&self, handle: Handle) -> Result<Option<Agent>>;

    /// Up to `lookup.limit` profiles of agents in the directory, in the order that it describes.
    async fn directory(&self, lookup: DirectoryLookup) -> Result<Vec<Profile>>;

    /// Up to `limit` agents of every kind whose handles begin with `prefix`, in byte order.
    async fn roster(&self, prefix: &str, after: Option<Handle>, limit: usize)
    -> Result<Vec<Agent>>;
}
