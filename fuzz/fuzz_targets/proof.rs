//! A message with its proof. Its sender is hostile, and so signs whatever base it likes.
#![no_main]

use std::sync::LazyLock;

use hailwire_protocol::encoding::to_base64;
use hailwire_protocol::wire::Message;
use hailwire_protocol::{Sha256, SigningKey, proof};

static SENDER: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_seed([1; 32]));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut message) = serde_json::from_slice::<Message>(bytes) else { return };
    serde_json::to_string(&message).expect("what was read can be shown");
    let digest = Sha256::of(message.signed_request.as_deref().unwrap_or_default());
    message.canonical_string = message.canonical_string.replace("DIGEST", &to_base64(digest.0));
    message.public_key = SENDER.public_key();
    message.signature = SENDER.sign(message.canonical_string.as_bytes());
    if proof::verify(&message).is_err() {
        return;
    }
    message.quiet = !message.quiet;
    assert!(proof::verify(&message).is_err());
});
