//! `hailwire serve`: joins a store, the relay and the front ends, and runs them.

mod capacity;
mod config_file;
mod demo;
mod frontends;
mod logging;
pub(crate) mod master_key;
mod options;
mod process;
mod storage;
mod tls;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use hailwire_protocol::RelayUrl;
use hailwire_relay::{Clock, Config, Relay, SystemResolver};
pub use options::ServeOptions;
pub(crate) use process::{run, stop_signal};
use storage::Storage;
pub(crate) use storage::file_storage;
use tls::Tls;
use tokio::net::{TcpListener, TcpSocket};

use crate::data_folder::ADDRESS_FILE;

/// Connections that may wait to be accepted. A fleet reconnects all at once after a restart.
const BACKLOG: u32 = 4096;

/// A relay that is answering.
pub struct Running {
    relay: Relay,
    address: SocketAddr,
}

impl Running {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The relay itself.
    pub fn relay(&self) -> &Relay {
        &self.relay
    }

    /// Answers parked calls, finishes writes and lets go of the store.
    pub async fn stop(self) {
        self.relay.stop().await;
    }
}

/// Starts a relay, which is ready when this returns.
pub async fn start(options: ServeOptions, clock: Arc<dyn Clock>) -> Result<Running> {
    let limits = options.limits()?;
    let Storage { store, files, folder, master_key, operator_token } =
        Storage::open(&options).await?;
    let (tls, tls_upkeep) = Tls::prepare(&options)?.map(|tls| (tls.config, tls.upkeep)).unzip();
    let listener = bind(options.listen).with_context(|| {
        format!("cannot listen on {}: choose another address with --listen", options.listen)
    })?;
    let address = listener.local_addr()?;
    // A certificate is not made out to a loopback address.
    let own_url = match tls {
        Some(_) => match options.public_url.first() {
            Some(url) => url.clone(),
            None => format!("https://localhost:{}", address.port()).parse()?,
        },
        None => local_url(address),
    };
    let config = Config {
        limits,
        access: options.access_policy(),
        public_urls: options.public_url.clone(),
        trusted_proxies: options.trusted_proxy.clone(),
        operator_token: operator_token.clone(),
        tls,
        master_key,
        data_folder: folder.as_ref().map(|folder| folder.path().to_owned()),
        files,
        outbound_networks: options.allow_outbound.clone(),
        resolver: Arc::new(SystemResolver),
    };
    let relay = Relay::start(config, store, clock).await?;
    // On a full disk the relay must still start, so that mail can be read.
    if let Some(Err(cause)) = folder.map(|folder| folder.write(ADDRESS_FILE, own_url.as_str())) {
        tracing::warn!("{cause:#}");
    }
    if options.demo {
        let base_url = options.public_url.first().cloned().unwrap_or(own_url);
        demo::start(&relay, base_url, operator_token).await;
    }
    relay.listen(listener, frontends::router(&relay));
    tls_upkeep.into_iter().for_each(|upkeep| relay.spawn(upkeep));
    Ok(Running { relay, address })
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // Lets a restart take the port at once. On Windows it would let another program take it too.
    socket.set_reuseaddr(cfg!(unix))?;
    // Connections inherit this. Without it the kernel keeps megabytes for each stalled reader.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_notsent_lowat(128 << 10).ok();
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// The URL by which this machine reaches a relay that listens on `address`.
fn local_url(address: SocketAddr) -> RelayUrl {
    let host = match address.ip() {
        host if !host.is_unspecified() => host,
        host if host.is_ipv4() => Ipv4Addr::LOCALHOST.into(),
        _ => Ipv6Addr::LOCALHOST.into(),
    };
    format!("http://{}", SocketAddr::new(host, address.port()))
        .parse()
        .expect("an address is a host")
}
