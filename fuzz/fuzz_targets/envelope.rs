//! What a peer can put in sealed mail: the envelope, and the letter inside it.
#![no_main]

use std::sync::LazyLock;

use hailwire_protocol::SigningKey;
use hailwire_protocol::seal::{
    ContentKey, DecryptionKey, Envelope, FileOpener, Letter, Route, SealError,
};
use serde_json::value::{RawValue, to_raw_value};

static READER: LazyLock<DecryptionKey> =
    LazyLock::new(|| DecryptionKey::of(&SigningKey::from_seed([1; 32])));

/// A sound envelope, and the letter in it.
const LETTER: &str = r#"{"body":{"text":"hi"}}"#;
static SOUND: LazyLock<Box<RawValue>> = LazyLock::new(|| {
    let key = ContentKey::generate();
    let envelope = Envelope::new(route(), &key, &[READER.encryption_key()]).unwrap();
    let sound = to_raw_value(&envelope.holding(&key.seal_letter(LETTER))).unwrap();
    assert_eq!(open(sound.get()), Some(Ok(LETTER.into())));
    sound
});

libfuzzer_sys::fuzz_target!(|input: (&str, [u8; 2])| {
    let (text, [at, cut]) = input;
    open(text);
    for file in Letter::read(text).iter().flat_map(|letter| &letter.files) {
        if let Ok(mut opener) = FileOpener::new(&file.seal, text.len() as u64) {
            assert!(opener.open(&mut text.as_bytes().to_vec()).is_err());
        }
    }

    // No edit of a sound envelope opens as another letter.
    let mut edited = SOUND.get().to_owned();
    let start = usize::from(at) * edited.len() / 256;
    edited.replace_range(start..edited.len().min(start + usize::from(cut)), text);
    if let Some(Ok(letter)) = open(&edited) {
        assert_eq!(letter, LETTER);
    }
});

fn route() -> Route {
    Route { from: "alice".parse().unwrap(), to: "bob".parse().unwrap() }
}

fn open(text: &str) -> Option<Result<String, SealError>> {
    let envelope = Envelope::read(serde_json::from_str(text).ok()?)?;
    Some(envelope.and_then(|envelope| {
        let key = envelope.content_key(route(), [&*READER])?;
        key.open_letter(envelope.ciphertext()?.unwrap_or_default())
    }))
}
