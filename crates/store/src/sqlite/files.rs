//! The records of files.

use async_trait::async_trait;
use hailwire_protocol::{FileId, MessageId, Sha256, Timestamp};
use rusqlite::Connection;

use super::SqliteStore;
use super::batch::Batch;
use super::memory::Shared;
use super::sql::Sql;
use crate::{AgentId, FileOwner, FileRecord, Files, LONG_AGO, Result, RoomKey};

#[async_trait]
impl Files for SqliteStore {
    async fn reserve_file(&self, file: FileRecord, allowance: Option<u64>) -> Result<bool> {
        self.write(move |batch| reserve(batch, &file, allowance)).await
    }

    async fn complete_file(
        &self,
        id: FileId,
        size: u64,
        sha256: Sha256,
        now: Timestamp,
    ) -> Result<bool> {
        self.write(move |batch| {
            let Some(file) = unexpired(batch.db, batch.shared, id, now)? else { return Ok(false) };
            count(batch, file.owner, file.size, -1)?;
            count(batch, file.owner, size, 1)?;
            let sql = "UPDATE files SET size = ?, sha256 = ? WHERE id = ?";
            Ok(batch.db.run(sql, (size as i64, sha256.0, id.0))? > 0)
        })
        .await
    }

    async fn file(&self, id: FileId, now: Timestamp) -> Result<Option<FileRecord>> {
        self.read(move |db, shared| unexpired(db, shared, id, now)).await
    }

    async fn expired_files(&self, limit: usize, now: Timestamp) -> Result<Vec<FileId>> {
        let sql = "SELECT id FROM files WHERE expires_at <= ? ORDER BY expires_at LIMIT ?";
        self.read(move |db, _| db.all(sql, [now.0, limit as i64], |row| Ok(FileId(row.get(0)?))))
            .await
    }

    async fn forget_files(&self, ids: Vec<FileId>) -> Result<()> {
        self.write(move |batch| {
            for id in &ids {
                let Some(file) = record(batch.db, *id)? else { continue };
                count(batch, file.owner, file.size, -1)?;
                batch.db.run("DELETE FROM files WHERE id = ?", [id.0])?;
                batch.staged.has_erased = true;
            }
            Ok(())
        })
        .await
    }
}

pub fn record(db: &Connection, id: FileId) -> Result<Option<FileRecord>> {
    let sql = "SELECT agent, room, size, sha256, name, message, expires_at FROM files WHERE id = ?";
    db.one(sql, [id.0], |row| {
        let owner = match row.get(0)? {
            Some(agent) => FileOwner::Agent(AgentId(agent)),
            None => FileOwner::Room(Sha256(row.get(1)?)),
        };
        Ok(FileRecord {
            id,
            owner,
            size: row.get::<_, i64>(2)? as u64,
            sha256: row.get::<_, Option<_>>(3)?.map(Sha256),
            name: row.get(4)?,
            message: row.get::<_, Option<_>>(5)?.map(MessageId),
            expires_at: Timestamp(row.get(6)?),
        })
    })
}

/// The file, unless it or its room has come to its end, swept or not.
pub fn unexpired(
    db: &Connection,
    shared: &Shared,
    id: FileId,
    now: Timestamp,
) -> Result<Option<FileRecord>> {
    Ok(record(db, id)?.filter(|file| match file.owner {
        FileOwner::Room(key) if shared.rooms.lock().live(key, now).is_none() => false,
        _ => file.expires_at > now,
    }))
}

pub fn expire_with_room(db: &Connection, room: RoomKey) -> Result<()> {
    db.run("UPDATE files SET expires_at = ? WHERE room = ?", (LONG_AGO.0, room.0)).map(drop)
}

fn reserve(batch: &mut Batch<'_>, file: &FileRecord, allowance: Option<u64>) -> Result<bool> {
    let (agent, room, held, expires_at) = match file.owner {
        FileOwner::Agent(agent) => {
            (Some(agent.0), None, batch.member(agent)?.weight, file.expires_at)
        }
        FileOwner::Room(key) => {
            let sql = "SELECT sum(max(size, ?)) FROM files WHERE room = ?";
            let held = batch.db.number(sql, (FileRecord::weight(0) as i64, key.0))?;
            // The room may have been closed since the caller saw it.
            (None, Some(key.0), held, if batch.has_room(key) { file.expires_at } else { LONG_AGO })
        }
    };
    if allowance
        .is_some_and(|most| FileRecord::weight(file.size).saturating_add(held as u64) > most)
    {
        return Ok(false);
    }
    count(batch, file.owner, file.size, 1)?;
    let (sha256, message) = (file.sha256.map(|hash| hash.0), file.message.map(|id| id.0));
    batch.db.run(
        "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (file.id.0, agent, room, file.size as i64, sha256, &file.name, message, expires_at.0),
    )?;
    Ok(true)
}

/// Counts a file in (`sign` 1) or out (-1).
fn count(batch: &mut Batch<'_>, owner: FileOwner, size: u64, sign: i64) -> Result<()> {
    batch.staged.totals.file_bytes += sign * size as i64;
    match owner {
        FileOwner::Agent(agent) => batch.add_weight(agent, sign * FileRecord::weight(size) as i64),
        FileOwner::Room(_) => Ok(()),
    }
}
