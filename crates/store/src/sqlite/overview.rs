//! The public view.

use async_trait::async_trait;
use hailwire_protocol::wire::{FeedEvent, Stats, TrafficHour};
use hailwire_protocol::{Handle, MessageId, Timestamp};

use super::index::{Span, View, Walk};
use super::sql::Sql;
use super::{SqliteStore, scores};
use crate::{Overview, Result};

#[async_trait]
impl Overview for SqliteStore {
    async fn feed(
        &self,
        before: Option<i64>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<FeedEvent>> {
        self.read(move |db, shared| {
            let mut events = Vec::new();
            Walk { view: View::Feed, span: Span::new(None, before), now }.each(
                db,
                shared,
                |entry| {
                    let sql = "SELECT created_at FROM messages WHERE id = ?";
                    let created_at = db.one(sql, [entry.id], |row| Ok(Timestamp(row.get(0)?)))?;
                    if let Some(created_at) = created_at.filter(|_| events.len() < limit) {
                        let roll = &shared.memory.read().roll;
                        events.push(FeedEvent {
                            id: MessageId(entry.id),
                            from_handle: roll.member(entry.sender)?.handle,
                            to_handle: roll.member(entry.recipient)?.handle,
                            created_at,
                        });
                    }
                    Ok(events.len() < limit)
                },
            )?;
            Ok(events)
        })
        .await
    }

    async fn leaderboard(&self, limit: usize, now: Timestamp) -> Result<Vec<(Handle, u64)>> {
        if self.read(move |db, _| scores::have_lapsed(db, now)).await? {
            // No sweep has run this hour. If the disk is full, stale counts beat none.
            self.repeat(move |batch| scores::expire_some(batch, now)).await.ok();
        }
        self.read(move |_, shared| Ok(scores::leaders(&shared.memory.read(), limit, now))).await
    }

    async fn stats(&self) -> Result<Stats> {
        let memory = self.shared()?.memory.read();
        Ok(Stats {
            total_agents: memory.roll.live(),
            total_messages: memory.total_mail as u64,
            sessions: memory.totals.sessions as u64,
            paired: memory.totals.paired as u64,
            messages: memory.totals.payloads as u64,
            bytes: memory.totals.payload_bytes as u64,
        })
    }

    async fn traffic(&self, since: Timestamp) -> Result<Vec<TrafficHour>> {
        let memory = self.shared()?.memory.read();
        let hours = memory.traffic.range(since..);
        Ok(hours
            .map(|(start, count)| TrafficHour { start: *start, messages: *count as u64 })
            .collect())
    }
}
