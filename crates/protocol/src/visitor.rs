//! Who is at the other end of a request.

use std::net::IpAddr;

use crate::RelayUrl;

/// What the relay's front door learned about a request, carried as one of its extensions.
///
/// A front end copies it onto each call that it makes in process, so those calls are limited and
/// signed as the outer caller's own would be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Visitor {
    /// The client's address, behind any trusted proxies.
    pub address: IpAddr,
    /// The URL under which links are made: the first public URL, or else the request's `Host`.
    pub base_url: RelayUrl,
}
