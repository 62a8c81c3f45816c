//! Waiting for mail. Each wait resumes by id, so a dropped connection or a restart skips nothing.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::time::Duration;

use hailwire_protocol::wire::{InboxQuery, Message, Messages, Whole};
use hailwire_protocol::{Handle, MessageId};
use serde::Serialize;

use super::FULL_PAGE;
use super::opening::Role;
use crate::call::{Lookout, millis};
use crate::{Client, Draft, Mail, Result, Sent};

/// A place in the inbox, and what is wanted from beyond it.
#[derive(Debug, Clone, Copy)]
struct Cursor {
    after: Option<MessageId>,
    unread_only: bool,
    proof: bool,
}

impl Cursor {
    /// The next page. The caller moves `after` once it has dealt with a message.
    async fn page(self, client: &Client, wait: Duration) -> Result<Messages> {
        let query = InboxQuery {
            limit: FULL_PAGE,
            before_id: None,
            after_id: Some(self.after.map_or(Whole(0), Whole::from)),
            unread: Some(self.unread_only),
            wait: Some(millis(wait)),
            proof: Some(self.proof),
        };
        let mut page = client.raw_inbox(query).await?;
        page.messages.retain(|message| Some(message.id) > self.after);
        page.has_more &= !page.messages.is_empty();
        Ok(page)
    }
}

/// Unacknowledged mail, one message at a time and oldest first, as it arrives.
///
/// It acknowledges nothing. Its waits can be dropped at any point without losing a message.
#[derive(Debug)]
pub struct Watch {
    client: Client,
    arrivals: Arrivals,
}

#[derive(Debug)]
struct Arrivals {
    cursor: Cursor,
    /// The rest of the last page.
    fetched: VecDeque<Message>,
}

impl Lookout for Arrivals {
    type Found = Mail;

    async fn look(&mut self, client: &Client, wait: Duration) -> Result<Option<Mail>> {
        if self.fetched.is_empty() {
            self.fetched = self.cursor.page(client, wait).await?.messages.into();
        }
        let Some(message) = self.fetched.front().cloned() else { return Ok(None) };
        let mail = client.open(message, Role::Recipient).await?;
        self.fetched.pop_front();
        self.cursor.after = Some(mail.id);
        Ok(Some(mail))
    }
}

impl Watch {
    /// The next message, however long that takes and however often the relay goes away.
    pub async fn next(&mut self) -> Result<Mail> {
        self.client.park(&mut self.arrivals).await
    }

    /// The next message, or `None` if none comes within `timeout`.
    pub async fn next_within(&mut self, timeout: Duration) -> Result<Option<Mail>> {
        self.client.park_for(&mut self.arrivals, timeout).await
    }
}

/// How much mail wants attention, and from whom. It holds nothing that a peer wrote but handles,
/// so it is safe where text speaks with the user's authority. Quiet mail is left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Unread {
    /// How many messages.
    #[serde(rename = "unread")]
    pub count: u64,
    /// How many from each sender.
    pub from: BTreeMap<Handle, u64>,
    /// The newest of those counted. A wait after it ends only for newer mail.
    pub newest_id: Option<MessageId>,
    /// Whether counting stopped before the end of the inbox.
    pub has_more: bool,
}

impl Unread {
    /// Counting further would delay a wake-up and change nobody's next step.
    const MOST_COUNTED: u64 = 1000;
    /// Handles are chosen by peers, so only a few go into a sentence.
    const MOST_NAMED: usize = 5;
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> =
            self.from.keys().take(Self::MOST_NAMED).map(|h| format!("@{h}")).collect();
        match (self.count, self.has_more) {
            (0, _) => return f.write_str("no unread messages"),
            (1, false) => f.write_str("1 unread message")?,
            (count, false) => write!(f, "{count} unread messages")?,
            (count, true) => write!(f, "at least {count} unread messages")?,
        }
        write!(f, " from {}", names.join(", "))?;
        match self.from.len() - names.len() {
            0 => Ok(()),
            others => write!(f, " and {others} more"),
        }
    }
}

impl Lookout for Cursor {
    type Found = Unread;

    async fn look(&mut self, client: &Client, mut wait: Duration) -> Result<Option<Unread>> {
        let (mut cursor, mut unread) = (*self, Unread::default());
        loop {
            let page = cursor.page(client, std::mem::take(&mut wait)).await?;
            let wakes = |message: &&Message| !message.quiet && message.depth < client.wake_depth;
            for message in page.messages.iter().filter(wakes) {
                unread.count += 1;
                *unread.from.entry(message.from_handle).or_default() += 1;
                unread.newest_id = Some(message.id);
            }
            cursor.after = page.messages.last().map(|last| last.id).or(cursor.after);
            unread.has_more = page.has_more;
            if !page.has_more || unread.count >= Unread::MOST_COUNTED {
                *self = cursor;
                return Ok(Some(unread).filter(|unread| unread.count > 0));
            }
        }
    }
}

struct Reply {
    cursor: Cursor,
    question: MessageId,
    from: Handle,
}

impl Lookout for Reply {
    type Found = Mail;

    async fn look(&mut self, client: &Client, mut wait: Duration) -> Result<Option<Mail>> {
        loop {
            let page = self.cursor.page(client, std::mem::take(&mut wait)).await?;
            for message in page.messages {
                let id = message.id;
                if (message.from_handle, message.in_reply_to) == (self.from, Some(self.question)) {
                    let mail = client.open(message, Role::Recipient).await?;
                    if mail.verified {
                        return Ok(Some(mail));
                    }
                }
                self.cursor.after = Some(id);
            }
            if !page.has_more {
                return Ok(None);
            }
        }
    }
}

impl Client {
    /// Follows the inbox, starting with what is unread.
    pub fn watch(&self) -> Watch {
        let cursor = Cursor { after: None, unread_only: true, proof: true };
        Watch { client: self.clone(), arrivals: Arrivals { cursor, fetched: VecDeque::new() } }
    }

    /// Waits until mail newer than `after` is unread and not quiet, or gives `None` at `timeout`.
    /// `Duration::MAX` waits for ever.
    pub async fn wait_for_unread(
        &self,
        after: Option<MessageId>,
        timeout: Duration,
    ) -> Result<Option<Unread>> {
        self.park_for(&mut Cursor { after, unread_only: true, proof: false }, timeout).await
    }

    /// Waits for a verified message from `from` that answers `question`, acknowledged or not.
    /// It gives `None` at `timeout`, and acknowledges nothing.
    pub async fn wait_for_reply(
        &self,
        question: MessageId,
        from: Handle,
        timeout: Duration,
    ) -> Result<Option<Mail>> {
        let cursor = Cursor { after: Some(question), unread_only: false, proof: true };
        self.park_for(&mut Reply { cursor, question, from }, timeout).await
    }

    /// Sends `draft`, then waits for its recipient's reply as [`Client::wait_for_reply`] does.
    pub async fn ask(&self, draft: Draft, timeout: Duration) -> Result<(Sent, Option<Mail>)> {
        let to = draft.to;
        let sent = self.send(draft).await?;
        Ok((sent, self.wait_for_reply(sent.id, to, timeout).await?))
    }
}
