//! Valkey: `XADD` to a stream, with the append-only file synced before the answer.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{Lines, recipient};
use crate::load::{self, Extent, Measured, PAYLOAD_BYTES};
use crate::server::Site;

pub async fn measure(peers: &Path, extent: Extent) -> Result<Measured> {
    let site = Site::new()?;
    let (port, folder) = (site.address.port().to_string(), site.path(""));
    let place = ["--bind", "127.0.0.1", "--port", &port, "--dir", &folder];
    // A rewrite would run in a child process, whose time is not counted.
    let durability = [
        "--appendonly",
        "yes",
        "--appendfsync",
        "always",
        "--save",
        "",
        "--auto-aof-rewrite-percentage",
        "0",
    ];
    let server = site
        .launch(&peers.join("bin/valkey-server"), &[&place[..], &durability].concat(), &[])
        .await?;

    let payload = load::text(PAYLOAD_BYTES);
    let add = async |lines: &mut Lines| {
        let words = ["XADD", &format!("mail:{}", recipient()), "*", "body", &payload];
        let bulk = words.map(|word| format!("${}\r\n{word}\r\n", word.len()));
        lines.write(&format!("*{}\r\n{}", words.len(), bulk.concat())).await?;
        let answer = lines.read().await?;
        ensure!(answer.starts_with('$'), "Valkey answered {answer}");
        lines.read().await.map(drop)
    };
    let mut clients = load::clients(async || Lines::connect(server.address()).await).await?;
    load::drive(&server, &mut clients, extent, add).await
}
