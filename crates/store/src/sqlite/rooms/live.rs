//! The rooms in memory, and a batch's copies of those that it changes.

use std::collections::{BTreeMap, HashMap, HashSet};

use hailwire_protocol::Timestamp;
use hailwire_protocol::wire::Seat;
use rusqlite::Connection;

use super::stored::StoredRoom;
use super::texts::LARGEST_CACHED;
use crate::sqlite::contents::Extent;
use crate::sqlite::memory::Shared;
use crate::{Result, Room, RoomKey, Touch};

/// Every room that has not been closed or swept.
pub struct LiveRooms {
    rooms: HashMap<RoomKey, StoredRoom>,
    unsaved_touches: HashSet<RoomKey>,
}

impl LiveRooms {
    pub fn load(db: &Connection) -> Result<Self> {
        let rooms = StoredRoom::load_all(db)?.into_iter().collect();
        Ok(Self { rooms, unsaved_touches: HashSet::new() })
    }

    pub(super) fn get(&self, key: RoomKey) -> Option<&StoredRoom> {
        self.rooms.get(&key)
    }

    pub fn live(&self, key: RoomKey, now: Timestamp) -> Option<&Room> {
        self.get(key).map(|stored| &stored.room).filter(|room| room.deadline() > now)
    }

    /// Counts those too that have ended and are not yet swept.
    pub(super) fn count(&self) -> usize {
        self.rooms.len()
    }

    pub fn count_live(&self, now: Timestamp) -> usize {
        self.count() - self.ended(now).count()
    }

    pub(super) fn ended(&self, now: Timestamp) -> impl Iterator<Item = RoomKey> {
        let ended = self.rooms.iter().filter(move |(_, stored)| stored.room.deadline() <= now);
        ended.map(|(key, _)| *key)
    }

    pub(super) fn touch(&mut self, key: RoomKey, touch: Touch) {
        if let Some(stored) = self.rooms.get_mut(&key) {
            stored.room.touch(touch);
            self.unsaved_touches.insert(key);
        }
    }

    pub fn has_unsaved_touches(&self) -> bool {
        !self.unsaved_touches.is_empty()
    }

    pub(super) fn unsaved_touches(&self) -> Vec<RoomKey> {
        self.unsaved_touches.iter().copied().collect()
    }

    /// Replaces a room with its saved copy, keeping the touches that came since the copy was made.
    fn replace(&mut self, key: RoomKey, mut saved: StoredRoom) {
        let signs_of_life = |room: &Room| (room.idle_at, room.opener, room.joiner);
        let as_saved = signs_of_life(&saved.room);
        if let Some(StoredRoom { room, .. }) = self.rooms.get(&key) {
            for seat in [Seat::A, Seat::B] {
                let active_until = room.occupant(seat).map(|occupant| occupant.active_until);
                let active_until = active_until.unwrap_or_default();
                saved.room.touch(Touch { seat, idle_at: room.idle_at, active_until });
            }
        }
        if signs_of_life(&saved.room) == as_saved {
            self.unsaved_touches.remove(&key);
        }
        self.rooms.insert(key, saved);
    }
}

/// What a batch has done to rooms.
#[derive(Default)]
pub struct StagedRooms {
    /// `None` for a room that it has ended.
    pub(super) changed: BTreeMap<RoomKey, Option<StoredRoom>>,
    /// The texts that it has added, and with `None` erased, by where they begin.
    texts: Vec<(i64, Option<String>)>,
}

impl StagedRooms {
    pub(super) fn cache(&mut self, extent: Extent, text: &str) {
        if (1..=LARGEST_CACHED).contains(&text.len()) {
            self.texts.push((extent.at, Some(text.to_owned())));
        }
    }

    pub(super) fn uncache(&mut self, extent: Extent) {
        self.texts.push((extent.at, None));
    }

    /// Writes each changed room once.
    pub fn flush(&self, db: &Connection) -> Result<()> {
        self.changed.values().flatten().try_for_each(|stored| stored.save(db))
    }

    pub fn publish(self, shared: &Shared) {
        for (at, text) in self.texts {
            match text {
                Some(text) => shared.texts.insert(at, text),
                None => shared.texts.remove(at),
            }
        }
        let mut rooms = shared.rooms.lock();
        for (key, stored) in self.changed {
            if let Some(stored) = stored {
                rooms.replace(key, stored);
            } else {
                rooms.rooms.remove(&key);
                rooms.unsaved_touches.remove(&key);
            }
        }
    }
}
