//! Every feature through every interface, one call at a time, on a relay that holds a great deal.

mod api;
mod clients;
mod commands;
mod frontends;
mod stopwatch;
mod world;

use anyhow::Result;
use world::World;

use crate::Settings;

/// `flags` choose the store.
pub async fn run(settings: &Settings, store: &str, flags: &[&str]) -> Result<()> {
    let world = World::build(settings, flags).await?;
    let columns = ["call", "p50 ms", "slowest ms"];
    let heading = |interface| crate::table::heading(&format!("{interface}, on {store}"), &columns);
    heading("HTTP");
    api::run(&world).await?;
    heading("Pages, MCP and A2A");
    frontends::run(&world).await?;
    heading("The command line");
    commands::run(settings, &world).await?;
    heading("The Rust and Python clients");
    clients::run(settings, &world).await
}
