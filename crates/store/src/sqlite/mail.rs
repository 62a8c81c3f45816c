//! Reading mail: the index says which messages, and each one's row decides whether it is shown.

use std::collections::BTreeSet;

use async_trait::async_trait;
use bytes::Bytes;
use hailwire_protocol::wire::{Custody, Receipt, Whole};
use hailwire_protocol::{Handle, MessageId, PublicKey, Sha256, Signature, Timestamp};
use rusqlite::{Connection, Row};

use super::contents::{Extent, Stream};
use super::index::{Span, View, Walk};
use super::memory::Shared;
use super::sql::{Sql, damaged};
use super::{SqliteStore, sending};
use crate::stored_key::StoredKey;
use crate::{
    AgentId, EarlierSend, Folder, Mail, MailLookup, MailPage, NewMessage, Proof, Result, SendKey,
    Sending, StoredMessage,
};

#[async_trait]
impl Mail for SqliteStore {
    async fn send(&self, message: NewMessage) -> Result<Sending> {
        self.append(move |batch| sending::send(batch, &message)).await
    }

    async fn earlier_send(
        &self,
        from: AgentId,
        key: SendKey,
        now: Timestamp,
    ) -> Result<Option<EarlierSend>> {
        let key = StoredKey::new(from, key);
        let recent: Vec<_> = self.shared()?.memory.read().tail.with_slot(key.slot).collect();
        self.read(move |db, _| key.find(db, recent.into_iter(), now)).await
    }

    async fn mail(&self, lookup: MailLookup, now: Timestamp) -> Result<MailPage> {
        let span = Span::new(lookup.after, lookup.before);
        let walk = Walk { view: View::Mail(lookup.reader, lookup.folder), span, now };
        let is_thread = matches!(lookup.folder, Folder::Thread(_));
        if !is_thread && walk.is_surely_empty(&self.shared()?.memory.read()) {
            return Ok(MailPage::default());
        }
        self.read(move |db, shared| page(db, shared, lookup, walk)).await
    }

    async fn message(
        &self,
        reader: AgentId,
        id: MessageId,
        now: Timestamp,
    ) -> Result<Option<StoredMessage>> {
        self.read(move |db, shared| load(db, shared, reader, id.0, now)).await
    }

    async fn acknowledge(
        &self,
        reader: AgentId,
        mut ids: Vec<MessageId>,
        now: Timestamp,
    ) -> Result<u64> {
        ids.sort_unstable();
        ids.dedup();
        if ids.len() > Whole::LONGEST_PAGE {
            // Sifted by a reader, so that thousands of made-up ids cannot hold up the writer.
            ids = self.read(move |db, shared| only_unread(db, shared, reader, &ids, now)).await?;
        }
        self.write(move |batch| sending::acknowledge(batch, reader, &ids, now)).await
    }

    async fn unread(&self, reader: AgentId, now: Timestamp) -> Result<u64> {
        let span = Span::new(None, None);
        self.read(move |db, shared| {
            let mut count = 0;
            Walk { view: View::Mail(reader, Folder::Unread), span, now }.each(
                db,
                shared,
                |_| {
                    count += 1;
                    Ok(true)
                },
            )?;
            Ok(count)
        })
        .await
    }

