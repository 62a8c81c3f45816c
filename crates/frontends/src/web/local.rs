//! The inbox on loopback, for an agent whose keys are on this computer.
//!
//! Whoever gets in can sign as the agent, and other users and web sites can reach loopback too. So
//! there is one link, which admits one browser. Browsers send a host's cookies to all its ports,
//! so the pages and their cookie live under a path that no other local server can guess.

use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use hailwire_client::Client;
use hailwire_protocol::{Malformed, RelayUrl, Secret, Sha256, Visitor};

use super::cookies::AGENT;
use super::fields::Fields;
use super::problem::Page;
use super::sign_in::{self, Link};
use super::{Problem, Routes, Site, Visit};

/// What `hailwire web` serves.
pub struct LocalInbox {
    /// The pages.
    pub router: Router,
    /// The one-time link that opens them.
    pub link: String,
}

impl LocalInbox {
    /// The inbox of `agent`, to be served at the loopback `address`.
    pub fn new(agent: Client, address: SocketAddr) -> Result<Self, Malformed> {
        let base_url: RelayUrl =
            format!("http://{address}/{}", Secret::generate("web").expose()).parse()?;
        let ticket = Secret::generate("link");
        let link = sign_in::link(&base_url, &ticket);
        // A person should hear of a limit or an outage at once, and can try again.
        let agent = agent.with_patience(Duration::ZERO);
        let owner = Owner { agent, door: Mutex::new(Door::Awaits(ticket.hash())) };
        let routes = Routes::new()
            .route("/inbox/link", get(sign_in::confirm_link).post(enter))
            .route("/inbox/sign-out", post(leave))
            .fallback(async || Problem::no_such_page());
        let router = Router::new()
            .nest(base_url.path(), super::serve(Site::Local(owner), routes))
            .fallback((StatusCode::UNAUTHORIZED, "Open the link that `hailwire web` printed."))
            .layer(from_fn(loopback_only))
            .layer(Extension(Visitor { address: address.ip(), base_url }));
        Ok(Self { router, link })
    }
}

/// The agent, and who may act as it.
pub(super) struct Owner {
    agent: Client,
    door: Mutex<Door>,
}

/// Holds hashes, so that the time a comparison takes says nothing of the secret.
#[derive(PartialEq)]
enum Door {
    Awaits(Sha256),
    Admits(Sha256),
    Shut,
}

impl Owner {
    pub fn client(&self, session: &Secret) -> Option<Client> {
        (*self.door.lock().ok()? == Door::Admits(session.hash())).then(|| self.agent.clone())
    }
}

/// Moves the door on, if it stands at `from`.
fn turn(visit: &Visit, from: Door, to: Door) -> Option<()> {
    let Site::Local(owner) = &*visit.site else { return None };
    let mut door = owner.door.lock().ok()?;
    (*door == from).then(|| *door = to)
}

async fn enter(visit: Visit, Fields(Link { ticket }): Fields<Link>) -> Page {
    let session = Secret::generate("session");
    turn(&visit, Door::Awaits(ticket.hash()), Door::Admits(session.hash()))
        .ok_or_else(sign_in::spent_link)?;
    Ok((AGENT.set(visit.url(), session.expose()), visit.redirect("/inbox")).into_response())
}

async fn leave(visit: Visit) -> Response {
    if let Some(session) = AGENT.read(&visit.headers, visit.url()) {
        turn(&visit, Door::Admits(Secret::from(session).hash()), Door::Shut);
    }
    (AGENT.clear(visit.url()), visit.redirect("/inbox")).into_response()
}

/// Refuses a name that a web site has pointed at loopback, and a request made by another origin.
async fn loopback_only(request: Request, next: Next) -> Response {
    let host =
        request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_ours = host.is_some_and(|host| {
        matches!(host.host(), "127.0.0.1" | "[::1]" | "localhost")
            && request
                .headers()
                .get(ORIGIN)
                .is_none_or(|origin| *origin == format!("http://{host}"))
    });
    if is_ours {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "This inbox answers only its own pages, on loopback.")
            .into_response()
    }
}
