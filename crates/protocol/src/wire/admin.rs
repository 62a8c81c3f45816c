//! The operator's calls. None of them shows content.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Access, Custody, Stats, Whole, null_as_default};
use crate::{Handle, Secret, Timestamp};

/// A request to ban an agent.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BanRequest {
    /// Whom.
    pub handle: Handle,
    /// Why, for the operator's own record.
    pub reason: Option<String>,
}

/// A ban in force.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ban {
    /// Why, for the operator's own record.
    pub reason: Option<String>,
    /// Since when.
    pub banned_at: Timestamp,
}

/// A look at every agent, listed or not.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RosterQuery {
    /// Only handles that begin so.
    pub prefix: Option<String>,
    /// The page's size: 50 by default, 200 at most.
    pub limit: Option<Whole>,
    /// The last handle of the page before.
    pub after: Option<Handle>,
}

/// An agent as the operator sees it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RosterEntry {
    /// Its name.
    pub handle: Handle,
    /// Who holds its key.
    pub custody: Custody,
    /// When it registered.
    pub created_at: Timestamp,
    /// Whether it is in the directory's lists.
    pub listed: bool,
    /// Whether it has closed itself.
    pub closed: bool,
    /// Its ban, if it has one.
    pub ban: Option<Ban>,
}

/// A page of agents for the operator.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Roster {
    /// By handle.
    pub agents: Vec<RosterEntry>,
    /// Whether another page follows.
    pub has_more: bool,
}

/// A request for an invite.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InviteRequest {
    /// The only handle that it registers. This may be a reserved one.
    pub handle: Option<Handle>,
    /// Gives the existing agent `handle` a new key, and revokes its tokens.
    #[serde(default, deserialize_with = "null_as_default")]
    pub rekey: bool,
    /// How many agents it admits. The default is 1.
    pub uses: Option<u32>,
    /// Its life in seconds. The default is 7 days.
    pub expires_in: Option<u32>,
}

/// An invite as it is listed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct InviteInfo {
    /// The id by which it is revoked.
    pub id: String,
    /// The only handle that it registers.
    pub handle: Option<Handle>,
    /// Whether it gives an existing agent a new key.
    pub rekey: bool,
    /// How many more agents it admits.
    pub uses: u32,
    /// When it lapses.
    pub expires_at: Timestamp,
}

/// A new invite.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MintedInvite {
    /// The secret. It is shown this once.
    pub invite: Secret,
    /// How it is listed.
    #[serde(flatten)]
    pub info: InviteInfo,
}

/// The invites that can still be used.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Invites {
    /// The soonest to lapse first.
    pub invites: Vec<InviteInfo>,
}

/// Whether registration without an invite is stopped.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    /// True stops it.
    pub paused: bool,
}

/// The relay's load and storage.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RelayStatus {
    /// Who may use it.
    pub access: Access,
    /// Whether registration without an invite is stopped.
    pub registration_paused: bool,
    /// When this node started.
    pub started_at: Timestamp,
    /// Open connections on this node.
    pub connections: u64,
    /// Parked waits and streams on this node.
    pub waits: u64,
    /// Live rooms.
    pub rooms: u64,
    /// The size of the database.
    pub database_bytes: u64,
    /// The size of the stored files.
    pub file_bytes: u64,
    /// Free space on the data folder's disk, when the store is there.
    pub free_disk_bytes: Option<u64>,
    /// The public counts.
    pub stats: Stats,
}
