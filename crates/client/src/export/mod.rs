//! Mail as JSON Lines that anyone can check with no relay.
//!
//! A line is a [`Mail`] as JSON. A sealed one adds the key and text of its own letter, by which a
//! checker ties the readable copy to the ciphertext that was signed.

mod verify;

use std::future::ready;
use std::io::Write;
use std::pin::pin;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use hailwire_protocol::MessageId;
use hailwire_protocol::wire::{PageQuery, Whole};
use serde::Serialize;
pub use verify::{Audit, Failure, Signer, verify_export};

use crate::mail::{Disclosure, FULL_PAGE};
use crate::{Client, Error, Folder, Mail, Result};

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
    fn to_export_line(&self) -> String {
        let line = Line { mail: self, disclosure: self.disclosure.as_ref() };
        serde_json::to_string(&line).expect("mail is JSON") + "\n"
    }
}

impl Client {
    /// Writes mail to `out`, one message a line and oldest first, and gives how many there were.
    pub async fn export(&self, scope: ExportScope, mut out: impl Write) -> Result<u64> {
        let (mut lines, mut count) = (pin!(self.export_lines(scope)), 0);
        while let Some(line) = lines.try_next().await? {
            out.write_all(line.as_bytes()).map_err(Error::at("the export"))?;
            count += 1;
        }
        out.flush().map_err(Error::at("the export"))?;
        Ok(count)
    }

    /// The lines that [`Client::export`] writes, each with its line end.
    pub fn export_lines(
        &self,
        scope: ExportScope,
    ) -> impl Stream<Item = Result<String>> + Send + use<> {
        let first = self.clone().export_folder(match scope {
            ExportScope::Mailbox | ExportScope::Inbox => Folder::Inbox,
            ExportScope::Outbox => Folder::Outbox,
            ExportScope::Thread(id) => Folder::Thread(id),
        });
        let sent =
            (scope == ExportScope::Mailbox).then(|| self.clone().export_folder(Folder::Outbox));
        // Mail to oneself is in both boxes.
        let rest = stream::iter(sent)
            .flatten()
            .try_filter(|mail| ready(mail.from_handle != mail.to_handle));
        first.chain(rest).map_ok(|mail| mail.to_export_line())
    }

    fn export_folder(self, folder: Folder) -> BoxStream<'static, Result<Mail>> {
        let pages = stream::try_unfold((self, Some(Whole(0))), move |(client, after)| async move {
            let Some(after) = after else { return Ok::<_, Error>(None) };
            let query =
                PageQuery { limit: FULL_PAGE, after_id: Some(after), ..PageQuery::default() };
            let page = client.page(folder, query).await?;
            let next = page.messages.last().map(|last| Whole::from(last.id));
            let next = next.filter(|next| page.has_more && *next > after);
            Ok(Some((stream::iter(page.messages).map(Ok), (client, next))))
        });
        pages.try_flatten().boxed()
    }
}
