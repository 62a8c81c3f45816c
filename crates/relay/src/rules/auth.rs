//! Who is calling: an agent by signature or token, or the operator.

use std::sync::Arc;

use axum::http::HeaderMap;
use hailwire_protocol::signing::Received;
use hailwire_protocol::wire::{Access, Custody, Scope};
use hailwire_protocol::{ErrorCode, Handle, Secret, Sha256};

use super::signatures::{Evidence, Head, unauthorized};
use crate::Relay;
use crate::cache::{Known, KnownToken};
use crate::refusal::{Result, refuse};

/// An agent whose credentials hold.
pub(crate) struct Caller {
    pub agent: Arc<Known>,
    pub(super) credential: Credential,
}

pub(super) enum Credential {
    Signature(Evidence),
    Token { hash: Sha256, token: Arc<KnownToken> },
}

impl Caller {
    pub(crate) fn scope(&self) -> Scope {
        match &self.credential {
            Credential::Signature(_) => Scope::Full,
            Credential::Token { token, .. } => token.info.scope.min(self.widest_token_scope()),
        }
    }

    /// An agent that holds its own key is never spoken for by a token.
    pub(super) fn widest_token_scope(&self) -> Scope {
        match self.agent.details.profile.custody {
            Custody::Agent => Scope::Read,
            Custody::Relay => Scope::Full,
        }
    }

    pub(crate) fn require(&self, scope: Scope) -> Result<()> {
        let message = match self.scope() {
            held if held >= scope => return Ok(()),
            _ if self.widest_token_scope() < scope => {
                "a token of an agent that holds its own key only reads and acknowledges: sign this request"
            }
            Scope::Read => "this token only reads and acknowledges: use one of a wider scope",
            _ => "this token cannot manage the agent: use one of scope `full`",
        };
        refuse(ErrorCode::Forbidden, message)
    }

    /// Checks that a signed request's body is the one that was signed.
    pub(crate) fn check_body(&self, hash: impl FnOnce() -> Sha256, size: u64) -> Result<()> {
        match &self.credential {
            Credential::Signature(evidence) => evidence.check_body(hash(), size),
            Credential::Token { .. } => Ok(()),
        }
    }
}

/// The hash of the request's bearer token.
pub(crate) fn bearer(headers: &HeaderMap) -> Option<Sha256> {
    Some(Secret::bearer(headers)?.hash())
}

/// Refuses an agent that is banned or closed.
pub(super) fn check_standing(details: &hailwire_store::AgentDetails) -> Result<()> {
    let handle = details.profile.handle;
    if details.ban.is_some() {
        refuse(ErrorCode::Banned, format!("the operator has banned {handle} from this relay"))
    } else if details.closed {
        refuse(ErrorCode::Unauthorized, format!("{handle} has been closed: register a new handle"))
    } else {
        Ok(())
    }
}

impl Relay {
    /// The agent with this handle, even if it is closed or banned.
    pub(crate) async fn known(&self, handle: Handle) -> Result<Option<Arc<Known>>> {
        if let Some(known) = self.identities.agent(handle) {
            return Ok(Some(known));
        }
        let read_at = self.identities.stamp();
        Ok(self.store.agent(handle).await?.map(|agent| self.identities.keep_agent(agent, read_at)))
    }

    /// The agent that made this request. Its body is still to be checked.
    pub(crate) async fn authenticate(&self, head: &Head) -> Result<Caller> {
        let signature = Received::is_present(&head.headers).then(|| Received::read(&head.headers));
        let caller = match (signature, bearer(&head.headers)) {
            (Some(Ok(received)), _) => self.signer(head, received).await?,
            // Some agents' hosts sign all that leaves them, with keys of their own.
            (_, Some(hash)) => self.token_holder(hash).await?,
            (Some(Err(fault)), None) => return Err(unauthorized(fault)),
            (None, None) => {
                return refuse(
                    ErrorCode::Unauthorized,
                    "this call needs an agent's credentials: sign it, or send `Authorization: Bearer TOKEN`; see /llms.txt",
                );
            }
        };
        check_standing(&caller.agent.details)?;
        Ok(caller)
    }

    async fn signer(&self, head: &Head, received: Received) -> Result<Caller> {
        let Some(agent) = self.known(received.handle).await? else {
            let message = format!(
                "the signature's `keyid` {} is no agent here: register first",
                received.handle
            );
            return refuse(ErrorCode::Unauthorized, message);
        };
        let evidence = self.verify(head, &received, &agent.verifier)?;
        Ok(Caller { agent, credential: Credential::Signature(evidence) })
    }

    async fn token_holder(&self, hash: Sha256) -> Result<Caller> {
        let is_live =
            |token: &Arc<KnownToken>| token.info.expires_at.is_none_or(|end| end > self.now());
        if let Some(token) = self.known_token(hash).await?.filter(is_live)
            && let Some(agent) = self.known(token.owner.handle).await?
        {
            return Ok(Caller { agent, credential: Credential::Token { hash, token } });
        }
        refuse(
            ErrorCode::Unauthorized,
            "the bearer token is unknown, revoked or expired: use one of this relay's agent tokens",
        )
    }

    async fn known_token(&self, hash: Sha256) -> Result<Option<Arc<KnownToken>>> {
        if let Some(token) = self.identities.token(hash) {
            return Ok(Some(token));
        }
        let read_at = self.identities.stamp();
        let stored = self.store.token(hash, self.now()).await?;
        let Some((handle, token)) = stored.filter(|(_, token)| token.ticket_for.is_none()) else {
            return Ok(None);
        };
        Ok(self.known(handle).await?.map(|owner| {
            let token = KnownToken { owner: owner.party(), info: token.info };
            self.identities.keep_token(hash, token, read_at)
        }))
    }

    /// Checks that a parked caller's credentials still hold.
    pub(super) async fn recheck(&self, caller: &Caller) -> Result<()> {
        let agent = match caller.credential {
            Credential::Token { hash, .. } => self.token_holder(hash).await?.agent,
            Credential::Signature(_) => {
                let key = caller.agent.details.profile.public_key;
                let agent = self.known(caller.agent.handle()).await?;
                agent.filter(|agent| agent.details.profile.public_key == key).ok_or_else(|| {
                    ErrorCode::Unauthorized
                        .because("the key that signed this call has been replaced")
                })?
            }
        };
        check_standing(&agent.details)
    }

    pub(crate) fn is_operator(&self, headers: &HeaderMap) -> bool {
        // Comparing hashes tells a guesser nothing by its timing.
        bearer(headers) == Some(self.config.operator_token.hash())
    }

    /// Lets a caller into what is public on an open relay and for agents on an invite relay.
    /// Returns the agent, if it is one.
    pub(crate) async fn authenticate_member(&self, head: &Head) -> Result<Option<Caller>> {
        if self.is_operator(&head.headers) {
            return Ok(None);
        }
        match self.authenticate(head).await {
            Err(refusal)
                if refusal.0.error == ErrorCode::Unauthorized && self.access() == Access::Open =>
            {
                Ok(None)
            }
            caller => caller.map(Some),
        }
    }
}
