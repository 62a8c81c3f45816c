//! What the operator can do. The API lets nobody else reach these.

use std::time::Duration;

use hailwire_protocol::wire::{
    Ban, BanRequest, InviteInfo, InviteRequest, Invites, MintedInvite, RelayStatus, Roster,
    RosterEntry, RosterQuery, Whole,
};
use hailwire_protocol::{ErrorCode, Handle, Secret};
use hailwire_store::{Agent, AgentDetails, Invite};

use super::agents::no_such_agent;
use super::public::cut_page;
use super::tokens::public_id;
use crate::Relay;
use crate::refusal::{Result, refuse};

const DEFAULT_INVITE_SECONDS: u32 = 7 * 24 * 3600;
/// The setting that exists while registration is paused.
const PAUSED: &str = "registration_paused";

impl Relay {
    pub(crate) async fn ban(&self, BanRequest { handle, reason }: BanRequest) -> Result<()> {
        let longest = self.limits().description;
        if reason.as_ref().is_some_and(|reason| !longest.admits(reason.len())) {
            return refuse(ErrorCode::TooLarge, format!("`reason` is over {longest}: shorten it"));
        }
        self.revise(handle, |details| {
            let ban = details.ban.get_or_insert(Ban { reason: None, banned_at: self.now() });
            ban.reason = reason.clone().or(ban.reason.take());
            Ok(())
        })
        .await?;
        tracing::info!(%handle, "banned");
        Ok(())
    }

    pub(crate) async fn unban(&self, handle: Handle) -> Result<()> {
        self.revise(handle, |details| {
            details.ban = None;
            Ok(())
        })
        .await?;
        tracing::info!(%handle, "unbanned");
        Ok(())
    }

    pub(crate) async fn roster(&self, query: RosterQuery) -> Result<Roster> {
        let limit = Whole::page_size(query.limit)?;
        let prefix =
            query.prefix.unwrap_or_default().trim().trim_start_matches('@').to_ascii_lowercase();
        let mut agents = self.store.roster(&prefix, query.after, limit + 1).await?;
        let has_more = cut_page(&mut agents, limit);
        let entry = |agent: Agent| {
            let AgentDetails { profile, listed, closed, ban, .. } = agent.details;
            RosterEntry {
                handle: profile.handle,
                custody: profile.custody,
                created_at: profile.created_at,
                listed,
                closed,
                ban,
            }
        };
        Ok(Roster { agents: agents.into_iter().map(entry).collect(), has_more })
    }

    pub(crate) async fn mint_invite(&self, request: InviteRequest) -> Result<MintedInvite> {
        let InviteRequest { handle, rekey, uses, expires_in } = request;
        let (uses, seconds) = (uses.unwrap_or(1), expires_in.unwrap_or(DEFAULT_INVITE_SECONDS));
        if uses == 0 || seconds == 0 {
            return refuse(ErrorCode::BadRequest, "`uses` and `expires_in` must be 1 or more");
        }
        if rekey {
            let Some(handle) = handle.filter(|_| uses == 1) else {
                return refuse(
                    ErrorCode::BadRequest,
                    "a `rekey` invite needs the `handle` that it is for, and has one use",
                );
            };
            if self.known(handle).await?.is_none_or(|agent| agent.details.closed) {
                return no_such_agent(handle);
            }
        }
        let invite = Secret::generate("hwi");
        let (hash, expires_at) = (invite.hash(), self.now() + Duration::from_secs(seconds.into()));
        let info = InviteInfo { id: public_id(hash), handle, rekey, uses, expires_at };
        self.store.add_invite(Invite { hash, info: info.clone() }).await?;
        Ok(MintedInvite { invite, info })
    }

    pub(crate) async fn invites(&self) -> Result<Invites> {
        let invites = self.store.invites(self.now()).await?;
        Ok(Invites { invites: invites.into_iter().map(|invite| invite.info).collect() })
    }

    pub(crate) async fn revoke_invite(&self, id: &str) -> Result<()> {
        if self.store.remove_invite(id).await? {
            return Ok(());
        }
        refuse(ErrorCode::NotFound, "no invite has that id: look in GET /v1/admin/invites")
    }

    pub(super) async fn registration_is_paused(&self) -> Result<bool> {
        Ok(self.store.setting(PAUSED).await?.is_some())
    }

    pub(crate) async fn pause_registration(&self, paused: bool) -> Result<()> {
        // If the swap does not happen, the setting is already as wanted.
        self.store
            .swap_setting(PAUSED, (!paused).then_some("true"), paused.then_some("true"))
            .await?;
        Ok(())
    }

    pub(crate) async fn status(&self) -> Result<RelayStatus> {
        let usage = self.store.usage(self.now()).await?;
        Ok(RelayStatus {
            access: self.access(),
            registration_paused: self.registration_is_paused().await?,
            started_at: self.started_at,
            connections: self.connections.open() as u64,
            waits: self.waiters.parked() as u64,
            rooms: usage.rooms,
            database_bytes: usage.database_bytes,
            file_bytes: usage.file_bytes,
            free_disk_bytes: self.free_disk(),
            stats: self.store.stats().await?,
        })
    }
}
