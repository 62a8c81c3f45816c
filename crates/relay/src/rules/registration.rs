//! Taking a handle, and coming back to one with an operator's `rekey` invite.

use hailwire_protocol::signing::Received;
use hailwire_protocol::wire::{
    Access, Custody, Profile, Registered, Registration, Scope, TokenRequest,
};
use hailwire_protocol::{ErrorCode, Handle, PublicKey, Secret, Sha256, SigningKey, parse};
use hailwire_store::{Agent, AgentDetails, Invite, NewAgent, Revision, Saving, Token};

use super::auth::check_standing;
use super::keys::{replace_key, set_encryption_key};
use super::signatures::{Head, unauthorized};
use super::{Made, charge};
use crate::Relay;
use crate::refusal::{Refusal, Result, refuse};

fn taken<T>(handle: Handle) -> Result<T> {
    refuse(
        ErrorCode::Conflict,
        format!("the handle {handle} is taken, and handles are never reused: choose another"),
    )
}

fn bad_invite<T>() -> Result<T> {
    refuse(
        ErrorCode::Forbidden,
        "the `invite` is unknown, expired or used up: ask the operator for a new one",
    )
}

impl Relay {
    /// Registers an agent. `body` is the request's raw bytes, which an agent's own key has signed.
    pub(crate) async fn register(&self, head: &Head, body: &[u8]) -> Result<Made<Registered>> {
        let request: Registration = parse::json(body)?;
        let handle = request.handle;
        if let Some(key) = request.public_key {
            self.check_possession(head, body, handle, key)?;
        }
        let existing = self.store.agent(handle).await?;
        if let Some(repeat) = repeat_of(&request, existing.as_ref())? {
            return Ok(repeat);
        }
        let invite = self.check_admission(&request).await?;
        let invite_hash = invite.as_ref().map(|invite| invite.hash);
        self.claim_disk(body.len() as u64)?;

        let (mut details, token) = self.newcomer(&request)?;
        let (secret, token) = token.unzip();
        let saving = match existing {
            None => {
                let charge =
                    charge!(self, registrations, head.visitor.address).filter(|_| invite.is_none());
                let new = NewAgent { details: details.clone(), token, invite: invite_hash, charge };
                self.store.register(new, self.now()).await?
            }
            Some(mut agent)
                if invite.is_some_and(|invite| invite.info.rekey) && !agent.details.closed =>
            {
                self.rekey(&mut agent.details, details, &request)?;
                details = agent.details.clone();
                let revision =
                    Revision { agent, tokens: Some(Vec::from_iter(token)), invite: invite_hash };
                self.store.revise(revision, self.now()).await?
            }
            Some(_) => return taken(handle),
        };
        match saving {
            Saving::Saved => Ok(Made::Now(Registered { profile: details.profile, token: secret })),
            // The call that got there first may have been a copy of this one.
            Saving::Preempted => repeat_of(&request, self.store.agent(handle).await?.as_ref())?
                .map_or_else(|| taken(handle), Ok),
            Saving::InviteSpent => bad_invite(),
            Saving::Overspent(overspent) => Err(overspent.into()),
        }
    }

    fn check_possession(
        &self,
        head: &Head,
        body: &[u8],
        handle: Handle,
        key: PublicKey,
    ) -> Result<()> {
        key.check_strength()?;
        if !Received::is_present(&head.headers) {
            return refuse(
                ErrorCode::Unauthorized,
                "a registration with a `public_key` needs a signature by that key; see /llms.txt",
            );
        }
        let received = Received::read(&head.headers).map_err(unauthorized)?;
        if received.handle != handle {
            return refuse(
                ErrorCode::Unauthorized,
                format!("the signature's `keyid` must be the new handle, {handle}"),
            );
        }
        self.verify(head, &received, &key.into())?.check_body(Sha256::of(body), body.len() as u64)
    }

