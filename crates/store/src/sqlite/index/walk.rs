//! Reading a list as one, from its runs on disk and from the tail.

use hailwire_protocol::Timestamp;
use rusqlite::Connection;

use super::runs::Selection;
use super::{Entry, List, Span};
use crate::sqlite::memory::{Memory, Shared};
use crate::sqlite::roll::Roll;
use crate::sqlite::sql::unpack;
use crate::{AgentId, Folder, Result};

/// How many entries are copied from the tail at a time: more than the longest page.
const BITE: usize = 256;

/// A list as somebody may see it.
#[derive(Clone, Copy)]
pub enum View {
    Feed,
    Mail(AgentId, Folder),
}

impl View {
    fn list(self) -> List {
        match self {
            Self::Feed => List::FEED,
            Self::Mail(reader, Folder::Inbox | Folder::Unread) => List::inbox(reader),
            Self::Mail(reader, Folder::Outbox) => List::outbox(reader),
            Self::Mail(_, Folder::Thread(thread)) => List::replies(thread),
        }
    }

    /// Whether it is sure to leave out all that `sender` sent and nobody has acknowledged.
    fn hides(self, roll: &Roll, sender: AgentId) -> bool {
        match self {
            Self::Feed => !roll.is_public(sender),
            Self::Mail(_, Folder::Inbox | Folder::Unread) => roll.is_banned(sender),
            Self::Mail(..) => false,
        }
    }

    fn shows(self, roll: &Roll, entry: &Entry) -> bool {
        match self {
            Self::Feed => roll.is_public(entry.sender) && roll.is_public(entry.recipient),
            Self::Mail(_, Folder::Inbox) => entry.acked || !roll.is_banned(entry.sender),
            Self::Mail(_, Folder::Unread) => !entry.acked && !roll.is_banned(entry.sender),
            Self::Mail(reader, _) => entry.sender == reader || entry.recipient == reader,
        }
    }
}

/// The unexpired entries of a view within a span. A message's own row has the last word.
#[derive(Clone, Copy)]
pub struct Walk {
    pub view: View,
    pub span: Span,
    pub now: Timestamp,
}

impl Walk {
    /// Whether memory alone shows that there is nothing to visit, as it does for most who wait.
    pub fn is_surely_empty(&self, memory: &Memory) -> bool {
        self.span.after >= memory.tail.watermark() && self.recent(memory).next().is_none()
    }

    /// Visits entries while `visit` returns true, inside a transaction in which their rows can be
    /// read. Returns whether it always did.
    pub fn each(
        mut self,
        db: &Connection,
        shared: &Shared,
        mut visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<bool> {
        loop {
            // Memory is read first, so the transaction has all that memory spoke of.
            let (recent, watermark) = {
                let memory = shared.memory.read();
                (self.recent(&memory).take(BITE).collect::<Vec<_>>(), memory.tail.watermark())
            };
            let _snapshot = db.unchecked_transaction()?;
            let oldest_first = self.span.oldest_first;
            if oldest_first && !self.each_indexed(db, shared, watermark, &mut visit)? {
                return Ok(false);
            }
            if !visit_all(&recent, &mut visit)? {
                return Ok(false);
            }
            match recent.get(BITE - 1) {
                Some(last) => self.span.skip_through(last.id),
                None if oldest_first => return Ok(true),
                None => return self.each_indexed(db, shared, watermark, &mut visit),
            }
        }
    }

    fn admits(&self, roll: &Roll, entry: &Entry) -> bool {
        entry.expires_at > self.now && self.span.contains(entry.id) && self.view.shows(roll, entry)
    }

    fn recent(&self, memory: &Memory) -> impl Iterator<Item = Entry> {
        let entries = memory.tail.entries(self.view.list(), &self.span);
        entries.filter(|entry| self.admits(&memory.roll, entry))
    }

    fn each_indexed(
        &self,
        db: &Connection,
        shared: &Shared,
        watermark: i64,
        visit: &mut impl FnMut(Entry) -> Result<bool>,
    ) -> Result<bool> {
        if self.span.after >= watermark {
            return Ok(true);
        }
        let span = Span { before: self.span.before.min(watermark + 1), ..self.span };
        let unread_only = matches!(self.view, View::Mail(_, Folder::Unread));
        let is_hidden = |sender| self.view.hides(&shared.memory.read().roll, sender);
        let mut admitted = Vec::new();
        Selection { list: self.view.list(), span, unread_only }.each(db, is_hidden, |packed| {
            let memory = shared.memory.read();
            let entries = span.order(unpack(packed)).map(Entry::from_words);
            admitted.clear();
            admitted.extend(entries.filter(|entry| self.admits(&memory.roll, entry)));
            drop(memory);
            visit_all(&admitted, visit)
        })
    }
}

fn visit_all(entries: &[Entry], visit: &mut impl FnMut(Entry) -> Result<bool>) -> Result<bool> {
    for entry in entries {
        if !visit(*entry)? {
            return Ok(false);
        }
    }
    Ok(true)
}
