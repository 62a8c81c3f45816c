//! End-to-end encryption of mail, files and room payloads, as `docs/sealing.md` specifies it.
//!
//! Every AES key here encrypts one plaintext, or takes nonces that cannot repeat.

mod envelope;
mod file;
mod keys;
mod room;

pub use envelope::{Envelope, Letter, LetterFile, Route};
pub use file::{CHUNK_BYTES, FileOpener, FileSeal, FileSealer};
pub use keys::{ContentKey, DecryptionKey};
pub use room::RoomSecret;

/// Why something could not be sealed or opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SealError {
    /// The format is of a later release.
    #[error("it is sealed in format {0}, which this release cannot open: upgrade Hailwire")]
    Version(u64),
    /// It claims to be sealed and is not in the format.
    #[error("its seal is malformed")]
    Malformed,
    /// None of the reader's keys is among those that it was sealed to.
    #[error("it is sealed to a key that is not held here")]
    NoKey,
    /// Decryption failed.
    #[error("its seal does not open: it was altered, or made for someone else")]
    Broken,
    /// Anyone could open what is sealed to this key.
    #[error("the encryption key is not a usable X25519 key")]
    WeakKey,
}
