//! The rule by which a send is accepted. A store gathers the facts in its transaction and asks.

use hailwire_protocol::wire::{Attachment, Receipt};
use hailwire_protocol::{FileId, Handle, MessageId, Sha256, Timestamp};

use crate::{
    AgentId, Charge, FileOwner, FileRecord, Fingerprint, Overspent, Party, Proof, SignedRequest,
    Spending,
};

/// What makes a second arrival of a send the same send. It belongs to the sender.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SendKey {
    /// The hash of its `idempotency_key`.
    Chosen(Sha256),
    /// Its signature, when it has no such key.
    Signed(SignedRequest),
}

/// How a send is remembered. The memory holds no content, and may outlive the message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SendMemory {
    /// What it is found by.
    pub key: SendKey,
    /// What a repeat must match.
    pub fingerprint: Fingerprint,
    /// It is remembered at least until this has come, and may be for longer.
    pub until: Timestamp,
}

/// A remembered send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EarlierSend {
    /// What a repeat must match.
    pub fingerprint: Fingerprint,
    /// What its sender was told.
    pub receipt: Receipt,
}

impl EarlierSend {
    /// The answer to a send with this one's key.
    pub fn answer(self, fingerprint: Fingerprint) -> Sending {
        if fingerprint == self.fingerprint {
            Sending::Repeated(self.receipt)
        } else {
            Sending::KeyReused
        }
    }
}

/// A send from a known sender to a recipient who takes its mail.
#[derive(Debug, Clone)]
pub struct NewMessage {
    /// The sender.
    pub from: Party,
    /// The recipient.
    pub to: Party,
    /// The present. Sends can reach a store a little out of the order of these times.
    pub created_at: Timestamp,
    /// When it is erased. After a change of `retention`, this may precede that of older mail.
    pub expires_at: Timestamp,
    /// The hash of its canonical body.
    pub content_hash: Sha256,
    /// The message that it claims to answer.
    pub in_reply_to: Option<MessageId>,
    /// The uploads that it claims, all distinct.
    pub files: Vec<Attachment>,
    /// What was signed.
    pub proof: Proof,
    /// How to know a repeat of it.
    pub memory: SendMemory,
    /// The rate that it counts against if it is stored.
    pub charge: Option<Charge>,
    /// The most that its sender's unswept mail and files may weigh, with this message.
    pub allowance: Option<u64>,
}

/// An unexpired message that a send claims to answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Parent {
    /// Its sender.
    pub from: AgentId,
    /// Its recipient.
    pub to: AgentId,
    /// Its place.
    pub place: ThreadPlace,
}

/// Where a message stands in a thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ThreadPlace {
    /// The message that began the thread.
    pub thread_id: MessageId,
    /// How many replies lie between.
    pub depth: u32,
}

/// What a store knows that bears on a send, counting earlier sends of the same transaction.
#[derive(Debug, Clone, Default)]
pub(crate) struct SendFacts {
    /// The send remembered under its key.
    pub earlier: Option<EarlierSend>,
    /// The message that `in_reply_to` names.
    pub parent: Option<Parent>,
    /// The unexpired records of its files.
    pub uploads: Vec<FileRecord>,
    /// What its sender's unswept mail and files weigh. Not needed without an allowance.
    pub stored_bytes: u64,
}

/// How a send ended. Only `Stored` changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sending {
    /// It is on disk.
    Stored(Receipt),
    /// It was stored before.
    Repeated(Receipt),
    /// Its key was used for a different send.
    KeyReused,
    /// This file is not an unused upload of the sender's with the stated hash and size.
    BadFile(FileId),
    /// Its sender has stored too much.
    OverAllowance,
    /// Its sender is over the rate.
    Overspent(Overspent),
}

/// What a store is to do with a send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Store it, at this place or else as the start of its own thread.
    Store(Option<ThreadPlace>),
    /// Store nothing and answer so.
    Answer(Sending),
}

impl NewMessage {
    /// Decides the send. `spend` is called last, so that a refused or repeated send costs nothing.
    pub(crate) fn judge(
        &self,
        facts: &SendFacts,
        spend: impl FnOnce(Charge) -> Spending,
    ) -> Verdict {
        if let Some(earlier) = facts.earlier {
            return Verdict::Answer(earlier.answer(self.memory.fingerprint));
        }
        if let Some(file) = self.files.iter().find(|file| !self.may_attach(file, &facts.uploads)) {
            return Verdict::Answer(Sending::BadFile(file.id));
        }
        if self.allowance.is_some_and(|most| facts.stored_bytes + self.proof.weight() > most) {
            return Verdict::Answer(Sending::OverAllowance);
        }
        if let Some(Err(overspent)) = self.charge.map(spend) {
            return Verdict::Answer(Sending::Overspent(overspent));
        }
        // A stranger's message is no parent, so nobody can enter or probe another's thread.
        let parent = facts.parent.filter(|parent| [parent.from, parent.to].contains(&self.from.id));
        Verdict::Store(parent.map(|Parent { place, .. }| ThreadPlace {
            depth: place.depth.saturating_add(1),
            ..place
        }))
    }

    fn may_attach(&self, file: &Attachment, uploads: &[FileRecord]) -> bool {
        uploads.iter().any(|upload| {
            upload.id == file.id
                && upload.owner == FileOwner::Agent(self.from.id)
                && upload.message.is_none()
                && (upload.sha256, upload.size) == (Some(file.sha256), file.size)
        })
    }

    /// What the sender is told once the message is stored as `id`.
    pub fn receipt(&self, id: MessageId, place: Option<ThreadPlace>) -> Receipt {
        Receipt {
            id,
            content_hash: self.content_hash,
            created_at: self.created_at,
            expires_at: self.expires_at,
            thread_id: place.map_or(id, |place| place.thread_id),
        }
    }

    pub(crate) fn counts_in_totals(&self) -> bool {
        counts_in_totals(self.from.handle, self.to.handle)
    }
}

/// Whether mail between these two counts in `total_messages` and the traffic.
pub(crate) fn counts_in_totals(from: Handle, to: Handle) -> bool {
    !from.is_synthetic() && !to.is_synthetic()
}

impl Proof {
    /// What a message counts against its sender's allowance.
    pub fn weight(&self) -> u64 {
        /// Its row and index entries, so that tiny messages are not free.
        const OVERHEAD: usize = 384;
        (self.request.len() + self.base.len() + OVERHEAD) as u64
    }
}
