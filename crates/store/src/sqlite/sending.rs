//! The two writes of mail: a send, which only appends, and an acknowledgement.

use hailwire_protocol::wire::{Custody, Receipt};
use hailwire_protocol::{MessageId, Timestamp};
use rusqlite::{Connection, params};

use super::batch::Batch;
use super::files;
use super::index::{Entry, List, Recent, runs};
use super::sql::Sql;
use crate::stored_key::StoredKey;
use crate::{
    AgentId, Change, NewMessage, Parent, Result, SendFacts, Sending, ThreadPlace, Verdict,
};

pub fn send(batch: &mut Batch<'_>, message: &NewMessage) -> Result<Sending> {
    let key = StoredKey::new(message.from.id, message.memory.key);
    let facts = gather(batch, message, key)?;
    match message.judge(&facts, |charge| batch.spend(charge, message.created_at)) {
        Verdict::Answer(answer) => Ok(answer),
        Verdict::Store(place) => append(batch, message, key, place).map(Sending::Stored),
    }
}

fn gather(batch: &Batch<'_>, message: &NewMessage, key: StoredKey) -> Result<SendFacts> {
    let (db, now) = (batch.db, message.created_at);
    let staged = batch.staged.mail.iter().filter(|sent| sent.key_slot == key.slot);
    let recent = batch.memory.tail.with_slot(key.slot).chain(staged.map(|sent| sent.entry.id));
    let mut facts = SendFacts { earlier: key.find(db, recent, now)?, ..SendFacts::default() };
    if let Some(id) = message.in_reply_to {
        facts.parent = parent(db, id, now)?;
    }
    for file in &message.files {
        facts.uploads.extend(files::unexpired(db, batch.shared, file.id, now)?);
    }
    batch.member(message.to.id)?;
    facts.stored_bytes = batch.member(message.from.id)?.weight as u64;
    Ok(facts)
}

fn parent(db: &Connection, id: MessageId, now: Timestamp) -> Result<Option<Parent>> {
    let sql = "SELECT sender, recipient, thread, depth FROM messages
               WHERE id = ? AND expires_at > ? AND content_at IS NOT NULL";
    db.one(sql, [id.0, now.0], |row| {
        let (from, to, thread, depth) = row.try_into()?;
        let place = ThreadPlace { thread_id: MessageId(thread), depth };
        Ok(Parent { from: AgentId(from), to: AgentId(to), place })
    })
}

fn append(
    batch: &mut Batch<'_>,
    message: &NewMessage,
    key: StoredKey,
    place: Option<ThreadPlace>,
) -> Result<Receipt> {
    let &NewMessage { from, to, created_at, expires_at, memory, ref proof, .. } = message;
    let id = batch.memory.tail.last_id() + batch.staged.mail.len() as i64 + 1;
    let receipt = message.receipt(MessageId(id), place);
    let weight = proof.weight() as i64;
    let parts =
        [&proof.public_key.0[..], &proof.signature.0, proof.base.as_bytes(), &proof.request];
    let content = batch.staged.mail_bytes.append(batch.db, &parts)?;
    batch.db.run(
        "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            id,
            from.id.0,
            to.id.0,
            receipt.thread_id.0,
            place.map_or(0, |place| place.depth),
            created_at.0,
            expires_at.0,
            message.content_hash.0,
            proof.signed_by == Custody::Relay,
            weight,
            content.at,
            content.length,
            proof.base.len() as i64,
            key.slot,
            key.hash.0,
            memory.fingerprint.0,
            memory.until.0,
        ],
    )?;
    for file in &message.files {
        let sql = "UPDATE files SET message = ?, expires_at = ? WHERE id = ?";
        batch.db.run(sql, (id, expires_at.0, file.id.0))?;
    }
    batch.member_mut(from.id)?.weight += weight;
    batch.staged.changes.push(Change::Mail(to.id));
    batch.staged.mail.push(Recent {
        entry: Entry { id, sender: from.id, recipient: to.id, expires_at, acked: false },
        thread: receipt.thread_id,
        created_at,
        weight,
        counts_in_totals: message.counts_in_totals(),
        key_slot: key.slot,
        remembered_until: memory.until,
    });
    Ok(receipt)
}

/// Settles the rising `ids`.
pub fn acknowledge(
    batch: &mut Batch<'_>,
    reader: AgentId,
    ids: &[MessageId],
    now: Timestamp,
) -> Result<u64> {
    let sql = "UPDATE messages SET acked_at = ?3
               WHERE id = ?1 AND recipient = ?2 AND acked_at IS NULL
                 AND expires_at > ?3 AND content_at IS NOT NULL
                 AND NOT (SELECT banned FROM roll WHERE agent = sender)";
    let mut settled = Vec::new();
    for id in ids {
        if batch.db.run(sql, [id.0, reader.0, now.0])? > 0 {
            settled.push(id.0);
        }
    }
    // Mail in the tail may have runs too, from a pass that is under way.
    runs::acknowledge(batch.db, List::inbox(reader), &settled)?;
    batch.staged.acked.extend(&settled);
    Ok(settled.len() as u64)
}
