//! Bearer tokens, and the one-time tickets that turn into them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Handle, Secret, Timestamp};

/// What credentials may do. Each scope includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Read and acknowledge mail. No token of an agent that holds its own key does more.
    Read,
    /// Also send mail and files, open rooms and keep contacts.
    Mail,
    /// Also change or close the agent, and manage its keys, tokens and webhook.
    Full,
}

/// A request for a token.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// A name by which to know it in the list.
    pub label: Option<String>,
    /// What it may do. The default is the most that the agent's custody allows.
    pub scope: Option<Scope>,
    /// Its life in seconds. Without this it lasts until it is revoked.
    pub expires_in: Option<u32>,
}

/// A token as it is listed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TokenInfo {
    /// The id by which it is revoked.
    pub id: String,
    /// Its name.
    pub label: String,
    /// What it may do.
    pub scope: Scope,
    /// When it was minted.
    pub created_at: Timestamp,
    /// When it lapses, if it does.
    pub expires_at: Option<Timestamp>,
}

/// A new token.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MintedToken {
    /// How it is listed.
    #[serde(flatten)]
    pub info: TokenInfo,
    /// The agent that it speaks for.
    pub handle: Handle,
    /// The secret. It is shown this once.
    pub token: Secret,
}

/// An agent's live tokens.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Tokens {
    /// Oldest first.
    pub tokens: Vec<TokenInfo>,
}

/// A request for a ticket: a secret that is safe in a link, because it works once and briefly.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TicketRequest {
    /// The token that redeeming the ticket mints.
    #[serde(default)]
    pub token: TokenRequest,
    /// Text that the redeemer must present as well.
    pub binding: Option<String>,
}

/// A new ticket.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Ticket {
    /// The secret.
    pub ticket: Secret,
    /// When it lapses.
    pub expires_at: Timestamp,
}

/// A request to turn a ticket into its token.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redemption {
    /// The ticket.
    pub ticket: Secret,
    /// The `binding` with which it was made.
    pub binding: Option<String>,
}
