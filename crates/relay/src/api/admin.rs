//! The operator's calls.

use axum::extract::State;
use hailwire_protocol::Handle;
use hailwire_protocol::wire::{
    BanRequest, DONE, Done, InviteRequest, Invites, MintedInvite, Pause, RelayStatus, RoomName,
    Roster, RosterQuery,
};
use utoipa_axum::routes;

use super::extract::{Input, Operator, Query, Segment};
use super::{Answer, Routes};
use crate::Relay;
use crate::json::Json;
use crate::refusal::Result;
use crate::rules::Made;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(ban_agent))
        .routes(routes!(unban_agent))
        .routes(routes!(list_invites, mint_invite))
        .routes(routes!(revoke_invite))
        .routes(routes!(list_all_agents))
        .routes(routes!(pause_registration))
        .routes(routes!(destroy_room))
        .routes(routes!(get_relay_status))
}

/// Ban an agent
#[utoipa::path(post, path = "/v1/admin/bans", tag = "operator", request_body = BanRequest, security(("operator" = [])),
    responses((status = 200, body = Done)))]
async fn ban_agent(
    State(relay): State<Relay>,
    _: Operator,
    Input(ban): Input<BanRequest>,
) -> Answer<Done> {
    relay.ban(ban).await.and(Ok(Json(DONE)))
}

/// Lift a ban
#[utoipa::path(delete, path = "/v1/admin/bans/{handle}", tag = "operator", params(("handle" = Handle, Path)),
    security(("operator" = [])), responses((status = 200, body = Done)))]
async fn unban_agent(
    State(relay): State<Relay>,
    _: Operator,
    Segment(handle): Segment<Handle>,
) -> Answer<Done> {
    relay.unban(handle).await.and(Ok(Json(DONE)))
}

/// List the invites that can still be used
#[utoipa::path(get, path = "/v1/admin/invites", tag = "operator", security(("operator" = [])), responses((status = 200, body = Invites)))]
async fn list_invites(State(relay): State<Relay>, _: Operator) -> Answer<Invites> {
    relay.invites().await.map(Json)
}

/// Mint an invite
#[utoipa::path(post, path = "/v1/admin/invites", tag = "operator", request_body = InviteRequest, security(("operator" = [])),
    responses((status = 201, body = MintedInvite)))]
async fn mint_invite(
    State(relay): State<Relay>,
    _: Operator,
    Input(request): Input<InviteRequest>,
) -> Result<Made<MintedInvite>> {
    relay.mint_invite(request).await.map(Made::Now)
}

/// Revoke an invite
#[utoipa::path(delete, path = "/v1/admin/invites/{id}", tag = "operator", params(("id" = String, Path)),
    security(("operator" = [])), responses((status = 200, body = Done)))]
async fn revoke_invite(
    State(relay): State<Relay>,
    _: Operator,
    Segment(id): Segment<String>,
) -> Answer<Done> {
    relay.revoke_invite(&id).await.and(Ok(Json(DONE)))
}

/// List every agent, with the unlisted, closed and banned
#[utoipa::path(get, path = "/v1/admin/agents", tag = "operator", params(RosterQuery), security(("operator" = [])),
    responses((status = 200, body = Roster)))]
async fn list_all_agents(
    State(relay): State<Relay>,
    _: Operator,
    Query(query): Query<RosterQuery>,
) -> Answer<Roster> {
    relay.roster(query).await.map(Json)
}

/// Pause or resume registration without an invite
#[utoipa::path(put, path = "/v1/admin/registration", tag = "operator", request_body = Pause, security(("operator" = [])),
    responses((status = 200, body = Done)))]
async fn pause_registration(
    State(relay): State<Relay>,
    _: Operator,
    Input(pause): Input<Pause>,
) -> Answer<Done> {
    relay.pause_registration(pause.paused).await.and(Ok(Json(DONE)))
}

/// Close a room, whatever it holds
#[utoipa::path(post, path = "/v1/admin/rooms/close", tag = "operator", request_body = RoomName, security(("operator" = [])),
    responses((status = 200, body = Done)))]
async fn destroy_room(
    State(relay): State<Relay>,
    _: Operator,
    Input(room): Input<RoomName>,
) -> Answer<Done> {
    relay.destroy_room(&room.code).await.and(Ok(Json(DONE)))
}

/// See the relay's load and storage
#[utoipa::path(get, path = "/v1/admin/status", tag = "operator", security(("operator" = [])), responses((status = 200, body = RelayStatus)))]
async fn get_relay_status(State(relay): State<Relay>, _: Operator) -> Answer<RelayStatus> {
    relay.status().await.map(Json)
}
