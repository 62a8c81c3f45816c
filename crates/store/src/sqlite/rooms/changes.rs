//! The writes of rooms. Each works on the batch's copy of its room.

use hailwire_protocol::Timestamp;

use super::stored::StoredRoom;
use crate::sqlite::batch::Batch;
use crate::sqlite::contents::Extent;
use crate::sqlite::files;
use crate::{
    Change, NewPayload, Result, Room, RoomAction, RoomEffect, RoomKey, RoomOutcome, RoomRefusal,
};

impl Batch<'_> {
    /// A copy of the room as this batch has left it.
    fn room(&self, key: RoomKey) -> Option<StoredRoom> {
        let staged = self.staged.rooms.changed.get(&key).cloned();
        staged.unwrap_or_else(|| self.shared.rooms.lock().get(key).cloned())
    }

    pub fn has_room(&self, key: RoomKey) -> bool {
        self.room(key).is_some()
    }

    fn has_space_for_room(&self, most: usize, now: Timestamp) -> bool {
        let (rooms, changed) = (self.shared.rooms.lock(), &self.staged.rooms.changed);
        // Far from the limit, nothing needs counting.
        rooms.count() + changed.len() < most || {
            let were_live = changed.keys().filter(|key| rooms.live(**key, now).is_some());
            let are_live = changed.values().flatten().filter(|stored| stored.room.deadline() > now);
            rooms.count_live(now) - were_live.count() + are_live.count() < most
        }
    }
}

pub fn open(
    batch: &mut Batch<'_>,
    key: RoomKey,
    room: &Room,
    most: usize,
    now: Timestamp,
) -> Result<bool> {
    if batch.has_room(key) || !batch.has_space_for_room(most, now) {
        return Ok(false);
    }
    let stored = StoredRoom::insert(batch.db, key, room.clone())?;
    batch.staged.rooms.changed.insert(key, Some(stored));
    batch.staged.totals.sessions += 1;
    Ok(true)
}

pub fn apply(
    batch: &mut Batch<'_>,
    key: RoomKey,
    action: &RoomAction,
    now: Timestamp,
) -> Result<RoomOutcome> {
    let Some(mut stored) = batch.room(key) else { return Ok(Err(RoomRefusal::Gone)) };
    let earlier = match action {
        RoomAction::Send(NewPayload { memory: Some(memory), .. }) => {
            stored.recall(batch.db, *memory)?
        }
        _ => None,
    };
    let texts: Vec<_> = stored.texts().collect();
    let outcome = stored.room.apply(action, earlier, now);
    match (&outcome, action) {
        (Ok(RoomEffect::Joined), _) => batch.staged.totals.paired += 1,
        (Ok(RoomEffect::Stored(number)), RoomAction::Send(payload)) => {
            store(batch, &mut stored, payload, *number)?;
        }
        (Ok(RoomEffect::Removed(settled)), _) if !settled.is_empty() => {
            stored.texts_at.clear();
            for (number, extent) in texts {
                if settled.contains(&number) {
                    erase(batch, extent)?;
                } else {
                    stored.texts_at.push(extent.at);
                }
            }
        }
        (Ok(RoomEffect::Closed), _) => return end(batch, key, &stored).map(|()| outcome),
        _ => return Ok(outcome),
    }
    batch.staged.rooms.changed.insert(key, Some(stored));
    batch.staged.changes.push(Change::Room(key));
    Ok(outcome)
}

fn store(
    batch: &mut Batch<'_>,
    stored: &mut StoredRoom,
    payload: &NewPayload,
    number: u64,
) -> Result<()> {
    let extent = batch.staged.payload_bytes.append(batch.db, &[payload.text.as_bytes()])?;
    stored.texts_at.push(extent.at);
    batch.staged.rooms.cache(extent, &payload.text);
    batch.staged.totals.payloads += 1;
    batch.staged.totals.payload_bytes += extent.length;
    payload.memory.map_or(Ok(()), |memory| stored.remember(batch.db, memory, number))
}

fn erase(batch: &mut Batch<'_>, extent: Extent) -> Result<()> {
    batch.staged.has_erased = true;
    batch.staged.rooms.uncache(extent);
    batch.staged.payload_bytes.erase(batch.db, extent)
}

fn end(batch: &mut Batch<'_>, key: RoomKey, stored: &StoredRoom) -> Result<()> {
    stored.texts().try_for_each(|(_, extent)| erase(batch, extent))?;
    stored.delete(batch.db)?;
    files::expire_with_room(batch.db, key)?;
    batch.staged.has_erased = true;
    batch.staged.rooms.changed.insert(key, None);
    batch.staged.changes.push(Change::Room(key));
    Ok(())
}

/// Ends some of the rooms whose deadline has come. Returns whether there were any.
pub fn expire_some(batch: &mut Batch<'_>, slice: usize, now: Timestamp) -> Result<bool> {
    let ended: Vec<_> = batch.shared.rooms.lock().ended(now).take(slice).collect();
    for key in &ended {
        if !batch.is_full()
            && let Some(stored) = batch.room(*key)
            && stored.room.deadline() <= now
        {
            end(batch, *key, &stored)?;
        }
    }
    Ok(!ended.is_empty())
}

pub fn save_touches(batch: &mut Batch<'_>) -> Result<()> {
    let touched = batch.shared.rooms.lock().unsaved_touches();
    for key in touched {
        let stored = batch.room(key);
        batch.staged.rooms.changed.insert(key, stored);
    }
    Ok(())
}

/// Leaves a gap before the next payload of every room.
pub fn skip_numbers(batch: &mut Batch<'_>, gap: u64) {
    let all: Vec<_> = batch.shared.rooms.lock().ended(Timestamp(i64::MAX)).collect();
    for key in all {
        if let Some(mut stored) = batch.room(key) {
            stored.room.last_number += gap;
            batch.staged.rooms.changed.insert(key, Some(stored));
        }
    }
}
