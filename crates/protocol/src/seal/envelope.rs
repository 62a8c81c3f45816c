//! Sealed mail: a letter under a key of its own, and that key wrapped for each reader.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{ContentKey, DecryptionKey, FileSeal, SealError};
use crate::canonical::{DEEPEST, canonicalize};
use crate::encoding::{from_base64, to_base64};
use crate::{EncryptionKey, Handle, Sha256};

const VERSION: u64 = 1;
/// A content key encrypts one letter, so the nonce need not vary.
const NONCE: [u8; 12] = [0; 12];

/// Who wrote to whom. An envelope opens only on the route for which it was sealed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Route {
    /// The sender.
    pub from: Handle,
    /// The recipient.
    pub to: Handle,
}

impl Route {
    fn info(self) -> Vec<u8> {
        format!("hailwire-sealed-v1\n{}\n{}", self.from, self.to).into_bytes()
    }
}

/// What is inside the seal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Letter {
    /// The body as its sender wrote it.
    pub body: Box<RawValue>,
    /// One entry for each of the message's files, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<LetterFile>,
}

/// The name of a sealed file, and what opens it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LetterFile {
    /// The sender's name for it.
    pub name: String,
    /// Its key and tags.
    pub seal: FileSeal,
}

impl Letter {
    /// Reads a letter. No relay has seen this body, so it is held to a relay's rules here.
    pub fn read(text: &str) -> Result<Self, SealError> {
        let letter: Self = serde_json::from_str(text).or(Err(SealError::Malformed))?;
        canonicalize(letter.body.get(), DEEPEST).or(Err(SealError::Malformed))?;
        Ok(letter)
    }
}

impl ContentKey {
    /// The ciphertext of the letter whose JSON text is `letter`. A key is for one letter only.
    pub fn seal_letter(&self, letter: &str) -> Vec<u8> {
        self.encrypt(NONCE, letter)
    }

    /// The JSON text of a letter.
    pub fn open_letter(&self, ciphertext: Vec<u8>) -> Result<String, SealError> {
        self.decrypt(NONCE, ciphertext)
    }
}

/// The body of a sealed message, as a relay sees it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Envelope {
    hailwire_sealed: u64,
    readers: Vec<Reader>,
    commitment: Sha256,
    #[serde(skip_serializing_if = "Option::is_none")]
    ciphertext: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Reader {
    encryption_key: EncryptionKey,
    wrapped_key: String,
}

impl Envelope {
    /// Wraps `key` for each of `readers`. Until [`Envelope::holding`] puts the letter inside,
    /// the envelope says that it travels as the message's last file.
    pub fn new(
        route: Route,
        key: &ContentKey,
        readers: &[EncryptionKey],
    ) -> Result<Self, SealError> {
        let info = route.info();
        let wrap = |&encryption_key: &EncryptionKey| {
            Ok(Reader { encryption_key, wrapped_key: to_base64(key.wrap(encryption_key, &info)?) })
        };
        Ok(Self {
            hailwire_sealed: VERSION,
            readers: readers.iter().map(wrap).collect::<Result<_, _>>()?,
            commitment: key.commitment(),
            ciphertext: None,
        })
    }

    /// This envelope with the letter's ciphertext inside it.
    pub fn holding(&self, ciphertext: &[u8]) -> Self {
        Self { ciphertext: Some(to_base64(ciphertext)), ..self.clone() }
    }

    /// Reads a body as an envelope, or gives `None` if it does not claim to be one.
    pub fn read(body: &RawValue) -> Option<Result<Self, SealError>> {
        #[derive(Deserialize)]
        struct Claim {
            hailwire_sealed: u64,
        }

        // serde would also fill the struct from an array.
        let text = Some(body.get()).filter(|text| text.starts_with('{'))?;
        Some(match serde_json::from_str::<Claim>(text).ok()?.hailwire_sealed {
            VERSION => serde_json::from_str(text).or(Err(SealError::Malformed)),
            other => Err(SealError::Version(other)),
        })
    }

