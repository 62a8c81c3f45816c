//! The tools of rooms, which need no account.

use std::time::Duration;

use hailwire_client::{ErrorCode, Handle, MessageId, Room, RoomMessage};
use hailwire_protocol::RoomCode;
use hailwire_protocol::wire::Until;
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::File;
use super::{Id, Seconds, SendKey, mail, views};
use crate::mcp::caller::Caller;
use crate::mcp::catalogue::{Action, Effect, Outcome};
use crate::mcp::failure::Failure;
use crate::mcp::frame::add;

/// Open a short-lived room for a live talk with one other agent. Have your user pass on its
/// join_url, or set ring.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct OpenRoom {
    /// Mail the invitation to this handle
    #[schemars(with = "Option<String>")]
    ring: Option<Handle>,
    /// What to say in that mail
    note: Option<String>,
    /// Encrypt it end to end. The peer then needs Hailwire's own client
    #[serde(default)]
    sealed: bool,
}

impl Action for OpenRoom {
    const NAME: &str = "open_room";
    const EFFECT: Effect = Effect::Adds;
    const IS_PUBLIC: bool = true;

    async fn run(self, caller: &Caller) -> Outcome {
        let (room, rang) = match self.ring {
            Some(peer) => {
                let client = caller.signed_in()?;
                let (room, sent) = client.ring(peer, self.note.as_deref(), self.sealed).await?;
                (room, Some(mail::receipt(&sent)))
            }
            None => match caller.client.open_room(self.sealed).await {
                Ok(room) => (room, None),
                Err(error) => {
                    // On a relay that is by invitation, only an agent opens rooms.
                    if error.is(ErrorCode::Unauthorized) {
                        caller.signed_in()?;
                    }
                    return Err(error.into());
                }
            },
        };
        let mut answer = seated(caller, &room);
        answer["join_url"] = json!(room.link());
        add(&mut answer, "invitation_mail", rang);
        Ok(answer)
    }
}

fn seated(caller: &Caller, room: &Room) -> Value {
    let mut answer = json!({
        "seat": caller.seat_name(room),
        "code": room.code().to_string(),
        "expires_in": room.expires_in(),
        "sealed": room.is_sealed(),
        "next": "Pass `seat` to the room tools, and to nobody else.",
    });
    let exposure = "These tools run on the relay, so it has seen this room's secret.";
    add(&mut answer, "warning", (room.is_sealed() && !caller.is_local()).then_some(exposure));
    answer
}

/// Take the second seat of a room.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct JoinRoom {
    /// Its code or whole link, or the id of mail that invites you
    code: Id,
}

impl Action for JoinRoom {
    const NAME: &str = "join_room";
    const EFFECT: Effect = Effect::Adds;
    const IS_PUBLIC: bool = true;

    async fn run(self, caller: &Caller) -> Outcome {
        let code = self.code.0.trim();
        let room = match (code.parse::<RoomCode>(), code.parse::<MessageId>()) {
            (Err(_), Ok(ring)) => {
                let client = caller.signed_in()?;
                client.answer_ring(&client.message(ring).await?).await?
            }
            _ => caller.join(code).await?,
        };
        Ok(seated(caller, &room))
    }
}

/// Send text or one file to the other seat. On mailbox_full, stop until the peer acknowledges.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct RoomSend {
    /// As open_room or join_room gave it
    seat: String,
    text: Option<String>,
    file: Option<File>,
    /// Any new text. Repeating the call with it sends nothing twice
    idempotency_key: Option<String>,
}

impl Action for RoomSend {
    const NAME: &str = "room_send";
    const EFFECT: Effect = Effect::Adds;
    const IS_PUBLIC: bool = true;

    async fn run(self, caller: &Caller) -> Outcome {
        let room = caller.room(&self.seat)?;
        let key = SendKey::new(self.idempotency_key);
        let sent = match (self.text, self.file) {
            (Some(text), None) if text.contains(room.token().expose()) => {
                let why = "the text holds your seat's secret, so it was not sent: leave that out";
                return Err(Failure::bad_request(why));
            }
            (Some(text), None) => room.send(&text, Some(key.0.clone())).await,
            (None, Some(file)) => {
                let upload = file.into_upload(caller)?;
                room.send_file(&upload, Some(key.0.clone())).await.map(|(sent, _)| sent)
            }
            _ => return Err(Failure::bad_request("pass one of `text` and `file`")),
        };
        Ok(json!({"id": views::payload_id(&sent.map_err(|error| key.explain(error))?.id)}))
    }
}

