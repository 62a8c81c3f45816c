//! Handles, room codes and the other short texts. Whatever is read is printed in one normal form.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use hailwire_protocol::limits::{Period, Rate, Size};
use hailwire_protocol::wire::{DirectoryQuery, InboxQuery};
use hailwire_protocol::{
    FileId, Handle, Limits, MessageId, PublicKey, RelayUrl, RoomCode, Sha256, Signature, Timestamp,
    parse,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(handle) = read_back::<Handle>(text) {
        assert!((2..=32).contains(&handle.len()));
        assert!(handle.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-')));
    }
    if let Some(code) = read_back::<RoomCode>(text) {
        let retyped = format!(" {} ", code.replace('-', "").to_uppercase());
        assert_eq!(read_back::<RoomCode>(&retyped), Some(code));
    }
    read_back::<FileId>(text);
    read_back::<MessageId>(text);
    read_back::<Period>(text);
    read_back::<PublicKey>(text);
    read_back::<Rate>(text);
    read_back::<RelayUrl>(text);
    read_back::<Sha256>(text);
    read_back::<Signature>(text);
    read_back::<Size>(text);
    read_back::<Timestamp>(text);
    Limits::default().apply(text).ok();
    parse::query::<DirectoryQuery>(text).ok();
    parse::query::<InboxQuery>(text).ok();
});

fn read_back<T: FromStr<Err: Debug> + Display>(text: &str) -> Option<String> {
    let printed = text.parse::<T>().ok()?.to_string();
    assert_eq!(printed.parse::<T>().expect("what is printed can be read").to_string(), printed);
    Some(printed)
}
