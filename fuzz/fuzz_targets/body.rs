//! A send's JSON and its canonical form, which must be stable and mean what the body meant.
#![no_main]

use hailwire_protocol::canonical::{DEEPEST, canonicalize, compact};
use hailwire_protocol::parse;
use hailwire_protocol::wire::{Registration, RoomSend, SendRequest};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    parse::json::<Registration>(bytes).ok();
    parse::json::<RoomSend>(bytes).ok();
    let Ok(request) = parse::json::<SendRequest>(bytes) else { return };
    let Ok(document) = request.document() else { return };
    let Ok(canonical) = canonicalize(&document, DEEPEST) else { return };

    let text = str::from_utf8(&canonical).expect("the canonical form is text");
    assert_eq!(canonicalize(text, DEEPEST).as_ref(), Ok(&canonical));
    assert_eq!(canonicalize(&compact(&document), DEEPEST).as_ref(), Ok(&canonical));
    let read = |json| serde_json::from_str(json).expect("what is accepted is JSON");
    assert!(means_the_same(&read(&document), &read(text)));
});

fn means_the_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| means_the_same(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, value)| means_the_same(value, &right[key]))
        }
        _ => left == right,
    }
}
