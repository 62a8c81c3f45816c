//! Reading what a browser sends, and telling it what came of a form.

use axum::body::to_bytes;
use axum::extract::{FromRequest, Request};
use hailwire_protocol::{ErrorCode, MessageId, parse};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::problem::Problem;

/// No form but a message's comes near this, and a message is read as a stream.
const LARGEST_FORM: usize = 256 << 10;

/// A form's fields, from the query of a GET or the body of a POST. An empty one counts as absent.
pub(super) struct Fields<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Fields<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        if request.method().is_safe() {
            return Ok(Self(parse::query(request.uri().query().unwrap_or_default())?));
        }
        let body = to_bytes(request.into_body(), LARGEST_FORM)
            .await
            .map_err(|_| ErrorCode::TooLarge.because("the form is too large, or was cut short"))?;
        Ok(Self(parse::query(&String::from_utf8_lossy(&body))?))
    }
}

/// The query of a list that runs from the newest.
#[derive(Deserialize)]
pub(super) struct Earlier {
    pub before: Option<MessageId>,
}

/// A button that names a token or an invite.
#[derive(Deserialize)]
pub(super) struct Chosen {
    pub id: String,
}

/// A text area's text as it was typed: browsers send each line end as CRLF.
pub(super) fn as_typed(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// A number of days as the API's `expires_in`.
pub(super) fn seconds_in(days: u32) -> u32 {
    days.saturating_mul(24 * 60 * 60)
}

/// What a form did, carried in the link that follows it. A link can choose among these, and say
/// nothing of its own.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Done {
    Saved,
    Revoked,
    Rotated,
    Removed,
    Banned,
    Lifted,
    Closed,
}

impl Done {
    pub fn text(self) -> &'static str {
        match self {
            Self::Saved => "Saved.",
            Self::Revoked => "Revoked. It no longer works.",
            Self::Rotated => "The agent has a new key, and the old one has vouched for it.",
            Self::Removed => "Removed.",
            Self::Banned => "The agent is banned.",
            Self::Lifted => "The ban is lifted.",
            Self::Closed => "The room is closed.",
        }
    }
}
