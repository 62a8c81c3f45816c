//! What the relay answered, and the assertions that tests make of it.

use std::fmt::{self, Debug};
use std::ops::Deref;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A whole response.
pub struct Answer {
    /// The method and path that it answers.
    pub request: String,
    /// Its status code.
    pub status: u16,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub bytes: Vec<u8>,
}

impl Answer {
    /// The value of a header, or nothing if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The body as text.
    pub fn text(&self) -> &str {
        str::from_utf8(&self.bytes).unwrap()
    }

    /// The body, read from JSON.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        assert!(self.header("content-type").starts_with("application/json"), "{self:?}");
        serde_json::from_slice(&self.bytes).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }

    /// Asserts the status code.
    #[track_caller]
    pub fn is(&self, status: u16) -> &Self {
        assert_eq!(self.status, status, "{self:?}");
        self
    }

    /// The JSON of a 200.
    #[track_caller]
    pub fn ok(&self) -> Value {
        self.is(200).json()
    }

    /// The JSON of a 201.
    #[track_caller]
    pub fn created(&self) -> Value {
        self.is(201).json()
    }

    /// Asserts that this is the error `code`, with that code's status and all that it must carry.
    #[track_caller]
    pub fn refused(&self, code: &str) -> Refusal {
        // Stated apart from the protocol's own table, so that a change there is noticed here.
        let status = match code {
            "bad_request" | "too_large" => 400,
            "unauthorized" => 401,
            "forbidden" | "banned" => 403,
            "not_found" => 404,
            "method_not_allowed" => 405,
            "conflict" | "full" | "unread" => 409,
            "rate_limited" | "mailbox_full" => 429,
            "unavailable" => 503,
            _ => panic!("{code} is not an error code"),
        };
        let refusal = Refusal(self.is(status).json());
        assert_eq!(refusal["error"], code, "{self:?}");
        assert!(!refusal.message().is_empty(), "{self:?}");
        if status == 429 {
            let seconds = self.header("retry-after").parse().expect("a 429 has Retry-After");
            assert!(Duration::from_secs(seconds) >= refusal.retry_after(), "{self:?}");
        }
        refusal
    }
}

impl Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = String::from_utf8_lossy(&self.bytes);
        write!(f, "{:.200} answered {} {body:.600}", self.request, self.status)
    }
}

/// The JSON of an error.
pub struct Refusal(Value);

impl Refusal {
    fn message(&self) -> &str {
        self["message"].as_str().expect("an error has a message")
    }

    /// Asserts that the message holds `cause`, in any letter case.
    #[track_caller]
    pub fn naming(self, cause: &str) -> Self {
        let message = self.message();
        let named = message.to_lowercase().contains(&cause.to_lowercase());
        assert!(named, "{message:?} does not name {cause:?}");
        self
    }

    /// Its `retry_after_ms`.
    pub fn retry_after(&self) -> Duration {
        Duration::from_millis(self["retry_after_ms"].as_u64().expect("a 429 has retry_after_ms"))
    }
}

impl Deref for Refusal {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

/// One field of each object in a list: `column(&inbox["messages"], "id")`.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is not a list"));
    items.iter().map(|item| item[field].clone()).collect()
}
