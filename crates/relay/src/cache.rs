//! Recently used agents and tokens, so that a request need not ask the store who made it.
//!
//! An entry is good if it was read from the store after its agent's last change. Stamps make that
//! so even when a read races the change.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use hailwire_protocol::wire::TokenInfo;
use hailwire_protocol::{Handle, Sha256, SigningKey, VerifyingKey};
use hailwire_store::{Agent, AgentDetails, AgentId, Party};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

/// About the memory that cached agents may take.
const AGENT_BYTES: u64 = 48 << 20;
/// Enough for every agent that one node can serve in a second.
const ENTRIES: usize = 32_768;
/// Agents share change stamps, so that those need no table. A collision only costs a read.
const STAMPS: usize = 4096;

/// An agent with its keys made ready.
pub(crate) struct Known {
    pub id: AgentId,
    pub details: AgentDetails,
    pub verifier: VerifyingKey,
    /// A relay-held key, once it has been decrypted.
    pub signer: OnceLock<SigningKey>,
}

impl Known {
    pub(crate) fn handle(&self) -> Handle {
        self.details.profile.handle
    }

    pub(crate) fn party(&self) -> Party {
        Party { id: self.id, handle: self.handle() }
    }
}

/// A token and whose it is.
pub(crate) struct KnownToken {
    pub owner: Party,
    pub info: TokenInfo,
}

/// A moment in the order of changes, taken before reading the store.
#[derive(Clone, Copy)]
pub(crate) struct Stamp(u64);

#[derive(Clone)]
struct ByMemory;

impl Weighter<Handle, (Stamp, Arc<Known>)> for ByMemory {
    fn weight(&self, _: &Handle, (_, known): &(Stamp, Arc<Known>)) -> u64 {
        let AgentDetails { profile, contacts, .. } = &known.details;
        let listed = contacts.len() + profile.tags.len() + profile.key_history.len();
        (1024 + profile.description.len() + 100 * listed) as u64
    }
}

pub(crate) struct Identities {
    agents: Cache<Handle, (Stamp, Arc<Known>), ByMemory>,
    tokens: Cache<Sha256, (Stamp, Arc<KnownToken>)>,
    changes: AtomicU64,
    last_changed: Box<[AtomicU64]>,
}

impl Default for Identities {
    fn default() -> Self {
        Self {
            agents: Cache::with_weighter(ENTRIES, AGENT_BYTES, ByMemory),
            tokens: Cache::new(ENTRIES),
            changes: AtomicU64::new(0),
            last_changed: (0..STAMPS).map(|_| AtomicU64::new(0)).collect(),
        }
    }
}

impl Identities {
    pub(crate) fn stamp(&self) -> Stamp {
        Stamp(self.changes.load(SeqCst))
    }

    pub(crate) fn agent(&self, handle: Handle) -> Option<Arc<Known>> {
        let (read_at, known) = self.agents.get(&handle)?;
        self.is_current(known.id, read_at).then_some(known)
    }

    pub(crate) fn token(&self, hash: Sha256) -> Option<Arc<KnownToken>> {
        let (read_at, token) = self.tokens.get(&hash)?;
        self.is_current(token.owner.id, read_at).then_some(token)
    }

    pub(crate) fn keep_agent(
        &self,
        Agent { id, details, .. }: Agent,
        read_at: Stamp,
    ) -> Arc<Known> {
        let verifier = details.profile.public_key.into();
        let known = Arc::new(Known { id, details, verifier, signer: OnceLock::new() });
        self.agents.insert(known.handle(), (read_at, Arc::clone(&known)));
        known
    }

    pub(crate) fn keep_token(
        &self,
        hash: Sha256,
        token: KnownToken,
        read_at: Stamp,
    ) -> Arc<KnownToken> {
        let token = Arc::new(token);
        self.tokens.insert(hash, (read_at, Arc::clone(&token)));
        token
    }

    /// Stops serving what is held of `agent`.
    pub(crate) fn forget(&self, agent: AgentId) {
        self.last_change_of(agent).fetch_max(self.next_change(), SeqCst);
    }

    pub(crate) fn forget_all(&self) {
        let change = self.next_change();
        for last_changed in &self.last_changed {
            last_changed.fetch_max(change, SeqCst);
        }
    }

    fn next_change(&self) -> u64 {
        self.changes.fetch_add(1, SeqCst) + 1
    }

    fn is_current(&self, agent: AgentId, read_at: Stamp) -> bool {
        read_at.0 >= self.last_change_of(agent).load(SeqCst)
    }

    fn last_change_of(&self, agent: AgentId) -> &AtomicU64 {
        &self.last_changed[agent.0 as usize % STAMPS]
    }
}
