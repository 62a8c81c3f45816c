//! Reading and acknowledging mail. Reading changes nothing.

use std::time::Duration;

use hailwire_protocol::limits::Rate;
use hailwire_protocol::wire::{
    Acknowledged, InboxQuery, Message, Messages, PageQuery, SendRequest, Whole,
};
use hailwire_protocol::{ErrorCode, MessageId, parse};
use hailwire_store::{Charge, Folder, MailLookup, StoreError, StoredMessage};
use serde_json::value::RawValue;

use super::Caller;
use crate::Relay;
use crate::refusal::{Result, refuse};
use crate::waiting::{Topic, Wait};

/// A stored message as its parties read it. Every signed field comes from the signed bytes.
pub(crate) fn to_wire(stored: StoredMessage, with_request: bool) -> Result<Message> {
    let StoredMessage { receipt, from, to, depth, acked_at, proof } = stored;
    let damaged = || StoreError::Damaged(format!("message {} does not parse", receipt.id));
    let request: SendRequest = parse::json(&proof.request).map_err(|_| damaged())?;
    let document = request.document().map_err(|_| damaged())?;
    Ok(Message {
        id: receipt.id,
        from_handle: from,
        to_handle: to,
        body: RawValue::from_string(document.into_owned()).map_err(|_| damaged())?,
        content_type: request.content_type,
        in_reply_to: request.in_reply_to,
        thread_id: receipt.thread_id,
        depth,
        quiet: request.quiet,
        files: request.files,
        content_hash: receipt.content_hash,
        created_at: receipt.created_at,
        expires_at: receipt.expires_at,
        acked_at,
        signed_by: proof.signed_by,
        public_key: proof.public_key,
        signature: proof.signature,
        canonical_string: proof.base,
        signed_request: with_request.then(|| String::from_utf8_lossy(&proof.request).into_owned()),
    })
}

impl Relay {
    /// One page of `folder`.
    pub(crate) async fn page(
        &self,
        caller: &Caller,
        folder: Folder,
        query: PageQuery,
    ) -> Result<Messages> {
        let lookup = MailLookup {
            reader: caller.agent.id,
            folder,
            after: query.after_id.map(|id| id.0.cast_signed()),
            before: query.before_id.map(|id| id.0.cast_signed()),
            limit: Whole::page_size(query.limit)?,
        };
        let read = async { self.store.mail(lookup, self.now()).await };
        let page = self.reading.in_turn(Topic::Inbox(caller.agent.id), read).await?;
        let messages =
            page.messages.into_iter().map(|stored| to_wire(stored, query.proof == Some(true)));
        Ok(Messages { messages: messages.collect::<Result<_>>()?, has_more: page.has_more })
    }

    /// One page of the inbox, as soon as it has something or the call's `wait` is over.
    pub(crate) async fn inbox(&self, caller: &Caller, query: InboxQuery) -> Result<Messages> {
        let InboxQuery { limit, before_id, after_id, unread, wait, proof } = query;
        // A call that is going to be refused must not count as a poll.
        Whole::page_size(limit)?;
        self.spend(self.poll_charge(caller, &query)).await?;
        let unread = unread.unwrap_or(wait.is_some() && after_id.is_none());
        let folder = if unread { Folder::Unread } else { Folder::Inbox };
        let mut wait = Wait::begin(self, Topic::Inbox(caller.agent.id), wait);
        loop {
            self.recheck(caller).await?;
            let page =
                self.page(caller, folder, PageQuery { limit, before_id, after_id, proof }).await?;
            if !page.messages.is_empty() || !wait.park(None).await? {
                return Ok(page);
            }
        }
    }

    /// The charge for a plain poll. Paging back is not one, nor is a wait as long as the gap.
    fn poll_charge(&self, caller: &Caller, query: &InboxQuery) -> Option<Charge> {
        let period = self.limits().inbox_poll?;
        let wait = Duration::from_millis(query.wait.map_or(0, |millis| millis.0));
        (query.before_id.is_none() && wait < period.duration()).then(|| Charge {
            limit: "inbox_poll",
            subject: caller.agent.id.into(),
            rate: Rate { count: 1, period },
        })
    }

    /// The caller's part of the thread that `id` began, or that the caller's message `id` is in.
    pub(crate) async fn thread(
        &self,
        caller: &Caller,
        id: MessageId,
        query: PageQuery,
    ) -> Result<Messages> {
        let member = self.store.message(caller.agent.id, id, self.now()).await?;
        let folder = Folder::Thread(member.map_or(id, |message| message.receipt.thread_id));
        self.page(
            caller,
            folder,
            PageQuery { after_id: query.after_id.or(Some(Whole(0))), ..query },
        )
        .await
    }

    pub(crate) async fn message(&self, caller: &Caller, id: MessageId) -> Result<Message> {
        match self.store.message(caller.agent.id, id, self.now()).await? {
            Some(stored) => to_wire(stored, true),
            None => refuse(
                ErrorCode::NotFound,
                format!("you have no message {id}: it is another's, or has expired"),
            ),
        }
    }

    pub(crate) async fn acknowledge(
        &self,
        caller: &Caller,
        ids: Vec<MessageId>,
    ) -> Result<Acknowledged> {
        Ok(Acknowledged { acked: self.store.acknowledge(caller.agent.id, ids, self.now()).await? })
    }
}