    async fn correspondents(
        &self,
        sender: AgentId,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Handle>> {
        let span = Span::new(None, None);
        self.read(move |db, shared| {
            let (mut seen, mut handles) = (BTreeSet::new(), Vec::new());
            Walk { view: View::Mail(sender, Folder::Outbox), span, now }.each(
                db,
                shared,
                |entry| {
                    if handles.len() < limit && seen.insert(entry.recipient) {
                        handles.push(shared.memory.read().roll.member(entry.recipient)?.handle);
                    }
                    Ok(handles.len() < limit)
                },
            )?;
            Ok(handles)
        })
        .await
    }
}

fn page(db: &Connection, shared: &Shared, lookup: MailLookup, walk: Walk) -> Result<MailPage> {
    let mut page = MailPage::default();
    let mut offer = |id| {
        let message = load(db, shared, lookup.reader, id, walk.now)?;
        let message = message.filter(|message| match lookup.folder {
            Folder::Unread => message.acked_at.is_none(),
            Folder::Thread(thread) => message.receipt.thread_id == thread,
            Folder::Inbox | Folder::Outbox => true,
        });
        Ok(message.is_none_or(|message| page.offer(message, lookup.limit)))
    };
    match lookup.folder {
        // A thread's list leaves out its first message.
        Folder::Thread(first) if walk.span.contains(first.0) && walk.span.oldest_first => {
            offer(first.0)? && walk.each(db, shared, |entry| offer(entry.id))?
        }
        Folder::Thread(first) if walk.span.contains(first.0) => {
            walk.each(db, shared, |entry| offer(entry.id))? && offer(first.0)?
        }
        _ => walk.each(db, shared, |entry| offer(entry.id))?,
    };
    Ok(page)
}

/// Those of the rising `ids` that `reader` has yet to acknowledge.
fn only_unread(
    db: &Connection,
    shared: &Shared,
    reader: AgentId,
    ids: &[MessageId],
    now: Timestamp,
) -> Result<Vec<MessageId>> {
    let after = ids.first().map(|id| id.0.saturating_sub(1));
    let span = Span::new(after, ids.last().map(|id| id.0.saturating_add(1)));
    let mut unread = Vec::new();
    Walk { view: View::Mail(reader, Folder::Unread), span, now }.each(db, shared, |entry| {
        unread.extend(ids.binary_search(&MessageId(entry.id)).map(|place| ids[place]));
        Ok(true)
    })?;
    Ok(unread)
}

/// What a select begins with for [`receipt`] and [`proof`].
macro_rules! columns {
    () => {
        "sender, recipient, acked_at, content_hash, created_at, expires_at, thread, depth,
         content_at, content_length, base_length, relay_signed, id"
    };
}
pub(super) use columns;

/// The message, if `reader` may see it.
fn load(
    db: &Connection,
    shared: &Shared,
    reader: AgentId,
    id: i64,
    now: Timestamp,
) -> Result<Option<StoredMessage>> {
    // The content is read while the row is, and so from the same snapshot.
    let sql = concat!(
        "SELECT ",
        columns!(),
        " FROM messages WHERE id = ? AND ? IN (sender, recipient) AND expires_at > ?
            AND content_at IS NOT NULL"
    );
    let message = db.one(sql, [id, reader.0, now.0], |row| {
        let member = |agent| shared.memory.read().roll.member(AgentId(agent)).copied();
        let (from, to) = (member(row.get(0)?)?, member(row.get(1)?)?);
        let acked_at = row.get::<_, Option<i64>>(2)?.map(Timestamp);
        if from.banned && acked_at.is_none() {
            return Ok(None);
        }
        let (receipt, depth, proof) = (receipt(row)?, row.get(7)?, proof(db, row)?);
        Ok(Some(StoredMessage {
            receipt,
            from: from.handle,
            to: to.handle,
            depth,
            acked_at,
            proof,
        }))
    })?;
    Ok(message.flatten())
}

pub fn receipt(row: &Row<'_>) -> Result<Receipt> {
    Ok(Receipt {
        id: MessageId(row.get(12)?),
        content_hash: Sha256(row.get(3)?),
        created_at: Timestamp(row.get(4)?),
        expires_at: Timestamp(row.get(5)?),
        thread_id: MessageId(row.get(6)?),
    })
}

pub fn proof(db: &Connection, row: &Row<'_>) -> Result<Proof> {
    let content =
        Bytes::from(Stream::MAIL.read(db, Extent { at: row.get(8)?, length: row.get(9)? })?);
    let base_length = row.get::<_, u32>(10)? as usize;
    let signed_by = if row.get(11)? { Custody::Relay } else { Custody::Agent };
    let split = || {
        let (public_key, rest) = content.split_first_chunk()?;
        let (signature, rest) = rest.split_first_chunk()?;
        let (base, request) = rest.split_at_checked(base_length)?;
        Some(Proof {
            signed_by,
            public_key: PublicKey(*public_key),
            signature: Signature(*signature),
            base: str::from_utf8(base).ok()?.to_owned(),
            request: content.slice_ref(request),
        })
    };
    split().ok_or_else(|| damaged("a message"))
}
