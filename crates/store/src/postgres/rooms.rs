//! Rooms. A change locks the room's row, applies the shared rule and writes its effect.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hailwire_protocol::Timestamp;
use tokio::time::timeout;
use tokio_postgres::Row;

use super::locks::Lock;
use super::rows::{Columns, count, first};
use super::session::Database;
use super::statement::{Statement, bigint, sql};
use super::totals::Totals;
use super::{PostgresStore, files};
use crate::{
    Change, EarlierPayload, PayloadMemory, Result, Room, RoomAction, RoomEffect, RoomKey,
    RoomOutcome, RoomRefusal, Rooms, Touch, to_json, word_of,
};

/// A touch that takes longer goes on without its caller, who has a deadline of its own to keep.
const TOUCH_WAIT: Duration = Duration::from_secs(1);

/// Counts the live rooms as those stored less the few that have ended and await the sweep.
pub(super) fn count_live(now: Timestamp) -> Statement<'static> {
    sql("SELECT (SELECT sum(rooms_opened - rooms_erased) FROM totals)::bigint
        - (SELECT count(*) FROM rooms WHERE expires_at <= $1) AS count")
    .bind(now.0)
}

pub(super) fn save(key: RoomKey, room: &Room) -> Statement<'static> {
    sql("INSERT INTO rooms VALUES ($1, $2, $3)
        ON CONFLICT (key) DO UPDATE SET expires_at = $2, room = $3")
    .bind(key.0.to_vec())
    .bind(room.deadline().0)
    .bind(to_json(room))
}

pub(super) fn lock(key: RoomKey) -> Statement<'static> {
    sql("SELECT room FROM rooms WHERE key = $1 FOR UPDATE").bind(key.0.to_vec())
}

/// Erases rooms that have been locked, with their payloads, and expires their files.
pub(super) fn erase(keys: Vec<Vec<u8>>) -> Vec<Statement<'static>> {
    let erased = Totals { rooms_erased: bigint(keys.len()), ..Totals::default() };
    let delete = sql("DELETE FROM rooms WHERE key = ANY ($1)").bind_each(keys.clone());
    vec![delete, files::expire_with_rooms(keys), erased.add()]
}

pub(super) fn insert_payload(key: RoomKey, number: u64, text: &str) -> Statement<'_> {
    sql("INSERT INTO payloads VALUES ($1, $2, $3)")
        .bind(key.0.to_vec())
        .bind(bigint(number))
        .bind(text.as_bytes())
}

/// `key` and `fingerprint` are a word of each hash, which is plenty among one room's payloads.
pub(super) fn insert_memory(
    room: RoomKey,
    key: i64,
    fingerprint: i64,
    number: u64,
) -> Statement<'static> {
    sql("INSERT INTO payload_memories VALUES ($1, $2, $3, $4)")
        .bind(room.0.to_vec())
        .bind(key)
        .bind(fingerprint)
        .bind(bigint(number))
}

fn read_room(row: &Row) -> Result<Room> {
    row.json("room")
}

fn read_memory(row: &Row, offered: PayloadMemory) -> EarlierPayload {
    EarlierPayload::from_word(row.get("fingerprint"), row.count("number"), offered)
}

fn writes<'a>(
    key: RoomKey,
    room: &Room,
    action: &'a RoomAction,
    effect: &RoomEffect,
) -> Vec<Statement<'a>> {
    match (effect, action) {
        (RoomEffect::Joined, _) => {
            vec![save(key, room), Totals { rooms_joined: 1, ..Totals::default() }.add()]
        }
        (&RoomEffect::Stored(number), RoomAction::Send(payload)) => {
            let mut writes = vec![save(key, room), insert_payload(key, number, &payload.text)];
            writes.extend(payload.memory.map(|memory| {
                insert_memory(key, word_of(memory.key), word_of(memory.fingerprint), number)
            }));
            let payload_bytes = bigint(payload.text.len());
            writes.push(Totals { payloads: 1, payload_bytes, ..Totals::default() }.add());
            writes
        }
        (RoomEffect::Removed(numbers), _) if !numbers.is_empty() => {
            let delete = sql("DELETE FROM payloads WHERE room = $1 AND number = ANY ($2)")
                .bind(key.0.to_vec())
                .bind_each(numbers.iter().copied().map(bigint));
            vec![save(key, room), delete]
        }
        (RoomEffect::Closed, _) => erase(vec![key.0.to_vec()]),
        _ => Vec::new(),
    }
}

