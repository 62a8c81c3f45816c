//! The MCP tools, called as a host calls them: over the built binary's stdio and over `/mcp`.

mod files;
mod host;
mod http;
mod mail;
mod rooms;
mod stdio;

pub use host::{Host, post, tool_call};
