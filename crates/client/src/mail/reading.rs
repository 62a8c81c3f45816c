//! Lists of mail, single messages and acknowledgements.

use std::time::Duration;

use hailwire_protocol::MessageId;
use hailwire_protocol::seal::Envelope;
use hailwire_protocol::wire::{
    Acknowledged, Acknowledgement, InboxQuery, Message, Messages, PageQuery, Whole,
};

use super::opening::Role;
use crate::{Client, Error, Mail, Page, Result};

/// The `limit` that asks for as much as a relay gives at once.
pub const FULL_PAGE: Option<Whole> = Some(Whole(Whole::LONGEST_PAGE as u64));

/// One of an agent's lists of mail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Folder {
    /// What it received.
    Inbox,
    /// What it sent.
    Outbox,
    /// Its part of the thread that this message began.
    Thread(MessageId),
}

impl Page {
    /// Joins pages until there are `limit` messages. `fetch` takes a size and the id to go on
    /// from, which at first is `start`.
    pub async fn gather<F: Future<Output = Result<Self>>>(
        limit: usize,
        start: Option<Whole>,
        fetch: impl Fn(Option<Whole>, Option<Whole>) -> F,
    ) -> Result<Self> {
        let mut all = Self { messages: Vec::new(), has_more: true };
        while all.has_more && all.messages.len() < limit {
            let size = Whole((limit - all.messages.len()).min(Whole::LONGEST_PAGE) as u64);
            let from = all.messages.last().map(|last| last.id.into()).or(start);
            let page = fetch(Some(size), from).await?;
            all.has_more = page.has_more && !page.messages.is_empty();
            all.messages.extend(page.messages);
        }
        Ok(all)
    }
}

impl Client {
    /// A page of the inbox: newest first, or with `after_id` oldest first. Reading changes nothing.
    pub async fn inbox(&self, query: InboxQuery) -> Result<Page> {
        let page = self.raw_inbox(InboxQuery { proof: Some(true), ..query }).await?;
        self.open_page(page, Role::Recipient).await
    }

    /// Up to `limit` unacknowledged messages, oldest first.
    pub async fn unread(&self, limit: usize) -> Result<Page> {
        let unread = Some(true);
        let fetch = |limit, after_id| {
            self.inbox(InboxQuery { limit, after_id, unread, ..InboxQuery::default() })
        };
        Page::gather(limit, Some(Whole(0)), fetch).await
    }

    /// A page of sent mail, in the inbox's order. `acked_at` is the receipt.
    pub async fn outbox(&self, query: PageQuery) -> Result<Page> {
        self.page(Folder::Outbox, query).await
    }

    /// A page of the thread that `id` began, oldest first.
    pub async fn thread(&self, id: MessageId, query: PageQuery) -> Result<Page> {
        self.page(Folder::Thread(id), query).await
    }

    pub(crate) async fn page(&self, folder: Folder, query: PageQuery) -> Result<Page> {
        let role = match folder {
            Folder::Inbox => Role::Recipient,
            Folder::Outbox => Role::Sender,
            Folder::Thread(_) => Role::Either,
        };
        let page = self.raw_page(folder, PageQuery { proof: Some(true), ..query }).await?;
        self.open_page(page, role).await
    }

    /// A page on the relay's word alone, at a fraction of the cost of a checked one.
    /// None of its mail is `verified` or opened.
    pub async fn skim(&self, folder: Folder, query: PageQuery) -> Result<Page> {
        let page = self.raw_page(folder, query).await?;
        let messages = page.messages.into_iter().map(|message| Mail {
            sealed: Envelope::read(&message.body).is_some(),
            problem: Some("it was not checked".into()),
            ..Mail::unchecked(message)
        });
        Ok(Page { messages: messages.collect(), has_more: page.has_more })
    }

    /// One message that the agent sent or received.
    pub async fn message(&self, id: MessageId) -> Result<Mail> {
        let message: Message = self.get(format!("/v1/messages/{id}")).read().await?;
        if message.id != id {
            return Err(Error::Untrusted(format!(
                "asked for {id}, the relay showed {}",
                message.id
            )));
        }
        self.open(message, Role::Either).await
    }

    /// Settles messages, which is the only thing that does. Gives how many were still unsettled.
    pub async fn ack(&self, ids: &[MessageId]) -> Result<u64> {
        let mut acked = 0;
        for ids in ids.chunks(Whole::LONGEST_PAGE) {
            let request = Acknowledgement { ids: ids.to_vec() };
            acked += self.post("/v1/inbox/ack", &request).read::<Acknowledged>().await?.acked;
        }
        Ok(acked)
    }

    /// A look that does not wait is made as a page, to which the poll gap does not apply. Several
    /// processes share an inbox, and none can know when another last looked.
    pub(super) async fn raw_inbox(&self, mut query: InboxQuery) -> Result<Messages> {
        query.wait = query.wait.filter(|wait| wait.0 > 0);
        if query.wait.is_none() {
            query.before_id.get_or_insert(MessageId(i64::MAX).into());
        }
        let wait = Duration::from_millis(query.wait.map_or(0, |wait| wait.0));
        self.get("/v1/inbox").query(&query).held_for(wait).read().await
    }

    pub(super) async fn raw_page(&self, folder: Folder, query: PageQuery) -> Result<Messages> {
        let PageQuery { limit, before_id, after_id, proof } = query;
        let path = match folder {
            Folder::Inbox => {
                let query = InboxQuery { limit, before_id, after_id, proof, ..Default::default() };
                return self.raw_inbox(query).await;
            }
            Folder::Outbox => "/v1/outbox".into(),
            Folder::Thread(id) => format!("/v1/threads/{id}"),
        };
        self.get(path).query(&query).read().await
    }
}
