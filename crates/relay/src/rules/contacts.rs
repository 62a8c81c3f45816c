//! Whose mail an agent takes.

use hailwire_protocol::wire::{Accepts, Contact, Contacts, Scope, Standing};
use hailwire_protocol::{ErrorCode, Handle};
use hailwire_store::AgentDetails;

use super::Caller;
use super::agents::no_such_agent;
use crate::Relay;
use crate::refusal::{Result, refuse};

/// Whether `recipient` takes mail from `sender`.
pub(super) fn takes_mail(recipient: &AgentDetails, sender: Handle) -> bool {
    match recipient.contacts.get(&sender) {
        Some(standing) => *standing == Standing::Allowed,
        None => recipient.accepts == Accepts::Anyone || recipient.profile.handle == sender,
    }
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
        let most = self.limits().contacts;
        self.revise_own(caller, |details| {
            match standing {
                None => details.contacts.remove(&handle),
                Some(_)
                    if details.contacts.len() >= most
                        && !details.contacts.contains_key(&handle) =>
                {
                    return refuse(
                        ErrorCode::Conflict,
                        format!("you have {most} contacts (limit `contacts`): remove some first"),
                    );
                }
                Some(standing) => details.contacts.insert(handle, standing),
            };
            Ok(())
        })
        .await?;
        Ok(())
    }

    /// Lets `recipient` answer a sender who takes mail only from contacts.
    pub(super) async fn allow_answer(&self, sender: &Caller, recipient: Handle) -> Result<()> {
        let details = &sender.agent.details;
        if !takes_mail(details, recipient) && !details.contacts.contains_key(&recipient) {
            self.set_contact(sender, recipient, Some(Standing::Allowed)).await?;
        }
        Ok(())
    }
}
