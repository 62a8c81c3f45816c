//! What concerns a store as a whole: news of changes, settings, expiry and health.

use std::sync::Arc;

use async_trait::async_trait;
use hailwire_protocol::Timestamp;

use crate::{AgentId, Result, RoomKey};

/// A hint that something has changed, by a write on this node or another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Change {
    /// This agent has new mail.
    Mail(AgentId),
    /// This room was joined or closed, or its payloads changed.
    Room(RoomKey),
    /// This agent was revised, or lost a token.
    Agent(AgentId),
    /// Any hint may have been missed.
    Unknown,
}

/// Hears of changes. It returns quickly, and may be called from any thread.
pub type Observer = Arc<dyn Fn(Change) + Send + Sync>;

/// How much a store holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// Live rooms.
    pub rooms: u64,
    /// The size of the database.
    pub database_bytes: u64,
    /// The size of the recorded files.
    pub file_bytes: u64,
}

/// The operations on a store as a whole.
#[async_trait]
pub trait Upkeep {
    /// Sets the one observer. It hears of this node's changes once they can be read and before
    /// their writes return, and of other nodes' within a second.
    fn observe(&self, observer: Observer);

    /// The value of a setting: a small text that the relay keeps under a name.
    async fn setting(&self, name: &str) -> Result<Option<String>>;

    /// The names of the settings that begin with `prefix`.
    async fn setting_names(&self, prefix: &str) -> Result<Vec<String>>;

    /// Sets or removes a setting if its value is `expected`. Returns whether it did.
    async fn swap_setting(
        &self,
        name: &str,
        expected: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool>;

    /// Removes everything that has expired at `now`, without holding up other writes for long.
    /// When it returns, no byte of expired mail, of a settled payload or of an ended room is left
    /// in the embedded store's folder. With nothing to do it costs next to nothing.
    async fn sweep(&self, now: Timestamp) -> Result<()>;

    /// Succeeds only if a write would.
    async fn check_writable(&self) -> Result<()>;

    /// How much the store holds.
    async fn usage(&self, now: Timestamp) -> Result<Usage>;

    /// Finishes the writes under way and lets go of the database. Later calls are unavailable.
    async fn close(&self);
}
