//! Settings, health and shutdown.

use async_trait::async_trait;
use hailwire_protocol::Timestamp;

use super::rows::{Columns, count, first};
use super::statement::{Statement, sql};
use super::totals::Totals;
use super::{PostgresStore, rooms, sweep};
use crate::{Observer, Result, Upkeep, Usage};

/// It has a row if the name was free.
pub(super) fn insert_setting<'a>(name: &'a str, value: &'a str) -> Statement<'a> {
    sql("INSERT INTO settings VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1")
        .bind(name.as_bytes())
        .bind(value.as_bytes())
}

#[async_trait]
impl Upkeep for PostgresStore {
    fn observe(&self, observer: Observer) {
        self.database.changes.observe(observer);
    }

    async fn setting(&self, name: &str) -> Result<Option<String>> {
        let select = sql("SELECT value FROM settings WHERE name = $1").bind(name.as_bytes());
        first(&self.database.read(select).await?, |row| row.string("value"))
    }

    async fn setting_names(&self, prefix: &str) -> Result<Vec<String>> {
        // No UTF-8 has the byte ff.
        let select = sql(r"
            SELECT name FROM settings WHERE name >= $1 AND name < $1 || '\xff'::bytea
            ORDER BY name");
        let rows = self.database.read(select.bind(prefix.as_bytes())).await?;
        rows.iter().map(|row| row.string("name")).collect()
    }

    async fn swap_setting(
        &self,
        name: &str,
        expected: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool> {
        let swap = match (expected, new) {
            (None, None) => return Ok(self.setting(name).await?.is_none()),
            (None, Some(new)) => insert_setting(name, new),
            (Some(expected), None) => {
                sql("DELETE FROM settings WHERE name = $1 AND value = $2 RETURNING 1")
                    .bind(name.as_bytes())
                    .bind(expected.as_bytes())
            }
            (Some(expected), Some(new)) => {
                sql("UPDATE settings SET value = $3 WHERE name = $1 AND value = $2 RETURNING 1")
                    .bind(name.as_bytes())
                    .bind(expected.as_bytes())
                    .bind(new.as_bytes())
            }
        };
        Ok(!self.database.write(swap).await?.is_empty())
    }

    async fn sweep(&self, now: Timestamp) -> Result<()> {
        sweep::sweep(&self.database, now).await?;
        self.leaderboard.update(&self.database, now).await
    }

    /// A real commit, so that it also finds out a full disk or a missing synchronous standby.
    async fn check_writable(&self) -> Result<()> {
        self.database.write(Totals::default().write()).await.map(drop)
    }

    async fn usage(&self, now: Timestamp) -> Result<Usage> {
        let database = sql("SELECT pg_database_size(current_database()) AS count");
        let files = sql("SELECT sum(file_bytes)::bigint AS count FROM totals");
        let mut session = self.database.session().await?;
        let counts = session.run([rooms::count_live(now), database, files]).await?;
        let [rooms, database_bytes, file_bytes] = counts.map(|rows| count(&rows));
        Ok(Usage { rooms, database_bytes, file_bytes })
    }

    async fn close(&self) {
        self.lanes.close().await;
        self.database.close().await;
        self.tasks.lock().abort_all();
    }
}
