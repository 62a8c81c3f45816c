//! A server's resident memory when idle, and what each of 10,000 parked clients adds.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Result, ensure};
use hailwire_protocol::wire::Custody;
use tokio::io::AsyncWriteExt;

use crate::fleet::Fleet;
use crate::http::{self, Request};
use crate::load::RECIPIENTS;
use crate::peers::{nchan, ntfy};
use crate::server::Server;
use crate::table::{self, mebibytes, millis};
use crate::{Settings, relay};

const WAITS: usize = 10_000;
/// Time for a server to read what it has been sent.
const SETTLE: Duration = Duration::from_secs(2);

pub async fn run(settings: &Settings) -> Result<()> {
    table::heading("Start and memory", &["server", "start ms", "idle MiB", "KiB a parked client"]);
    let mut server = relay::start(settings, &[]).await?;
    let idle = at_rest(&mut server).await?;
    let fleet = Fleet::plain(&server, RECIPIENTS, Custody::Agent).await?;
    show(
        "Hailwire",
        idle,
        park(&server, false, |_| fleet.anyone().get("/v1/inbox?wait=25000")).await?,
    );

    if let Some(peers) = &settings.peers {
        let mut server = ntfy::start(peers).await?;
        let subscribe = |topic| http::get(&format!("/mail{topic}/json"));
        show("ntfy", at_rest(&mut server).await?, park(&server, true, subscribe).await?);
        let mut server = nchan::start(peers).await?;
        let subscribe = |channel| http::get(&format!("/mail{channel}"));
        show("nchan", at_rest(&mut server).await?, park(&server, false, subscribe).await?);
    }
    Ok(())
}

fn show(server: &str, (start, idle): (Duration, u64), parked_bytes: f64) {
    table::row(&[
        server,
        &millis(start),
        &mebibytes(idle),
        &format!("{:.1}", parked_bytes / 1024.0),
    ]);
}

/// How long the server takes to start, and the memory that it then holds.
async fn at_rest(server: &mut Server) -> Result<(Duration, u64)> {
    let start = server.restart().await?;
    tokio::time::sleep(SETTLE).await;
    Ok((start, server.memory()?))
}

/// The bytes that one parked `request` adds. A server that `greets` answers 200 and goes on waiting.
async fn park(
    server: &Server,
    greets: bool,
    request: impl Fn(usize) -> Result<Request>,
) -> Result<f64> {
    tokio::time::sleep(SETTLE).await;
    let (before, mut clients) = (server.memory()?, Vec::new());
    for number in 0..WAITS {
        let request = request(number % RECIPIENTS)?;
        let mut text = format!("GET {} HTTP/1.1\r\nhost: {}\r\n", request.uri(), server.address());
        for (name, value) in request.headers() {
            text.extend([name.as_str(), ": ", value.to_str()?, "\r\n"]);
        }
        let mut client = http::connect(server.address()).await?;
        client.write_all((text + "\r\n").as_bytes()).await?;
        clients.push(client);
    }
    tokio::time::sleep(SETTLE).await;
    let after = server.memory()?;
    for client in clients {
        let mut status = [0; 12];
        let is_parked = match client.try_read(&mut status) {
            Ok(_) => greets && status == *b"HTTP/1.1 200",
            Err(error) => !greets && error.kind() == ErrorKind::WouldBlock,
        };
        ensure!(is_parked, "a client was not parked: {}", String::from_utf8_lossy(&status));
    }
    Ok(after.saturating_sub(before) as f64 / WAITS as f64)
}
