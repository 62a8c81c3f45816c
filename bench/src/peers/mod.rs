//! The servers that Hailwire is measured beside. Each gets the same clients and payloads.

pub mod nats;
pub mod nchan;
pub mod ntfy;
pub mod valkey;

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::load::RECIPIENTS;

/// A random subject, topic or stream.
fn recipient() -> usize {
    rand::random_range(0..RECIPIENTS)
}

/// A connection that speaks a protocol of lines.
struct Lines {
    stream: BufReader<TcpStream>,
    line: String,
}

impl Lines {
    async fn connect(address: SocketAddr) -> Result<Self> {
        Ok(Self {
            stream: BufReader::new(crate::http::connect(address).await?),
            line: String::new(),
        })
    }

    async fn write(&mut self, text: &str) -> Result<()> {
        Ok(self.stream.write_all(text.as_bytes()).await?)
    }

    async fn read(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(self.stream.read_line(&mut self.line).await? > 0, "the server hung up");
        Ok(self.line.trim_end())
    }
}
