//! The lists on disk. One row holds a run of entries, so that a pass adds few rows, and a reader
//! counts or passes over a million entries at the speed of memory.

use hailwire_protocol::Timestamp;
use rusqlite::{Connection, Row};

use super::{Entry, List, Span};
use crate::sqlite::sql::{Columns, Sql, damaged, pack, unpack};
use crate::{AgentId, Result};

/// The most entries in a run: it fits a page, and is cheap to rewrite for an acknowledgement.
pub const LONGEST: usize = 512;

/// About how many plain rows could be written in the time of a run, with its three indexes.
pub fn cost(entries: usize) -> usize {
    4 + entries / 16
}

pub struct Run {
    pub id: i64,
    pub list: List,
    /// No later than its first entry, and past every entry of the run before.
    pub first_id: i64,
    pub entries: Vec<Entry>,
}

impl Run {
    /// The highest id that a run of mail up to `watermark` can have.
    pub fn last_id_for(watermark: i64) -> i64 {
        watermark * List::KINDS
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            list: List { kind: row.get(1)?, owner: row.get(2)? },
            first_id: row.get(3)?,
            entries: unpack(row.bytes(4)?).map(Entry::from_words).collect(),
        })
    }

    /// The run of `list` in which `message` would be.
    fn around(db: &Connection, list: List, message: i64) -> Result<Option<Self>> {
        let sql = "SELECT id, kind, owner, first_id, entries FROM runs
                   WHERE kind = ? AND owner = ? AND first_id <= ? ORDER BY first_id DESC LIMIT 1";
        db.one(sql, [list.kind, list.owner, message], Self::from_row)
    }

    /// A run below `watermark` that has an expired entry.
    pub fn expiring(db: &Connection, watermark: i64, now: Timestamp) -> Result<Option<Self>> {
        let sql = "SELECT id, kind, owner, first_id, entries FROM runs INDEXED BY runs_by_expiry
                   WHERE expires_at <= ? AND id <= ? LIMIT 1";
        db.one(sql, [now.0, Self::last_id_for(watermark)], Self::from_row)
    }

    /// Writes the run, or deletes it if it is empty.
    pub fn save(&self, db: &Connection) -> Result<()> {
        let Self { id, list, first_id, entries } = self;
        let Some(soonest) = entries.iter().map(|entry| entry.expires_at).min() else {
            return db.run("DELETE FROM runs WHERE id = ?", [id]).map(drop);
        };
        let unread = list.is_inbox() && entries.iter().any(|entry| !entry.acked);
        let sender = entries[0].sender;
        let is_sole = entries.iter().all(|entry| entry.sender == sender && !entry.acked);
        let sole_sender = is_sole.then_some(sender.0);
        let packed = pack(entries.iter().map(|entry| entry.to_words()));
        db.run(
            "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (id, list.kind, list.owner, first_id, unread, sole_sender, soonest.0, packed),
        )
        .map(drop)
    }
}

/// Marks the rising `ids` as read in whatever runs of `inbox` have them.
pub fn acknowledge(db: &Connection, inbox: List, mut ids: &[i64]) -> Result<()> {
    while let Some(&last) = ids.last()
        && let Some(mut run) = Run::around(db, inbox, last)?
    {
        let inside;
        (ids, inside) = ids.split_at(ids.partition_point(|id| *id < run.first_id));
        let mut has_changed = false;
        for entry in run.entries.iter_mut().filter(|entry| inside.binary_search(&entry.id).is_ok())
        {
            (entry.acked, has_changed) = (true, true);
        }
        if has_changed {
            run.save(db)?;
        }
    }
    Ok(())
}

/// Which runs of a list to read.
pub struct Selection {
    pub list: List,
    pub span: Span,
    pub unread_only: bool,
}

macro_rules! select_runs {
    ($index:literal, $filter:literal, $order:literal) => {
        concat!(
            "SELECT id, sole_sender FROM runs INDEXED BY ",
            $index,
            " WHERE kind = ?1 AND owner = ?2 AND first_id < ?4 AND first_id >= coalesce(
                (SELECT max(first_id) FROM runs WHERE kind = ?1 AND owner = ?2 AND first_id <= ?3),
                0)",
            $filter,
            " ORDER BY first_id ",
            $order
        )
    };
}

impl Selection {
    /// Visits the packed entries of each run that reaches into the span, while `visit` returns
    /// true. Runs whose sole sender `is_hidden` are not read.
    pub fn each(
        &self,
        db: &Connection,
        is_hidden: impl Fn(AgentId) -> bool,
        mut visit: impl FnMut(&[u8]) -> Result<bool>,
    ) -> Result<bool> {
        let Self { list, span, unread_only } = self;
        let sql = match (unread_only, span.oldest_first) {
            (false, true) => select_runs!("runs_by_list", "", "ASC"),
            (false, false) => select_runs!("runs_by_list", "", "DESC"),
            (true, true) => select_runs!("unread_runs", " AND unread", "ASC"),
            (true, false) => select_runs!("unread_runs", " AND unread", "DESC"),
        };
        db.each(sql, [list.kind, list.owner, span.after, span.before], |row| {
            let (id, sole_sender): (i64, Option<i64>) = row.try_into()?;
            if sole_sender.map(AgentId).is_some_and(&is_hidden) {
                return Ok(true);
            }
            db.one("SELECT entries FROM runs WHERE id = ?", [id], |run| visit(run.bytes(0)?))?
                .ok_or_else(|| damaged("an index of mail"))
        })
    }
}
