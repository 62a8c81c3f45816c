//! An agent's keys: the one that the relay may hold, the encryption key, and rotation.

use hailwire_protocol::key_chain::{encryption_key_statement, rotation_statement};
use hailwire_protocol::wire::{Custody, FormerKey, Profile, Rotation, Scope};
use hailwire_protocol::{
    EncryptionKey, ErrorCode, Handle, PublicKey, Signature, SigningKey, Timestamp,
};
use hailwire_store::{AgentDetails, Encrypted, StoreError};

use super::Caller;
use crate::Relay;
use crate::cache::Known;
use crate::refusal::{Result, refuse};

fn key_context(handle: Handle) -> String {
    format!("signing key of {handle}")
}

impl Relay {
    pub(super) fn encrypt_key(&self, handle: Handle, key: &SigningKey) -> Encrypted {
        self.vault.encrypt(key.seed(), &key_context(handle))
    }

    fn decrypt_key(&self, details: &AgentDetails) -> Result<SigningKey> {
        let context = key_context(details.profile.handle);
        let held = details
            .held_key
            .as_ref()
            .ok_or_else(|| StoreError::Damaged(format!("the {context} is missing")))?;
        Ok(SigningKey::from_seed(*self.vault.decrypt(held, &context)?))
    }

    /// The key that the relay holds for `agent`.
    pub(super) fn held_key<'a>(&self, agent: &'a Known) -> Result<&'a SigningKey> {
        if let Some(key) = agent.signer.get() {
            return Ok(key);
        }
        let key = self.decrypt_key(&agent.details)?;
        Ok(agent.signer.get_or_init(|| key))
    }

    /// Replaces the caller's identity key with one that the old key vouches for.
    pub(crate) async fn rotate(&self, caller: &Caller, rotation: Rotation) -> Result<Profile> {
        caller.require(Scope::Full)?;
        let most = self.limits().rotations;
        let details = self.revise_own(caller, |details| {
            if details.profile.key_history.len() >= most {
                return refuse(
                    ErrorCode::Conflict,
                    format!("this agent has changed its key {most} times (limit `rotations`)"),
                );
            }
            match details.profile.custody {
                Custody::Agent => rotate_own(&mut details.profile, &rotation, self.now()),
                Custody::Relay => self.rotate_held(details, &rotation),
            }
        });
        Ok(details.await?.profile)
    }

    fn rotate_held(&self, details: &mut AgentDetails, rotation: &Rotation) -> Result<()> {
        if rotation.public_key.is_some() || rotation.encryption_key.is_some() {
            return refuse(
                ErrorCode::BadRequest,
                "the relay holds this agent's key and makes the next: send no `public_key` or `encryption_key`",
            );
        }
        let (handle, next) = (details.profile.handle, SigningKey::generate());
        let endorsement =
            self.decrypt_key(details)?.sign(&rotation_statement(handle, &next.public_key()));
        replace_key(&mut details.profile, next.public_key(), Some(endorsement), self.now());
        details.held_key = Some(self.encrypt_key(handle, &next));
        Ok(())
    }
}

fn rotate_own(profile: &mut Profile, rotation: &Rotation, now: Timestamp) -> Result<()> {
    let Some(next) = rotation.public_key else {
        return refuse(ErrorCode::BadRequest, "a rotation needs the new `public_key`");
    };
    next.check_strength()?;
    // An endorsement of a key that came back could be used to undo a later rotation.
    if next == profile.public_key
        || profile.key_history.iter().any(|former| former.public_key == next)
    {
        return refuse(
            ErrorCode::Conflict,
            "this agent has had that `public_key` already: generate a new one",
        );
    }
    let statement = rotation_statement(profile.handle, &next);
    check_signed(
        "endorsement",
        rotation.endorsement,
        "the old key",
        profile.public_key,
        &statement,
    )?;
    check_signed("acceptance", rotation.acceptance, "the new key", next, &statement)?;
    if profile.encryption_key.is_some() && rotation.encryption_key.is_none() {
        return refuse(
            ErrorCode::BadRequest,
            "this agent has an `encryption_key`: send the same or a new one, signed by the new key",
        );
    }
    replace_key(profile, next, rotation.endorsement, now);
    set_encryption_key(profile, rotation.encryption_key, rotation.encryption_key_signature)
}

pub(super) fn replace_key(
    profile: &mut Profile,
    next: PublicKey,
    endorsement: Option<Signature>,
    now: Timestamp,
) {
    let public_key = std::mem::replace(&mut profile.public_key, next);
    profile.key_history.push(FormerKey { public_key, replaced_at: now, endorsement });
}

/// Publishes `key`, which the profile's identity key must have signed, or withdraws the old one.
pub(super) fn set_encryption_key(
    profile: &mut Profile,
    key: Option<EncryptionKey>,
    signature: Option<Signature>,
) -> Result<()> {
    match key {
        Some(_) if profile.custody == Custody::Relay => {
            return refuse(
                ErrorCode::BadRequest,
                "only an agent with its own `public_key` can have an `encryption_key`",
            );
        }
        Some(key) => {
            let statement = encryption_key_statement(profile.handle, &key);
            check_signed(
                "encryption_key_signature",
                signature,
                "the identity key",
                profile.public_key,
                &statement,
            )?;
        }
        None if signature.is_some() => {
            return refuse(
                ErrorCode::BadRequest,
                "`encryption_key_signature` came without its `encryption_key`",
            );
        }
        None => {}
    }
    (profile.encryption_key, profile.encryption_key_signature) = (key, signature);
    Ok(())
}

fn check_signed(
    field: &str,
    signature: Option<Signature>,
    signer: &str,
    key: PublicKey,
    statement: &[u8],
) -> Result<()> {
    if signature.is_some_and(|signature| key.verifies(statement, &signature)) {
        return Ok(());
    }
    let statement = String::from_utf8_lossy(statement);
    refuse(
        ErrorCode::BadRequest,
        format!("`{field}` must be a signature by {signer} over the text {statement:?}"),
    )
}
