//! The operator's console: load, agents, bans and invites. It shows no content.

mod pass;

use std::time::SystemTime;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use hailwire_client::Client;
use hailwire_protocol::wire::{
    Access, BanRequest, InviteInfo, InviteRequest, Pause, RelayStatus, RoomName, Roster,
    RosterQuery,
};
use hailwire_protocol::{ErrorCode, Handle, Secret, Timestamp};
pub(super) use pass::PassKey;
use serde::Deserialize;

use super::cookies::OPERATOR;
use super::fields::{Chosen, Done, Fields, seconds_in};
use super::problem::Page;
use super::show::{self, SecretPage};
use super::{Frame, Problem, Routes, Site, Visit, render};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console", get(console))
        .route("/console/sign-in", post(sign_in))
        .route("/console/sign-out", post(sign_out))
        .route("/console/bans", post(ban))
        .route("/console/bans/lift", post(lift_ban))
        .route("/console/invites", post(invite))
        .route("/console/invites/revoke", post(revoke_invite))
        .route("/console/registration", post(pause))
        .route("/console/rooms/close", post(close_room))
}

fn pass_key(visit: &Visit) -> Result<&PassKey, Problem> {
    match &*visit.site {
        Site::Relay { pass_key, .. } => Ok(pass_key),
        Site::Local(_) => Err(Problem::no_such_page()),
    }
}

/// A client with the token that the visitor offers as the operator's.
pub(super) fn operator(visit: &Visit) -> Result<Client, Problem> {
    let key = pass_key(visit)?;
    let from_pass =
        || key.open(OPERATOR.read(&visit.headers, visit.url())?, SystemTime::now().into());
    visit.client(Some(
        Secret::bearer(&visit.headers).or_else(from_pass).ok_or_else(Problem::sign_in)?,
    ))
}

#[derive(Template)]
#[template(path = "console/sign_in.html")]
struct SignInPage {
    frame: Frame,
    failure: Option<&'static str>,
}

pub(super) fn sign_in_form(visit: &Visit, failure: Option<&'static str>) -> Response {
    render(StatusCode::UNAUTHORIZED, &SignInPage { frame: visit.frame("", "Console"), failure })
}

#[derive(Deserialize)]
struct SignIn {
    token: Secret,
}

async fn sign_in(visit: Visit, Fields(SignIn { token }): Fields<SignIn>) -> Page {
    match visit.client(Some(token.clone()))?.relay_status().await.map_err(Problem::from) {
        Err(problem) if problem.is(ErrorCode::Unauthorized) || problem.is(ErrorCode::Forbidden) => {
            return Ok(sign_in_form(&visit, Some("That is not this relay's operator token.")));
        }
        answer => answer?,
    };
    let pass = pass_key(&visit)?.seal(&token, Timestamp::from(SystemTime::now()) + OPERATOR.life);
    let pass = pass.map_err(Problem::unavailable)?;
    Ok((OPERATOR.set(visit.url(), &pass), visit.redirect("/console")).into_response())
}

async fn sign_out(visit: Visit) -> Response {
    (OPERATOR.clear(visit.url()), visit.redirect("/console")).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct View {
    prefix: String,
    after: Option<Handle>,
    done: Option<Done>,
}

#[derive(Template)]
#[template(path = "console/console.html")]
struct ConsolePage {
    frame: Frame,
    done: Option<Done>,
    status: RelayStatus,
    invites: Vec<InviteInfo>,
    prefix: String,
    roster: Roster,
}

async fn console(visit: Visit, Fields(View { prefix, after, done }): Fields<View>) -> Page {
    let client = operator(&visit)?;
    let query = RosterQuery { prefix: Some(prefix.clone()), limit: None, after };
    let (status, invites, roster) =
        tokio::try_join!(client.relay_status(), client.invites(), client.roster(&query))?;
    let frame = visit.frame("", "Console");
    Ok(render(
        StatusCode::OK,
        &ConsolePage { frame, done, status, invites: invites.invites, prefix, roster },
    ))
}

async fn ban(visit: Visit, Fields(BanRequest { handle, reason }): Fields<BanRequest>) -> Page {
    operator(&visit)?.ban(handle, reason).await?;
    Ok(visit.redirect(&format!("/console?done=banned&prefix={handle}")))
}

async fn lift_ban(visit: Visit, Fields(BanRequest { handle, .. }): Fields<BanRequest>) -> Page {
    operator(&visit)?.unban(handle).await?;
    Ok(visit.redirect(&format!("/console?done=lifted&prefix={handle}")))
}

#[derive(Deserialize)]
struct NewInvite {
    handle: Option<Handle>,
    #[serde(default)]
    rekey: bool,
    uses: Option<u32>,
    days: Option<u32>,
}

async fn invite(
    visit: Visit,
    Fields(NewInvite { handle, rekey, uses, days }): Fields<NewInvite>,
) -> Page {
    let request = InviteRequest { handle, rekey, uses, expires_in: days.map(seconds_in) };
    let page = SecretPage {
        secret: operator(&visit)?.mint_invite(&request).await?.invite,
        frame: visit.frame("", "The invite is ready"),
        advice: "Its holder enters it on the inbox's sign-in page, or gives it to the register command.",
        next: "/console",
    };
    Ok(render(StatusCode::OK, &page))
}

async fn revoke_invite(visit: Visit, Fields(Chosen { id }): Fields<Chosen>) -> Page {
    operator(&visit)?.revoke_invite(&id).await?;
    Ok(visit.redirect("/console?done=revoked"))
}

async fn pause(visit: Visit, Fields(Pause { paused }): Fields<Pause>) -> Page {
    operator(&visit)?.pause_registration(paused).await?;
    Ok(visit.redirect("/console?done=saved"))
}

async fn close_room(visit: Visit, Fields(RoomName { code }): Fields<RoomName>) -> Page {
    operator(&visit)?.shut_room(&code).await?;
    Ok(visit.redirect("/console?done=closed"))
}
