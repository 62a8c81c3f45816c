//! How a call fails: one error type that gives status, code and advice.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use hailwire_protocol::{ApiError, ErrorCode, Malformed};
use hailwire_store::{Overspent, StoreError};

use crate::json::Json;

/// What a caller is told to wait when nobody can know how long the cause will last.
pub(crate) const SOON: Duration = Duration::from_secs(1);

/// An [`ApiError`] on its way out.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct Refusal(#[from] pub ApiError);

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Fails with `code`. The message says what was wrong and what to do.
pub(crate) fn refuse<T>(code: ErrorCode, message: impl Into<String>) -> Result<T> {
    Err(code.because(message).into())
}

impl Refusal {
    /// A 503 for a fault that is the operator's to read about, not the caller's.
    pub(crate) fn storage(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "storage failed");
        Self::unavailable(
            "the relay cannot reach its storage: try again, with the same idempotency key",
        )
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        ErrorCode::Unavailable.because(message).retry_after(SOON).into()
    }
}

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        Self(malformed.into())
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::storage(error)
    }
}

impl From<Overspent> for Refusal {
    fn from(Overspent { charge, retry_after }: Overspent) -> Self {
        let (limit, rate) = (charge.limit, charge.rate);
        let message = if limit == "inbox_poll" {
            let gap = rate.period;
            format!(
                "plain inbox polls must be {gap} apart (limit `inbox_poll`): wait retry_after_ms, \
                 or pass a `wait` of at least that gap and be answered as soon as mail comes"
            )
        } else {
            format!(
                "over the `{limit}` limit of {rate}: wait retry_after_ms, then repeat the call, \
                 with the same idempotency key if it had one"
            )
        };
        ErrorCode::RateLimited.because(message).retry_after(retry_after).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0.error.status(), self.0.headers(), Json(&self.0)).into_response()
    }
}
