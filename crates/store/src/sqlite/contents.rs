//! Users' bytes, kept where erasing them leaves no copy.
//!
//! `secure_delete` zeroes a deleted row, but not the copies that SQLite leaves in a page's unused
//! space when it moves rows about. So bytes are appended to a stream that is cut into rows of one
//! page each: such a page has no unused space, and holds either a whole row or zeros.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use rusqlite::Connection;

use super::schema::PAGE_SIZE;
use super::sql::{Columns, Sql, damaged};
use crate::Result;

/// A page, less the headers of the page and the row.
const CHUNK: usize = PAGE_SIZE - 48;

/// The statements of one table of chunks. Mail and payloads have one each, as their lives differ.
#[derive(Clone, Copy)]
pub struct Stream {
    last: &'static str,
    select: &'static str,
    replace: &'static str,
    delete: &'static str,
}

macro_rules! stream {
    ($table:literal) => {
        &Stream {
            last: concat!("SELECT max(chunk) FROM ", $table),
            select: concat!("SELECT live, bytes FROM ", $table, " WHERE chunk = ?"),
            replace: concat!("INSERT OR REPLACE INTO ", $table, " VALUES (?, ?, ?)"),
            delete: concat!("DELETE FROM ", $table, " WHERE chunk = ?"),
        }
    };
}

impl Stream {
    pub const MAIL: &Self = stream!("mail_bytes");
    pub const PAYLOADS: &Self = stream!("payload_bytes");

    pub fn read(&self, db: &Connection, extent: Extent) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for (number, range) in extent.pieces() {
            let copied = db.one(self.select, [number], |row| {
                Ok(row.bytes(1)?.get(range.clone()).map(|piece| bytes.extend_from_slice(piece)))
            })?;
            copied.flatten().ok_or_else(|| damaged("stored content"))?;
        }
        Ok(bytes)
    }
}

/// Where some bytes lie in a stream.
#[derive(Clone, Copy)]
pub struct Extent {
    pub at: i64,
    pub length: i64,
}

impl Extent {
    /// The chunks that it covers, and which part of each.
    fn pieces(self) -> impl Iterator<Item = (i64, Range<usize>)> {
        let (mut at, end) = (self.at as usize, self.at.saturating_add(self.length) as usize);
        std::iter::from_fn(move || {
            let (number, start) = (at / CHUNK, at % CHUNK);
            let length = end.saturating_sub(at).min(CHUNK - start);
            at += length;
            (length > 0).then_some((number as i64, start..start + length))
        })
    }
}

/// Where a stream's next bytes go.
#[derive(Clone, Copy)]
pub struct End {
    stream: &'static Stream,
    at: i64,
}

impl End {
    /// Each run starts a new chunk, so that no commit has to record the end.
    pub fn load(db: &Connection, stream: &'static Stream) -> Result<Self> {
        Ok(Self { stream, at: (db.number(stream.last, [])? + 1) * CHUNK as i64 })
    }
}

struct Chunk {
    /// How many of its bytes are in use. At 0 the row is deleted.
    live: i64,
    bytes: Vec<u8>,
}

/// One transaction's changes to a stream. Each chunk is written once, by [`Self::flush`].
pub struct Edits {
    end: End,
    chunks: BTreeMap<i64, Chunk>,
}

impl Edits {
    pub fn new(end: End) -> Self {
        Self { end, chunks: BTreeMap::new() }
    }

    pub fn end(&self) -> End {
        self.end
    }

    /// The size of the changed chunks.
    pub fn edited(&self) -> usize {
        self.chunks.len() * CHUNK
    }

    pub fn append(&mut self, db: &Connection, parts: &[&[u8]]) -> Result<Extent> {
        let at = self.end.at;
        for mut part in parts.iter().copied() {
            let extent = Extent { at: self.end.at, length: part.len() as i64 };
            for (number, range) in extent.pieces() {
                let chunk = self.chunk(db, number)?;
                let piece;
                (piece, part) = part.split_at(range.len());
                chunk.live += piece.len() as i64;
                chunk.bytes[range].copy_from_slice(piece);
            }
            self.end.at += extent.length;
        }
        Ok(Extent { at, length: self.end.at - at })
    }

    pub fn erase(&mut self, db: &Connection, extent: Extent) -> Result<()> {
        for (number, range) in extent.pieces() {
            let chunk = self.chunk(db, number)?;
            chunk.live -= range.len() as i64;
            chunk.bytes[range].fill(0);
        }
        Ok(())
    }

    fn chunk(&mut self, db: &Connection, number: i64) -> Result<&mut Chunk> {
        let vacant = match self.chunks.entry(number) {
            Entry::Occupied(entry) => return Ok(entry.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let read = |row: &rusqlite::Row<'_>| Ok(Chunk { live: row.get(0)?, bytes: row.get(1)? });
        match db.one(self.end.stream.select, [number], read)? {
            Some(chunk) if chunk.bytes.len() == CHUNK => Ok(vacant.insert(chunk)),
            Some(_) => Err(damaged("stored content")),
            None => Ok(vacant.insert(Chunk { live: 0, bytes: vec![0; CHUNK] })),
        }
    }

    pub fn flush(&mut self, db: &Connection) -> Result<()> {
        for (number, chunk) in std::mem::take(&mut self.chunks) {
            if chunk.live > 0 {
                db.run(self.end.stream.replace, (number, chunk.live, chunk.bytes))?;
            } else {
                db.run(self.end.stream.delete, [number])?;
            }
        }
        Ok(())
    }
}
