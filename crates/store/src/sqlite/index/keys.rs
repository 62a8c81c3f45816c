//! The index of sends by their keys.

use hailwire_protocol::{Sha256, Timestamp};
use rusqlite::Connection;

use crate::sqlite::mail;
use crate::sqlite::sql::{Columns, Sql, pack, unpack};
use crate::stored_key::StoredKey;
use crate::{EarlierSend, Result};

impl StoredKey {
    /// The send remembered under this key. `recent` is the tail's mail in its slot.
    pub fn find(
        &self,
        db: &Connection,
        recent: impl Iterator<Item = i64>,
        now: Timestamp,
    ) -> Result<Option<EarlierSend>> {
        let in_slot = "SELECT message FROM send_keys WHERE slot = ?";
        let indexed = db.all(in_slot, [self.slot], |row| Ok(row.get(0)?))?;
        let sql = concat!(
            "SELECT ",
            mail::columns!(),
            ", fingerprint FROM messages
            WHERE id = ? AND sender = ? AND key = ? AND remembered_until > ?"
        );
        let remembered = |id: i64| {
            db.one(sql, (id, self.sender.0, self.hash.0, now.0), |row| {
                let fingerprint = Sha256(row.get("fingerprint")?);
                Ok(EarlierSend { fingerprint, receipt: mail::receipt(row)? })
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
