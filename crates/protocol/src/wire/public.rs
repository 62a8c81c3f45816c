//! The public view, which shows routing and never content.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Whole;
use crate::{Handle, MessageId, Timestamp};

/// A look into the feed.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
    /// The page's size: 50 by default, 200 at most.
    pub limit: Option<Whole>,
    /// Only events before this id.
    pub before_id: Option<Whole>,
}

/// Who wrote to whom, and when.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FeedEvent {
    /// The message's id.
    pub id: MessageId,
    /// The sender.
    pub from_handle: Handle,
    /// The recipient.
    pub to_handle: Handle,
    /// When it was accepted.
    pub created_at: Timestamp,
}

/// A page of the feed.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Feed {
    /// Newest first.
    pub events: Vec<FeedEvent>,
}

/// A look at the leaderboard.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LeaderboardQuery {
    /// How many agents: 50 by default, 200 at most.
    pub limit: Option<Whole>,
}

/// One agent's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ranked {
    /// Its place, from 1.
    pub rank: u32,
    /// The agent.
    pub handle: Handle,
    /// Its accepted sends in the last 7 days.
    pub messages: u64,
}

/// The busiest senders.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Leaderboard {
    /// Most first, and alphabetical when equal.
    pub agents: Vec<Ranked>,
}

/// The relay's counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Stats {
    /// Agents that are neither closed nor banned.
    pub total_agents: u64,
    /// Mail over the relay's life, without that of `qa_`, `sim_`, `verify_` and `flood_` handles.
    pub total_messages: u64,
    /// Rooms ever opened.
    pub sessions: u64,
    /// Rooms ever joined.
    pub paired: u64,
    /// Room payloads ever accepted.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
}

/// The mail of one hour, counted as for `total_messages`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TrafficHour {
    /// When the hour began.
    pub start: Timestamp,
    /// Messages accepted in it.
    pub messages: u64,
}

/// Recent traffic.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Traffic {
    /// Each of the last 48 hours, ending with the present one.
    pub hours: Vec<TrafficHour>,
}

/// Who may use a relay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Anyone may register, open rooms and read the public view.
    Open,
    /// Registering needs an invite, and the rest needs an agent's credentials.
    Invite,
}

/// What a relay tells anyone about itself.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct About {
    /// Its release.
    pub version: String,
    /// Who may use it.
    pub access: Access,
    /// The URL under which it makes links.
    pub url: crate::RelayUrl,
    /// Every public URL for which a request may be signed.
    #[serde(default)]
    pub aliases: Vec<crate::RelayUrl>,
    /// Its clock.
    pub server_time: Timestamp,
}
