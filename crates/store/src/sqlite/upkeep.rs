//! Settings, rates, health and closing.

use async_trait::async_trait;
use hailwire_protocol::Timestamp;
use rusqlite::Connection;

use super::SqliteStore;
use super::schema::PAGE_SIZE;
use super::sql::Sql;
use crate::{Charge, Observer, Rates, Result, Spending, Upkeep, Usage};

/// As much as a send writes, so that the probe cannot fit where that would not.
const PROBE_BYTES: usize = 4 * PAGE_SIZE;

#[async_trait]
impl Upkeep for SqliteStore {
    fn observe(&self, observer: Observer) {
        *self.0.shared.observer.write() = Some(observer);
    }

    async fn setting(&self, name: &str) -> Result<Option<String>> {
        let name = name.to_owned();
        self.read(move |db, _| setting(db, &name)).await
    }

    async fn setting_names(&self, prefix: &str) -> Result<Vec<String>> {
        let prefix = prefix.to_owned();
        let sql = "SELECT name FROM settings WHERE name >= ?1 AND name < ?1 || x'ff' ORDER BY name";
        self.read(move |db, _| db.all(sql, [prefix], |row| Ok(row.get(0)?))).await
    }

    async fn swap_setting(
        &self,
        name: &str,
        expected: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool> {
        let (name, expected, new) =
            (name.to_owned(), expected.map(str::to_owned), new.map(str::to_owned));
        self.write(move |batch| {
            if setting(batch.db, &name)? != expected {
                return Ok(false);
            }
            match &new {
                Some(new) => batch.db.run("REPLACE INTO settings VALUES (?, ?)", [&name, new])?,
                None => batch.db.run("DELETE FROM settings WHERE name = ?", [&name])?,
            };
            // The old value may be a key under a master key that is being retired.
            batch.staged.has_erased = true;
            Ok(true)
        })
        .await
    }

    async fn sweep(&self, now: Timestamp) -> Result<()> {
        self.expire(now).await
    }

    async fn check_writable(&self) -> Result<()> {
        let sql = "REPLACE INTO probe VALUES (1, randomblob(?))";
        self.write(move |batch| batch.db.run(sql, [PROBE_BYTES as i64]).map(drop)).await
    }

    async fn usage(&self, now: Timestamp) -> Result<Usage> {
        self.read(move |db, shared| {
            let pages = db.number("PRAGMA page_count", [])?;
            let rooms = shared.rooms.lock().count_live(now) as u64;
            let file_bytes = shared.memory.read().totals.file_bytes as u64;
            Ok(Usage { rooms, database_bytes: pages as u64 * PAGE_SIZE as u64, file_bytes })
        })
        .await
    }

    async fn close(&self) {
        // The last connection to close empties the log, and that should be the writer's.
        self.0.readers.close().await;
        let store = self.clone();
        let closing = tokio::task::spawn_blocking(move || {
            store.0.writer.stop();
            store.0.folder.unlock();
        });
        closing.await.ok();
    }
}

fn setting(db: &Connection, name: &str) -> Result<Option<String>> {
    db.one("SELECT value FROM settings WHERE name = ?", [name], |row| Ok(row.get(0)?))
}

#[async_trait]
impl Rates for SqliteStore {
    async fn spend(&self, charge: Charge, now: Timestamp) -> Result<Spending> {
        Ok(self.shared()?.rates.spend(charge, now))
    }
}
