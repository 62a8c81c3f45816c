//! Hailwire's MCP server, web pages, A2A gateway and demo agents.

pub mod demo;
pub mod responder;
pub mod skill;
pub mod a2a;
mod gateway;
pub mod mcp;
pub mod oauth;
pub mod web;

pub use gateway::Gateway;
