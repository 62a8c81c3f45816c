//! What an operator decides about a relay.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use hailwire_protocol::wire::Access;
use hailwire_protocol::{Limits, RelayUrl, Secret};
use ipnet::IpNet;

use crate::{FileStorage, MasterKey, Resolver};

/// Who may use the relay, and whether the operator said so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessPolicy {
    /// The operator chose this, or it is the default for a relay that others can reach.
    Set(Access),
    /// Open because only this machine can reach it. A proxied request shows otherwise.
    OpenWhileLocal,
}

impl AccessPolicy {
    /// The access in force.
    pub fn access(self) -> Access {
        match self {
            Self::Set(access) => access,
            Self::OpenWhileLocal => Access::Open,
        }
    }
}

/// A relay's settings.
pub struct Config {
    /// The limits in force.
    pub limits: Limits,
    /// Who may use it.
    pub access: AccessPolicy,
    /// The URLs by which it is reached. Links are made under the first.
    pub public_urls: Vec<RelayUrl>,
    /// The proxies whose `X-Forwarded-For` counts.
    pub trusted_proxies: Vec<IpNet>,
    /// How to shake hands, if the relay itself speaks TLS.
    pub tls: Option<Arc<rustls::ServerConfig>>,
    /// What the operator's calls carry.
    pub operator_token: Secret,
    /// What the stored secrets are encrypted under.
    pub master_key: MasterKey,
    /// The embedded store's folder, whose free space is watched.
    pub data_folder: Option<PathBuf>,
    /// Where files' bytes go.
    pub files: FileStorage,
    /// The private networks that webhooks may reach.
    pub outbound_networks: Vec<IpNet>,
    /// Looks up the names in webhooks.
    pub resolver: Arc<dyn Resolver>,
}

impl Config {
    pub(crate) fn trusts(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|proxies| proxies.contains(&address))
    }
}
