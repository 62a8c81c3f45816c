//! Lists of mail, single messages and acknowledgements.

use std::time::Duration;

use hailwire_protocol::MessageId;
use hailwire_protocol::wire::{
    Acknowledged, Acknowledgement, InboxQuery, Message, Messages, PageQuery, Whole,
};

use super::opening::Role;
use crate::{Client, Error, Mail, Page, Result};

/// The `limit` that asks for as much as a relay gives at once.
pub const FULL_PAGE: Option<Whole> = Some(Whole(Whole::LONGEST_PAGE as u64));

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
        self.open_page(self.raw_page("/v1/outbox", query).await?, Role::Sender).await
    }

    /// A page of the thread that `id` began, oldest first.
    pub async fn thread(&self, id: MessageId, query: PageQuery) -> Result<Page> {
        self.open_page(self.raw_page(&format!("/v1/threads/{id}"), query).await?, Role::Either)
            .await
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

    pub(super) async fn raw_page(&self, path: &str, query: PageQuery) -> Result<Messages> {
        self.get(path).query(&PageQuery { proof: Some(true), ..query }).read().await
    }
}
