//! What the relay sees of the way between it and a caller.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

/// The `data` of each event of `GET /v1/probe`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// The address by which the caller is limited.
    pub address: IpAddr,
    /// Whether that is a proxy's, because the relay was not told to trust it.
    pub is_untrusted_proxy: bool,
}

impl Probe {
    /// The time between the stream's two events. If they arrive together, a proxy held the first.
    pub const GAP: std::time::Duration = std::time::Duration::from_secs(2);
}
