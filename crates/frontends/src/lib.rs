//! Hailwire's MCP server, web pages, A2A gateway and demo agents.

pub mod a2a;
pub mod demo;
mod gateway;
pub mod mcp;
pub mod oauth;
pub mod responder;
pub mod skill;
pub mod web;

pub use gateway::Gateway;
