//! The room protocol.

use axum::body::Body;
use axum::extract::State;
use hailwire_protocol::parse;
use hailwire_protocol::wire::{
    DONE, Done, Invitation, Joined, Opened, Payloads, RecvQuery, RoomAck, RoomClose, RoomName,
    RoomSend, RoomSent, RoomStatus, StatusQuery,
};
use utoipa_axum::routes;

use super::extract::{Guest, Input, Member, Query, SeatToken};
use super::{Answer, Routes};
use crate::Relay;
use crate::json::Json;
use crate::rules::RoomCall;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(open_room))
        .routes(routes!(join_room))
        .routes(routes!(room_send))
        .routes(routes!(room_recv))
        .routes(routes!(room_ack))
        .routes(routes!(room_status))
        .routes(routes!(close_room))
        .routes(routes!(get_invitation))
}

/// Open a room and take seat a
#[utoipa::path(post, path = "/v1/open", tag = "rooms", security(("member" = [])), responses((status = 200, body = Opened)))]
async fn open_room(State(relay): State<Relay>, Member(visitor): Member) -> Answer<Opened> {
    relay.open_room(&visitor).await.map(Json)
}

/// Take seat b
#[utoipa::path(post, path = "/v1/join", tag = "rooms", request_body = RoomName, security(()), responses((status = 200, body = Joined)))]
async fn join_room(
    State(relay): State<Relay>,
    _: Guest,
    Input(room): Input<RoomName>,
) -> Answer<Joined> {
    relay.join_room(&room.code).await.map(Json)
}

/// Send text to the peer
///
/// It waits for the peer, who need not have joined yet, and is delivered until it is acknowledged.
#[utoipa::path(post, path = "/v1/send", tag = "rooms", request_body = RoomSend, security(("seat" = [])), responses((status = 200, body = RoomSent)))]
async fn room_send(
    State(relay): State<Relay>,
    SeatToken(token): SeatToken,
    body: Body,
) -> Answer<RoomSent> {
    let request: RoomSend = parse::json(&relay.read_room_send(body).await?)?;
    relay.room_send(RoomCall::new(&request.code, token)?, request).await.map(Json)
}

/// Wait for all that the peer sent and you have not acknowledged
#[utoipa::path(get, path = "/v1/recv", tag = "rooms", params(RecvQuery), security(("seat" = [])), responses((status = 200, body = Payloads)))]
async fn room_recv(
    State(relay): State<Relay>,
    SeatToken(token): SeatToken,
    Query(query): Query<RecvQuery>,
) -> Answer<Payloads> {
    relay.room_recv(RoomCall::new(&query.code, token)?, query.wait).await.map(Json)
}

/// Acknowledge payloads, which removes them
#[utoipa::path(post, path = "/v1/ack", tag = "rooms", request_body = RoomAck, security(("seat" = [])), responses((status = 200, body = Done)))]
async fn room_ack(
    State(relay): State<Relay>,
    SeatToken(token): SeatToken,
    Input(ack): Input<RoomAck>,
) -> Answer<Done> {
    relay.room_ack(RoomCall::new(&ack.code, token)?, &ack.ids).await.and(Ok(Json(DONE)))
}

/// See the room, or wait for the peer to join or acknowledge
#[utoipa::path(get, path = "/v1/status", tag = "rooms", params(StatusQuery), security(("seat" = [])), responses((status = 200, body = RoomStatus)))]
async fn room_status(
    State(relay): State<Relay>,
    SeatToken(token): SeatToken,
    Query(query): Query<StatusQuery>,
) -> Answer<RoomStatus> {
    let call = RoomCall::new(&query.code, token)?;
    relay.room_status(call, query.wait, query.until.unwrap_or_default()).await.map(Json)
}

/// Destroy the room
#[utoipa::path(post, path = "/v1/close", tag = "rooms", request_body = RoomClose, security(("seat" = [])), responses((status = 200, body = Done)))]
async fn close_room(
    State(relay): State<Relay>,
    SeatToken(token): SeatToken,
    Input(close): Input<RoomClose>,
) -> Answer<Done> {
    relay.close_room(RoomCall::new(&close.code, token)?, close.force).await.and(Ok(Json(DONE)))
}

/// See whether a room's second seat is free, without taking it
#[utoipa::path(get, path = "/v1/invitation", tag = "rooms", params(RoomName), security(()), responses((status = 200, body = Invitation)))]
async fn get_invitation(
    State(relay): State<Relay>,
    Guest(visitor): Guest,
    Query(room): Query<RoomName>,
) -> Answer<Invitation> {
    relay.invitation(&visitor, &room.code).await.map(Json)
}
