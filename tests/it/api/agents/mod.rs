//! Identity: `/v1/agents`, `/v1/me` and the signatures that prove who calls.

mod contacts;
mod directory;
mod keys;
mod me;
mod registration;
mod replays;
mod signing;
mod tokens;

use hailwire_protocol::SigningKey;
use hailwire_protocol::encoding::to_base64;
use serde_json::{Value, json};

/// The fields that publish an encryption key for `handle`, vouched for by `signer`.
fn encryption_fields(handle: &str, signer: &SigningKey) -> Value {
    let key = to_base64(SigningKey::generate().seed());
    let signature = signer.sign(format!("hailwire-encryption-key-v1\n{handle}\n{key}").as_bytes());
    json!({"encryption_key": key, "encryption_key_signature": signature})
}

/// The fields of both objects.
fn merged(mut fields: Value, more: &Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}
