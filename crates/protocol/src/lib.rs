//! What a Hailwire relay and its clients agree on: wire types, limits, errors, canonical JSON,
//! signing and sealing. Nothing here does I/O or reads a clock.

pub mod canonical;
mod digest;
pub mod encoding;
mod error;
mod handle;
mod ids;
pub mod key_chain;
mod keys;
pub mod limits;
pub mod parse;
pub mod proof;
mod relay_url;
mod room_code;
pub mod seal;
mod secret;
pub mod signing;
mod time;
mod visitor;
pub mod wire;

pub use digest::Sha256;
pub use error::{ApiError, ErrorCode};
pub use handle::Handle;
pub use ids::{FileId, MessageId};
pub use keys::{EncryptionKey, PublicKey, Signature, SigningKey, VerifyingKey};
pub use limits::Limits;
pub use relay_url::{RelayUrl, is_loopback};
pub use room_code::RoomCode;
pub use secret::Secret;
pub use time::Timestamp;
pub use visitor::Visitor;

/// A value that is not of the form its type needs. The text says what the form is.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

impl Malformed {
    /// Says that `input` is not `expected`, quoting no more of it than a message can carry.
    pub fn not(input: &str, expected: impl std::fmt::Display) -> Self {
        const QUOTED_CHARS: usize = 48;
        let shown: String = input.chars().take(QUOTED_CHARS).collect();
        let more = if shown.len() < input.len() { "…" } else { "" };
        Self(format!("{shown:?}{more} is not {expected}"))
    }
}
