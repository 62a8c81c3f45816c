//! Finding a send by its key. The index has only a short slot for each; the row has the whole key.

use hailwire_protocol::wire::Receipt;
use hailwire_protocol::{MessageId, Sha256, Timestamp};
use rusqlite::Connection;

use crate::sqlite::sql::{Columns, Sql, pack, unpack};
use crate::{AgentId, EarlierSend, Result, SendKey, SignedRequest, word_of};

/// A sender's key as it is stored.
#[derive(Clone, Copy)]
pub struct StoredKey {
    sender: AgentId,
    pub slot: i64,
    pub hash: Sha256,
}

impl StoredKey {
    pub fn new(sender: AgentId, key: SendKey) -> Self {
        /// Spreads the senders who all choose the same key. Odd, so that no two fall together.
        const SPREAD: i64 = 0x1e37_79b9_7f4a_7c15;
        let low_bits = |hash, bits: u32| {
            (word_of(hash) ^ sender.0.wrapping_mul(SPREAD)) & ((1_i64 << bits) - 1)
        };
        let (slot, hash) = match key {
            // Negative, and of the size that SQLite stores in six bytes.
            SendKey::Chosen(hash) => (!low_bits(hash, 47), hash),
            // In the order of their times, so that they fill the index from one end.
            SendKey::Signed(signed) => {
                let second = signed.created.seconds().clamp(0, i64::MAX >> 28);
                (second << 28 | low_bits(signed.hash, 28), signed.hash)
            }
        };
        Self { sender, slot, hash }
    }

    /// The key that was stored so, with its time in whole seconds as signatures give it.
    pub fn original(slot: i64, hash: Sha256) -> SendKey {
        let created = Timestamp::from_seconds(slot >> 28);
        if slot < 0 {
            SendKey::Chosen(hash)
        } else {
            SendKey::Signed(SignedRequest { created, hash })
        }
    }

    /// The send remembered under this key. `recent` is the tail's mail in its slot.
    pub fn find(
        &self,
        db: &Connection,
        recent: impl Iterator<Item = i64>,
        now: Timestamp,
    ) -> Result<Option<EarlierSend>> {
        let in_slot = "SELECT message FROM send_keys WHERE slot = ?";
        let indexed = db.all(in_slot, [self.slot], |row| Ok(row.get(0)?))?;
        let sql = "SELECT fingerprint, content_hash, created_at, expires_at, thread FROM messages
                   WHERE id = ? AND sender = ? AND key = ? AND remembered_until > ?";
        let remembered = |id| {
            db.one(sql, (id, self.sender.0, self.hash.0, now.0), |row| {
                let receipt = Receipt {
                    id: MessageId(id),
                    content_hash: Sha256(row.get(1)?),
                    created_at: Timestamp(row.get(2)?),
                    expires_at: Timestamp(row.get(3)?),
                    thread_id: MessageId(row.get(4)?),
                };
                Ok(EarlierSend { fingerprint: Sha256(row.get(0)?), receipt })
            })
        };
        recent.chain(indexed).find_map(|id| remembered(id).transpose()).transpose()
    }
}

/// Indexes sorted slots with their messages, until `until`. Doing so twice does no harm.
pub fn add_slice(db: &Connection, keys: &[[i64; 2]], until: Timestamp) -> Result<()> {
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO send_keys VALUES (?, ?)")?;
    keys.iter().try_for_each(|key| insert.execute(*key).map(drop))?;
    let packed = pack(keys.iter().copied());
    db.run("INSERT INTO send_key_slices VALUES (?, ?)", (until.0, packed)).map(drop)
}

/// Removes one slice whose time has come. Returns whether there was one.
pub fn expire_slice(db: &Connection, now: Timestamp) -> Result<bool> {
    let sql = "SELECT rowid, keys FROM send_key_slices WHERE expires_at <= ? LIMIT 1";
    let due = db.one(sql, [now.0], |row| Ok((row.get::<_, i64>(0)?, row.bytes(1)?.to_vec())))?;
    let Some((slice, packed)) = due else { return Ok(false) };
    let mut delete = db.prepare_cached("DELETE FROM send_keys WHERE slot = ? AND message = ?")?;
    unpack::<2>(&packed).try_for_each(|key| delete.execute(key).map(drop))?;
    Ok(db.run("DELETE FROM send_key_slices WHERE rowid = ?", [slice])? > 0)
}
