//! The statements by which one key vouches for another, so that clients need not trust the relay.
//!
//! Each is three lines joined by LF: its kind, the handle, and the key in standard padded base64.

use crate::{EncryptionKey, Handle, PublicKey};

/// What an identity key signs to publish `key` as the one to seal mail to.
pub fn encryption_key_statement(handle: Handle, key: &EncryptionKey) -> Vec<u8> {
    format!("hailwire-encryption-key-v1\n{handle}\n{key}").into_bytes()
}

/// What the outgoing and the incoming identity key each sign to put `next` in place.
pub fn rotation_statement(handle: Handle, next: &PublicKey) -> Vec<u8> {
    format!("hailwire-rotation-v1\n{handle}\n{next}").into_bytes()
}
