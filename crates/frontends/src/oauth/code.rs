//! An authorisation code: a ticket that is bound to its client, callback and PKCE challenge.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hailwire_protocol::{Secret, Sha256};

use super::Refusal;
use super::redirects::Callback;

/// What must be the same when a code is exchanged as when it was granted.
pub(super) struct Terms {
    client_id: String,
    callback: Sha256,
    challenge: Sha256,
}

impl Terms {
    /// The terms that an authorisation request sets.
    pub(super) fn offered(
        client_id: String,
        callback: &Callback,
        challenge: &str,
    ) -> Result<Self, Refusal> {
        let bytes = URL_SAFE_NO_PAD.decode(challenge).ok().and_then(|bytes| bytes.try_into().ok());
        let why = "code_challenge must be a SHA-256 hash in unpadded base64url";
        let challenge = Sha256(bytes.ok_or_else(|| Refusal::new("invalid_request", why))?);
        Ok(Self { client_id, callback: Sha256::of(callback.as_str()), challenge })
    }

    /// The code for `ticket`. It carries the callback's hash, because an OAuth 2.1 client need not
    /// repeat its `redirect_uri`, and an OAuth 2.0 client's must be checked.
    pub(super) fn code(&self, ticket: &Secret) -> String {
        format!("{}.{}", ticket.expose(), self.callback)
    }

    /// The ticket in `code`, and the terms that a token request claims for it.
    pub(super) fn claimed(
        code: &str,
        client_id: String,
        redirect_uri: Option<&str>,
        verifier: &str,
    ) -> Option<(Secret, Self)> {
        let (ticket, callback) = code.rsplit_once('.')?;
        let callback = match redirect_uri {
            Some(uri) => Sha256::of(Callback::parse(uri)?.as_str()),
            None => callback.parse().ok()?,
        };
        Some((ticket.into(), Self { client_id, callback, challenge: Sha256::of(verifier) }))
    }

    /// The ticket's `binding`, which the relay compares.
    pub(super) fn binding(&self) -> String {
        Sha256::of_parts(&[self.client_id.as_bytes(), &self.callback.0, &self.challenge.0])
            .to_string()
    }
}
