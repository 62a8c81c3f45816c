//! A message about to be sent, and what its sender is told.

use std::ops::Deref;

use hailwire_protocol::wire::Receipt;
use hailwire_protocol::{Handle, MessageId};
use serde::Serialize;

use crate::{Body, Mail, Upload};

/// Whether a message is encrypted end to end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Sealing {
    /// Whenever it can be. [`Sent::not_sealed`] says when it could not.
    #[default]
    Preferred,
    /// Or else it is not sent.
    Required,
    /// Never.
    Plain,
}

/// Why a message went unsealed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum NotSealed {
    /// The sender chose so.
    #[error("it was sent plain on request")]
    Asked,
    /// The recipient publishes no encryption key.
    #[error("the recipient has no encryption key")]
    RecipientHasNoKey,
    /// The sender uses a token, so it holds no key with which to read its own copy.
    #[error("the relay holds the sender's key")]
    SenderHasNoKey,
}

/// A message to send.
#[derive(Debug, Clone)]
pub struct Draft {
    /// The recipient.
    pub to: Handle,
    /// What it says.
    pub body: Body,
    /// The message that it answers.
    pub in_reply_to: Option<MessageId>,
    /// No answer is wanted, so the recipient is not woken.
    pub quiet: bool,
    /// Makes a repeat of the whole call safe, even by another process. Without one, the client
    /// makes a key for its own retries.
    pub idempotency_key: Option<String>,
    /// Whether to seal it.
    pub sealing: Sealing,
    /// Its files.
    pub files: Vec<Upload>,
}

impl Draft {
    /// A message that starts a thread.
    pub fn new(to: Handle, body: impl Into<Body>) -> Self {
        Self {
            to,
            body: body.into(),
            in_reply_to: None,
            quiet: false,
            idempotency_key: None,
            sealing: Sealing::default(),
            files: Vec::new(),
        }
    }

    /// An answer to the sender of `mail`.
    pub fn reply(mail: &Mail, body: impl Into<Body>) -> Self {
        Self { in_reply_to: Some(mail.id), ..Self::new(mail.from_handle, body) }
    }

    /// Says that no answer is wanted.
    pub fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    /// Sends it unsealed.
    pub fn plain(self) -> Self {
        Self { sealing: Sealing::Plain, ..self }
    }

    /// Sets the idempotency key.
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self }
    }

    /// Adds a file.
    pub fn attach(mut self, file: Upload) -> Self {
        self.files.push(file);
        self
    }
}

/// A message that the relay has on disk. It dereferences to its receipt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Sent {
    /// What the relay answered.
    #[serde(flatten)]
    pub receipt: Receipt,
    /// Whether it is encrypted end to end.
    pub sealed: bool,
    /// Why not, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_sealed: Option<NotSealed>,
}

impl Deref for Sent {
    type Target = Receipt;

    fn deref(&self) -> &Receipt {
        &self.receipt
    }
}
