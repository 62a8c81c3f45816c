//! Bearer secrets: tokens, invites and tickets.

use std::fmt;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Sha256;

/// A string that grants access to whoever holds it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Secret(String);

impl Secret {
    /// 192 random bits behind `prefix`, which tells people and secret scanners what it opens.
    pub fn generate(prefix: &str) -> Self {
        Self(format!("{prefix}_{}", hex::encode(rand::random::<[u8; 24]>())))
    }

    /// The token in a request's `Authorization` header.
    pub fn bearer(headers: &HeaderMap) -> Option<Self> {
        let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.into())
    }

    /// The text, without the spaces and line ends that pasting adds.
    pub fn expose(&self) -> &str {
        self.0.trim()
    }

    /// What a relay stores in its place.
    pub fn hash(&self) -> Sha256 {
        Sha256::of(self.expose())
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
