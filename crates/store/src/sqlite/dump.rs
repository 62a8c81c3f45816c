//! Reads the whole store out as [`Record`]s. Nothing may write to it meanwhile.

use std::collections::BTreeMap;

use hailwire_protocol::wire::Receipt;
use hailwire_protocol::{FileId, MessageId, Sha256, Timestamp};
use rusqlite::{Connection, Row};
use tokio::sync::mpsc::Sender;

use super::contents::Stream;
use super::index::Route;
use super::index::keys::StoredKey;
use super::rooms::StoredRoom;
use super::sql::{Columns, Sql, closed, damaged, unpack};
use super::{SqliteStore, files, mail};
use crate::dump::{HourlySends, MemoryRecord, MessageRecord, Record};
use crate::{Agent, AgentId, EarlierSend, FileRecord, Overview, Result, SignedRequest};

impl SqliteStore {
    /// The record of every file, expired or not.
    pub async fn all_files(&self) -> Result<Vec<FileRecord>> {
        self.read(|db, _| all_files(db)).await
    }

    pub(crate) async fn dump(&self, records: Sender<Record>) -> Result<()> {
        // The counts of mail past the watermark are only in memory.
        self.index_if(|tail| !tail.messages().is_empty()).await?;
        let (stats, traffic) = (self.stats().await?, self.traffic(Timestamp(0)).await?);
        self.read(move |db, shared| {
            let dump = Dump { db, records };
            dump.accounts()?;
            dump.mail()?;
            dump.sends()?;
            dump.rooms()?;
            all_files(db)?.into_iter().try_for_each(|file| dump.emit(Record::File(file)))?;
            traffic.into_iter().try_for_each(|hour| dump.emit(Record::Traffic(hour)))?;
            let last_id = MessageId(shared.memory.read().tail.last_id());
            dump.emit(Record::Totals { stats, last_id })
        })
        .await
    }
}

fn all_files(db: &Connection) -> Result<Vec<FileRecord>> {
    db.all("SELECT id FROM files", [], |row| {
        files::record(db, FileId(row.get(0)?))?.ok_or_else(|| damaged("a file"))
    })
}

struct Dump<'a> {
    db: &'a Connection,
    records: Sender<Record>,
}

impl Dump<'_> {
    fn emit(&self, record: Record) -> Result<()> {
        self.records.blocking_send(record).map_err(|_| closed())
    }

    fn each(&self, sql: &str, read: impl Fn(&Row<'_>) -> Result<Record>) -> Result<()> {
        self.db.each(sql, [], |row| self.emit(read(row)?).map(|()| true)).map(drop)
    }

    fn accounts(&self) -> Result<()> {
        self.each("SELECT name, value FROM settings", |row| {
            Ok(Record::Setting { name: row.get(0)?, value: row.get(1)? })
        })?;
        self.each("SELECT id, version, details FROM agents", |row| {
            let (id, version, details) = (AgentId(row.get(0)?), row.get(1)?, row.json(2)?);
            Ok(Record::Agent(Box::new(Agent { id, version, details })))
        })?;
        self.each("SELECT agent, token FROM tokens ORDER BY rowid", |row| {
            Ok(Record::Token(AgentId(row.get(0)?), row.json(1)?))
        })?;
        self.each("SELECT invite FROM invites", |row| row.json(0).map(Record::Invite))?;
        self.each("SELECT created, hash, expires_at FROM signed_requests", |row| {
            let (created, hash) = (Timestamp(row.get(0)?), Sha256(row.get(1)?));
            let until = Timestamp(row.get(2)?);
            Ok(Record::Request { request: SignedRequest { created, hash }, until })
        })
    }

    fn mail(&self) -> Result<()> {
        // The first twelve columns are where `mail::proof` looks for them.
        let select = "SELECT sender, recipient, acked_at, content_hash, created_at, expires_at,
                thread, depth, content_at, content_length, base_length, relay_signed,
                id, key_slot, key, fingerprint, remembered_until
            FROM messages";
        let receipt = |row: &Row<'_>| -> Result<Receipt> {
            Ok(Receipt {
                id: MessageId(row.get("id")?),
                content_hash: Sha256(row.get("content_hash")?),
                created_at: Timestamp(row.get("created_at")?),
                expires_at: Timestamp(row.get("expires_at")?),
                thread_id: MessageId(row.get("thread")?),
            })
        };
        self.each(&format!("{select} WHERE content_at IS NOT NULL"), |row| {
            Ok(Record::Message(MessageRecord {
                receipt: receipt(row)?,
                sender: AgentId(row.get("sender")?),
                recipient: AgentId(row.get("recipient")?),
                depth: row.get("depth")?,
                acked_at: row.get::<_, Option<i64>>("acked_at")?.map(Timestamp),
                proof: mail::proof(self.db, row)?,
            }))
        })?;
        // A key that has lapsed can be used again, and then only its latest send counts.
        let latest = "SELECT max(id) FROM messages WHERE key IS NOT NULL GROUP BY sender, key";
        self.each(&format!("{select} WHERE id IN ({latest})"), |row| {
            let fingerprint = Sha256(row.get("fingerprint")?);
            Ok(Record::Memory(MemoryRecord {
                sender: AgentId(row.get("sender")?),
                key: StoredKey::original(row.get("key_slot")?, Sha256(row.get("key")?)),
                send: EarlierSend { fingerprint, receipt: receipt(row)? },
                until: Timestamp(row.get("remembered_until")?),
            }))
        })
    }

    fn sends(&self) -> Result<()> {
        let emit_row = |row: &Row<'_>| {
            let (hour, mut counts) = (Timestamp(row.get(0)?), BTreeMap::<_, i64>::new());
            unpack(row.bytes(1)?).for_each(|route| *counts.entry(route).or_default() += 1);
            for (route, count) in counts {
                let Route { sender, recipient } = Route::from_words(route);
                self.emit(Record::Sends(HourlySends { hour, sender, recipient, count }))?;
            }
            Ok(true)
        };
        self.db.each("SELECT hour, routes FROM routes", [], emit_row).map(drop)
    }

    fn rooms(&self) -> Result<()> {
        for (room, stored) in StoredRoom::load_all(self.db)? {
            self.emit(Record::Room(room, stored.room.clone()))?;
            for (number, extent) in stored.texts() {
                let text = String::from_utf8(Stream::PAYLOADS.read(self.db, extent)?);
                let text = text.map_err(|_| damaged("a payload"))?;
                self.emit(Record::Payload { room, number, text })?;
            }
            for [key, fingerprint, number] in stored.all_keys(self.db)? {
                let number = number.unsigned_abs();
                self.emit(Record::PayloadMemory { room, key, fingerprint, number })?;
            }
        }
        Ok(())
    }
}
