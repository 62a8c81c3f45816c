//! Whose mail an agent takes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Handle;

/// Whose mail an agent takes, blocked senders aside.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Accepts {
    /// Anyone's.
    #[default]
    Anyone,
    /// Only that of allowed handles. Those to whom it writes, or has unexpired mail, are allowed.
    Contacts,
}

/// What an agent has decided about another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Its mail is taken even when `accepts` is `contacts`.
    Allowed,
    /// Its mail is refused.
    Blocked,
}

/// A decision about the agent in the path.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ContactChange {
    /// The decision.
    pub standing: Standing,
}

/// One blocked or allowed agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Contact {
    /// Who.
    pub handle: Handle,
    /// The decision.
    pub standing: Standing,
}

/// Everyone whom an agent blocks or allows.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Contacts {
    /// Whose mail it takes.
    pub accepts: Accepts,
    /// By handle.
    pub contacts: Vec<Contact>,
}
