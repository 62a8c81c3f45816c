//! Registering, rotating keys and closing an agent.
//!
//! A key is on disk before the relay hears of it and is never deleted, so no crash or lost answer
//! leaves the relay expecting a key that is not held.

use hailwire_protocol::ErrorCode;
use hailwire_protocol::key_chain::rotation_statement;
use hailwire_protocol::wire::{Profile, Registered, Registration, Rotation};
use http::Method;

use crate::identity::Keys;
use crate::{Client, Error, Identity, Result};

impl Client {
    /// Takes a handle with keys of one's own, and gives a client that signs with them.
    ///
    /// The keys are those given to [`Client::with_identity`], or else the home's, made and saved
    /// now if need be. They replace the key fields of `registration`. Calling again is harmless.
    pub async fn register(&self, registration: Registration) -> Result<(Client, Profile)> {
        let handle = registration.handle;
        let (agent, was_registered) = match self.own_keys().filter(|keys| !keys.is_stored) {
            Some(_) if self.handle() == Some(handle) => (self.clone(), false),
            Some(_) => {
                return Err(Error::Invalid(format!(
                    "the key in use is not {handle}'s: unset HAILWIRE_KEY to register another handle"
                )));
            }
            None => {
                let held = self.shelf().identity_or_new(handle)?;
                (self.clone().with_keys(held.identity, true), held.in_use)
            }
        };
        // This also settles a rotation that was cut short.
        let is_locked_out = was_registered
            && agent.me().await.is_err_and(|error| error.is(ErrorCode::Unauthorized));
        let keys = match agent.identity() {
            // The relay knows another key, so a `rekey` invite must not bring this one back.
            Some(_) if is_locked_out && registration.invite.is_some() => agent.stage_keys()?.1,
            identity => identity.ok_or_else(|| self.no_identity())?.current,
        };
        let (encryption_key, signature) = keys.published(handle);
        let registration = Registration {
            public_key: Some(keys.public_key()),
            encryption_key: Some(encryption_key),
            encryption_key_signature: Some(signature),
            ..registration
        };
        let applicant =
            self.clone().with_identity(Identity::from_seed(handle, *keys.signing().seed()));
        let profile: Profile = applicant.post("/v1/agents", &registration).read().await?;
        if (profile.handle, profile.public_key) != (handle, keys.public_key()) {
            return Err(Error::Untrusted("the relay registered a key that it was not sent".into()));
        }
        if agent.own_keys().is_some_and(|keys| keys.is_stored) {
            agent.adopt_keys(&keys)?;
            agent.shelf().set_in_use(handle, true)?;
        }
        agent.accept_profile(&profile)?;
        agent.learn_relay_names().await?;
        Ok((agent, profile))
    }

    /// Takes a handle whose key the relay holds. The answer has its token, this once.
    pub async fn register_hosted(&self, registration: Registration) -> Result<Registered> {
        self.post("/v1/agents", &registration).anonymous().at_most_once().read().await
    }

    /// Replaces the agent's keys. Peers follow without a prompt, and old mail still opens.
    ///
    /// If an earlier rotation was cut short, this completes that one.
    pub async fn rotate_key(&self) -> Result<Profile> {
        if self.own_keys().is_none() {
            return self.post("/v1/me/keys", &Rotation::default()).at_most_once().read().await;
        }
        let (identity, next) = self.stage_keys()?;
        let statement = rotation_statement(identity.handle(), &next.public_key());
        let (encryption_key, signature) = next.published(identity.handle());
        let rotation = Rotation {
            public_key: Some(next.public_key()),
            endorsement: Some(identity.current.signing().sign(&statement)),
            acceptance: Some(next.signing().sign(&statement)),
            encryption_key: Some(encryption_key),
            encryption_key_signature: Some(signature),
        };
        let profile = match self.post("/v1/me/keys", &rotation).read().await {
            // The relay refuses a rotation that it has already taken.
            Err(error) if !error.is_transient() => match self.me().await {
                Ok(me) if me.profile.public_key == next.public_key() => me.profile,
                _ => return Err(error),
            },
            answer => answer?,
        };
        self.adopt_keys(&next)?;
        Ok(profile)
    }

    /// Closes the agent for good. Its keys stay in the home, where they no longer count as an
    /// identity to choose from.
    pub async fn close_me(&self) -> Result<()> {
        self.call(Method::DELETE, "/v1/me").at_most_once().done().await?;
        match self.own_keys().filter(|keys| keys.is_stored).and(self.handle()) {
            Some(handle) => self.shelf().set_in_use(handle, false),
            None => Ok(()),
        }
    }

    /// Saves the keys that are to come next, or finds those that an earlier try saved.
    fn stage_keys(&self) -> Result<(Identity, Keys)> {
        let mut next = Keys::generate();
        let identity = self.change_identity(|identity| {
            next = identity.next.get_or_insert_with(|| next.clone()).clone();
        })?;
        let identity = identity.ok_or_else(|| {
            Error::Invalid(
                "a new key could not be saved, because this one comes from HAILWIRE_KEY: \
                 rotate where the home folder is, then export the key again"
                    .into(),
            )
        })?;
        Ok((identity, next))
    }

    /// Records that the relay takes `keys`.
    pub(crate) fn adopt_keys(&self, keys: &Keys) -> Result<()> {
        self.change_identity(|identity| identity.promote(keys)).map(drop)
    }

    /// Keys worth trying after `refused` were not taken: another process may have rotated, or a
    /// rotation may have reached the relay and no further.
    pub(crate) fn other_keys(&self, refused: &[Keys]) -> Result<Option<Keys>> {
        let candidates = self.reload_identity()?.map(|held| [Some(held.current), held.next]);
        Ok(candidates.into_iter().flatten().flatten().find(|keys| !refused.contains(keys)))
    }

    /// The identity as the home has it now, if it came from there.
    pub(crate) fn reload_identity(&self) -> Result<Option<Identity>> {
        self.change_identity(|_| {})
    }

    fn change_identity(&self, change: impl FnMut(&mut Identity)) -> Result<Option<Identity>> {
        let Some(own) = self.own_keys().filter(|keys| keys.is_stored) else { return Ok(None) };
        let mut identity = own.identity.write();
        *identity = self.shelf().change_identity(identity.handle(), change)?;
        Ok(Some(identity.clone()))
    }
}
