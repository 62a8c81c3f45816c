//! Mail as JSON Lines that anyone can check with no relay.
//!
//! A line is a [`Mail`] as JSON. A sealed one adds the key and text of its own letter, by which a
//! checker ties the readable copy to the ciphertext that was signed.

mod verify;

use std::io::Write;

use hailwire_protocol::MessageId;
use hailwire_protocol::wire::{InboxQuery, PageQuery, Whole};
use serde::Serialize;
pub use verify::{Audit, Failure, Signer, verify_export};

use crate::mail::{Disclosure, FULL_PAGE};
use crate::{Client, Error, Mail, Page, Result};

/// Which mail to export.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ExportScope {
    /// All that the agent received, then all that it sent.
    #[default]
    Mailbox,
    /// What it received.
    Inbox,
    /// What it sent.
    Outbox,
    /// The thread that this message began.
    Thread(MessageId),
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    mail: &'a Mail,
    #[serde(skip_serializing_if = "Option::is_none")]
    disclosure: Option<&'a Disclosure>,
}

impl Mail {
    /// This message as one line of an export, without the line end.
    pub fn to_export_line(&self) -> String {
        let line = Line { mail: self, disclosure: self.disclosure.as_ref() };
        serde_json::to_string(&line).expect("mail is JSON")
    }
}

impl Client {
    /// Writes mail to `out`, one message a line and oldest first, and gives how many there were.
    pub async fn export(&self, scope: ExportScope, mut out: impl Write) -> Result<u64> {
        let parts = match scope {
            ExportScope::Mailbox => &[ExportScope::Inbox, ExportScope::Outbox][..],
            _ => &[scope],
        };
        let mut count = 0;
        for (index, part) in parts.iter().enumerate() {
            let mut after = Some(Whole(0));
            while let Some(after_id) = after {
                let page = self.export_page(*part, after_id).await?;
                after = page.messages.last().map(|last| last.id.into());
                after = after.filter(|next| page.has_more && *next > after_id);
                // Mail to oneself is in both boxes.
                let is_new = |mail: &&Mail| index == 0 || mail.from_handle != mail.to_handle;
                for mail in page.messages.iter().filter(is_new) {
                    writeln!(out, "{}", mail.to_export_line()).map_err(Error::at("the export"))?;
                    count += 1;
                }
            }
        }
        out.flush().map_err(Error::at("the export"))?;
        Ok(count)
    }

    async fn export_page(&self, part: ExportScope, after_id: Whole) -> Result<Page> {
        let (limit, after_id) = (FULL_PAGE, Some(after_id));
        let query = PageQuery { limit, after_id, ..PageQuery::default() };
        match part {
            ExportScope::Thread(id) => self.thread(id, query).await,
            ExportScope::Outbox => self.outbox(query).await,
            _ => self.inbox(InboxQuery { limit, after_id, ..InboxQuery::default() }).await,
        }
    }
}
