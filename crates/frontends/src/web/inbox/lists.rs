//! The lists of conversations, of unread mail and of sent mail.

use std::cmp::Reverse;

use askama::Template;
use axum::http::StatusCode;
use hailwire_client::{Client, Mail, Page as MailPage};
use hailwire_protocol::wire::{InboxQuery, PageQuery, Whole};
use hailwire_protocol::{Handle, MessageId};

use super::Desk;
use super::letter::Letter;
use crate::web::fields::{Earlier, Fields};
use crate::web::problem::Page;
use crate::web::{Frame, Visit, render};

/// Each message costs a signature check, and the conversations take a page from both boxes.
const PAGE: Option<Whole> = Some(Whole(30));

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Folder {
    Conversations,
    Unread,
    Sent,
}

impl Folder {
    fn name(self) -> &'static str {
        match self {
            Self::Conversations => "Conversations",
            Self::Unread => "Unread",
            Self::Sent => "Sent",
        }
    }

    async fn pages(
        self,
        client: &Client,
        before_id: Option<Whole>,
    ) -> hailwire_client::Result<Vec<MailPage>> {
        let unread = Some(self == Self::Unread);
        let received =
            client.inbox(InboxQuery { limit: PAGE, before_id, unread, ..InboxQuery::default() });
        let sent = client.outbox(PageQuery { limit: PAGE, before_id, ..PageQuery::default() });
        Ok(match self {
            Self::Conversations => <[_; 2]>::from(tokio::try_join!(received, sent)?).into(),
            Self::Unread => vec![received.await?],
            Self::Sent => vec![sent.await?],
        })
    }
}

/// A line of a list: one message, or those of one thread that are on this page.
struct Row {
    latest: Letter,
    earliest: MessageId,
    subject: Option<String>,
    unread: usize,
}

#[derive(Template)]
#[template(path = "inbox/list.html")]
struct ListPage {
    frame: Frame,
    desk: Desk,
    folder: Folder,
    rows: Vec<Row>,
    older: Option<MessageId>,
}

pub(super) async fn list(
    visit: Visit,
    folder: Folder,
    Fields(Earlier { before }): Fields<Earlier>,
) -> Page {
    let client = visit.agent()?;
    let desk = Desk::live(&client, folder.name()).await?;
    let (mail, older) = merge(folder.pages(&client, before.map(Whole::from)).await?);
    let rows = rows(mail, desk.handle, folder == Folder::Conversations);
    Ok(render(
        StatusCode::OK,
        &ListPage { frame: desk.frame(&visit, folder.name()), desk, folder, rows, older },
    ))
}

/// The pages' mail, newest first, as far back as all of them reach; and that point, if more follows.
fn merge(pages: Vec<MailPage>) -> (Vec<Mail>, Option<MessageId>) {
    let reach = pages
        .iter()
        .filter(|page| page.has_more)
        .filter_map(|page| Some(page.messages.last()?.id))
        .max();
    let mut mail: Vec<_> = pages
        .into_iter()
        .flat_map(|page| page.messages)
        .filter(|mail| Some(mail.id) >= reach)
        .collect();
    mail.sort_by_key(|mail| Reverse(mail.id));
    // Mail to oneself is in both boxes.
    mail.dedup_by_key(|mail| mail.id);
    (mail, reach)
}

fn rows(mail: Vec<Mail>, reader: Handle, by_thread: bool) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for letter in mail.into_iter().map(|mail| Letter::new(mail, reader)) {
        let (subject, unread) = (letter.heading(), usize::from(letter.is_unread()));
        match rows.iter_mut().find(|row| by_thread && row.latest.thread_id == letter.thread_id) {
            Some(row) => {
                row.earliest = letter.id;
                row.subject = subject.or(row.subject.take());
                row.unread += unread;
            }
            None => rows.push(Row { earliest: letter.id, subject, unread, latest: letter }),
        }
    }
    rows
}
