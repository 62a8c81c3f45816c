//! Starts the relay, with its rates lifted and every other promise kept.

use anyhow::Result;

use crate::Settings;
use crate::server::{Server, Site};

pub const OPERATOR_TOKEN: &str = "a-benchmark-on-loopback";
const MASTER_KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

pub async fn start(settings: &Settings, flags: &[&str]) -> Result<Server> {
    let site = Site::new()?;
    let (listen, data) = (site.address.to_string(), site.path("data"));
    let arguments =
        [&["serve", "--listen", &listen, "--data", &data, "--limit", "rates=off"], flags].concat();
    let secrets =
        [("HAILWIRE_OPERATOR_TOKEN", OPERATOR_TOKEN), ("HAILWIRE_MASTER_KEY", MASTER_KEY)];
    site.launch(&settings.relay_program()?, &arguments, &secrets).await
}
