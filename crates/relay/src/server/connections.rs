//! The open connections, in all and by client. At a limit, an idle one makes way for a new one.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hailwire_protocol::ErrorCode;
use hailwire_store::Subject;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use super::link::Link;
use crate::Relay;
use crate::refusal::{Refusal, Result, SOON};

/// A full relay looks for an idle connection no more often, however many knock.
const LOOK_GAP: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Connections(Mutex<Register>);

#[derive(Default)]
struct Register {
    accepted: u64,
    open: usize,
    by_client: HashMap<Subject, HashMap<u64, Arc<Link>>>,
    /// When a look at every connection last found none idle.
    all_busy_at: Option<Instant>,
}

impl Connections {
    pub(crate) fn open(&self) -> usize {
        self.0.lock().open
    }
}

impl Register {
    fn remove(&mut self, link: &Link) {
        let client = link.peer.into();
        let Some(links) = self.by_client.get_mut(&client) else { return };
        self.open -= usize::from(links.remove(&link.id).is_some());
        if links.is_empty() {
            self.by_client.remove(&client);
        }
    }

    /// Hangs up on the longest idle connection of `client`, or of anyone. False if none is idle.
    fn make_way(&mut self, client: Option<Subject>) -> bool {
        let idlest = match client {
            Some(client) => Link::idlest(self.by_client.get(&client).into_iter().flatten()),
            None if self.all_busy_at.is_some_and(|at| at.elapsed() < LOOK_GAP) => None,
            None => {
                let idlest = Link::idlest(self.by_client.values().flatten());
                self.all_busy_at = idlest.is_none().then(Instant::now);
                idlest
            }
        };
        let Some(link) = idlest else { return false };
        link.hang_up.cancel();
        self.remove(&link);
        true
    }
}

/// One connection's place in the register, given back when it is dropped.
pub(super) struct Place(pub Arc<Link>);

impl Relay {
    pub(super) fn take_connection(&self, peer: IpAddr) -> Result<Place> {
        let (limits, client) = (self.limits(), peer.into());
        let mut register = self.connections.0.lock();
        let held = register.by_client.get(&client).map_or(0, HashMap::len);
        if let Some(most) = limits.ip_connections
            && held >= most
            && !self.config.trusts(peer)
            && !register.make_way(Some(client))
        {
            let message = format!(
                "your address has {most} open connections (limit `ip_connections`): close some"
            );
            return Err(ErrorCode::RateLimited.because(message).retry_after(SOON).into());
        }
        if register.open >= limits.connections && !register.make_way(None) {
            let most = limits.connections;
            return Err(Refusal::unavailable(format!(
                "the relay has {most} open connections (limit `connections`): try again"
            )));
        }
        register.accepted += 1;
        register.open += 1;
        let link = Arc::new(Link::new(self.clone(), register.accepted, peer));
        register.by_client.entry(client).or_default().insert(link.id, Arc::clone(&link));
        Ok(Place(link))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Self(link) = self;
        // An upload's task may outlive the connection, and must take no more space in its name.
        link.hang_up.cancel();
        link.release();
        link.relay.connections.0.lock().remove(link);
    }
}

/// Says why a connection is not served, if that takes no waiting, and closes it.
pub(super) fn turn_away(stream: TcpStream, Refusal(error): &Refusal) {
    let body = serde_json::json!(error).to_string();
    let answer = format!(
        "HTTP/1.1 {}\r\ncontent-type: application/json\r\ncontent-length: {}\r\nretry-after: {}\r\nconnection: close\r\n\r\n{body}",
        error.error.status(),
        body.len(),
        SOON.as_secs(),
    );
    if let Ok(mut stream) = stream.into_std() {
        // Unread input would turn the close into a reset.
        std::io::copy(&mut (&stream).take(super::BUFFER_BYTES as u64), &mut std::io::sink()).ok();
        stream.write_all(answer.as_bytes()).ok();
    }
}
