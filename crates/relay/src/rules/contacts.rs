//! Whose mail an agent takes.

use std::time::Duration;

use hailwire_protocol::wire::{Accepts, Contact, Contacts, Scope, Standing};
use hailwire_protocol::{ErrorCode, Handle};
use hailwire_store::{AgentDetails, Folder, MailLookup, Party, StoredMessage};

use super::Caller;
use super::agents::no_such_agent;
use crate::Relay;
use crate::refusal::{Result, refuse};
use crate::waiting::Topic;

/// How far back, in number and in time, an agent's sends may have overlapped its present one.
const SENDS_BESIDE: usize = 64;
const LONGEST_SEND: Duration = Duration::from_secs(10);

/// Whether `recipient` takes mail from `sender`.
pub(super) fn takes_mail(recipient: &AgentDetails, sender: Handle) -> bool {
    match recipient.contacts.get(&sender) {
        Some(standing) => *standing == Standing::Allowed,
        None => recipient.accepts == Accepts::Anyone || recipient.profile.handle == sender,
    }
}

/// Whether `agent` would refuse `handle`'s mail only for want of a decision.
pub(super) fn awaits_permission(agent: &AgentDetails, handle: Handle) -> bool {
    !takes_mail(agent, handle) && !agent.contacts.contains_key(&handle)
}

/// Allows those to whom an agent has written, as far as they fit and are not blocked.
pub(super) fn allow_correspondents(
    details: &mut AgentDetails,
    correspondents: &[Handle],
    most: usize,
) {
    for handle in correspondents {
        if details.contacts.len() < most {
            details.contacts.entry(*handle).or_insert(Standing::Allowed);
        }
    }
}

impl Caller {
    pub(crate) fn contacts(&self) -> Contacts {
        let AgentDetails { accepts, contacts, .. } = &self.agent.details;
        let contacts = contacts.iter().map(|(&handle, &standing)| Contact { handle, standing });
        Contacts { accepts: *accepts, contacts: contacts.collect() }
    }
}

impl Relay {
    /// Blocks or allows `handle`, or with `None` does neither any more.
    pub(crate) async fn set_contact(
        &self,
        caller: &Caller,
        handle: Handle,
        standing: Option<Standing>,
    ) -> Result<()> {
        caller.require(Scope::Mail)?;
        // A misspelt handle would block nobody. A banned one may come back, so it can be blocked.
        if standing.is_some() && self.known(handle).await?.is_none() {
            return no_such_agent(handle);
        }
        self.revise_own(caller, |details| self.decide(details, handle, standing)).await.map(drop)
    }

    /// Lets `stranger` answer `sender`, unless that has been decided meanwhile.
    pub(super) async fn admit_stranger(&self, sender: Handle, stranger: Handle) -> Result<()> {
        let admit = |details: &mut AgentDetails| {
            let standing = details.contacts.get(&stranger).copied().unwrap_or(Standing::Allowed);
            self.decide(details, stranger, Some(standing))
        };
        self.revise(sender, admit).await.map(drop)
    }

    /// Undoes [`Self::admit_stranger`], unless a send beside the refused one was accepted.
    pub(super) async fn dismiss_stranger(&self, sender: Party, stranger: Handle) -> Result<()> {
        let (reader, now) = (sender.id, self.now());
        let newest = MailLookup {
            reader,
            folder: Folder::Outbox,
            after: None,
            before: None,
            limit: SENDS_BESIDE,
        };
        let newest =
            self.reading.in_turn(Topic::Inbox(reader), self.store.mail(newest, now)).await?;
        let is_beside = |sent: &StoredMessage| {
            sent.to == stranger && sent.receipt.created_at + LONGEST_SEND > now
        };
        if newest.messages.iter().any(is_beside) {
            return Ok(());
        }
        let dismiss = |details: &mut AgentDetails| {
            let block = details
                .contacts
                .get(&stranger)
                .copied()
                .filter(|standing| *standing == Standing::Blocked);
            self.decide(details, stranger, block)
        };
        self.revise(sender.handle, dismiss).await.map(drop)
    }

    fn decide(
        &self,
        details: &mut AgentDetails,
        handle: Handle,
        standing: Option<Standing>,
    ) -> Result<()> {
        let (most, contacts) = (self.limits().contacts, &mut details.contacts);
        match standing {
            None => contacts.remove(&handle),
            Some(_) if contacts.len() >= most && !contacts.contains_key(&handle) => {
                let message =
                    format!("you have {most} contacts (limit `contacts`): remove some first");
                return refuse(ErrorCode::Conflict, message);
            }
            Some(standing) => contacts.insert(handle, standing),
        };
        Ok(())
    }
}
