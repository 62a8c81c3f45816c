//! NATS JetStream: a publish to a stream on disk, and its acknowledgement.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{Lines, recipient};
use crate::load::{self, Extent, Measured, PAYLOAD_BYTES};
use crate::server::{Server, Site};

pub async fn measure(peers: &Path, syncs: bool, extent: Extent) -> Result<Measured> {
    let site = Site::new()?;
    let (address, store, config) = (site.address, site.path("store"), site.path("nats.conf"));
    let sync = if syncs { ", sync_interval: always" } else { "" };
    std::fs::write(
        &config,
        format!("listen: {address}\njetstream {{ store_dir: \"{store}\"{sync} }}\n"),
    )?;
    let server = site.launch(&peers.join("bin/nats-server"), &["-c", &config], &[]).await?;

    let mut clients = load::clients(async || Client::connect(&server).await).await?;
    let stream = r#"{"name":"mail","subjects":["mail.*"],"storage":"file"}"#;
    clients[0].request("$JS.API.STREAM.CREATE.mail", stream).await?;
    let payload = load::text(PAYLOAD_BYTES);
    let publish = async |client: &mut Client| {
        client.request(&format!("mail.{}", recipient()), &payload).await
    };
    load::drive(&server, &mut clients, extent, publish).await
}

struct Client {
    lines: Lines,
    inbox: String,
}

impl Client {
    async fn connect(server: &Server) -> Result<Self> {
        let (mut lines, inbox) =
            (Lines::connect(server.address()).await?, format!("_INBOX.{}", load::text(12)));
        lines.read().await?;
        lines.write(&format!("CONNECT {{\"verbose\":false}}\r\nSUB {inbox} 1\r\n")).await?;
        Ok(Self { lines, inbox })
    }

    async fn request(&mut self, subject: &str, payload: &str) -> Result<()> {
        self.lines
            .write(&format!("PUB {subject} {} {}\r\n{payload}\r\n", self.inbox, payload.len()))
            .await?;
        while self.lines.read().await? == "PING" {
            self.lines.write("PONG\r\n").await?;
        }
        let answer = self.lines.read().await?;
        ensure!(answer.starts_with('{') && !answer.contains("\"error\""), "NATS answered {answer}");
        Ok(())
    }
}