async fn write_touch(database: &Database, key: RoomKey, touch: Touch) -> Result<()> {
    let mut session = database.session().await?;
    let [_, room] = session.begin([sql("SET LOCAL synchronous_commit = off"), lock(key)]).await?;
    let Some(mut room) = first(&room, read_room)? else { return Ok(()) };
    room.touch(touch);
    session.commit(vec![save(key, &room)], Vec::new()).await
}

#[async_trait]
impl Rooms for PostgresStore {
    async fn open_room(
        &self,
        key: RoomKey,
        room: Room,
        most: usize,
        now: Timestamp,
    ) -> Result<bool> {
        let mut session = self.database.session().await?;
        let [_, live] = session.begin([Lock::Rooms.take(), count_live(now)]).await?;
        if count(&live) >= most as u64 {
            return Ok(false);
        }
        let opened = Totals { rooms_opened: 1, ..Totals::default() };
        session.commit(vec![save(key, &room), opened.add()], Vec::new()).await?;
        Ok(true)
    }

    async fn room(&self, key: RoomKey, now: Timestamp) -> Result<Option<Room>> {
        let select = sql("SELECT room FROM rooms WHERE key = $1").bind(&key.0[..]);
        let room = first(&self.database.read(select).await?, read_room)?;
        Ok(room.filter(|room| room.deadline() > now))
    }

    async fn touch_room(&self, key: RoomKey, touch: Touch) {
        let database = Arc::clone(&self.database);
        let writing = tokio::spawn(async move {
            if let Err(error) = write_touch(&database, key, touch).await {
                tracing::debug!(%error, "a room's sign of life was not recorded");
            }
        });
        drop(timeout(TOUCH_WAIT, writing).await);
    }

    async fn change_room(
        &self,
        key: RoomKey,
        action: RoomAction,
        now: Timestamp,
    ) -> Result<RoomOutcome> {
        let memory = if let RoomAction::Send(payload) = &action { payload.memory } else { None };
        let earlier = sql("SELECT * FROM payload_memories WHERE room = $1 AND key = $2")
            .bind(&key.0[..])
            .bind(memory.map(|memory| word_of(memory.key)))
            .only_if(memory.is_some());
        let mut session = self.database.session().await?;
        let [room, earlier] = session.begin([lock(key), earlier]).await?;
        let Some(mut room) = first(&room, read_room)? else { return Ok(Err(RoomRefusal::Gone)) };
        let earlier = earlier.first().zip(memory).map(|(row, memory)| read_memory(row, memory));
        let outcome = room.apply(&action, earlier, now);
        let writes = outcome.as_ref().map(|effect| writes(key, &room, &action, effect));
        if let Some(writes) = writes.ok().filter(|writes| !writes.is_empty()) {
            session.commit(writes, vec![Change::Room(key)]).await?;
        }
        Ok(outcome)
    }

    async fn payloads(&self, key: RoomKey, numbers: Vec<u64>) -> Result<Vec<(u64, String)>> {
        let select = sql("
            SELECT number, text FROM payloads WHERE room = $1 AND number = ANY ($2)
            ORDER BY number")
        .bind(&key.0[..])
        .bind_each(numbers.into_iter().map(bigint));
        let rows = self.database.read(select).await?;
        rows.iter().map(|row| Ok((row.count("number"), row.string("text")?))).collect()
    }
}
