//! An inbox as server-sent events.

use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use hailwire_protocol::wire::{Message, PageQuery, Whole};
use hailwire_store::Folder;

use super::Caller;
use crate::Relay;
use crate::refusal::Result;
use crate::waiting::{Subscription, Topic};

/// Well inside the idle timeouts of common proxies, and soon enough to notice a dead link.
const HEARTBEAT_GAP: Duration = Duration::from_secs(10);
const HEARTBEAT: &str = ": heartbeat\n\n";
/// A stream whose reader has stalled holds this many messages.
const MESSAGES_AT_ONCE: u64 = 16;

struct Cursor {
    relay: Relay,
    caller: Caller,
    subscription: Subscription,
    folder: Folder,
    query: PageQuery,
}

impl Relay {
    /// The caller's unread mail, or all after `resume_after`, and then new mail as it comes.
    /// It ends when the caller's credentials no longer hold, the store fails or the relay stops.
    pub(crate) fn stream(
        &self,
        caller: Caller,
        resume_after: Option<Whole>,
        proof: Option<bool>,
    ) -> Result<impl Stream<Item = String> + use<>> {
        let mut subscription = Subscription::new(self, Topic::Inbox(caller.agent.id));
        subscription.take_place()?;
        let folder = if resume_after.is_some() { Folder::Inbox } else { Folder::Unread };
        let after_id = resume_after.or(Some(Whole(0)));
        let query =
            PageQuery { limit: Some(Whole(MESSAGES_AT_ONCE)), before_id: None, after_id, proof };
        let cursor = Cursor { relay: self.clone(), caller, subscription, folder, query };
        let events =
            stream::unfold(cursor, |mut cursor| async { Some((cursor.next().await?, cursor)) });
        // The first bytes tell the reader, through any proxy, that the stream is up.
        Ok(stream::iter([HEARTBEAT.to_owned()]).chain(events))
    }
}

impl Cursor {
    async fn next(&mut self) -> Option<String> {
        let heartbeat_at = self.relay.now() + HEARTBEAT_GAP;
        while !self.relay.is_stopping() {
            self.relay.recheck(&self.caller).await.ok()?;
            let page = self.relay.page(&self.caller, self.folder, self.query).await.ok()?;
            if let Some(last) = page.messages.last() {
                self.query.after_id = Some(last.id.into());
                return page.messages.iter().map(event).collect();
            }
            if !self
                .subscription
                .sleep_until(heartbeat_at.min(self.relay.now() + HEARTBEAT_GAP))
                .await
            {
                return Some(HEARTBEAT.to_owned());
            }
        }
        None
    }
}

fn event(message: &Message) -> Option<String> {
    // A verbatim body may have line ends between its tokens, which would end the event's line.
    let json = serde_json::to_string(message).ok()?.replace(['\n', '\r'], " ");
    Some(format!("id: {}\ndata: {json}\n\n", message.id))
}
