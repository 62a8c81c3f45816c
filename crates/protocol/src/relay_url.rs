//! The address under which a relay is reached, and for which requests are signed.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use url::{Host, Url};

use crate::Malformed;
use crate::encoding::travels_as_string;

/// An `http` or `https` base URL in normal form, with no trailing slash.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelayUrl(Arc<str>);

impl RelayUrl {
    /// The URL, ready for a path to be appended.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the scheme is `https`.
    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// The host, with the port unless it is the scheme's own.
    pub fn authority(&self) -> &str {
        self.0.split('/').nth(2).unwrap_or_default()
    }

    /// The path under which a proxy mounts the relay. Usually empty.
    pub fn path(&self) -> &str {
        self.0.match_indices('/').nth(2).map_or("", |(start, _)| &self.0[start..])
    }
}

/// Whether `url` names the machine on which it is used.
pub fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    })
}

impl FromStr for RelayUrl {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && url.fragment().is_none()
        };
        // The text may hold a password, so the error does not quote it.
        let url = Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
            Malformed(
                "a relay's URL starts with http:// or https:// and has no login, query or fragment"
                    .into(),
            )
        })?;
        Ok(Self(url.as_str().trim_end_matches('/').into()))
    }
}

impl fmt::Display for RelayUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

travels_as_string!(RelayUrl, "A relay's base URL, with no trailing slash.");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_has_one_form() {
        let url: RelayUrl = " HTTPS://Relay.Example:443/mail/ ".parse().unwrap();
        assert_eq!(url.as_str(), "https://relay.example/mail");
        assert_eq!((url.authority(), url.path()), ("relay.example", "/mail"));
    }

    #[test]
    fn other_urls_are_refused() {
        for text in ["relay.example", "localhost:7878", "ftp://a", "http://a:b@c", "http://a?b"] {
            assert!(text.parse::<RelayUrl>().is_err(), "{text}");
        }
    }
}
