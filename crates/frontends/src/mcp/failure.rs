//! A tool's failure, told so that the model can put it right.

use hailwire_client::{Error, ErrorCode};
use hailwire_protocol::{ApiError, Malformed};
use serde::Serialize;
use serde_json::{Value, json};

use super::frame;

/// Longer than any relay's advice.
const LONGEST_MESSAGE: usize = 1000;

/// One of the API's codes, or a word like them for what only a client can find wrong.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(untagged)]
enum Code {
    Api(ErrorCode),
    Own(&'static str),
}

#[derive(Debug, Clone)]
pub(super) struct Failure {
    error: Code,
    message: String,
    retry_after_ms: Option<u64>,
    next: Option<String>,
    /// It failed only because the caller is nobody.
    pub(super) wants_sign_in: bool,
}

impl Failure {
    pub(super) fn bad_request(message: impl Into<String>) -> Self {
        ErrorCode::BadRequest.because(message).into()
    }

    /// Adds what to do about it with these tools.
    pub(super) fn then(self, next: impl Into<String>) -> Self {
        Self { next: Some(next.into()), ..self }
    }

    pub(super) fn wanting_sign_in(self) -> Self {
        Self { wants_sign_in: true, ..self }
    }

    /// A relay `abroad` is one that a peer chose, so its words count as the peer's.
    pub(super) fn into_answer(self, abroad: bool) -> Value {
        let message = frame::clip(&self.message, LONGEST_MESSAGE);
        let mut answer = if abroad {
            json!({"error": self.error, "caution": frame::CAUTION, "untrusted": {"message": message}})
        } else {
            json!({"error": self.error, "message": message})
        };
        frame::add(&mut answer, "retry_after_ms", self.retry_after_ms);
        frame::add(&mut answer, "next", self.next);
        answer
    }
}

impl From<ApiError> for Failure {
    fn from(ApiError { error, message, retry_after_ms, .. }: ApiError) -> Self {
        Self { error: Code::Api(error), message, retry_after_ms, next: None, wants_sign_in: false }
    }
}

impl From<Malformed> for Failure {
    fn from(malformed: Malformed) -> Self {
        Self::bad_request(malformed.0)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let named = |name| Self { error: Code::Own(name), ..Self::bad_request(error.to_string()) };
        match error {
            Error::KeyChanged { .. } => named("key_changed").then(
                "Tell your user. Only if they confirm the change, call manage with accept_key.",
            ),
            Error::NoIdentity { .. } | Error::SeveralIdentities(_) => {
                named("no_identity").then("Rooms work without one.")
            }
            Error::Untrusted(_) => named("not_verified"),
            Error::NoSeat => named("not_found"),
            Error::SeveralSeats => Self::bad_request(
                "both seats of that room are held here: pass the whole `seat` that you were given",
            ),
            other => crate::gateway::refusal(other).into(),
        }
    }
}
