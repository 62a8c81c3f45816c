//! The requests and answers of the HTTP API. Their doc comments are the OpenAPI descriptions.
//!
//! Mail requests refuse unknown fields, so that a misspelt one cannot vanish. Room requests and
//! all answers ignore them.

mod admin;
mod agents;
mod contacts;
mod files;
mod mail;
mod probe;
mod public;
mod rooms;
mod tokens;
mod webhooks;

pub use admin::*;
pub use agents::*;
pub use contacts::*;
pub use files::*;
pub use mail::*;
pub use probe::*;
pub use public::*;
pub use rooms::*;
use serde::{Deserialize, Deserializer, Serialize, de};
pub use tokens::*;
use utoipa::ToSchema;
pub use webhooks::*;

use crate::Malformed;

/// The answer to a write that has nothing more to report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Done {
    /// Always true.
    pub ok: bool,
}

/// The one value of [`Done`].
pub const DONE: Done = Done { ok: true };

/// A whole number in a query. One too large for 63 bits is read as the largest that fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
pub struct Whole(pub u64);

impl Whole {
    /// The most items on a page.
    pub const LONGEST_PAGE: usize = 200;
    const DEFAULT_PAGE: usize = 50;

    /// The size of the page that `limit` asks for.
    pub fn page_size(limit: Option<Self>) -> Result<usize, Malformed> {
        match limit {
            None => Ok(Self::DEFAULT_PAGE),
            Some(Self(0)) => Err(Malformed("bad query at `limit`: it must be 1 or more".into())),
            Some(Self(size)) => Ok(size.min(Self::LONGEST_PAGE as u64) as usize),
        }
    }
}

impl From<crate::MessageId> for Whole {
    fn from(id: crate::MessageId) -> Self {
        Self(id.0.unsigned_abs())
    }
}

impl std::str::FromStr for Whole {
    type Err = Malformed;

    fn from_str(digits: &str) -> Result<Self, Malformed> {
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Malformed::not(digits, "a whole number, 0 or more"));
        }
        Ok(Self(digits.parse().unwrap_or(i64::MAX).unsigned_abs()))
    }
}

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map_err(de::Error::custom)
    }
}

/// Reads a query's yes or no as languages print it: `true`, `True` or `1`.
fn switch<'de, D: Deserializer<'de>>(input: D) -> Result<Option<bool>, D::Error> {
    match String::deserialize(input)?.to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(Some(true)),
        "false" | "0" => Ok(Some(false)),
        other => Err(de::Error::custom(Malformed::not(other, "true or false"))),
    }
}

/// Reads `null` as an absent field, which is how many languages write one.
fn null_as_default<'de, D, T>(input: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(input).map(Option::unwrap_or_default)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
