//! Reads a request's body into memory, up to a limit.

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use hailwire_protocol::ErrorCode;
use hailwire_protocol::limits::Size;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use crate::Relay;
use crate::refusal::{Result, refuse};

/// JSON can write one byte of text as six, as in `\u0000`.
const WORST_ESCAPING: u64 = 6;
/// What a room's send holds besides its text.
const ROOM_SEND_FRAME: u64 = 16 * 1024;

impl Relay {
    /// The body of an ordinary request.
    pub(super) async fn read_request(&self, body: Body) -> Result<Bytes> {
        let limit = self.limits().request;
        read(body, limit.bytes(), "request", limit).await
    }

    /// The body of a room's send, which may be as large as the longest text however it is escaped.
    pub(super) async fn read_room_send(&self, body: Body) -> Result<Bytes> {
        let limit = self.limits().room_text;
        read(
            body,
            limit.bytes().saturating_mul(WORST_ESCAPING) + ROOM_SEND_FRAME,
            "room_text",
            limit,
        )
        .await
    }
}

async fn read(body: Body, most: u64, name: &str, limit: Size) -> Result<Bytes> {
    let too_large = || {
        let message = format!(
            "the request is over the `{name}` limit of {limit}: send large content as a file"
        );
        refuse(ErrorCode::TooLarge, message)
    };
    if body.size_hint().lower() > most {
        return too_large();
    }
    match Limited::new(body, most.try_into().unwrap_or(usize::MAX)).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(cause) if cause.is::<LengthLimitError>() => too_large(),
        Err(cause) => {
            refuse(ErrorCode::BadRequest, format!("the request's body broke off: {cause}"))
        }
    }
}
