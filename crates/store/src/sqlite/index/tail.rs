//! The mail past the watermark, indexed in memory. Its ids have no gaps, since a sweep indexes
//! mail before it erases any.

use std::collections::{BTreeMap, BTreeSet};

use hailwire_protocol::{MessageId, Timestamp};
use rusqlite::Connection;

use super::{Entry, List, Span};
use crate::sqlite::roll::Roll;
use crate::sqlite::sql::{Sql, damaged};
use crate::{AgentId, Result, counts_in_totals};

/// What indexing needs of a message.
#[derive(Clone, Copy)]
pub struct Recent {
    pub entry: Entry,
    pub thread: MessageId,
    pub created_at: Timestamp,
    pub weight: i64,
    pub counts_in_totals: bool,
    pub key_slot: i64,
    pub remembered_until: Timestamp,
}

pub struct Tail {
    watermark: i64,
    messages: Vec<Recent>,
    lists: BTreeMap<List, Vec<i64>>,
    /// Slots with their messages.
    keys: BTreeSet<[i64; 2]>,
    soonest_expiry: Timestamp,
}

impl Tail {
    pub fn after(watermark: i64) -> Self {
        Self {
            watermark,
            messages: Vec::new(),
            lists: BTreeMap::new(),
            keys: BTreeSet::new(),
            soonest_expiry: Timestamp(i64::MAX),
        }
    }

    pub fn load(db: &Connection, watermark: i64, roll: &Roll) -> Result<Vec<Recent>> {
        let sql = "SELECT id, sender, recipient, expires_at, acked_at IS NOT NULL,
                          thread, created_at, weight, key_slot, remembered_until
                   FROM messages WHERE id > ? ORDER BY id";
        let handle = |agent| roll.member(agent).map(|member| member.handle);
        let messages = db.all(sql, [watermark], |row| {
            let entry = Entry {
                id: row.get(0)?,
                sender: AgentId(row.get(1)?),
                recipient: AgentId(row.get(2)?),
                expires_at: Timestamp(row.get(3)?),
                acked: row.get(4)?,
            };
            Ok(Recent {
                entry,
                thread: MessageId(row.get(5)?),
                created_at: Timestamp(row.get(6)?),
                weight: row.get(7)?,
                counts_in_totals: counts_in_totals(handle(entry.sender)?, handle(entry.recipient)?),
                key_slot: row.get(8)?,
                remembered_until: Timestamp(row.get(9)?),
            })
        })?;
        let last = messages.last().map_or(watermark, |message| message.entry.id);
        let is_whole = last - watermark == messages.len() as i64;
        is_whole.then_some(messages).ok_or_else(|| damaged("some recent mail"))
    }

    pub fn watermark(&self) -> i64 {
        self.watermark
    }

    /// The highest id ever given out.
    pub fn last_id(&self) -> i64 {
        self.watermark + self.messages.len() as i64
    }

    pub fn messages(&self) -> &[Recent] {
        &self.messages
    }

    pub fn lists(&self) -> &BTreeMap<List, Vec<i64>> {
        &self.lists
    }

    pub fn keys(&self) -> &BTreeSet<[i64; 2]> {
        &self.keys
    }

    pub fn has_expired_mail(&self, now: Timestamp) -> bool {
        self.soonest_expiry <= now
    }

    pub fn push(&mut self, message: Recent) {
        let Entry { id, sender, recipient, expires_at, .. } = message.entry;
        let thread = (message.thread.0 != id).then(|| List::replies(message.thread));
        for list in
            [List::FEED, List::inbox(recipient), List::outbox(sender)].into_iter().chain(thread)
        {
            self.lists.entry(list).or_default().push(id);
        }
        self.keys.insert([message.key_slot, id]);
        self.soonest_expiry = self.soonest_expiry.min(expires_at);
        self.messages.push(message);
    }

    /// Marks a message as read, if it is in the tail.
    pub fn acknowledge(&mut self, id: i64) {
        let place = self.place(id);
        if let Some(message) = self.messages.get_mut(place) {
            message.entry.acked = true;
        }
    }

    /// Forgets the mail up to `watermark`.
    pub fn advance(&mut self, watermark: i64) {
        let old = std::mem::replace(self, Self::after(watermark));
        let newer = old.messages.into_iter().filter(|message| message.entry.id > watermark);
        newer.for_each(|message| self.push(message));
    }

    fn place(&self, id: i64) -> usize {
        id.wrapping_sub(self.watermark + 1) as usize
    }

    /// The entry of a message that is in the tail.
    pub fn entry(&self, id: i64) -> Entry {
        self.messages[self.place(id)].entry
    }

    pub fn entries(&self, list: List, span: &Span) -> impl Iterator<Item = Entry> {
        let ids = self.lists.get(&list).map_or(&[][..], Vec::as_slice);
        let ids = &ids[ids.partition_point(|id| *id <= span.after)..];
        let ids = &ids[..ids.partition_point(|id| *id < span.before)];
        span.order(ids.iter()).map(|id| self.entry(*id))
    }

    /// The messages whose send keys fall in `slot`.
    pub fn with_slot(&self, slot: i64) -> impl Iterator<Item = i64> {
        self.keys.range([slot, 0]..).take_while(move |key| key[0] == slot).map(|key| key[1])
    }
}
