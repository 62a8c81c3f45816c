//! The cookies that keep a browser signed in. The pages store nothing about a sign-in.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, HeaderName, SET_COOKIE};
use hailwire_protocol::{RelayUrl, Secret, Sha256, Visitor};

/// One of the pages' cookies.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cookie {
    purpose: &'static str,
    same_site: &'static str,
    pub(super) life: Duration,
}

/// Holds an agent's token. `Lax`, so that a link from an OAuth client finds the person signed in.
pub(super) const AGENT: Cookie =
    Cookie { purpose: "agent", same_site: "Lax", life: Duration::from_hours(7 * 24) };

/// Holds the operator's pass. The console can do much, so it lasts a working day.
pub(super) const OPERATOR: Cookie =
    Cookie { purpose: "operator", same_site: "Strict", life: Duration::from_hours(12) };

/// Marks a token in [`AGENT`] that was not minted for the browser, so signing out leaves it be.
pub(super) const BORROWED: &str = "~";

impl Cookie {
    /// Browsers share cookies between ports, so the name tells two relays on one host apart.
    fn name(self, url: &RelayUrl) -> String {
        let host_only = if url.is_https() && url.path().is_empty() { "__Host-" } else { "" };
        let site = Sha256::of(url.as_str()).to_string();
        format!("{host_only}hailwire_{}_{}", self.purpose, &site[..8])
    }

    pub(super) fn read<'a>(self, headers: &'a HeaderMap, url: &RelayUrl) -> Option<&'a str> {
        let name = self.name(url);
        // Another program's cookie on this host need not be ASCII, and must not hide ours.
        headers
            .get_all(COOKIE)
            .iter()
            .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'))
            .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
            .find_map(|(key, value)| (key == name).then_some(value))
    }

    pub(super) fn set(self, url: &RelayUrl, value: &str) -> [(HeaderName, String); 1] {
        let (name, same_site, seconds) = (self.name(url), self.same_site, self.life.as_secs());
        let path = if url.path().is_empty() { "/" } else { url.path() };
        let secure = if url.is_https() { "; Secure" } else { "" };
        let attributes = format!("Path={path}; Max-Age={seconds}; HttpOnly; SameSite={same_site}");
        [(SET_COOKIE, format!("{name}={value}; {attributes}{secure}"))]
    }

    pub(super) fn clear(self, url: &RelayUrl) -> [(HeaderName, String); 1] {
        Self { life: Duration::ZERO, ..self }.set(url, "")
    }
}

/// The agent's token with which a request is signed in. Only the API can say whether it is good.
pub fn signed_in_token(headers: &HeaderMap, visitor: &Visitor) -> Option<Secret> {
    let cookie = || AGENT.read(headers, &visitor.base_url);
    Secret::bearer(headers).or_else(|| Some(cookie()?.trim_start_matches(BORROWED).into()))
}
