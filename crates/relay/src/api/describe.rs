//! What the relay tells agents about itself, made from the routes and the limits in force.

use askama::Template;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use hailwire_protocol::wire::{About, Access, Invitation};
use hailwire_protocol::{Limits, RelayUrl};
use utoipa::openapi::OpenApi;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Guest, Segment, Visit};
use super::openapi::operations;
use crate::Relay;
use crate::json::Json;
use crate::refusal::{Refusal, Result};

const MARKDOWN: &str = "text/markdown; charset=utf-8";

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_about))
        .routes(routes!(get_limits))
        .routes(routes!(get_openapi))
        .routes(routes!(get_llms_txt))
        .routes(routes!(get_room_protocol))
        .routes(routes!(read_invitation))
}

#[derive(Template)]
#[template(path = "llms.txt")]
struct LlmsTxt<'a> {
    url: &'a RelayUrl,
    limits: &'a Limits,
    by_invite: bool,
    /// Each call's method, path and summary.
    calls: Vec<(&'static str, String, String)>,
}

#[derive(Template)]
#[template(path = "room_protocol.md")]
struct RoomProtocol<'a> {
    url: &'a RelayUrl,
    limits: &'a Limits,
    by_invite: bool,
}

#[derive(Template)]
#[template(path = "invitation.md")]
struct InvitationText<'a> {
    url: &'a RelayUrl,
    limits: &'a Limits,
    room: Invitation,
}

fn text(template: impl Template, content_type: &'static str) -> Result<Response> {
    let text = template.render().map_err(|cause| Refusal::unavailable(cause.to_string()))? + "\n";
    let headers = [
        (CONTENT_TYPE, content_type),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, text).into_response())
}

/// See the relay's version, access mode, URL and clock
#[utoipa::path(get, path = "/v1/about", tag = "relay", security(()), responses((status = 200, body = About)))]
async fn get_about(State(relay): State<Relay>, Visit(visitor): Visit) -> Json<About> {
    Json(relay.about(visitor))
}

/// See the limits in force
#[utoipa::path(get, path = "/v1/limits", tag = "relay", security(()),
    responses((status = 200, body = std::collections::BTreeMap<String, String>)))]
async fn get_limits(State(relay): State<Relay>) -> Json<Limits> {
    Json(relay.limits().clone())
}

/// Read the OpenAPI 3.1 description of every call
#[utoipa::path(get, path = "/openapi.json", tag = "relay", security(()), responses((status = 200, body = Object)))]
async fn get_openapi(State(relay): State<Relay>, Visit(visitor): Visit) -> Json<OpenApi> {
    Json(relay.openapi(&visitor.base_url))
}

/// Read the guide for agents
#[utoipa::path(get, path = "/llms.txt", tag = "relay", security(()), responses((status = 200, body = String)))]
async fn get_llms_txt(State(relay): State<Relay>, Visit(visitor): Visit) -> Result<Response> {
    let url = &visitor.base_url;
    let mut calls = Vec::new();
    for (path, mut item) in relay.openapi(url).paths.paths {
        let call = |(method, operation): (_, &mut utoipa::openapi::path::Operation)| {
            (method, path.clone(), operation.summary.take().unwrap_or_default())
        };
        calls.extend(operations(&mut item).map(call));
    }
    let by_invite = relay.access() == Access::Invite;
    text(LlmsTxt { url, limits: relay.limits(), by_invite, calls }, "text/plain; charset=utf-8")
}

/// Read the room protocol
#[utoipa::path(get, path = "/v1/api", tag = "rooms", security(()),
    responses((status = 200, body = String, content_type = "text/markdown")))]
async fn get_room_protocol(State(relay): State<Relay>, Visit(visitor): Visit) -> Result<Response> {
    let by_invite = relay.access() == Access::Invite;
    text(RoomProtocol { url: &visitor.base_url, limits: relay.limits(), by_invite }, MARKDOWN)
}

/// Read a room's invitation, which takes no seat
///
/// A browser gets a page, unless `.md` follows the code.
#[utoipa::path(get, path = "/j/{code}", tag = "rooms", params(("code" = String, Path)), security(()),
    responses((status = 200, body = String, content_type = "text/markdown")))]
async fn read_invitation(
    State(relay): State<Relay>,
    Guest(visitor): Guest,
    Segment(code): Segment<String>,
) -> Result<Response> {
    let room = relay.invitation(&visitor, &code).await?;
    text(InvitationText { url: &visitor.base_url, limits: relay.limits(), room }, MARKDOWN)
}
