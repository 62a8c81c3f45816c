//! The page on which a person lets an app act as their agent.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use hailwire_client::Client;
use hailwire_protocol::wire::{Custody, Me, Scope, TicketRequest, TokenRequest};
use hailwire_protocol::{ErrorCode, Handle, Visitor, parse};
use serde::Deserialize;

use super::clients::{self, App};
use super::code::Terms;
use super::redirects::Callback;
use super::{Authority, Refusal, discovery};
use crate::gateway::refusal;
use crate::web::{self, Frame};

/// An authorisation request. Whatever `scope` it asks for, it is offered the only one.
#[derive(Deserialize)]
struct Parameters {
    response_type: String,
    client_id: String,
    redirect_uri: Option<String>,
    code_challenge: String,
    code_challenge_method: String,
    resource: Option<String>,
    state: Option<String>,
}

/// A request that is in order, and waits for a decision.
struct Petition {
    app: App,
    callback: Callback,
    terms: Terms,
    state: Option<String>,
}

#[derive(Deserialize)]
struct Decision {
    /// The agent that the page named, if the person agreed. Another tab may have signed in since.
    allow: Option<Handle>,
}

#[derive(Template)]
#[template(path = "oauth/consent.html")]
struct ConsentPage<'a> {
    frame: Frame,
    app: &'a App,
    receiver: String,
    handle: Handle,
    may_grant: bool,
    query: &'a str,
    /// Where to come back to after signing in as someone else.
    here: String,
}

#[derive(Template)]
#[template(path = "oauth/refused.html")]
struct RefusalPage {
    frame: Frame,
    refusal: Refusal,
}

pub(super) async fn ask(
    State(authority): State<Arc<Authority>>,
    Extension(visitor): Extension<Visitor>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    let query = query.unwrap_or_default();
    let page = async {
        let asked: Parameters = parse::query(&query)?;
        let Some((_, me)) = signed_in(&authority, &visitor, &headers).await? else {
            // A fault is told before the trouble of signing in, unless finding it takes a fetch:
            // a stranger must not be able to make the relay call other servers.
            if !clients::is_published(&asked.client_id) {
                Petition::check(&authority, &visitor, asked).await?;
            }
            return Ok(web::sign_in_first(&visitor, &here(&query)).into_response());
        };
        let petition = Petition::check(&authority, &visitor, asked).await?;
        let page = ConsentPage {
            frame: Frame::new(&visitor, "Connect an app"),
            app: &petition.app,
            receiver: petition.callback.receiver(),
            handle: me.profile.handle,
            may_grant: me.profile.custody == Custody::Relay && me.scope == Scope::Full,
            query: &query,
            here: here(&query),
        };
        let mut page = web::render(StatusCode::OK, &page);
        web::allow_form_target(&mut page, &petition.callback.policy_source());
        Ok(page)
    };
    page.await.unwrap_or_else(|refusal| explain(&visitor, refusal))
}

pub(super) async fn decide(
    State(authority): State<Arc<Authority>>,
    Extension(visitor): Extension<Visitor>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    form: Bytes,
) -> Response {
    let query = query.unwrap_or_default();
    let next = async {
        let ask_again = || Redirect::to(&format!("{}{}", visitor.base_url.path(), here(&query)));
        let Some((agent, me)) = signed_in(&authority, &visitor, &headers).await? else {
            return Ok(ask_again());
        };
        let petition = Petition::check(&authority, &visitor, parse::query(&query)?).await?;
        Ok(match parse::query::<Decision>(&String::from_utf8_lossy(&form))?.allow {
            None => petition.answer(&visitor, "error", "access_denied"),
            Some(handle) if handle == me.profile.handle => {
                petition.answer(&visitor, "code", &petition.grant(&agent).await?)
            }
            Some(_) => ask_again(),
        })
    };
    next.await.map_or_else(|refusal| explain(&visitor, refusal), Redirect::into_response)
}

fn here(query: &str) -> String {
    format!("/oauth/authorize?{query}")
}

/// Anyone can register a callback, so sending errors there would make this an open redirector.
fn explain(visitor: &Visitor, refusal: Refusal) -> Response {
    let frame = Frame::new(visitor, "The app cannot connect");
    web::render(refusal.status, &RefusalPage { frame, refusal })
}

async fn signed_in(
    authority: &Authority,
    visitor: &Visitor,
    headers: &HeaderMap,
) -> Result<Option<(Client, Me)>, Refusal> {
    let Some(token) = web::signed_in_token(headers, visitor) else { return Ok(None) };
    let agent = authority.gateway.guest(visitor).with_token(token);
    match agent.me().await {
        Ok(me) => Ok(Some((agent, me))),
        Err(error) if error.is(ErrorCode::Unauthorized) => Ok(None),
        Err(error) => Err(refusal(error).into()),
    }
}

impl Petition {
    async fn check(
        authority: &Authority,
        visitor: &Visitor,
        asked: Parameters,
    ) -> Result<Self, Refusal> {
        if asked.response_type != "code" {
            return Err(Refusal::new("unsupported_response_type", "response_type must be code"));
        }
        if asked.code_challenge_method != "S256" {
            return Err(Refusal::new("invalid_request", "code_challenge_method must be S256"));
        }
        discovery::check_resource(&visitor.base_url, asked.resource.as_deref())?;
        let app = authority.clients.find(&asked.client_id).await?;
        let callback = app.callback(asked.redirect_uri.as_deref())?;
        let terms = Terms::offered(asked.client_id, &callback, &asked.code_challenge)?;
        Ok(Self { app, callback, terms, state: asked.state })
    }

    /// Makes the code.
    async fn grant(&self, agent: &Client) -> Result<String, Refusal> {
        let label = Some(format!("{} (connected app)", self.app.name));
        let token = TokenRequest { label, scope: Some(Scope::Mail), expires_in: None };
        let request = TicketRequest { token, binding: Some(self.terms.binding()) };
        Ok(self.terms.code(&agent.ticket(&request).await.map_err(refusal)?.ticket))
    }

    fn answer(&self, visitor: &Visitor, name: &str, value: &str) -> Redirect {
        let state = self.state.as_deref().map(|state| ("state", state));
        let answer = [(name, value), ("iss", visitor.base_url.as_str())].into_iter().chain(state);
        Redirect::to(self.callback.with(answer).as_str())
    }
}
