//! The time from the start of a signed send until its waiting recipient has the message.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hailwire_protocol::wire::{Custody, Messages};
use http_body_util::BodyExt;

use crate::fleet::{Agent, Fleet, usual_body};
use crate::http::Http;
use crate::load::Times;
use crate::table::{self, millis};
use crate::{Settings, relay};

const MESSAGES: usize = 1000;
/// Time for the recipient's call to reach the relay and park.
const SETTLE: Duration = Duration::from_millis(2);

pub async fn run(settings: &Settings) -> Result<()> {
    let server = relay::start(settings, &[]).await?;
    let (fleet, address) = (Fleet::plain(&server, 3, Custody::Agent).await?, server.address());
    table::heading("From a send to its waiting recipient", &["recipient", "p50 ms", "p99 ms"]);
    for (recipient, times) in [
        ("in a long poll", long_poll(&fleet.0[0], address, &fleet.0[1], address).await?),
        ("on a stream", stream(&fleet.0[0], &fleet.0[2], address).await?),
    ] {
        table::row(&[recipient, &millis(times.percentile(50)), &millis(times.percentile(99))]);
    }
    Ok(())
}

/// The sender calls `sends_to` and the recipient `waits_on`, which may be different nodes.
pub async fn long_poll(
    sender: &Agent,
    sends_to: SocketAddr,
    recipient: &Agent,
    waits_on: SocketAddr,
) -> Result<Times> {
    let (mut http, mut last_id) = (Http::connect(waits_on).await?, 0);
    let receive = async || {
        let page: Messages =
            http.json(recipient.get(&format!("/v1/inbox?wait=25000&after_id={last_id}"))?).await?;
        last_id = page.messages.last().context("the wait ended empty")?.id.0;
        Ok(())
    };
    time_deliveries(sender, sends_to, recipient, receive).await
}

async fn stream(sender: &Agent, recipient: &Agent, address: SocketAddr) -> Result<Times> {
    let mut http = Http::connect(address).await?;
    let mut events = http.begin(recipient.get("/v1/inbox/stream")?).await?.into_body();
    let receive = async || loop {
        let frame = events.frame().await.context("the stream ended")??;
        if frame.data_ref().is_some_and(|event| event.ends_with(b"}\n\n")) {
            return Ok(());
        }
    };
    time_deliveries(sender, address, recipient, receive).await
}

async fn time_deliveries(
    sender: &Agent,
    address: SocketAddr,
    recipient: &Agent,
    mut receive: impl AsyncFnMut() -> Result<()>,
) -> Result<Times> {
    let (mut http, body, mut times) = (Http::connect(address).await?, usual_body(), Vec::new());
    for _ in 0..MESSAGES {
        let send = async {
            let request = sender.send(recipient.handle, &body)?;
            tokio::time::sleep(SETTLE).await;
            let sent = Instant::now();
            http.call(request).await.map(|_| sent)
        };
        let (received, sent) =
            tokio::try_join!(async { receive().await.map(|()| Instant::now()) }, send)?;
        times.push(received - sent);
    }
    Ok(times.into_iter().collect())
}