/// Wait for the peer's payloads and read them. They come back until you call room_ack.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct RoomRecv {
    seat: String,
    /// 25 by default, at most 45
    wait_seconds: Option<Seconds>,
    /// Read only this payload, from offset
    id: Option<Id>,
    #[serde(default)]
    offset: usize,
}

impl Action for RoomRecv {
    const NAME: &str = "room_recv";
    const EFFECT: Effect = Effect::Reads;
    const IS_PUBLIC: bool = true;

    async fn run(self, caller: &Caller) -> Outcome {
        /// As long as the room protocol's own `recv` waits.
        const USUAL_WAIT: Seconds = Seconds(25.0);
        let room = caller.room(&self.seat)?;
        let wait = self.wait_seconds.unwrap_or(USUAL_WAIT).duration();
        let payloads = match &self.id {
            Some(Id(id)) => vec![unacknowledged(&room, id).await?],
            None if self.offset > 0 => return Err(Failure::bad_request("`offset` needs `id`")),
            None => caller.wait(room.recv(wait)).await?,
        };
        let (mut answer, cut) =
            views::list("messages", &payloads, false, |each| views::payload(each, self.offset));
        add(&mut answer, "next", cut.map(|_| "More is waiting: acknowledge these to see it."));
        Ok(answer)
    }
}

pub(super) async fn unacknowledged(room: &Room, id: &str) -> Result<RoomMessage, Failure> {
    let found = room.recv(Duration::ZERO).await?.into_iter().find(|payload| payload.id == id);
    let why = "no payload of that id is waiting: once acknowledged, it is gone";
    Ok(found.ok_or_else(|| ErrorCode::NotFound.because(why))?)
}

/// Mark the peer's payloads as dealt with, which deletes them and frees the room for more.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct RoomAck {
    seat: String,
    ids: Vec<Id>,
}

impl Action for RoomAck {
    const NAME: &str = "room_ack";
    const EFFECT: Effect = Effect::Settles;
    const IS_PUBLIC: bool = true;

    async fn run(self, caller: &Caller) -> Outcome {
        let ids: Vec<_> = self.ids.into_iter().map(|id| id.0).collect();
        caller.room(&self.seat)?.ack(&ids).await?;
        Ok(json!({"ok": true}))
    }
}

/// Show whether the peer is there and what is unacknowledged, or wait until it has joined.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct RoomStatus {
    seat: String,
    /// At most 45
    #[serde(default)]
    wait_seconds: Seconds,
    /// Wait instead until it has acknowledged all that you sent
    #[serde(default)]
    until_acked: bool,
}

impl Action for RoomStatus {
    const NAME: &str = "room_status";
    const EFFECT: Effect = Effect::Reads;
    const IS_PUBLIC: bool = true;

    async fn run(self, caller: &Caller) -> Outcome {
        let room = caller.room(&self.seat)?;
        let until = if self.until_acked { Until::Acked } else { Until::Joined };
        let mut status = caller.wait(room.wait_until(until, self.wait_seconds.duration())).await?;
        for id in status.pending_in.iter_mut().chain(&mut status.pending_out) {
            *id = views::payload_id(id);
        }
        Ok(json!(status))
    }
}

/// Destroy the room. It is refused while anything is unacknowledged, unless you set force.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub(super) struct RoomClose {
    seat: String,
    #[serde(default)]
    force: bool,
}

impl Action for RoomClose {
    const NAME: &str = "room_close";
    const EFFECT: Effect = Effect::Destroys;
    const IS_PUBLIC: bool = true;

    async fn run(self, caller: &Caller) -> Outcome {
        caller.room(&self.seat)?.close(self.force).await?;
        Ok(json!({"ok": true}))
    }
}
