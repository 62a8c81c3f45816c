//! A room as it is stored: its row, where its texts lie, and the keys of its payloads.

use hailwire_protocol::Sha256;
use rusqlite::{Connection, Row};

use crate::sqlite::contents::{Extent, Stream};
use crate::sqlite::sql::{Columns, Sql, damaged, pack, unpack};
use crate::{EarlierPayload, PayloadMemory, Result, Room, RoomKey, to_json, word_of};

/// A room's row gathers this many keys before they are filed, so that they share a page's write.
const RECENT_KEYS: usize = 64;

#[derive(Clone)]
pub struct StoredRoom {
    pub id: i64,
    pub room: Room,
    /// Where the text of each of `room.pending` begins.
    pub texts_at: Vec<i64>,
    /// Key, fingerprint and number. A word of each hash is plenty among one room's payloads.
    recent_keys: Vec<[i64; 3]>,
}

impl StoredRoom {
    pub fn insert(db: &Connection, key: RoomKey, room: Room) -> Result<Self> {
        db.run("INSERT INTO rooms VALUES (NULL, ?, ?, x'', x'')", (key.0, to_json(&room)))?;
        Ok(Self { id: db.last_insert_rowid(), room, texts_at: Vec::new(), recent_keys: Vec::new() })
    }

    pub fn load_all(db: &Connection) -> Result<Vec<(RoomKey, Self)>> {
        let sql = "SELECT id, room, texts_at, recent_keys, key FROM rooms";
        db.all(sql, [], |row| Ok((Sha256(row.get(4)?), Self::from_row(row)?)))
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            room: row.json(1)?,
            texts_at: unpack(row.bytes(2)?).map(|[at]| at).collect(),
            recent_keys: unpack(row.bytes(3)?).collect(),
        })
    }

    pub fn save(&self, db: &Connection) -> Result<()> {
        let texts_at = pack(self.texts_at.iter().map(|at| [*at]));
        let recent_keys = pack(self.recent_keys.iter().copied());
        let sql = "UPDATE rooms SET room = ?, texts_at = ?, recent_keys = ? WHERE id = ?";
        db.run(sql, (to_json(&self.room), texts_at, recent_keys, self.id)).map(drop)
    }

    pub fn delete(&self, db: &Connection) -> Result<()> {
        db.run("DELETE FROM payload_keys WHERE room = ?", [self.id])?;
        db.run("DELETE FROM rooms WHERE id = ?", [self.id]).map(drop)
    }

    /// The number of each pending payload, and where its text lies.
    pub fn texts(&self) -> impl Iterator<Item = (u64, Extent)> {
        let places = self.room.pending.iter().zip(&self.texts_at);
        places
            .map(|(payload, at)| (payload.number, Extent { at: *at, length: payload.bytes as i64 }))
    }

    /// Reads the row anew with the texts, since memory may still list one that is already erased.
    pub fn read_texts(
        db: &Connection,
        id: i64,
        key: RoomKey,
        numbers: &[u64],
    ) -> Result<Vec<(u64, String)>> {
        let _snapshot = db.unchecked_transaction()?;
        let sql = "SELECT id, room, texts_at, recent_keys FROM rooms WHERE id = ? AND key = ?";
        let stored = db.one(sql, (id, key.0), Self::from_row)?;
        let is_wanted = |number| numbers.contains(&number);
        stored.map_or(Ok(Vec::new()), |stored| stored.texts_among(db, is_wanted))
    }

    /// The pending payloads whose numbers are wanted.
    pub fn texts_among(
        &self,
        db: &Connection,
        is_wanted: impl Fn(u64) -> bool,
    ) -> Result<Vec<(u64, String)>> {
        let read = |(number, extent)| {
            let text = String::from_utf8(Stream::PAYLOADS.read(db, extent)?);
            Ok((number, text.map_err(|_| damaged("a payload"))?))
        };
        self.texts().filter(|(number, _)| is_wanted(*number)).map(read).collect()
    }

    /// Key, fingerprint and number of every remembered payload.
    pub fn all_keys(&self, db: &Connection) -> Result<Vec<[i64; 3]>> {
        let sql = "SELECT key, fingerprint, number FROM payload_keys WHERE room = ?";
        let filed = db.all(sql, [self.id], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?;
        Ok([&filed[..], &self.recent_keys].concat())
    }

    pub fn recall(&self, db: &Connection, memory: PayloadMemory) -> Result<Option<EarlierPayload>> {
        let key = word_of(memory.key);
        let mut earlier = self.recent_keys.iter().find(|recent| recent[0] == key).copied();
        if earlier.is_none() && self.room.last_number >= RECENT_KEYS as u64 {
            let sql = "SELECT fingerprint, number FROM payload_keys WHERE room = ? AND key = ?";
            earlier = db.one(sql, [self.id, key], |row| Ok([key, row.get(0)?, row.get(1)?]))?;
        }
        Ok(earlier.map(|[_, word, number]| EarlierPayload::from_word(word, number as u64, memory)))
    }

    pub fn remember(&mut self, db: &Connection, memory: PayloadMemory, number: u64) -> Result<()> {
        self.recent_keys.push([word_of(memory.key), word_of(memory.fingerprint), number as i64]);
        if self.recent_keys.len() >= RECENT_KEYS {
            for [key, fingerprint, number] in self.recent_keys.drain(..) {
                let sql = "INSERT INTO payload_keys VALUES (?, ?, ?, ?)";
                db.run(sql, [self.id, key, fingerprint, number])?;
            }
        }
        Ok(())
    }
}
