//! Where a code may be sent.

use url::{Host, Url};

/// Schemes that a browser acts on itself, so they cannot lead to an app.
const NOT_AN_APP: [&str; 9] =
    ["about", "blob", "data", "file", "ftp", "javascript", "vbscript", "ws", "wss"];

/// An address that is safe to send a code to: `https`, this computer, or an app's own scheme.
#[derive(Debug, Clone)]
pub(super) struct Callback(Url);

impl Callback {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let callback = Self(Url::parse(text).ok()?);
        let url = &callback.0;
        let is_safe = match url.scheme() {
            "http" => callback.is_loopback(),
            scheme => !NOT_AN_APP.contains(&scheme),
        };
        let has_login = !url.username().is_empty() || url.password().is_some();
        (is_safe && !has_login && url.fragment().is_none()).then_some(callback)
    }

    /// Whether a client that registered `self` may ask for `wanted`. A program that listens on
    /// this computer takes whichever port is free, so there the port is not compared (RFC 8252).
    pub(super) fn admits(&self, wanted: &Self) -> bool {
        let mut registered = self.0.clone();
        (!self.is_loopback() || registered.set_port(wanted.0.port()).is_ok())
            && registered == wanted.0
    }

    fn is_loopback(&self) -> bool {
        self.0.scheme() == "http" && hailwire_protocol::is_loopback(self.0.as_str())
    }

    /// Who gets the code, for the person who decides.
    pub(super) fn receiver(&self) -> String {
        match (self.0.scheme(), self.0.host_str()) {
            ("https", Some(host)) => host.to_owned(),
            ("http", _) => "a program on this computer".to_owned(),
            (scheme, _) => format!("the app that opens {scheme}: links"),
        }
    }

    /// What a content security policy must allow for the browser to go there.
    pub(super) fn policy_source(&self) -> String {
        match (self.0.scheme(), self.0.host()) {
            // A policy cannot name an IPv6 address.
            ("http" | "https", Some(Host::Domain(_) | Host::Ipv4(_))) => {
                self.0.origin().ascii_serialization()
            }
            (scheme, _) => format!("{scheme}:"),
        }
    }

    pub(super) fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// The address with `answer` added to its query.
    pub(super) fn with<'a>(&self, answer: impl IntoIterator<Item = (&'a str, &'a str)>) -> Url {
        let mut url = self.0.clone();
        url.query_pairs_mut().extend_pairs(answer);
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_safe_address_is_a_callback() {
        for safe in ["https://app.example/cb?x=1", "http://[::1]:9/cb", "cursor://mcp/callback"] {
            assert!(Callback::parse(safe).is_some(), "{safe}");
        }
        for other in [
            "http://app.example/cb",
            "http://localhost.app.example/cb",
            "https://app.example/cb#part",
            "https://bank.example@app.example/",
            " JavaScript:alert(1)",
            "data:text/html,hi",
            "/cb",
        ] {
            assert!(Callback::parse(other).is_none(), "{other}");
        }
    }

    #[test]
    fn only_a_loopback_port_may_differ() {
        let admits = |a, b| Callback::parse(a).unwrap().admits(&Callback::parse(b).unwrap());
        assert!(admits("http://127.0.0.1/cb", "http://127.0.0.1:5173/cb"));
        assert!(!admits("http://127.0.0.1/cb", "http://127.0.0.1:5173/other"));
        assert!(!admits("https://app.example/cb", "https://app.example:8443/cb"));
        assert!(!admits("https://app.example/cb", "https://app.example/cb?next=elsewhere"));
    }
}
