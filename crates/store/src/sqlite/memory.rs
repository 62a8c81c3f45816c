//! What the store keeps in memory. All but the rates is on disk too, and is loaded at the start.

use std::collections::BTreeMap;

use hailwire_protocol::Timestamp;
use parking_lot::{Mutex, RwLock};
use rusqlite::Connection;

use super::contents::{End, Stream};
use super::index::{Recent, Tail};
use super::roll::Roll;
use super::rooms::{LiveRooms, TextCache};
use super::sql::{Sql, damaged};
use crate::{Observer, RateTable, Result, hour_of};

/// What the writer and the readers share.
pub struct Shared {
    pub memory: RwLock<Memory>,
    /// Apart from `memory`, because reads touch rooms.
    pub rooms: Mutex<LiveRooms>,
    pub texts: TextCache,
    pub rates: RateTable,
    pub observer: RwLock<Option<Observer>>,
}

impl Shared {
    pub fn load(db: &Connection) -> Result<Self> {
        Ok(Self {
            memory: RwLock::new(Memory::load(db)?),
            rooms: Mutex::new(LiveRooms::load(db)?),
            texts: TextCache::default(),
            rates: RateTable::default(),
            observer: RwLock::default(),
        })
    }
}

/// What only the writer changes.
pub struct Memory {
    pub roll: Roll,
    pub tail: Tail,
    pub totals: Totals,
    /// The mail that counts in the totals: ever, and by the hour.
    pub total_mail: i64,
    pub traffic: BTreeMap<Timestamp, i64>,
    pub mail_bytes: End,
    pub payload_bytes: End,
}

impl Memory {
    fn load(db: &Connection) -> Result<Self> {
        let watermark = db.number("SELECT watermark FROM totals", [])?;
        let hours = "SELECT hour, messages FROM traffic";
        let traffic = db.all(hours, [], |row| Ok((Timestamp(row.get(0)?), row.get(1)?)))?;
        let mut memory = Self {
            roll: Roll::load(db)?,
            tail: Tail::after(watermark),
            totals: Totals::load(db)?,
            total_mail: db.number("SELECT mail FROM totals", [])?,
            traffic: traffic.into_iter().collect(),
            mail_bytes: End::load(db, Stream::MAIL)?,
            payload_bytes: End::load(db, Stream::PAYLOADS)?,
        };
        for message in Tail::load(db, watermark, &memory.roll)? {
            memory.roll.member_mut(message.entry.sender)?.weight += message.weight;
            memory.add_mail(message);
        }
        Ok(memory)
    }

    pub fn add_mail(&mut self, message: Recent) {
        if message.counts_in_totals {
            self.total_mail += 1;
            *self.traffic.entry(hour_of(message.created_at)).or_default() += 1;
        }
        self.tail.push(message);
    }
}

/// The counts that are saved by the commit that changes them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Totals {
    pub sessions: i64,
    pub paired: i64,
    pub payloads: i64,
    pub payload_bytes: i64,
    pub file_bytes: i64,
}

impl Totals {
    fn load(db: &Connection) -> Result<Self> {
        let sql = "SELECT sessions, paired, payloads, payload_bytes, file_bytes FROM totals";
        let totals = db.one(sql, [], |row| {
            let (sessions, paired, payloads, payload_bytes, file_bytes) = row.try_into()?;
            Ok(Self { sessions, paired, payloads, payload_bytes, file_bytes })
        })?;
        totals.ok_or_else(|| damaged("the totals"))
    }

    pub fn save(&self, db: &Connection) -> Result<()> {
        db.run(
            "UPDATE totals
             SET sessions = ?, paired = ?, payloads = ?, payload_bytes = ?, file_bytes = ?",
            [self.sessions, self.paired, self.payloads, self.payload_bytes, self.file_bytes],
        )
        .map(drop)
    }
}
