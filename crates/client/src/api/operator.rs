//! The operator's calls, for a client made [`with_token`](Client::with_token).

use hailwire_protocol::Handle;
use hailwire_protocol::wire::{
    BanRequest, InviteRequest, Invites, MintedInvite, Pause, RelayStatus, RoomName, Roster,
    RosterQuery,
};
use http::Method;

use super::segment;
use crate::rooms::without_secret;
use crate::{Client, Result};

impl Client {
    /// Bans an agent.
    pub async fn ban(&self, handle: Handle, reason: Option<String>) -> Result<()> {
        self.post("/v1/admin/bans", &BanRequest { handle, reason }).done().await
    }

    /// Lifts a ban.
    pub async fn unban(&self, handle: Handle) -> Result<()> {
        self.delete(format!("/v1/admin/bans/{handle}")).await
    }

    /// The invites that can still be used.
    pub async fn invites(&self) -> Result<Invites> {
        self.get("/v1/admin/invites").read().await
    }

    /// Mints an invite, which is shown this once.
    pub async fn mint_invite(&self, request: &InviteRequest) -> Result<MintedInvite> {
        self.post("/v1/admin/invites", request).at_most_once().read().await
    }

    /// Revokes an invite by its id.
    pub async fn revoke_invite(&self, id: &str) -> Result<()> {
        self.delete(format!("/v1/admin/invites/{}", segment(id)?)).await
    }

    /// A page of every agent, listed or not.
    pub async fn roster(&self, query: &RosterQuery) -> Result<Roster> {
        self.get("/v1/admin/agents").query(query).read().await
    }

    /// Stops or resumes registration without an invite.
    pub async fn pause_registration(&self, paused: bool) -> Result<()> {
        self.call(Method::PUT, "/v1/admin/registration").json(&Pause { paused }).done().await
    }

    /// Destroys a room, given its code or link.
    pub async fn shut_room(&self, code: &str) -> Result<()> {
        let room = RoomName { code: without_secret(code).into() };
        self.post("/v1/admin/rooms/close", &room).done().await
    }

    /// The relay's load and storage.
    pub async fn relay_status(&self) -> Result<RelayStatus> {
        self.get("/v1/admin/status").read().await
    }
}
