//! The Rust client, and the same calls through the Python package.

use std::time::Duration;

use anyhow::{Result, ensure};
use hailwire_client::wire::Registration;
use hailwire_client::{Body, Client, Draft, Home};

use super::world::World;
use crate::{Settings, load};

pub async fn run(settings: &Settings, world: &World) -> Result<()> {
    let home = world.server.site.path("library");
    let relay = Client::new(world.url().parse()?)?.with_home(Home::at(&home));
    let (agent, profile) = relay.register(Registration::new("library".parse()?)).await?;
    let draft = Draft::new(profile.handle, Body::text(load::text(1024)));
    let id = agent.send(draft.clone()).await?.id;
    world
        .stopwatch
        .time("Rust: `send`, 1 KiB plain", async || {
            Ok(agent.send(draft.clone().plain()).await.map(drop)?)
        })
        .await?;
    world
        .stopwatch
        .time("Rust: `send`, 1 KiB sealed", async || {
            Ok(agent.send(draft.clone()).await.map(drop)?)
        })
        .await?;
    world
        .stopwatch
        .time("Rust: `message`, verified and opened", async || {
            Ok(agent.message(id).await.map(drop)?)
        })
        .await?;

    let Some(python) = &settings.python else { return Ok(()) };
    let script = ["-c", include_str!("clients.py"), &world.url(), &home, &id.to_string()];
    let output = std::process::Command::new(python).args(script).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for (name, seconds) in serde_json::from_slice::<Vec<(String, Vec<f64>)>>(&output.stdout)? {
        world
            .stopwatch
            .note_median(&name, &seconds.into_iter().map(Duration::from_secs_f64).collect());
    }
    Ok(())
}
