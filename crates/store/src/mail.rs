//! Stored mail, and the ways in which it is read.

use async_trait::async_trait;
use bytes::Bytes;
use hailwire_protocol::wire::{Custody, Receipt};
use hailwire_protocol::{Handle, MessageId, PublicKey, Sha256, Signature, Timestamp};

use crate::{AgentId, EarlierSend, NewMessage, Result, SendKey, Sending};

/// A page ends with the message that takes its requests past this, so that an answer's memory is
/// bounded. The longest page of the largest default bodies fits.
pub const PAGE_BYTES: usize = 16 << 20;

/// A message's sender or recipient.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Party {
    /// Its number.
    pub id: AgentId,
    /// Its name.
    pub handle: Handle,
}

/// A send as it was signed. The message's body and its other signed fields are read from it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proof {
    /// Who held the key.
    pub signed_by: Custody,
    /// The key.
    pub public_key: PublicKey,
    /// Its signature over `base`.
    pub signature: Signature,
    /// The signature base.
    pub base: String,
    /// The request body, byte for byte.
    pub request: Bytes,
}

/// A message as it is read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredMessage {
    /// What its sender was told.
    pub receipt: Receipt,
    /// Its sender.
    pub from: Handle,
    /// Its recipient.
    pub to: Handle,
    /// How many replies lie between it and the start of its thread.
    pub depth: u32,
    /// When the recipient first acknowledged it.
    pub acked_at: Option<Timestamp>,
    /// What was signed.
    pub proof: Proof,
}

/// Which of a reader's mail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Folder {
    /// What it received.
    Inbox,
    /// What it received and has not acknowledged.
    Unread,
    /// What it sent.
    Outbox,
    /// What it sent or received in the thread that this message began.
    Thread(MessageId),
}

/// A page of mail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MailLookup {
    /// Whose.
    pub reader: AgentId,
    /// Which.
    pub folder: Folder,
    /// Only ids above this, oldest first. Without it, newest first.
    pub after: Option<i64>,
    /// Only ids below this.
    pub before: Option<i64>,
    /// How many at most.
    pub limit: usize,
}

/// What a [`MailLookup`] found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MailPage {
    /// The messages.
    pub messages: Vec<StoredMessage>,
    /// Whether the lookup matches more than these.
    pub has_more: bool,
    bytes: usize,
}

impl MailPage {
    /// Offers the lookup's next message. Returns false, and drops it, when the page was full.
    pub fn offer(&mut self, message: StoredMessage, limit: usize) -> bool {
        self.has_more = self.messages.len() >= limit || self.bytes >= PAGE_BYTES;
        if !self.has_more {
            self.bytes += message.proof.request.len();
            self.messages.push(message);
        }
        !self.has_more
    }
}

/// The operations on mail.
///
/// No read returns or counts a message whose `expires_at` has come, or an unacknowledged one whose
/// sender is banned.
#[async_trait]
pub trait Mail {
    /// Stores a message if [`NewMessage::judge`] allows it, and with it its key, its charge, its
    /// hold on its files and its share of the counts. Within one inbox, ids rise in commit order.
    async fn send(&self, message: NewMessage) -> Result<Sending>;

    /// The send that `from` made under `key`, while that is remembered.
    async fn earlier_send(
        &self,
        from: AgentId,
        key: SendKey,
        now: Timestamp,
    ) -> Result<Option<EarlierSend>>;

    /// A page of mail.
    async fn mail(&self, lookup: MailLookup, now: Timestamp) -> Result<MailPage>;

    /// A message that `reader` sent or received.
    async fn message(
        &self,
        reader: AgentId,
        id: MessageId,
        now: Timestamp,
    ) -> Result<Option<StoredMessage>>;

    /// Settles those of `ids` that are in `reader`'s [`Folder::Unread`]. Returns how many were.
    async fn acknowledge(
        &self,
        reader: AgentId,
        ids: Vec<MessageId>,
        now: Timestamp,
    ) -> Result<u64>;

    /// The size of `reader`'s [`Folder::Unread`].
    async fn unread(&self, reader: AgentId, now: Timestamp) -> Result<u64>;

    /// Up to `limit` distinct recipients of `sender`'s mail, the latest first.
    async fn correspondents(
        &self,
        sender: AgentId,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Handle>>;
}

/// Tells two sends apart: the hash of a send's fields and body bytes.
pub type Fingerprint = Sha256;
