//! Tokens, invites, and the memory of signed writes. Secrets are stored only as hashes.

use async_trait::async_trait;
use hailwire_protocol::wire::{InviteInfo, TokenInfo, TokenRequest};
use hailwire_protocol::{Handle, Sha256, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{AgentId, Result};

/// A bearer token, or a ticket for one. Its JSON is a stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// The hash of its secret.
    pub hash: Sha256,
    /// How it is listed. It is gone once `expires_at` has come.
    pub info: TokenInfo,
    /// Present on a ticket, which opens nothing and can only be redeemed for this.
    pub ticket_for: Option<TokenRequest>,
}

/// An operator's invite. Its JSON is a stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invite {
    /// The hash of its secret.
    pub hash: Sha256,
    /// How it is listed. It is gone once `expires_at` has come or `uses` is 0.
    pub info: InviteInfo,
}

/// Identifies one signed request. A replay has the same time, so these arrive almost in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SignedRequest {
    /// The signature's `created`.
    pub created: Timestamp,
    /// The hash of its base.
    pub hash: Sha256,
}

/// The operations on credentials.
#[async_trait]
pub trait Credentials {
    /// Gives `agent` a token, unless it has `most` live ones. Returns whether it did.
    async fn add_token(
        &self,
        agent: AgentId,
        token: Token,
        most: usize,
        now: Timestamp,
    ) -> Result<bool>;

    /// The live token with this hash, and its agent.
    async fn token(&self, hash: Sha256, now: Timestamp) -> Result<Option<(Handle, Token)>>;

    /// An agent's live tokens and tickets, oldest first.
    async fn tokens(&self, agent: AgentId, now: Timestamp) -> Result<Vec<Token>>;

    /// Removes one of an agent's tokens. Of calls that race, only one returns true.
    async fn remove_token(&self, agent: AgentId, id: &str) -> Result<bool>;

    /// Stores an invite.
    async fn add_invite(&self, invite: Invite) -> Result<()>;

    /// The live invite with this hash.
    async fn invite(&self, hash: Sha256, now: Timestamp) -> Result<Option<Invite>>;

    /// Every live invite, the soonest to lapse first.
    async fn invites(&self, now: Timestamp) -> Result<Vec<Invite>>;

    /// Removes an invite. Returns whether there was one.
    async fn remove_invite(&self, id: &str) -> Result<bool>;

    /// Remembers a signed write at least until `until`. Returns false if it was already known.
    async fn claim_request(&self, request: SignedRequest, until: Timestamp) -> Result<bool>;
}