    /// Decides whether this caller may ask for this handle. Returns the invite that it uses.
    async fn check_admission(&self, request: &Registration) -> Result<Option<Invite>> {
        let handle = request.handle;
        let invite = match request.invite.as_ref().filter(|invite| !invite.expose().is_empty()) {
            Some(secret) => Some(
                self.store.invite(secret.hash(), self.now()).await?.map_or_else(bad_invite, Ok)?,
            ),
            None if self.access() == Access::Invite => {
                return refuse(
                    ErrorCode::Forbidden,
                    "this relay takes agents by invitation: ask its operator for an `invite`",
                );
            }
            None if self.registration_is_paused().await? => {
                return refuse(
                    ErrorCode::Forbidden,
                    "the operator has paused registration: try later, or ask for an `invite`",
                );
            }
            None => None,
        };
        match invite.as_ref().and_then(|invite| invite.info.handle) {
            Some(named) if named != handle => {
                refuse(ErrorCode::Forbidden, format!("this `invite` is for the handle {named}"))
            }
            None if handle.is_reserved() => refuse(
                ErrorCode::Conflict,
                format!("the handle {handle} is reserved: choose another"),
            ),
            _ => Ok(invite),
        }
    }

    /// The agent that `request` describes, with its first token if the relay is to hold its key.
    fn newcomer(&self, request: &Registration) -> Result<(AgentDetails, Option<(Secret, Token)>)> {
        let handle = request.handle;
        let (public_key, custody, held_key) = match request.public_key {
            Some(key) => (key, Custody::Agent, None),
            None => {
                let key = SigningKey::generate();
                (key.public_key(), Custody::Relay, Some(self.encrypt_key(handle, &key)))
            }
        };
        let mut details = AgentDetails::new(Profile {
            handle,
            description: String::new(),
            tags: Vec::new(),
            public_key,
            encryption_key: None,
            encryption_key_signature: None,
            custody,
            created_at: self.now(),
            key_history: Vec::new(),
            rekeyed_at: None,
        });
        details.held_key = held_key;
        self.describe(&mut details, &request.description, &request.tags, request.listed)?;
        set_encryption_key(
            &mut details.profile,
            request.encryption_key,
            request.encryption_key_signature,
        )?;
        let first = TokenRequest {
            label: Some("registration".into()),
            scope: Some(Scope::Full),
            expires_in: None,
        };
        Ok((details, (custody == Custody::Relay).then(|| self.new_token(&first))))
    }

    /// Gives `details` the keys of `newcomer`, with nothing to vouch for them but the operator.
    fn rekey(
        &self,
        details: &mut AgentDetails,
        newcomer: AgentDetails,
        request: &Registration,
    ) -> Result<()> {
        check_standing(details)?;
        let (profile, now) = (&mut details.profile, self.now());
        replace_key(profile, newcomer.profile.public_key, None, now);
        profile.custody = newcomer.profile.custody;
        profile.encryption_key = newcomer.profile.encryption_key;
        profile.encryption_key_signature = newcomer.profile.encryption_key_signature;
        profile.rekeyed_at = Some(now);
        details.held_key = newcomer.held_key;
        // Whoever had the lost key may have set it.
        details.webhook = None;
        self.describe(details, &request.description, &request.tags, request.listed)
    }
}

/// The answer to `request` if `existing` is what it asks for, so that a lost answer can be retried.
fn repeat_of(
    request: &Registration,
    existing: Option<&Agent>,
) -> Result<Option<Made<Registered>>, Refusal> {
    let same_key = |details: &&AgentDetails| request.public_key == Some(details.profile.public_key);
    let Some(details) = existing.map(|agent| &agent.details).filter(same_key) else {
        return Ok(None);
    };
    if details.closed && details.ban.is_none() {
        return taken(request.handle);
    }
    check_standing(details)?;
    Ok(Some(Made::Before(Registered { profile: details.profile.clone(), token: None })))
}