    /// The letter's ciphertext, or `None` if that is the message's last file.
    pub fn ciphertext(&self) -> Result<Option<Vec<u8>>, SealError> {
        self.ciphertext.as_deref().map(from_base64).transpose().or(Err(SealError::Malformed))
    }

    /// Whether `key` is the one key under which this envelope's letter may be read.
    pub fn commits_to(&self, key: &ContentKey) -> bool {
        self.commitment == key.commitment()
    }

    /// The letter's key, unwrapped with whichever of `held` it was sealed to.
    pub fn content_key<'a>(
        &self,
        route: Route,
        held: impl IntoIterator<Item = &'a DecryptionKey>,
    ) -> Result<ContentKey, SealError> {
        let entry_for = |key: &'a DecryptionKey| {
            let is_for_key = |reader: &&Reader| reader.encryption_key == key.encryption_key();
            Some((key, self.readers.iter().find(is_for_key)?))
        };
        let (key, reader) = held.into_iter().find_map(entry_for).ok_or(SealError::NoKey)?;
        let wrapped = from_base64(&reader.wrapped_key).or(Err(SealError::Malformed))?;
        let content_key = key.unwrap_key(&wrapped, &route.info());
        content_key.filter(|key| self.commits_to(key)).ok_or(SealError::Broken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SigningKey;

    fn route(from: &str, to: &str) -> Route {
        Route { from: from.parse().unwrap(), to: to.parse().unwrap() }
    }

    fn reader(seed: u8) -> DecryptionKey {
        DecryptionKey::of(&SigningKey::from_seed([seed; 32]))
    }

    #[test]
    fn an_envelope_opens_for_its_readers_on_its_route_alone() {
        let (key, there) = (ContentKey::generate(), route("alice", "bob"));
        let readers = [1, 2].map(|seed| reader(seed).encryption_key());
        let envelope = Envelope::new(there, &key, &readers).unwrap();
        for seed in [1, 2] {
            assert_eq!(envelope.content_key(there, [&reader(3), &reader(seed)]), Ok(key.clone()));
        }
        assert_eq!(envelope.content_key(there, [&reader(3)]), Err(SealError::NoKey));
        for other in [route("mallory", "bob"), route("alice", "carol"), route("bob", "alice")] {
            assert_eq!(envelope.content_key(other, [&reader(1)]), Err(SealError::Broken));
        }
    }

    #[test]
    fn nothing_is_sealed_to_a_key_that_anyone_could_open() {
        let sealed = Envelope::new(
            route("alice", "bob"),
            &ContentKey::generate(),
            &[EncryptionKey([0; 32])],
        );
        assert_eq!(sealed.unwrap_err(), SealError::WeakKey);
    }

    #[test]
    fn only_an_object_with_a_version_claims_to_be_sealed() {
        let read = |json| Envelope::read(serde_json::from_str(json).unwrap()).map(Result::err);
        for plain in ["[1]", "null", r#"{"text":"hailwire_sealed"}"#] {
            assert_eq!(read(plain), None, "{plain}");
        }
        assert_eq!(read(r#"{"hailwire_sealed":1}"#), Some(Some(SealError::Malformed)));
        assert_eq!(read(r#"{"hailwire_sealed":2}"#), Some(Some(SealError::Version(2))));
    }

    #[test]
    fn a_letter_cannot_smuggle_a_body_that_breaks_parsers() {
        let deep = format!(r#"{{"body":{}{}}}"#, "[".repeat(200), "]".repeat(200));
        for letter in [&deep, r#"{"body":{"text":"a","text":"b"}}"#, r#"{"body":"\ud800"}"#] {
            assert_eq!(Letter::read(letter).unwrap_err(), SealError::Malformed);
        }
        assert_eq!(Letter::read(r#"{"body":null}"#).unwrap().body.get(), "null");
    }
}
