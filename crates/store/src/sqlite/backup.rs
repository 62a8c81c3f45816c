//! Copying the database of a running relay, and making such a copy fit to run.

use std::path::Path;

use hailwire_protocol::{FileId, Timestamp};
use rusqlite::backup::{Backup, StepResult};

use super::folder::{DATABASE, private_file};
use super::schema::{self, PAGE_SIZE};
use super::sql::Sql;
use super::{SqliteStore, rooms};
use crate::{Result, StoreError, Upkeep};

/// Pages copied between two reports of progress.
const STEP_PAGES: i32 = 256;
/// A restore moves ids past a count that has run since 2026, faster than any relay sends. So a
/// second restore of one backup overtakes the first.
const LEAP_EPOCH: Timestamp = Timestamp(1_767_225_600_000_000);
const MICROS_PER_ID: i64 = 10;
/// And by at least this, whatever the clock says.
const LEAST_LEAP: i64 = 1_000_000_000;

impl SqliteStore {
    /// The name of the database in a data folder. Once the store is closed, it is all of it.
    pub const FILE: &str = DATABASE;

    /// Copies the store in `data_dir`, running or not, as of one instant to the new file `copy`.
    /// Blocks, and tells `progress` the bytes done and their total. Returns the files that the
    /// copy records as whole.
    pub fn copy(data_dir: &Path, copy: &Path, progress: impl Fn(u64, u64)) -> Result<Vec<FileId>> {
        let database = data_dir.join(DATABASE);
        if !database.is_file() {
            let why = format!("{} holds no embedded store: check --data", data_dir.display());
            return Err(StoreError::Refused(why));
        }
        let from = schema::connect(&database)?;
        private_file(copy)?;
        let mut to = schema::connect(copy)?;
        // A copy that fails is thrown away, and its caller syncs what it keeps.
        to.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;

        // Without this, each of the relay's commits would start the copy over.
        let snapshot = from.unchecked_transaction()?;
        schema::check_format(&from)?;
        let backup = Backup::new(&from, &mut to)?;
        loop {
            let step = backup.step(STEP_PAGES)?;
            let pages = backup.progress();
            let bytes = |pages: i32| pages as u64 * PAGE_SIZE as u64;
            progress(bytes(pages.pagecount - pages.remaining), bytes(pages.pagecount));
            match step {
                StepResult::More => {}
                StepResult::Done => break,
                _ => return Err(StoreError::Unavailable("the database is locked".into())),
            }
        }
        drop((backup, snapshot));
        schema::check(&to)?;
        to.all("SELECT id FROM files WHERE sha256 IS NOT NULL", [], |row| Ok(FileId(row.get(0)?)))
    }

    /// Moves the ids of the copy in `data_dir` past any that were given out after it was made, so
    /// that no reader's cursor hides new mail. Returns the next id.
    pub async fn move_ids_ahead(data_dir: &Path, now: Timestamp) -> Result<i64> {
        let store = Self::open(data_dir)?;
        // The tail can have no gap, so it is emptied first.
        store.index_if(|_| true).await?;
        let count = LEAST_LEAP.max((now.0 - LEAP_EPOCH.0) / MICROS_PER_ID);
        let moving = store.write(move |batch| {
            // Not a sum with the count, so that ids fit a double after any number of restores.
            let watermark = count.max(batch.memory.tail.last_id() + LEAST_LEAP);
            batch.db.run("UPDATE totals SET watermark = ?", [watermark])?;
            batch.after_commit(move |memory| memory.tail.advance(watermark));
            rooms::skip_numbers(batch, count as u64);
            Ok(watermark + 1)
        });
        let next_id = moving.await?;
        // Closing would empty the log too, but says nothing if that fails.
        store.empty_log().await?;
        store.close().await;
        Ok(next_id)
    }
}
