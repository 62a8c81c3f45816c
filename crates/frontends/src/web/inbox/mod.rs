//! One agent's mail. Nothing here acknowledges a message but the button that says so, and no look
//! counts as one of the agent's polls.

mod downloads;
mod keys;
mod letter;
mod lists;
mod outgoing;
mod thread;
mod writing;

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use hailwire_client::Client;
use hailwire_protocol::Handle;
use hailwire_protocol::wire::{InboxQuery, Me, Scope, Whole};
use lists::Folder;
use serde::Deserialize;

use super::fields::Fields;
use super::problem::Page;
use super::{Frame, Problem, Routes, Visit};

/// How long a live page waits for mail before it looks again anyway, for receipts.
const WAIT: Duration = Duration::from_secs(10);

pub(super) fn routes() -> Routes {
    let list = |folder| get(move |visit, query| lists::list(visit, folder, query));
    Routes::new()
        .route("/inbox", list(Folder::Conversations))
        .route("/inbox/unread", list(Folder::Unread))
        .route("/inbox/sent", list(Folder::Sent))
        .route("/inbox/wait", get(wait))
        .route("/inbox/threads/{id}", get(thread::thread))
        .route("/inbox/acknowledge", post(thread::acknowledge))
        .route("/inbox/new", get(writing::compose))
        .route("/inbox/send", post(writing::send))
        .route("/inbox/ring", post(writing::ring))
        .route("/inbox/accept-key", post(keys::accept))
        .route("/inbox/messages/{id}/files/{index}", get(downloads::file))
        .route("/inbox/export", get(downloads::export))
}

/// What `inbox/desk.html` needs.
pub(super) struct Desk {
    pub handle: Handle,
    pub unread: u64,
    /// The name of the link that is marked as current.
    pub place: &'static str,
    scope: Scope,
    /// The id of the newest message received, or 0. A live page waits for a later one.
    newest: i64,
}

impl Desk {
    pub fn new(me: &Me, place: &'static str) -> Self {
        Self { handle: me.profile.handle, unread: me.unread, place, scope: me.scope, newest: 0 }
    }

    /// The desk of a live page. Load it before the page's mail, so that nothing falls between.
    async fn live(client: &Client, place: &'static str) -> Result<Self, Problem> {
        let newest = InboxQuery { limit: Some(Whole(1)), ..InboxQuery::default() };
        let (me, newest) = tokio::try_join!(client.me(), client.inbox(newest))?;
        Ok(Self {
            newest: newest.messages.first().map_or(0, |mail| mail.id.0),
            ..Self::new(&me, place)
        })
    }

    pub fn frame(&self, visit: &Visit, title: &str) -> Frame {
        let unread = if self.unread > 0 { format!("({}) ", self.unread) } else { String::new() };
        visit.frame("/inbox", format!("{unread}{title}"))
    }

    pub fn is_at(&self, place: &str) -> bool {
        self.place == place
    }

    pub fn may_write(&self) -> bool {
        self.scope >= Scope::Mail
    }

    pub fn may_manage(&self) -> bool {
        self.scope >= Scope::Full
    }
}

#[derive(Deserialize)]
struct After {
    after: Whole,
}

/// Answers when there is later mail than `after`, or when it is time to look again.
async fn wait(visit: Visit, Fields(After { after }): Fields<After>) -> Page {
    let client = visit.agent()?;
    // A wait shorter than the gap would count as a poll.
    let gap = client.limits().await?.inbox_poll.map_or(Duration::ZERO, |gap| gap.duration());
    let wait = Some(Whole(WAIT.max(gap).as_millis() as u64));
    client
        .inbox(InboxQuery {
            limit: Some(Whole(1)),
            after_id: Some(after),
            wait,
            ..InboxQuery::default()
        })
        .await?;
    Ok(([(CACHE_CONTROL, "no-store")], StatusCode::NO_CONTENT).into_response())
}
