//! Webhooks, which tell an agent that mail has come and carry none of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FeedEvent;
use crate::{Secret, Timestamp};

/// Where to announce new mail.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookRequest {
    /// An `http` or `https` URL.
    pub url: String,
}

/// An agent's webhook.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WebhookInfo {
    /// Where it posts.
    pub url: String,
    /// The Standard Webhooks signing secret. It is shown only when the webhook is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
    /// How many attempts in a row have failed.
    pub failures: u32,
    /// Why the last one failed.
    pub last_error: Option<String>,
}

/// What a webhook posts.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WebhookEvent {
    /// Always `message.received`.
    #[serde(rename = "type")]
    pub kind: String,
    /// When the message was accepted.
    pub timestamp: Timestamp,
    /// Its routing.
    pub data: Arrival,
}

/// A message's routing.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Arrival {
    /// Who wrote to whom, and when.
    #[serde(flatten)]
    pub route: FeedEvent,
    /// No answer is wanted, so nobody should be woken.
    pub quiet: bool,
}
