//! `hailwire mcp`: the MCP server that a host runs as a child process.

use anyhow::Result;
use hailwire_frontends::mcp::{self, ServeError};

use super::Options;

pub(super) async fn run(options: &Options) -> Result<()> {
    mcp::serve_stdio(&options.settings()?).await.map_err(|error| match error {
        // As the client's own error, it gets the exit code that other commands give it.
        ServeError::Settings(error) => error.into(),
        other => other.into(),
    })
}
