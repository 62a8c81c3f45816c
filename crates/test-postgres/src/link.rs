//! A TCP proxy on loopback that stands for the network between a node and its database.

use std::sync::Arc;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

/// A link to a port. It fails as a network does: in silence, with nothing closed or refused.
#[derive(Debug)]
pub struct Link {
    port: u16,
    is_up: Arc<watch::Sender<bool>>,
    _acceptor: JoinSet<()>,
}

impl Link {
    /// Opens a link to `target` on 127.0.0.1.
    pub async fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port is free");
        let port = listener.local_addr().expect("the socket is bound").port();
        let is_up = Arc::new(watch::Sender::new(true));
        let (mut acceptor, state) = (JoinSet::new(), Arc::clone(&is_up));
        acceptor.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((near, _)) = listener.accept().await {
                connections.spawn(carry(near, target, state.subscribe()));
            }
        });
        Self { port, is_up, _acceptor: acceptor }
    }

    /// The port to dial in place of the target.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Silences every open connection for good, and holds up new ones.
    pub fn cut(&self) {
        self.is_up.send_replace(false);
    }

    /// Lets new connections through.
    pub fn restore(&self) {
        self.is_up.send_replace(true);
    }
}

async fn carry(mut near: TcpStream, target: u16, mut is_up: watch::Receiver<bool>) -> Option<()> {
    is_up.wait_for(|is_up| *is_up).await.ok()?;
    let mut far = TcpStream::connect(("127.0.0.1", target)).await.ok()?;
    near.set_nodelay(true).and(far.set_nodelay(true)).ok()?;
    tokio::select! {
        biased;
        _ = is_up.changed() => std::future::pending().await,
        _ = copy_bidirectional(&mut near, &mut far) => Some(()),
    }
}
