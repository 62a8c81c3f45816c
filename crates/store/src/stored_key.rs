//! A send's key as both stores keep it. An index holds only its short slot, and the row the rest.

use hailwire_protocol::Sha256;

use crate::{AgentId, SendKey, word_of};

/// A sender's key as it is stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StoredKey {
    pub sender: AgentId,
    pub slot: i64,
    pub hash: Sha256,
}

impl StoredKey {
    pub fn new(sender: AgentId, key: SendKey) -> Self {
        /// Spreads the senders who all choose the same key. Odd, so that no two fall together.
        const SPREAD: i64 = 0x1e37_79b9_7f4a_7c15;
        let low_bits = |hash, bits: u32| {
            (word_of(hash) ^ sender.0.wrapping_mul(SPREAD)) & ((1_i64 << bits) - 1)
        };
        let (slot, hash) = match key {
            // Negative, and of the size that SQLite stores in six bytes.
            SendKey::Chosen(hash) => (!low_bits(hash, 47), hash),
            // In the order of their times, so that they fill the index from one end.
            SendKey::Signed(signed) => {
                let second = signed.created.seconds().clamp(0, i64::MAX >> 28);
                (second << 28 | low_bits(signed.hash, 28), signed.hash)
            }
        };
        Self { sender, slot, hash }
    }
}
