//! The one shape in which a relay refuses a call.

use std::time::Duration;

use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Malformed, Timestamp};

/// Why a call was refused, for a program to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    /// The request is malformed.
    BadRequest,
    /// The request is past a limit of size.
    TooLarge,
    /// Credentials are missing or wrong.
    Unauthorized,
    /// The caller may not do this.
    Forbidden,
    /// The operator has banned the caller.
    Banned,
    /// No such thing exists, as far as the caller may know.
    NotFound,
    /// The path does not take this method.
    MethodNotAllowed,
    /// The request contradicts an earlier one.
    Conflict,
    /// Both seats of the room are taken.
    Full,
    /// The room holds unacknowledged payloads.
    Unread,
    /// The caller is over a rate.
    RateLimited,
    /// There is no space until something is acknowledged or expires.
    MailboxFull,
    /// The relay cannot do this now.
    Unavailable,
}

impl ErrorCode {
    /// The HTTP status that carries this code.
    pub fn status(self) -> StatusCode {
        match self {
            Self::BadRequest | Self::TooLarge => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden | Self::Banned => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Conflict | Self::Full | Self::Unread => StatusCode::CONFLICT,
            Self::RateLimited | Self::MailboxFull => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// The code as it is written in an answer.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// An error of this kind. `message` says what was wrong and what to do.
    pub fn because(self, message: impl Into<String>) -> ApiError {
        ApiError {
            error: self,
            message: message.into(),
            retry_after_ms: None,
            server_time: None,
            expected_base: None,
        }
    }
}

/// A refusal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The kind of refusal.
    pub error: ErrorCode,
    /// What was wrong and what to do.
    pub message: String,
    /// How long to wait before trying again. Every 429 has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// The relay's clock, when a signature's time is outside the window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_time: Option<Timestamp>,
    /// The signature base that the relay checked, when a signature does not match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_base: Option<String>,
}

impl ApiError {
    /// Adds the time to wait, rounded up so that waiting it is always enough.
    pub fn retry_after(self, wait: Duration) -> Self {
        let millis = wait.as_micros().div_ceil(1000).try_into().unwrap_or(u64::MAX);
        Self { retry_after_ms: Some(millis.max(1)), ..self }
    }

    /// The headers of an answer that carries this refusal.
    pub fn headers(&self) -> HeaderMap {
        let wait = self.retry_after_ms.map(|millis| (RETRY_AFTER, millis.div_ceil(1000).into()));
        let challenge = (self.error == ErrorCode::Unauthorized)
            .then(|| (WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")));
        wait.into_iter().chain(challenge).collect()
    }
}

impl From<Malformed> for ApiError {
    fn from(malformed: Malformed) -> Self {
        ErrorCode::BadRequest.because(malformed.0)
    }
}
