//! Sealed rooms, whose secret travels in the fragment of the link and so never reaches the relay.

use super::keys::derive;
use super::{ContentKey, SealError};
use crate::encoding::{array_from_hex, from_base64, to_base64};
use crate::wire::Seat;
use crate::{Malformed, RoomCode, Sha256};

const PREFIX: &str = "hailwire-sealed-v1:";
const NONCE_BYTES: usize = 12;

/// What the two seats of a sealed room share.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct RoomSecret(ContentKey);

impl RoomSecret {
    /// A new random secret.
    pub fn generate() -> Self {
        Self(ContentKey::generate())
    }

    /// What follows `#` in the link. It is hexadecimal, which no chat app trims or reformats.
    pub fn to_fragment(&self) -> String {
        hex::encode(*self.0.0)
    }

    /// Reads what follows `#` in a link.
    pub fn from_fragment(fragment: &str) -> Result<Self, Malformed> {
        let secret = array_from_hex(fragment).map_err(|_| {
            Malformed("the secret after # in the link is damaged: ask for the whole link".into())
        })?;
        Ok(Self(ContentKey(secret.into())))
    }

    /// Whether a payload claims to be sealed.
    pub fn is_sealed(payload: &str) -> bool {
        payload.starts_with(PREFIX)
    }

    /// Seals `text` from the seat `from`. The same text under the same idempotency key gives the
    /// same payload, so a repeated send is a repeat to the relay too.
    pub fn seal(&self, code: RoomCode, from: Seat, idempotency_key: &str, text: &str) -> String {
        let key = self.key(code, from);
        let send = Sha256::of_parts(&[idempotency_key.as_bytes(), text.as_bytes()]);
        let mut nonce = [0; NONCE_BYTES];
        nonce.copy_from_slice(&derive(&*self.0.0, &send.0)[..NONCE_BYTES]);
        format!("{PREFIX}{}", to_base64([&nonce[..], &key.encrypt(nonce, text)].concat()))
    }

    /// Opens a payload from the seat `from`.
    pub fn open(&self, code: RoomCode, from: Seat, payload: &str) -> Result<String, SealError> {
        let encoded = payload.strip_prefix(PREFIX).ok_or(SealError::Malformed)?;
        let bytes = from_base64(encoded).or(Err(SealError::Malformed))?;
        // One spelling only, so that a payload shown twice is known by its text.
        if to_base64(&bytes) != encoded {
            return Err(SealError::Malformed);
        }
        let (nonce, ciphertext) = bytes.split_first_chunk().ok_or(SealError::Malformed)?;
        self.key(code, from).decrypt(*nonce, ciphertext.to_vec())
    }

    /// Each direction has its own key, so a payload cannot be handed back to its sender.
    fn key(&self, code: RoomCode, from: Seat) -> ContentKey {
        let seat = match from {
            Seat::A => 'a',
            Seat::B => 'b',
        };
        ContentKey(derive(&*self.0.0, format!("hailwire-room-v1\n{code}\n{seat}").as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_opens_only_in_its_room_and_direction() {
        let (secret, code) = (RoomSecret::generate(), RoomCode::generate());
        let payload = secret.seal(code, Seat::A, "k", "hello");
        let passed_on = RoomSecret::from_fragment(&secret.to_fragment().to_uppercase()).unwrap();
        assert_eq!(passed_on.open(code, Seat::A, &payload).unwrap(), "hello");
        assert_eq!(secret.open(code, Seat::B, &payload), Err(SealError::Broken));
        assert_eq!(secret.open(RoomCode::generate(), Seat::A, &payload), Err(SealError::Broken));
    }

    #[test]
    fn only_a_true_repeat_shares_a_nonce() {
        let (secret, code) = (RoomSecret::generate(), RoomCode::generate());
        let nonce =
            |key, text| secret.seal(code, Seat::A, key, text)[..PREFIX.len() + 16].to_owned();
        assert_eq!(nonce("k", "one"), nonce("k", "one"));
        assert_ne!(nonce("k", "one"), nonce("k", "two"));
        assert_ne!(nonce("k", "one"), nonce("j", "one"));
    }
}
