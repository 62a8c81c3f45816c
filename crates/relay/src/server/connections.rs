//! Counts open connections, in all and by client.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::IpAddr;

use hailwire_protocol::ErrorCode;
use hailwire_store::Subject;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use crate::Relay;
use crate::refusal::{Refusal, Result, SOON};

#[derive(Default)]
pub(crate) struct Connections(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    open: usize,
    by_client: HashMap<Subject, usize>,
}

impl Connections {
    pub(crate) fn open(&self) -> usize {
        self.0.lock().open
    }
}

/// One connection's place in the counts, given back when it is dropped.
pub(super) struct Place {
    relay: Relay,
    client: Subject,
}

impl Relay {
    pub(super) fn take_connection(&self, peer: IpAddr) -> Result<Place> {
        let (limits, client) = (self.limits(), peer.into());
        let mut counts = self.connections.0.lock();
        if counts.open >= limits.connections {
            let most = limits.connections;
            return Err(Refusal::unavailable(format!(
                "the relay has {most} open connections (limit `connections`): try again"
            )));
        }
        let held = counts.by_client.get(&client).copied().unwrap_or(0);
        if let Some(most) =
            limits.ip_connections.filter(|most| held >= *most && !self.config.trusts(peer))
        {
            let message = format!(
                "your address has {most} open connections (limit `ip_connections`): close some"
            );
            return Err(ErrorCode::RateLimited.because(message).retry_after(SOON).into());
        }
        counts.open += 1;
        counts.by_client.insert(client, held + 1);
        Ok(Place { relay: self.clone(), client })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut counts = self.relay.connections.0.lock();
        counts.open -= 1;
        if let Some(held @ 2..) = counts.by_client.remove(&self.client) {
            counts.by_client.insert(self.client, held - 1);
        }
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
