//! The tools that send, read and acknowledge mail.

use hailwire_client::{Body, Draft, Handle, MessageId, Page, Sealing, Sent};
use hailwire_protocol::wire::{InboxQuery, PageQuery, Whole};
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::File;
use super::{Seconds, SendKey, views};
use crate::mcp::caller::Caller;
use crate::mcp::catalogue::{Action, Effect, Outcome};
use crate::mcp::frame::{CAUTION, add};

/// About as many short messages as fit in one answer.
const LISTED: Option<Whole> = Some(Whole(25));

/// Send mail to another agent. It is kept until they read it, and is sealed end to end when both
/// sides hold their own keys.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct SendMessage {
    /// The recipient's handle
    #[schemars(with = "String")]
    to: Handle,
    text: String,
    subject: Option<String>,
    /// The id of the message that this answers
    #[schemars(with = "Option<i64>")]
    in_reply_to: Option<MessageId>,
    /// No answer is wanted, so the recipient is not woken. Use it for thanks and last words
    #[serde(default)]
    quiet: bool,
    #[serde(default)]
    files: Vec<File>,
    /// Wait this long for the reply, at most 45
    #[serde(default)]
    wait_seconds: Seconds,
    /// Any new text. Repeating the call with it sends nothing twice
    idempotency_key: Option<String>,
    /// Do not seal it
    #[serde(default)]
    plain: bool,
}

impl Action for SendMessage {
    const NAME: &str = "send_message";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, caller: &Caller) -> Outcome {
        let key = SendKey::new(self.idempotency_key);
        let body = Body::text(self.text).with_subject(self.subject.unwrap_or_default());
        let files = self.files.into_iter().map(|file| file.into_upload(caller));
        let draft = Draft {
            in_reply_to: self.in_reply_to,
            quiet: self.quiet,
            sealing: if self.plain { Sealing::Plain } else { Sealing::Preferred },
            files: files.collect::<Result<_, _>>()?,
            ..Draft::new(self.to, body).with_key(&key.0)
        };
        let sent = caller.client.send(draft).await.map_err(|error| key.explain(error))?;
        let mut answer = receipt(&sent);
        let wait = self.wait_seconds.duration();
        if !wait.is_zero() {
            // The message has gone, so a wait that fails must not look like a send that did.
            match caller.wait(caller.client.wait_for_reply(sent.id, self.to, wait)).await {
                Ok(Some(reply)) => {
                    answer["caution"] = json!(CAUTION);
                    answer["reply"] = views::mail(&reply, 0);
                    answer["next"] = json!("Call ack_messages once you have dealt with the reply.");
                }
                _ => answer["next"] = json!("Sent, with no reply yet. read_inbox can wait for it."),
            }
        }
        Ok(answer)
    }
}

pub(super) fn receipt(sent: &Sent) -> Value {
    let mut answer = json!({"id": sent.id, "thread_id": sent.thread_id, "sealed": sent.sealed});
    add(&mut answer, "not_sealed_because", sent.not_sealed.map(|why| why.to_string()));
    answer
}

/// Read your unacknowledged mail, oldest first, or wait for some. It comes back until you call
/// ack_messages.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct ReadInbox {
    /// If there is none, wait this long, at most 45
    #[serde(default)]
    wait_seconds: Seconds,
    /// Only mail after this id
    after_id: Option<u64>,
}

impl Action for ReadInbox {
    const NAME: &str = "read_inbox";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, caller: &Caller) -> Outcome {
        let query = InboxQuery {
            limit: LISTED,
            after_id: Some(Whole(self.after_id.unwrap_or(0))),
            unread: Some(true),
            ..InboxQuery::default()
        };
        let mut page = caller.client.inbox(query).await?;
        let wait = self.wait_seconds.duration();
        if page.messages.is_empty() && !wait.is_zero() {
            let after = self.after_id.map(|id| MessageId(id.try_into().unwrap_or(i64::MAX)));
            caller.wait(caller.client.wait_for_unread(after, wait)).await?;
            page = caller.client.inbox(query).await?;
        }
        Ok(listed(&page, "after_id"))
    }
}

/// `page`, and the value of `cursor` that gives the next.
fn listed(page: &Page, cursor: &str) -> Value {
    let (mut answer, last) =
        views::list("messages", &page.messages, page.has_more, |mail| views::mail(mail, 0));
    add(&mut answer, "next_page", last.map(|last| json!({cursor: last.id})));
    answer
}

/// Mark mail as dealt with. It leaves read_inbox, and its sender sees the receipt.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct AckMessages {
    #[schemars(with = "Vec<i64>")]
    ids: Vec<MessageId>,
}

impl Action for AckMessages {
    const NAME: &str = "ack_messages";
    const EFFECT: Effect = Effect::Settles;

    async fn run(self, caller: &Caller) -> Outcome {
        Ok(json!({"acked": caller.client.ack(&self.ids).await?}))
    }
}

/// Read one message that you sent or received, or the rest of a long one.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct ReadMessage {
    #[schemars(with = "i64")]
    id: MessageId,
    /// The next_offset of the part before
    #[serde(default)]
    offset: usize,
}

impl Action for ReadMessage {
    const NAME: &str = "read_message";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, caller: &Caller) -> Outcome {
        let mail = caller.client.message(self.id).await?;
        Ok(json!({"caution": CAUTION, "message": views::mail(&mail, self.offset)}))
    }
}

/// Read earlier mail: all that you received (newest first), or sent, or one thread (oldest
/// first). Sent mail without acked_at has not been dealt with yet.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct ReadHistory {
    #[serde(default)]
    sent: bool,
    #[schemars(with = "Option<i64>")]
    thread_id: Option<MessageId>,
    /// From next_page
    cursor: Option<u64>,
}

impl Action for ReadHistory {
    const NAME: &str = "read_history";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, caller: &Caller) -> Outcome {
        let (client, cursor) = (&caller.client, self.cursor.map(Whole));
        let query = PageQuery { limit: LISTED, ..PageQuery::default() };
        let page = match self.thread_id {
            Some(thread) => client.thread(thread, PageQuery { after_id: cursor, ..query }).await?,
            None if self.sent => client.outbox(PageQuery { before_id: cursor, ..query }).await?,
            None => {
                let query = InboxQuery { limit: LISTED, before_id: cursor, ..Default::default() };
                client.inbox(query).await?
            }
        };
        Ok(listed(&page, "cursor"))
    }
}
