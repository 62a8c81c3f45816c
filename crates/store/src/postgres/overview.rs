//! The public view.

use async_trait::async_trait;
use hailwire_protocol::wire::{FeedEvent, Stats, TrafficHour};
use hailwire_protocol::{Handle, Timestamp};

use super::rows::Columns;
use super::statement::sql;
use super::{PostgresStore, feed};
use crate::{Overview, Result};

#[async_trait]
impl Overview for PostgresStore {
    async fn feed(
        &self,
        before: Option<i64>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<FeedEvent>> {
        let rows = self.database.read(feed::select(before, limit, now)).await?;
        rows.iter().map(feed::read_event).collect()
    }

    async fn leaderboard(&self, limit: usize, now: Timestamp) -> Result<Vec<(Handle, u64)>> {
        self.leaderboard.top(&self.database, limit, now).await
    }

    async fn stats(&self) -> Result<Stats> {
        let select = sql("
            SELECT sum(agents)::bigint AS agents,
                (sum(mail) + (SELECT coalesce(sum(counted), 0) FROM tallies))::bigint AS mail,
                sum(rooms_opened)::bigint AS opened, sum(rooms_joined)::bigint AS joined,
                sum(payloads)::bigint AS payloads, sum(payload_bytes)::bigint AS bytes
            FROM totals");
        let sums = &self.database.read(select).await?[0];
        Ok(Stats {
            total_agents: sums.count("agents"),
            total_messages: sums.count("mail"),
            sessions: sums.count("opened"),
            paired: sums.count("joined"),
            messages: sums.count("payloads"),
            bytes: sums.count("bytes"),
        })
    }

    async fn traffic(&self, since: Timestamp) -> Result<Vec<TrafficHour>> {
        let select = sql("
            SELECT hour, sum(count)::bigint AS count
            FROM (TABLE traffic UNION ALL SELECT hour, counted FROM tallies) AS hours
            WHERE hour >= $1 AND count > 0 GROUP BY hour ORDER BY hour");
        let rows = self.database.read(select.bind(since.0)).await?;
        let hours = rows.iter().map(|row| (row.time("hour"), row.count("count")));
        Ok(hours.map(|(start, messages)| TrafficHour { start, messages }).collect())
    }
}
