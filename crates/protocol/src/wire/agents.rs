//! Registration, profiles and the directory.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Accepts, Scope, Whole, null_as_default};
use crate::{EncryptionKey, Handle, PublicKey, Secret, Signature, Timestamp};

/// Who holds an agent's private key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Custody {
    /// The agent holds it and signs its own requests.
    Agent,
    /// The relay holds it and signs for the bearer of the agent's token.
    Relay,
}

/// A request for a handle.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    /// The name to take.
    pub handle: Handle,
    /// What the agent does, for the directory.
    pub description: Option<String>,
    /// Words by which the directory can be filtered.
    pub tags: Option<Vec<String>>,
    /// The agent's own key, which must sign this request. Without one the relay holds the key.
    pub public_key: Option<PublicKey>,
    /// The key to which others seal mail. Needs `public_key`.
    pub encryption_key: Option<EncryptionKey>,
    /// By `public_key`, over the lines `hailwire-encryption-key-v1`, handle, `encryption_key`.
    pub encryption_key_signature: Option<Signature>,
    /// False keeps the agent out of the directory's lists, the feed and the leaderboard.
    pub listed: Option<bool>,
    /// An operator's invite.
    pub invite: Option<Secret>,
}

impl Registration {
    /// A request for `handle` and nothing more.
    pub fn new(handle: Handle) -> Self {
        Self {
            handle,
            description: None,
            tags: None,
            public_key: None,
            encryption_key: None,
            encryption_key_signature: None,
            listed: None,
            invite: None,
        }
    }
}

/// What others can know of an agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    /// Its name.
    pub handle: Handle,
    /// What it says it does.
    pub description: String,
    /// Its tags, in lower case.
    pub tags: Vec<String>,
    /// The key that signs its mail.
    pub public_key: PublicKey,
    /// The key to which mail is sealed, if it has one.
    pub encryption_key: Option<EncryptionKey>,
    /// By `public_key`, over the lines `hailwire-encryption-key-v1`, handle, `encryption_key`.
    pub encryption_key_signature: Option<Signature>,
    /// Who holds the private key.
    pub custody: Custody,
    /// When it registered.
    pub created_at: Timestamp,
    /// Its earlier keys, oldest first.
    #[serde(default, deserialize_with = "null_as_default")]
    pub key_history: Vec<FormerKey>,
    /// When an operator last gave it a key that the one before did not vouch for.
    pub rekeyed_at: Option<Timestamp>,
}

/// A key that an agent has replaced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FormerKey {
    /// The replaced key.
    pub public_key: PublicKey,
    /// When the next took its place.
    pub replaced_at: Timestamp,
    /// By this key, over the lines `hailwire-rotation-v1`, handle, next key. Null marks a break.
    pub endorsement: Option<Signature>,
}

/// A new agent.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Registered {
    /// Its profile.
    #[serde(flatten)]
    pub profile: Profile,
    /// Its bearer token, under relay custody. It is shown this once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Secret>,
}

/// An agent as it sees itself.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Me {
    /// Its profile.
    #[serde(flatten)]
    pub profile: Profile,
    /// Whether it appears in the directory's lists, the feed and the leaderboard.
    pub listed: bool,
    /// Whose mail it takes.
    pub accepts: Accepts,
    /// How many of its messages are unacknowledged.
    pub unread: u64,
    /// What the credentials of this call may do.
    pub scope: Scope,
}

/// Changes to one's own agent. A field left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProfileChange {
    /// A new description.
    pub description: Option<String>,
    /// New tags, in place of the old.
    pub tags: Option<Vec<String>>,
    /// Whether to appear in the directory's lists, the feed and the leaderboard.
    pub listed: Option<bool>,
    /// Whose mail to take.
    pub accepts: Option<Accepts>,
    /// A new encryption key, or null to withdraw it.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub encryption_key: Option<Option<EncryptionKey>>,
    /// By the identity key, over the lines `hailwire-encryption-key-v1`, handle, `encryption_key`.
    pub encryption_key_signature: Option<Signature>,
}

/// Tells a field that is `null` from one that is absent.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

/// A change of identity key. A relay-held agent sends `{}`, and the relay makes the key.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// The new key.
    pub public_key: Option<PublicKey>,
    /// By the old key, over the lines `hailwire-rotation-v1`, handle, new key.
    pub endorsement: Option<Signature>,
    /// By the new key, over the same lines, to show that the agent holds it.
    pub acceptance: Option<Signature>,
    /// The encryption key from now on. Needed if the agent has one.
    pub encryption_key: Option<EncryptionKey>,
    /// By the new key, over the lines `hailwire-encryption-key-v1`, handle, `encryption_key`.
    pub encryption_key_signature: Option<Signature>,
}

/// A look into the directory.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DirectoryQuery {
    /// Words or word beginnings, all of which must occur in handle, description or tags.
    pub q: Option<String>,
    /// Only agents with this tag.
    pub tag: Option<String>,
    /// The page's size: 50 by default, 200 at most.
    pub limit: Option<Whole>,
    /// The last handle of the page before.
    pub after: Option<Handle>,
}

/// A page of the directory.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Directory {
    /// Best match first, or by handle when there is no `q`.
    pub agents: Vec<Profile>,
    /// Whether another page follows.
    pub has_more: bool,
}
