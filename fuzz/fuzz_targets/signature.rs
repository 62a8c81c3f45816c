//! A request's signature headers, given as lines of `name: value`.
#![no_main]

use hailwire_protocol::signing::{Received, Target};
use http::{HeaderMap, HeaderName, HeaderValue, Method};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let header = |line: &str| {
        let (name, value) = line.split_once(": ")?;
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    };
    let headers: HeaderMap = text.lines().filter_map(header).collect();
    let Ok(received) = Received::read(&headers) else { return };
    received.created.to_string();
    received.covered_digest(&headers).ok();
    let url = "https://relay.example/v1/messages?a=b";
    let Ok(base) = received.base(Target { method: &Method::POST, url, headers: &headers }) else {
        return;
    };

    // Whatever else it covers, a base is bound to the request and shows no credentials.
    let lines = |start: &str| base.split('\n').filter(|line| line.starts_with(start)).count();
    assert_eq!(lines("\"@method\": POST"), 1);
    assert_eq!(lines(&format!("\"@target-uri\": {url}")), 1);
    assert_eq!(lines("\"@signature-params\": "), 1);
    assert_eq!(lines("\"authorization\"") + lines("\"cookie\""), 0);
});
