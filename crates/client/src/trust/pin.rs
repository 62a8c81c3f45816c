//! What is remembered of a peer's keys, and the rule by which that may change without a prompt.

use hailwire_protocol::key_chain::{encryption_key_statement, rotation_statement};
use hailwire_protocol::wire::Profile;
use hailwire_protocol::{EncryptionKey, Handle, PublicKey};
use serde::{Deserialize, Serialize};

/// A change in a peer's keys that its pinned key did not sign.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyChange {
    /// The relay shows an identity key to which no signed rotations lead.
    Replaced {
        /// The key that is pinned.
        pinned: PublicKey,
        /// The key that the relay shows.
        shown: PublicKey,
    },
    /// The relay says that its operator gave the handle a new key.
    Rekeyed {
        /// The key that is pinned.
        pinned: PublicKey,
        /// The key that the relay shows.
        shown: PublicKey,
    },
    /// The peer had an encryption key, and the relay shows none.
    EncryptionKeyRemoved,
    /// The relay shows an encryption key that the peer has since replaced.
    EncryptionKeyReverted,
    /// The relay shows an encryption key that the peer did not sign. It is never used.
    EncryptionKeyForged,
}

impl KeyChange {
    /// What happened to `handle`'s keys, and what to do about it.
    pub fn advice(&self, handle: Handle) -> String {
        let from_to = |pinned: &PublicKey, shown: &PublicKey| {
            format!("from [{}] to [{}]", pinned.fingerprint(), shown.fingerprint())
        };
        let happened = match self {
            Self::Replaced { pinned, shown } => format!(
                "the key of {handle} changed {}, and the old key did not sign the change",
                from_to(pinned, shown)
            ),
            Self::Rekeyed { pinned, shown } => format!(
                "the relay's operator changed the key of {handle} {} (a rekey)",
                from_to(pinned, shown)
            ),
            Self::EncryptionKeyRemoved => {
                format!("the encryption key of {handle} is gone, so mail would be sent unsealed")
            }
            Self::EncryptionKeyReverted => {
                format!("the relay shows an encryption key that {handle} has replaced")
            }
            Self::EncryptionKeyForged => {
                return format!(
                    "the relay shows an encryption key that {handle} did not sign. \
                     Tell its operator, and do not trust this relay until that is put right"
                );
            }
        };
        format!(
            "{happened}. Check with its owner by another channel, then run `hailwire key accept {handle}`"
        )
    }
}

/// A peer's keys as they were first seen, followed or accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub public_key: PublicKey,
    former_keys: Vec<PublicKey>,
    pub encryption_key: Option<EncryptionKey>,
    former_encryption_keys: Vec<EncryptionKey>,
}

/// Every identity key of a profile, oldest first.
fn chain(profile: &Profile) -> Vec<PublicKey> {
    let former = profile.key_history.iter().map(|former| former.public_key);
    former.chain([profile.public_key]).collect()
}

impl Pin {
    pub fn of_key(public_key: PublicKey) -> Self {
        Self {
            public_key,
            former_keys: Vec::new(),
            encryption_key: None,
            former_encryption_keys: Vec::new(),
        }
    }

    /// The identity keys of a peer that is seen for the first time.
    pub fn first(profile: &Profile) -> Self {
        let mut pin = Self::of_key(profile.public_key);
        pin.former_keys.extend(profile.key_history.iter().map(|former| former.public_key));
        pin
    }

    pub fn knows(&self, key: PublicKey) -> bool {
        self.public_key == key || self.former_keys.contains(&key)
    }

    /// Moves along with `profile` as far as signatures lead.
    pub fn follow(&mut self, profile: &Profile) -> Result<(), KeyChange> {
        self.follow_identity(profile)?;
        match profile.encryption_key {
            shown if shown == self.encryption_key => Ok(()),
            None => Err(KeyChange::EncryptionKeyRemoved),
            Some(shown) if self.former_encryption_keys.contains(&shown) => {
                Err(KeyChange::EncryptionKeyReverted)
            }
            Some(_) => self.take_encryption_key(profile),
        }
    }

    /// Takes `profile`'s keys on the user's word. Mail signed by the earlier ones still verifies.
    pub fn accept(&mut self, profile: &Profile) -> Result<(), KeyChange> {
        self.take_encryption_key(profile)?;
        self.move_to(profile.public_key);
        Ok(())
    }

    /// Only links after the pinned key count. Anyone can make a key that endorses a real one, so
    /// what the relay puts before it proves nothing.
    fn follow_identity(&mut self, profile: &Profile) -> Result<(), KeyChange> {
        let (pinned, shown) = (self.public_key, profile.public_key);
        let replaced = KeyChange::Replaced { pinned, shown };
        let chain = chain(profile);
        let start = chain.iter().rposition(|key| *key == pinned).ok_or(replaced)?;
        for (former, next) in profile.key_history[start..].iter().zip(&chain[start + 1..]) {
            let endorsement = former.endorsement.ok_or(KeyChange::Rekeyed { pinned, shown })?;
            if !former.public_key.verifies(&rotation_statement(profile.handle, next), &endorsement)
            {
                return Err(replaced);
            }
            self.move_to(*next);
        }
        Ok(())
    }

    fn move_to(&mut self, key: PublicKey) {
        if key != self.public_key {
            self.former_keys.push(std::mem::replace(&mut self.public_key, key));
        }
    }

    fn take_encryption_key(&mut self, profile: &Profile) -> Result<(), KeyChange> {
        let shown = profile.encryption_key;
        let is_signed = |key| {
            let statement = encryption_key_statement(profile.handle, &key);
            let signature = profile.encryption_key_signature;
            signature.is_some_and(|signature| profile.public_key.verifies(&statement, &signature))
        };
        if !shown.is_none_or(is_signed) {
            return Err(KeyChange::EncryptionKeyForged);
        }
        self.former_encryption_keys.extend(std::mem::replace(&mut self.encryption_key, shown));
        self.former_encryption_keys.retain(|former| Some(*former) != shown);
        Ok(())
    }
}
