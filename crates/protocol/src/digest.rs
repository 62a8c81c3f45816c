//! SHA-256, the one hash that Hailwire uses.

use aws_lc_rs::digest::{self, SHA256};

use crate::encoding::{array_from_hex, byte_string};

byte_string!(Sha256[32], hex::encode, array_from_hex, "A SHA-256 hash in lower-case hexadecimal.");

impl Sha256 {
    /// Hashes `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        digest::digest(&SHA256, bytes.as_ref()).into()
    }

    /// Hashes several parts so that moving bytes from one to the next changes the result.
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = Self::hasher();
        for part in parts {
            hasher.update(&(part.len() as u64).to_be_bytes());
            hasher.update(part);
        }
        hasher.finish().into()
    }

    /// A hasher for input that arrives in pieces. Its result converts with `into`.
    pub fn hasher() -> digest::Context {
        digest::Context::new(&SHA256)
    }
}

impl From<digest::Digest> for Sha256 {
    fn from(digest: digest::Digest) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(digest.as_ref());
        Self(bytes)
    }
}
