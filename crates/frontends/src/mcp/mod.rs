//! The Model Context Protocol: one set of tools, served over stdio and over HTTP.
//!
//! A transport only decides who is calling. What a tool does and says is the same on both.

mod caller;
mod catalogue;
mod failure;
mod frame;
mod http;
mod server;
mod stdio;
mod tools;

pub(crate) use http::PATHS;
pub use http::router;
pub use stdio::{ServeError, serve_stdio};
