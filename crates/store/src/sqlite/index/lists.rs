//! The lists on which a message stands, and its entry in them.

use hailwire_protocol::{MessageId, Timestamp};

use crate::{AgentId, Route};

/// Messages in the order of their ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct List {
    pub kind: i64,
    pub owner: i64,
}

impl List {
    /// The most lists on which one message stands.
    pub const KINDS: i64 = 4;
    /// Every message.
    pub const FEED: Self = Self { kind: 0, owner: 0 };
    const INBOX: i64 = 1;

    pub fn inbox(agent: AgentId) -> Self {
        Self { kind: Self::INBOX, owner: agent.0 }
    }

    pub fn outbox(agent: AgentId) -> Self {
        Self { kind: 2, owner: agent.0 }
    }

    /// A thread without its first message, so that mail with no reply costs no list.
    pub fn replies(thread: MessageId) -> Self {
        Self { kind: 3, owner: thread.0 }
    }

    pub fn is_inbox(self) -> bool {
        self.kind == Self::INBOX
    }
}

/// Enough of a message to pass over it without reading its row.
#[derive(Clone, Copy)]
pub struct Entry {
    pub id: i64,
    pub sender: AgentId,
    pub recipient: AgentId,
    pub expires_at: Timestamp,
    /// On disk, only an inbox keeps this up.
    pub acked: bool,
}

impl Entry {
    pub fn route(&self) -> Route {
        Route { sender: self.sender, recipient: self.recipient }
    }

    pub fn to_words(self) -> [i64; 3] {
        [self.id << 1 | i64::from(self.acked), self.route().to_words()[0], self.expires_at.0]
    }

    pub fn from_words([id, route, expires_at]: [i64; 3]) -> Self {
        let Route { sender, recipient } = Route::from_words([route]);
        let expires_at = Timestamp(expires_at);
        Self { id: id >> 1, sender, recipient, expires_at, acked: id & 1 == 1 }
    }
}

impl Route {
    pub fn to_words(self) -> [i64; 1] {
        [self.sender.0 << 32 | self.recipient.0]
    }

    pub fn from_words([word]: [i64; 1]) -> Self {
        Self { sender: AgentId(word >> 32), recipient: AgentId(word & 0xffff_ffff) }
    }
}

/// The ids strictly between two, and the order in which to take them.
#[derive(Clone, Copy)]
pub struct Span {
    pub after: i64,
    pub before: i64,
    pub oldest_first: bool,
}

impl Span {
    /// Oldest first if there is an `after`.
    pub fn new(after: Option<i64>, before: Option<i64>) -> Self {
        let oldest_first = after.is_some();
        Self { after: after.unwrap_or(0), before: before.unwrap_or(i64::MAX), oldest_first }
    }

    pub fn contains(&self, id: i64) -> bool {
        self.after < id && id < self.before
    }

    /// Leaves out `id` and all that comes before it in this order.
    pub fn skip_through(&mut self, id: i64) {
        *(if self.oldest_first { &mut self.after } else { &mut self.before }) = id;
    }

    /// Takes rising `items` in this order.
    pub fn order<T>(
        &self,
        mut items: impl DoubleEndedIterator<Item = T>,
    ) -> impl Iterator<Item = T> {
        let oldest_first = self.oldest_first;
        std::iter::from_fn(move || if oldest_first { items.next() } else { items.next_back() })
    }
}
