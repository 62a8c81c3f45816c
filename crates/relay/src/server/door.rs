//! The front door, which every request passes: is it meant for this relay, and who sent it?

use std::cell::RefCell;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::HeaderMap;
use axum::http::header::{FORWARDED, HOST, ORIGIN};
use axum::http::request::Parts;
use hailwire_protocol::{ErrorCode, RelayUrl, Visitor};

use crate::refusal::{Result, refuse};
use crate::rules::charge;
use crate::{AccessPolicy, Relay};

const X_FORWARDED_FOR: &str = "x-forwarded-for";
const X_FORWARDED_PROTO: &str = "x-forwarded-proto";

impl Relay {
    /// Checks a request from the socket address `peer`.
    pub(super) fn open_door(&self, request: &Parts, peer: IpAddr) -> Result<Visitor> {
        let headers = &request.headers;
        if self.config.access == AccessPolicy::OpenWhileLocal
            && (headers.contains_key(FORWARDED) || headers.contains_key(X_FORWARDED_FOR))
        {
            return refuse(
                ErrorCode::Forbidden,
                "this request came through a proxy, but the relay is open only because it is local: \
                 start it with --public-url, --trusted-proxy and --access open or --access invite",
            );
        }
        let address = self.client_address(headers, peer);
        let is_proxied = self.config.trusts(peer);
        let is_health_check = matches!(request.uri.path(), "/healthz" | "/readyz");
        let host = host_url(
            headers,
            self.config.tls.is_some()
                || is_proxied
                    && headers.get(X_FORWARDED_PROTO).is_some_and(|scheme| scheme == "https"),
        );
        if !is_health_check {
            if !is_proxied {
                self.check_host(host.as_ref())?;
            }
            self.check_origin(request, host.as_ref())?;
            self.spend_locally(charge!(self, ip_requests, address))?;
        }
        let base_url = self.config.public_urls.first().cloned().or(host);
        Ok(Visitor { address, base_url: base_url.map_or_else(|| "http://localhost".parse(), Ok)? })
    }

    /// The nearest hop that is not a trusted proxy. Hops further left are that client's own word.
    fn client_address(&self, headers: &HeaderMap, peer: IpAddr) -> IpAddr {
        let mut hops = hops(headers);
        let mut address = peer;
        while self.config.trusts(address)
            && let Some(hop) = hops.next().flatten()
        {
            address = hop;
        }
        address
    }

    /// Whether `address`, which was taken to be the client's, forwards for someone else.
    pub(crate) fn is_untrusted_proxy(&self, headers: &HeaderMap, address: IpAddr) -> bool {
        let first_hop = hops(headers).last().flatten();
        first_hop.is_some_and(|client| client != address) && !self.config.trusts(address)
    }

    /// A page on another site can reach a private relay only under a name that its owner controls
    /// (DNS rebinding), and such a name has dots.
    fn check_host(&self, host: Option<&RelayUrl>) -> Result<()> {
        let is_ours = |name: &str| {
            !name.contains('.')
                || name.parse::<Ipv4Addr>().is_ok()
                || self.config.public_urls.iter().any(|url| host_name(url) == name)
        };
        if host.map(host_name).is_some_and(is_ours) {
            return Ok(());
        }
        refuse(
            ErrorCode::Forbidden,
            "the Host header is not a name of this relay: start the relay with --public-url for that name",
        )
    }

    fn check_origin(&self, request: &Parts, host: Option<&RelayUrl>) -> Result<()> {
        let path = request.uri.path();
        let is_guarded = !request.method.is_safe() || path == "/mcp" || path.starts_with("/mcp/");
        let Some(origin) = request.headers.get(ORIGIN).filter(|_| is_guarded) else {
            return Ok(());
        };
        let is_ours = |origin: RelayUrl| {
            let same_authority = |url: &RelayUrl| url.authority() == origin.authority();
            host.is_some_and(same_authority)
                || self
                    .config
                    .public_urls
                    .iter()
                    .any(|url| same_authority(url) && url.is_https() == origin.is_https())
        };
        if origin.to_str().ok().and_then(|origin| origin.parse().ok()).is_some_and(is_ours) {
            return Ok(());
        }
        refuse(
            ErrorCode::Forbidden,
            "the Origin header names another site, whose pages may not call this relay",
        )
    }
}

/// The URL that the request's `Host` stands for. It goes into commands that agents paste, so only
/// the characters of a host name pass.
fn host_url(headers: &HeaderMap, is_https: bool) -> Option<RelayUrl> {
    let is_plain = |host: &&str| {
        host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte))
    };
    thread_local! {
        /// Nearly every request names the same host, and parsing a URL is slow.
        static LAST: RefCell<Option<RelayUrl>> = const { RefCell::new(None) };
    }
    let host = headers.get(HOST)?.to_str().ok().filter(is_plain)?;
    LAST.with_borrow_mut(|last| {
        if last.as_ref().is_none_or(|url| (url.authority(), url.is_https()) != (host, is_https)) {
            *last = [if is_https { "https://" } else { "http://" }, host].concat().parse().ok();
        }
        last.clone()
    })
}

fn host_name(url: &RelayUrl) -> &str {
    let authority = url.authority();
    authority
        .rsplit_once(':')
        .filter(|_| !authority.ends_with(']'))
        .map_or(authority, |(name, _)| name)
}

/// The addresses in `X-Forwarded-For`, the nearest first.
fn hops(headers: &HeaderMap) -> impl Iterator<Item = Option<IpAddr>> {
    let lines = headers.get_all(X_FORWARDED_FOR).into_iter().rev();
    lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')).map(read_hop)
}

/// An address in `X-Forwarded-For`, to which some proxies add the port.
fn read_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|socket| socket.ip()));
    address.ok().map(|address: IpAddr| address.to_canonical())
}
