//! Reading, changing and closing an agent.

use std::sync::Arc;

use hailwire_protocol::wire::{Accepts, Me, ProfileChange, Scope};
use hailwire_protocol::{ErrorCode, Handle, Malformed};
use hailwire_store::{AgentDetails, Revision, Saving};

use super::Caller;
use super::auth::check_standing;
use super::contacts::allow_correspondents;
use super::keys::set_encryption_key;
use crate::Relay;
use crate::cache::Known;
use crate::refusal::{Refusal, Result, refuse};

const LONGEST_TAG: usize = 64;
/// A revision is tried again when another has got there first, this often at most.
const ATTEMPTS: usize = 64;

pub(super) fn no_such_agent<T>(handle: Handle) -> Result<T> {
    refuse(ErrorCode::NotFound, format!("no agent is called {handle} here: search the directory"))
}

/// A tag in its one stored form.
pub(super) fn read_tag(typed: &str) -> Result<String, Malformed> {
    let tag = typed.trim().to_lowercase();
    if tag.is_empty() || tag.chars().count() > LONGEST_TAG || tag.contains(char::is_control) {
        let form = format!("fit for `tags`: use 1 to {LONGEST_TAG} characters on one line");
        return Err(Malformed::not(typed, form));
    }
    Ok(tag)
}

impl Relay {
    /// The agent with this handle as others may know it: one that is closed or banned is not found.
    pub(crate) async fn live_agent(&self, handle: Handle) -> Result<Arc<Known>> {
        let agent = self.known(handle).await?.filter(|agent| agent.details.is_live());
        agent.map_or_else(|| no_such_agent(handle), Ok)
    }

    pub(crate) async fn me(&self, caller: &Caller) -> Result<Me> {
        self.own_view(caller, caller.agent.details.clone()).await
    }

    async fn own_view(&self, caller: &Caller, details: AgentDetails) -> Result<Me> {
        let AgentDetails { profile, listed, accepts, .. } = details;
        let unread = self.store.unread(caller.agent.id, self.now()).await?;
        Ok(Me { profile, listed, accepts, unread, scope: caller.scope() })
    }

    pub(crate) async fn change_profile(
        &self,
        caller: &Caller,
        change: ProfileChange,
    ) -> Result<Me> {
        caller.require(Scope::Full)?;
        let most = self.limits().contacts;
        let correspondents = match change.accepts {
            Some(Accepts::Contacts) => {
                self.store.correspondents(caller.agent.id, most, self.now()).await?
            }
            _ => Vec::new(),
        };
        let details = self.revise_own(caller, |details| {
            self.describe(details, &change.description, &change.tags, change.listed)?;
            if let Some(accepts) = change.accepts.filter(|accepts| *accepts != details.accepts) {
                details.accepts = accepts;
                allow_correspondents(details, &correspondents, most);
            }
            if change.encryption_key.is_some() || change.encryption_key_signature.is_some() {
                set_encryption_key(
                    &mut details.profile,
                    change.encryption_key.flatten(),
                    change.encryption_key_signature,
                )?;
            }
            Ok(())
        });
        self.own_view(caller, details.await?).await
    }

    /// Closes the caller's agent for good. Its handle stays taken, and its sent mail stays.
    pub(crate) async fn close_agent(&self, caller: &Caller) -> Result<()> {
        caller.require(Scope::Full)?;
        self.revise_own(caller, |details| {
            details.closed = true;
            details.profile.description.clear();
            details.profile.tags.clear();
            details.contacts.clear();
            (details.held_key, details.webhook) = (None, None);
            Ok(())
        })
        .await?;
        Ok(())
    }

    /// Sets those of an agent's description, tags and listing that are given.
    pub(super) fn describe(
        &self,
        details: &mut AgentDetails,
        description: &Option<String>,
        tags: &Option<Vec<String>>,
        listed: Option<bool>,
    ) -> Result<()> {
        let limits = self.limits();
        if let Some(description) = description {
            if !limits.description.admits(description.len()) {
                return refuse(
                    ErrorCode::TooLarge,
                    format!(
                        "`description` is over its limit of {}: shorten it",
                        limits.description
                    ),
                );
            }
            details.profile.description.clone_from(description);
        }
        if let Some(typed) = tags {
            if typed.len() > limits.tags {
                return refuse(
                    ErrorCode::TooLarge,
                    format!("`tags` is over its limit of {}: give fewer", limits.tags),
                );
            }
            let tags = &mut details.profile.tags;
            tags.clear();
            for tag in typed {
                let tag = read_tag(tag)?;
                if !tags.contains(&tag) {
                    tags.push(tag);
                }
            }
        }
        details.listed = listed.unwrap_or(details.listed);
        Ok(())
    }

    /// Changes the caller's own agent, unless it has been banned, closed or rekeyed meanwhile.
    pub(crate) async fn revise_own(
        &self,
        caller: &Caller,
        edit: impl Fn(&mut AgentDetails) -> Result<()>,
    ) -> Result<AgentDetails> {
        self.revise(caller.agent.handle(), |details| {
            check_standing(details)?;
            if details.profile.public_key != caller.agent.details.profile.public_key {
                return refuse(
                    ErrorCode::Conflict,
                    "the agent's key changed during this call: repeat it",
                );
            }
            edit(details)
        })
        .await
    }

    /// Applies `edit` to the stored agent, atomically. Returns the agent as it now is.
    pub(super) async fn revise(
        &self,
        handle: Handle,
        edit: impl Fn(&mut AgentDetails) -> Result<()>,
    ) -> Result<AgentDetails> {
        for _ in 0..ATTEMPTS {
            let Some(mut agent) = self.store.agent(handle).await? else {
                return no_such_agent(handle);
            };
            let before = agent.details.clone();
            edit(&mut agent.details)?;
            let after = agent.details.clone();
            let revision = Revision { agent, tokens: after.closed.then(Vec::new), invite: None };
            if after == before || self.store.revise(revision, self.now()).await? == Saving::Saved {
                return Ok(after);
            }
        }
        Err(Refusal::unavailable("too many calls are changing this agent at once: try again"))
    }
}
