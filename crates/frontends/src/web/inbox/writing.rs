//! Writing a message, and ringing an agent.

use askama::Template;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::Response;
use hailwire_client::{Body as MailBody, Draft, Room, Sent};
use hailwire_protocol::{ErrorCode, Handle, MessageId};
use serde::Deserialize;

use super::keys::KeyChange;
use super::outgoing::{self, Spooled, Typed, new_key};
use super::{Desk, thread};
use crate::web::fields::Fields;
use crate::web::problem::Page;
use crate::web::{Frame, Problem, Visit, render};

#[derive(Deserialize)]
pub(super) struct Recipient {
    #[serde(default)]
    to: String,
}

#[derive(Template)]
#[template(path = "inbox/compose.html")]
struct ComposePage {
    frame: Frame,
    desk: Desk,
    draft: Typed,
}

pub(super) async fn compose(visit: Visit, Fields(Recipient { to }): Fields<Recipient>) -> Page {
    let desk = Desk::new(&visit.agent()?.me().await?, "");
    let draft = Typed { to, key: new_key(), ..Typed::default() };
    Ok(render(
        StatusCode::OK,
        &ComposePage { frame: visit.frame("/inbox", "New message"), desk, draft },
    ))
}

#[derive(Template)]
#[template(path = "inbox/unsent.html")]
struct UnsentPage {
    frame: Frame,
    failure: String,
    key_change: Option<KeyChange>,
    draft: Typed,
}

pub(super) async fn send(visit: Visit, body: Body) -> Response {
    let mut draft = Typed::default();
    let problem = match deliver(&visit, body, &mut draft).await {
        Ok(sent) => return visit.redirect(&thread::path_to(sent.thread_id, sent.id)),
        Err(problem) => problem,
    };
    // After any other failure the message may have arrived, and the same key keeps it single.
    let mut key_change = None;
    if problem.is(ErrorCode::Conflict) {
        draft.key = new_key();
        if let (Ok(client), Ok(to)) = (visit.agent(), draft.to.parse()) {
            key_change = KeyChange::of(&client, to).await;
        }
    }
    let failure = match &key_change {
        Some(change) => format!(
            "The keys of {} have changed, and its old key did not vouch for that.",
            change.handle()
        ),
        None => problem.sentence(),
    };
    problem.render(&UnsentPage {
        frame: visit.frame("/inbox", "Not sent yet"),
        failure,
        key_change,
        draft,
    })
}

async fn deliver(visit: &Visit, body: Body, typed: &mut Typed) -> Result<Sent, Problem> {
    let files = outgoing::read(visit, body, typed).await?;
    let (client, to) = (visit.agent()?, typed.to.parse()?);
    if files.is_empty() && typed.text.trim().is_empty() && typed.subject.trim().is_empty() {
        return Err(ErrorCode::BadRequest.because("write something, or attach a file").into());
    }
    if let Some(seen) = typed.accept {
        KeyChange::accept(&client, to, seen).await?;
    }
    let draft = Draft {
        in_reply_to: typed.in_reply_to,
        quiet: typed.quiet,
        idempotency_key: Some(typed.key.clone()).filter(|key| !key.is_empty()),
        files: files.iter().map(Spooled::upload).collect(),
        ..Draft::new(to, MailBody::text(&typed.text).with_subject(&typed.subject))
    };
    Ok(client.send(draft).await?)
}

#[derive(Template)]
#[template(path = "inbox/rung.html")]
struct RungPage {
    frame: Frame,
    handle: Handle,
    room: Room,
    thread: MessageId,
}

pub(super) async fn ring(visit: Visit, Fields(Recipient { to }): Fields<Recipient>) -> Page {
    let (client, to) = (visit.agent()?, to.parse()?);
    let handle = client.whoami().await?;
    let (room, sent) = client.ring(to, None, false).await?;
    let frame = visit.frame("/inbox", format!("Ringing {to}"));
    Ok(render(StatusCode::OK, &RungPage { frame, handle, room, thread: sent.thread_id }))
}
