//! The two kinds of secret key, and sealing under each.

use std::fmt;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use hpke::aead::AesGcm256;
use hpke::kdf::HkdfSha256;
use hpke::kem::X25519HkdfSha256 as X25519;
use hpke::{Deserializable, Kem, OpModeR, OpModeS, Serializable};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use zeroize::Zeroizing;

use super::SealError;
use crate::encoding::{array_from_base64, to_base64};
use crate::{EncryptionKey, Sha256, SigningKey};

/// The length of an X25519 encapsulation, which leads a wrapped key.
const ENCAPSULATION_BYTES: usize = 32;

/// HMAC-SHA256, by which one secret gives others.
pub(super) fn derive(secret: &[u8], label: &[u8]) -> Zeroizing<[u8; 32]> {
    let mut derived = Zeroizing::new([0; 32]);
    derived.copy_from_slice(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), label).as_ref());
    derived
}

/// The private half of an [`EncryptionKey`].
#[derive(Clone)]
pub struct DecryptionKey {
    private: <X25519 as Kem>::PrivateKey,
    public: EncryptionKey,
}

impl DecryptionKey {
    /// The key that goes with an identity key, so that one seed is all there is to keep.
    pub fn of(identity: &SigningKey) -> Self {
        let secret = derive(identity.seed(), b"hailwire-decryption-key-v1");
        let private = Deserializable::from_bytes(&*secret).expect("any 32 bytes are a key");
        Self { public: EncryptionKey(X25519::sk_to_pk(&private).to_bytes().into()), private }
    }

    /// The half to publish.
    pub fn encryption_key(&self) -> EncryptionKey {
        self.public
    }

    pub(super) fn unwrap_key(&self, wrapped: &[u8], info: &[u8]) -> Option<ContentKey> {
        let (encapsulation, ciphertext) = wrapped.split_at_checked(ENCAPSULATION_BYTES)?;
        let key = hpke::single_shot_open::<AesGcm256, HkdfSha256, X25519>(
            &OpModeR::Base,
            &self.private,
            &Deserializable::from_bytes(encapsulation).ok()?,
            info,
            ciphertext,
            &[],
        );
        Some(ContentKey(Zeroizing::new(key.ok()?.try_into().ok()?)))
    }
}

impl fmt::Debug for DecryptionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DecryptionKey({})", self.public)
    }
}

/// The AES-256 key of one letter or one file. In JSON it is base64.
#[derive(Clone, PartialEq, Eq)]
pub struct ContentKey(pub(super) Zeroizing<[u8; 32]>);

impl ContentKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(Zeroizing::new(rand::random()))
    }

    /// AES-GCM alone would let a sender craft one ciphertext that opens under two keys.
    pub(super) fn commitment(&self) -> Sha256 {
        Sha256(*derive(&*self.0, b"hailwire-key-commitment-v1"))
    }

    pub(super) fn wrap(&self, reader: EncryptionKey, info: &[u8]) -> Result<Vec<u8>, SealError> {
        let (encapsulation, ciphertext) = hpke::single_shot_seal::<AesGcm256, HkdfSha256, X25519>(
            &OpModeS::Base,
            &Deserializable::from_bytes(&reader.0).or(Err(SealError::WeakKey))?,
            info,
            &*self.0,
            &[],
        )
        .or(Err(SealError::WeakKey))?;
        Ok([&encapsulation.to_bytes()[..], &ciphertext].concat())
    }

    pub(super) fn cipher(&self) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &*self.0).expect("the key has 32 bytes"))
    }

    /// The ciphertext of `text`, followed by its tag.
    pub(super) fn encrypt(&self, nonce: [u8; NONCE_LEN], text: &str) -> Vec<u8> {
        let mut bytes = text.as_bytes().to_vec();
        self.cipher()
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .expect("AES-GCM takes 64 GiB");
        bytes
    }

    pub(super) fn decrypt(
        &self,
        nonce: [u8; NONCE_LEN],
        mut bytes: Vec<u8>,
    ) -> Result<String, SealError> {
        let nonce = Nonce::assume_unique_for_key(nonce);
        let opened = self.cipher().open_in_place(nonce, Aad::empty(), &mut bytes);
        let length = opened.or(Err(SealError::Broken))?.len();
        bytes.truncate(length);
        String::from_utf8(bytes).or(Err(SealError::Malformed))
    }
}

impl Serialize for ContentKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&to_base64(*self.0))
    }
}

impl<'de> Deserialize<'de> for ContentKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let key = array_from_base64(&String::deserialize(input)?).map_err(de::Error::custom)?;
        Ok(Self(Zeroizing::new(key)))
    }
}

impl fmt::Debug for ContentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ContentKey(..)")
    }
}
