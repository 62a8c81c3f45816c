//! Turns a request into checked types before a handler sees it.

use std::str::FromStr;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use hailwire_protocol::wire::{Access, Scope};
use hailwire_protocol::{ErrorCode, Sha256, Visitor, parse};
use serde::de::DeserializeOwned;

use crate::Relay;
use crate::refusal::{Refusal, Result, refuse};
use crate::rules::{Caller, Head, Upload, bearer, charge};

fn no_visitor() -> Refusal {
    ErrorCode::Forbidden.because("this request did not come through the relay's front door").into()
}

/// Takes a request apart.
pub(super) fn split(request: Request) -> Result<(Head, Body)> {
    let (Parts { method, uri, headers, mut extensions, .. }, body) = request.into_parts();
    let visitor = extensions.remove().ok_or_else(no_visitor)?;
    Ok((Head { method, uri, headers, visitor }, body))
}

impl From<Body> for Upload {
    fn from(content: Body) -> Self {
        Self { size: content.size_hint().exact(), content }
    }
}

/// Reads a JSON object. No body at all is read as `{}`, so a missing field is still named.
fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    Ok(parse::json(if body.is_empty() { b"{}" } else { body })?)
}

/// Where the request came from.
pub(super) struct Visit(pub Visitor);

impl FromRequestParts<Relay> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Relay) -> Result<Self> {
        parts.extensions.get().cloned().map(Self).ok_or_else(no_visitor)
    }
}

/// The query string.
pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Relay> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Relay) -> Result<Self> {
        Ok(Self(parse::query(parts.uri.query().unwrap_or_default())?))
    }
}

/// The path's one variable segment.
pub(super) struct Segment<T>(pub T);

impl<T: FromStr<Err: std::fmt::Display>> FromRequestParts<Relay> for Segment<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, relay: &Relay) -> Result<Self> {
        let bad_path = |cause: String| ErrorCode::BadRequest.because(format!("bad path: {cause}"));
        let text = Path::<String>::from_request_parts(parts, relay).await;
        let text = text.map_err(|cause| bad_path(cause.body_text()))?;
        Ok(Self(text.parse().map_err(|cause: T::Err| bad_path(cause.to_string()))?))
    }
}

/// A JSON body, whatever its `Content-Type`, from a caller who need not be an agent.
pub(super) struct Input<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Relay> for Input<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, relay: &Relay) -> Result<Self> {
        json(&relay.read_request(request.into_body()).await?).map(Self)
    }
}

/// An agent's request with its raw body, not yet counted or checked for being a replay.
pub(super) struct Authenticated {
    pub caller: Caller,
    pub head: Head,
    pub body: Bytes,
}

impl FromRequest<Relay> for Authenticated {
    type Rejection = Refusal;

    async fn from_request(request: Request, relay: &Relay) -> Result<Self> {
        let (head, body) = split(request)?;
        let body = relay.read_request(body).await?;
        let caller = relay.authenticate(&head).await?;
        caller.check_body(|| Sha256::of(&body), body.len() as u64)?;
        Ok(Self { caller, head, body })
    }
}

impl FromRequest<Relay> for Caller {
    type Rejection = Refusal;

    async fn from_request(request: Request, relay: &Relay) -> Result<Self> {
        let Authenticated { caller, head, .. } =
            Authenticated::from_request(request, relay).await?;
        relay.admit(&caller, &head).await?;
        Ok(caller)
    }
}

/// An agent, and the JSON body that it sent.
pub(super) struct FromAgent<T>(pub Caller, pub T);

impl<T: DeserializeOwned + Send> FromRequest<Relay> for FromAgent<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, relay: &Relay) -> Result<Self> {
        let Authenticated { caller, head, body } =
            Authenticated::from_request(request, relay).await?;
        let input = json(&body)?;
        relay.admit(&caller, &head).await?;
        Ok(Self(caller, input))
    }
}

/// Anyone on an open relay; an agent or the operator on an invite relay.
pub(super) struct Member(pub Visitor);

impl FromRequest<Relay> for Member {
    type Rejection = Refusal;

    async fn from_request(request: Request, relay: &Relay) -> Result<Self> {
        let (head, body) = split(request)?;
        let body = relay.read_request(body).await?;
        if let Some(caller) = relay.authenticate_member(&head).await? {
            caller.check_body(|| Sha256::of(&body), body.len() as u64)?;
            if !head.method.is_safe() && relay.access() == Access::Invite {
                caller.require(Scope::Mail)?;
            }
            relay.admit(&caller, &head).await?;
        }
        Ok(Self(head.visitor))
    }
}

/// The holder of the operator's token.
pub(super) struct Operator;

impl FromRequestParts<Relay> for Operator {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, relay: &Relay) -> Result<Self> {
        if relay.is_operator(&parts.headers) {
            return Ok(Self);
        }
        refuse(
            ErrorCode::Unauthorized,
            "this call needs `Authorization: Bearer OPERATOR_TOKEN`, from operator.token in the data folder",
        )
    }
}

/// The maker of a call that takes a room's code, counted so that codes cannot be guessed.
pub(super) struct Guest(pub Visitor);

impl FromRequestParts<Relay> for Guest {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, relay: &Relay) -> Result<Self> {
        let Visit(visitor) = Visit::from_request_parts(parts, relay).await?;
        relay.spend_locally(charge!(relay, room_requests, visitor.address))?;
        Ok(Self(visitor))
    }
}

/// The hash of the token that a [`Guest`] presents for a seat.
pub(super) struct SeatToken(pub Sha256);

impl FromRequestParts<Relay> for SeatToken {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, relay: &Relay) -> Result<Self> {
        Guest::from_request_parts(parts, relay).await?;
        let missing = "this call needs `Authorization: Bearer TOKEN`, with the seat's token from open or join";
        bearer(&parts.headers)
            .map_or_else(|| refuse(ErrorCode::Unauthorized, missing), |hash| Ok(Self(hash)))
    }
}
