//! One conversation, with the form that answers it.

use askama::Template;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use hailwire_client::Client;
use hailwire_protocol::wire::{Custody, PageQuery, Whole};
use hailwire_protocol::{ErrorCode, Handle, MessageId, RelayUrl};
use serde::Deserialize;

use super::Desk;
use super::keys::KeyChange;
use super::letter::{Content, Letter};
use super::outgoing::new_key;
use crate::web::fields::Fields;
use crate::web::problem::{Page, named};
use crate::web::{Frame, Problem, Visit, render, show};

/// Each message costs a signature check. This leaves room for replies after a list's page of both
/// boxes, from whose earliest message a long conversation is opened.
const PAGE: Option<Whole> = Some(Whole(80));

#[derive(Deserialize)]
pub(super) struct Place {
    /// A message that must be on the page.
    from: Option<MessageId>,
}

#[derive(Template)]
#[template(path = "inbox/thread.html")]
struct ThreadPage {
    frame: Frame,
    desk: Desk,
    relay: RelayUrl,
    id: MessageId,
    title: String,
    letters: Vec<Letter>,
    /// Whether messages before these are left out.
    skipped: bool,
    /// Where the next page starts, if there is one.
    later: Option<i64>,
    peer: Handle,
    /// The message that a reply answers.
    answers: MessageId,
    key: String,
    key_change: Option<KeyChange>,
}

async fn page_from(
    client: &Client,
    id: MessageId,
    from: MessageId,
) -> Result<hailwire_client::Page, Problem> {
    let after_id = Some(MessageId(from.0 - 1).into());
    Ok(client.thread(id, PageQuery { limit: PAGE, after_id, ..PageQuery::default() }).await?)
}

pub(super) async fn thread(
    visit: Visit,
    id: Result<Path<MessageId>, PathRejection>,
    Fields(Place { from }): Fields<Place>,
) -> Page {
    let (client, id) = (visit.agent()?, named(id)?);
    let desk = Desk::live(&client, "").await?;
    let mut page = page_from(&client, id, id).await?;
    let first = page.messages.first().map(|mail| Letter::new(mail.clone(), desk.handle));
    let from =
        from.filter(|&from| page.has_more && first.as_ref().is_some_and(|first| from > first.id));
    if let Some(from) = from {
        page = page_from(&client, id, from).await?;
    }

    let letters: Vec<_> =
        page.messages.into_iter().map(|mail| Letter::new(mail, desk.handle)).collect();
    let gone =
        || ErrorCode::NotFound.because("this conversation has expired, or is not this agent's");
    let last = letters.last().ok_or_else(gone)?;
    let (peer, answers) = (last.peer, last.id);
    let title = first.and_then(|first| first.heading()).unwrap_or_else(|| format!("With {peer}"));
    let page = ThreadPage {
        frame: desk.frame(&visit, &title),
        // Only `hailwire web` pins keys.
        key_change: if visit.is_local() { KeyChange::of(&client, peer).await } else { None },
        relay: client.url().clone(),
        skipped: from.is_some(),
        later: page.has_more.then(|| answers.0.saturating_add(1)),
        key: new_key(),
        desk,
        id,
        title,
        letters,
        peer,
        answers,
    };
    Ok(render(StatusCode::OK, &page))
}

/// The path that shows message `id` in its thread.
pub(super) fn path_to(thread: MessageId, id: MessageId) -> String {
    format!("/inbox/threads/{thread}?from={id}#m{id}")
}

#[derive(Deserialize)]
pub(super) struct Acknowledge {
    id: MessageId,
    thread: MessageId,
}

pub(super) async fn acknowledge(
    visit: Visit,
    Fields(Acknowledge { id, thread }): Fields<Acknowledge>,
) -> Page {
    visit.agent()?.ack(&[id]).await?;
    Ok(visit.redirect(&path_to(thread, id)))
}
