//! Rooms. All of them are in memory, with their small payloads, so that only writes wait.

mod changes;
mod live;
mod stored;
mod texts;

use async_trait::async_trait;
use hailwire_protocol::Timestamp;

pub use self::changes::{expire_some, save_touches, skip_numbers};
pub use self::live::{LiveRooms, StagedRooms};
pub use self::stored::StoredRoom;
pub use self::texts::TextCache;
use super::SqliteStore;
use crate::{Result, Room, RoomAction, RoomKey, RoomOutcome, Rooms, Touch};

#[async_trait]
impl Rooms for SqliteStore {
    async fn open_room(
        &self,
        key: RoomKey,
        room: Room,
        most: usize,
        now: Timestamp,
    ) -> Result<bool> {
        self.write(move |batch| changes::open(batch, key, &room, most, now)).await
    }

    async fn room(&self, key: RoomKey, now: Timestamp) -> Result<Option<Room>> {
        Ok(self.shared()?.rooms.lock().live(key, now).cloned())
    }

    async fn touch_room(&self, key: RoomKey, touch: Touch) {
        self.0.shared.rooms.lock().touch(key, touch);
    }

    async fn change_room(
        &self,
        key: RoomKey,
        action: RoomAction,
        now: Timestamp,
    ) -> Result<RoomOutcome> {
        self.write(move |batch| changes::apply(batch, key, &action, now)).await
    }

    async fn payloads(&self, key: RoomKey, numbers: Vec<u64>) -> Result<Vec<(u64, String)>> {
        let shared = self.shared()?;
        let (id, cached) = {
            let rooms = shared.rooms.lock();
            let Some(stored) = rooms.get(key) else { return Ok(Vec::new()) };
            let texts = stored.texts().filter(|(number, _)| numbers.contains(number));
            let cached = texts.map(|(number, extent)| Some((number, shared.texts.get(extent)?)));
            (stored.id, cached.collect())
        };
        match cached {
            Some(payloads) => Ok(payloads),
            None => self.read(move |db, _| StoredRoom::read_texts(db, id, key, &numbers)).await,
        }
    }
}
