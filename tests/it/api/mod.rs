//! The HTTP API as callers can rely on it, in modules that mirror the routes.

mod admin;
mod agents;
mod bad_input;
mod bans;
mod describing;
mod mail;
mod public;
mod rooms;
mod serving;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::support::{Answer, Caller, Site, column, soon};

/// The flags of a public relay behind a proxy on this machine, so that tests can name the client.
const PROXIED: [&str; 4] = ["--access", "open", "--trusted-proxy", "127.0.0.1/32"];

/// The handles that a list of agents gives.
async fn handles(caller: &Caller, path: &str) -> Vec<Value> {
    column(&caller.get(path).await.ok()["agents"], "handle")
}

/// Connects and writes `start`, which need not be a whole request.
async fn begin_request(relay: &Site, start: &str) -> TcpStream {
    let mut socket = TcpStream::connect(relay.address).await.unwrap();
    socket.write_all(start.as_bytes()).await.unwrap();
    socket
}

/// Reads one response from a socket that may stay open.
async fn read_answer(socket: &mut TcpStream) -> Answer {
    let mut reader = BufReader::new(socket);
    let mut lines = (&mut reader).lines();
    let mut line = async || soon(lines.next_line()).await.unwrap().expect("an answer");
    let status = line().await.split(' ').nth(1).unwrap().parse().unwrap();
    let mut headers = reqwest::header::HeaderMap::new();
    while let Some((name, value)) = line().await.split_once(": ") {
        headers
            .append(name.parse::<reqwest::header::HeaderName>().unwrap(), value.parse().unwrap());
    }
    let mut bytes = vec![0; headers["content-length"].to_str().unwrap().parse().unwrap()];
    soon(reader.read_exact(&mut bytes)).await.unwrap();
    Answer { request: "a raw request".into(), status, headers, bytes }
}
