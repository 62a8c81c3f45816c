//! The sweep: removing what has expired in short writes, then emptying the log of it.

use std::collections::BTreeMap;
use std::time::Duration;

use hailwire_protocol::Timestamp;

use super::batch::Batch;
use super::contents::Extent;
use super::index::runs::{self, Run};
use super::index::{List, keys};
use super::sql::Sql;
use super::{SqliteStore, rooms, scores};
use crate::{AgentId, Result, StoreError, first_counted_hour};

/// Our own readers leave the log within milliseconds. A backup may outlast these tries.
const SCRUB_TRIES: u32 = 12;
const SCRUB_PAUSE: Duration = Duration::from_millis(250);

macro_rules! delete_some {
    ($table:literal where $due:literal) => {
        concat!(
            "DELETE FROM ",
            $table,
            " WHERE rowid IN
                (SELECT rowid FROM ",
            $table,
            " WHERE ",
            $due,
            " <= ? LIMIT ?)"
        )
    };
}

/// Rows on which nothing else depends.
const PLAIN_ROWS: [&str; 4] = [
    delete_some!("tokens" where "expires_at"),
    delete_some!("invites" where "expires_at"),
    delete_some!("signed_requests" where "expires_at"),
    delete_some!("messages" where "content_at IS NULL AND remembered_until"),
];

impl SqliteStore {
    pub(super) async fn expire(&self, now: Timestamp) -> Result<()> {
        self.index_if(|tail| tail.has_expired_mail(now)).await?;
        let slice = self.0.pace.slice;
        self.repeat(move |batch| {
            Ok(rooms::expire_some(batch, slice, now)?
                || expire_some_mail(batch, slice, now)?
                || keys::expire_slice(batch.db, now)?
                || scores::expire_some(batch, now)?
                || expire_some_rows(batch, slice, now)?)
        })
        .await?;
        self.empty_log().await
    }

    /// Moves the log into the database, if it may hold erased bytes.
    pub(super) async fn empty_log(&self) -> Result<()> {
        for _ in 0..SCRUB_TRIES {
            if self.0.writer.scrub().await? {
                return Ok(());
            }
            tokio::time::sleep(SCRUB_PAUSE).await;
        }
        Err(StoreError::Unavailable("a backup or another reader is holding up erasure".into()))
    }

    /// Writes `step` until it finds nothing more to do.
    pub(super) async fn repeat(
        &self,
        step: impl Fn(&mut Batch<'_>) -> Result<bool> + Copy + Send + 'static,
    ) -> Result<()> {
        while self.write(step).await? {}
        Ok(())
    }
}

/// Drops expired entries from their runs. A message is erased as it leaves the feed's.
fn expire_some_mail(batch: &mut Batch<'_>, slice: usize, now: Timestamp) -> Result<bool> {
    let (mut rows, mut weights) = (0, BTreeMap::<AgentId, i64>::new());
    while rows < slice
        && !batch.is_full()
        && let Some(mut run) = Run::expiring(batch.db, batch.memory.tail.watermark(), now)?
    {
        for entry in std::mem::take(&mut run.entries) {
            if entry.expires_at > now || batch.is_full() {
                run.entries.push(entry);
            } else if run.list == List::FEED {
                *weights.entry(entry.sender).or_default() += erase(batch, entry.id, now)?;
                rows += 1;
            }
        }
        run.save(batch.db)?;
        rows += runs::cost(run.entries.len());
    }
    weights.into_iter().try_for_each(|(sender, weight)| batch.add_weight(sender, -weight))?;
    // A full batch leaves the question open.
    Ok(rows > 0 || batch.is_full())
}

/// Erases a message, but for the memory of its send while that is owed. Returns what it weighed.
fn erase(batch: &mut Batch<'_>, id: i64, now: Timestamp) -> Result<i64> {
    let sql = "SELECT content_at, content_length, weight, remembered_until > ?
               FROM messages WHERE id = ?";
    let row = batch.db.one(sql, [now.0, id], |row| Ok(row.try_into()?))?;
    let Some((at, length, weight, is_remembered)) = row else { return Ok(0) };
    batch.staged.mail_bytes.erase(batch.db, Extent { at, length })?;
    batch.staged.has_erased = true;
    if is_remembered {
        batch.db.run("UPDATE messages SET content_at = NULL WHERE id = ?", [id])?;
    } else {
        batch.db.run("DELETE FROM messages WHERE id = ?", [id])?;
    }
    Ok(weight)
}

fn expire_some_rows(batch: &mut Batch<'_>, slice: usize, now: Timestamp) -> Result<bool> {
    let since = first_counted_hour(now);
    batch.db.run("DELETE FROM traffic WHERE hour < ?", [since.0])?;
    batch.after_commit(move |memory| memory.traffic.retain(|hour, _| *hour >= since));
    let mut rows = 0;
    for sql in PLAIN_ROWS {
        rows += batch.db.run(sql, [now.0, slice as i64])?;
    }
    Ok(rows >= slice)
}
