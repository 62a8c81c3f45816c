//! What the front ends that speak other protocols share: a way into the API on behalf of their
//! caller, and the HTTP answer to a caller whom it turns away.

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use hailwire_client::{Client, Error};
use hailwire_protocol::{ApiError, ErrorCode, Secret, Visitor};
use tokio_util::sync::CancellationToken;

/// A relay's API, as a front end in the same process reaches it.
#[derive(Debug, Clone)]
pub struct Gateway {
    api: Router,
    pub(crate) stopping: CancellationToken,
}

impl Gateway {
    /// Calls go to `api`. Waits end when `stopping` is cancelled, so that their callers get answers.
    pub fn new(api: Router, stopping: CancellationToken) -> Self {
        Self { api, stopping }
    }

    /// A client with no credentials.
    pub(crate) fn guest(&self, visitor: &Visitor) -> Client {
        Client::in_process(self.api.clone(), visitor.clone())
    }

    /// A client of the agent whose token the request bears, or `None` if it has no credentials.
    /// Wrong ones are refused, never taken for none. Cookies do not count.
    pub(crate) async fn agent(
        &self,
        visitor: &Visitor,
        headers: &HeaderMap,
    ) -> Result<Option<Client>, ApiError> {
        if !headers.contains_key(AUTHORIZATION) {
            return Ok(None);
        }
        let client = self.guest(visitor).with_token(Secret::bearer(headers).ok_or_else(no_token)?);
        client.whoami().await.map_err(refusal)?;
        Ok(Some(client))
    }
}

pub(crate) fn no_token() -> ApiError {
    ErrorCode::Unauthorized
        .because("send a relay-held agent's token, as `Authorization: Bearer TOKEN`")
}

/// `error` in the API's terms.
pub(crate) fn refusal(error: Error) -> ApiError {
    let code = match error {
        Error::Refused(refusal) => return refusal,
        Error::Unreachable { .. } | Error::BadAnswer { .. } | Error::File { .. } => {
            ErrorCode::Unavailable
        }
        Error::KeyChanged { .. } | Error::Untrusted(_) => ErrorCode::Conflict,
        _ => ErrorCode::BadRequest,
    };
    code.because(error.to_string())
}

/// Answers as the API itself would.
pub(crate) fn refuse(refusal: ApiError) -> Response {
    (refusal.error.status(), refusal.headers(), Json(refusal)).into_response()
}

/// Reads a request's body, or refuses it for its size: unread, if the request states its length.
pub(crate) async fn read_body(body: Body, largest: usize) -> Result<Bytes, ApiError> {
    let too_large = || {
        let advice = format!("the request was cut short, or has more than {largest} bytes");
        ErrorCode::TooLarge.because(advice)
    };
    if body.size_hint().lower() > largest as u64 {
        return Err(too_large());
    }
    to_bytes(body, largest).await.map_err(|_| too_large())
}
