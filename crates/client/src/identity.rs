//! An agent's own keys: the pair in use, those before it, and one on its way in.

use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use hailwire_protocol::encoding::{array_from_base64, to_base64};
use hailwire_protocol::key_chain::encryption_key_statement;
use hailwire_protocol::seal::DecryptionKey;
use hailwire_protocol::{
    EncryptionKey, Handle, Malformed, PublicKey, Secret, Signature, SigningKey,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use zeroize::Zeroizing;

/// A signing key and the decryption key that goes with it. In JSON it is its seed, in base64.
#[derive(Debug, Clone)]
pub(crate) struct Keys(Arc<(SigningKey, OnceLock<DecryptionKey>)>);

impl Keys {
    pub fn generate() -> Self {
        SigningKey::generate().into()
    }

    pub fn signing(&self) -> &SigningKey {
        &self.0.0
    }

    /// Made on first use, since most commands never need the older ones.
    pub fn decryption(&self) -> &DecryptionKey {
        self.0.1.get_or_init(|| DecryptionKey::of(self.signing()))
    }

    pub fn public_key(&self) -> PublicKey {
        self.signing().public_key()
    }

    /// The encryption key, with the signature that publishes it as `handle`'s.
    pub fn published(&self, handle: Handle) -> (EncryptionKey, Signature) {
        let key = self.decryption().encryption_key();
        (key, self.signing().sign(&encryption_key_statement(handle, &key)))
    }

    fn to_base64(&self) -> Zeroizing<String> {
        to_base64(self.signing().seed()).into()
    }
}

impl From<SigningKey> for Keys {
    fn from(key: SigningKey) -> Self {
        Self(Arc::new((key, OnceLock::new())))
    }
}

impl FromStr for Keys {
    type Err = Malformed;

    fn from_str(seed: &str) -> Result<Self, Malformed> {
        Ok(SigningKey::from_seed(array_from_base64(seed)?).into())
    }
}

impl PartialEq for Keys {
    fn eq(&self, other: &Self) -> bool {
        self.public_key() == other.public_key()
    }
}

impl Serialize for Keys {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_base64())
    }
}

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Zeroizing::new(String::deserialize(input)?).parse().map_err(de::Error::custom)
    }
}

/// A handle with its private keys. Serialising it writes those keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    handle: Handle,
    #[serde(rename = "seed")]
    pub(crate) current: Keys,
    /// Newest first. They still open the mail that was sealed to them.
    #[serde(rename = "former_seeds")]
    former: Vec<Keys>,
    /// Saved before the relay hears of it, so that it is held whichever way a rotation ends.
    #[serde(rename = "next_seed")]
    pub(crate) next: Option<Keys>,
}

impl Identity {
    /// `handle` with new random keys.
    pub fn generate(handle: Handle) -> Self {
        Self::new(handle, Keys::generate())
    }

    /// `handle` with the keys that follow from `seed`, which is its Ed25519 seed.
    pub fn from_seed(handle: Handle, seed: [u8; 32]) -> Self {
        Self::new(handle, SigningKey::from_seed(seed).into())
    }

    fn new(handle: Handle, current: Keys) -> Self {
        Self { handle, current, former: Vec::new(), next: None }
    }

    /// Reads the value of `HAILWIRE_KEY`: `HANDLE:SEED`, with any former seeds after commas.
    /// A value without a handle is `named`'s.
    pub fn from_secret(secret: &Secret, named: Option<Handle>) -> Result<Self, Malformed> {
        let malformed = || {
            Malformed(
                "HAILWIRE_KEY must be HANDLE:SEED, where SEED is 32 bytes in base64; \
                 `hailwire key export` prints one"
                    .into(),
            )
        };
        let (handle, seeds) = match secret.expose().split_once(':') {
            Some((handle, seeds)) => (handle.parse().ok(), seeds),
            None => (named, secret.expose()),
        };
        let handle = handle.ok_or_else(malformed)?;
        if let Some(named) = named.filter(|named| *named != handle) {
            return Err(Malformed(format!(
                "HAILWIRE_KEY holds the key of {handle}, not of {named}: unset one of the two"
            )));
        }
        let seeds: Result<Vec<Keys>, _> = seeds.split(',').map(str::parse).collect();
        let mut former = seeds.map_err(|_| malformed())?;
        Ok(Self { handle, current: former.remove(0), former, next: None })
    }

    /// The value of `HAILWIRE_KEY` that gives this identity.
    pub fn to_secret(&self) -> Secret {
        let seeds: Vec<_> = self.keys().map(Keys::to_base64).collect();
        let seeds: Vec<_> = seeds.iter().map(|seed| seed.as_str()).collect();
        format!("{}:{}", self.handle, seeds.join(",")).into()
    }

    /// The agent's name.
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// The key that signs its requests.
    pub fn public_key(&self) -> PublicKey {
        self.current.public_key()
    }

    /// Every pair held, the one in use first.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Keys> {
        [&self.current].into_iter().chain(&self.next).chain(&self.former)
    }

    /// Puts `keys` in use, if they are the ones on their way in.
    pub(crate) fn promote(&mut self, keys: &Keys) {
        if let Some(next) = self.next.take_if(|next| next == keys) {
            self.former.insert(0, std::mem::replace(&mut self.current, next));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_secret_carries_former_keys_too() {
        let mut identity = Identity::generate("alice".parse().unwrap());
        let next = identity.next.insert(Keys::generate()).clone();
        identity.promote(&next);
        let pasted = format!(" {}\r\n", identity.to_secret().expose()).into();
        assert_eq!(Identity::from_secret(&pasted, None).unwrap(), identity);
        assert_eq!(identity.keys().count(), 2);
    }

    #[test]
    fn a_bad_secret_is_refused_without_being_quoted() {
        let seed = to_base64([7; 32]);
        let read = |text: String, named: Option<&str>| {
            Identity::from_secret(&text.into(), named.map(|named| named.parse().unwrap()))
        };
        assert_eq!(read(seed.clone(), Some("bob")).unwrap().handle().as_str(), "bob");
        for refused in [
            read(seed.clone(), None),
            read(format!("{seed}:alice"), None),
            read(format!("alice:{}", &seed[4..]), None),
            read(format!("alice:{seed}"), Some("bob")),
        ] {
            assert!(!refused.unwrap_err().0.contains(&seed[4..20]));
        }
    }
}
