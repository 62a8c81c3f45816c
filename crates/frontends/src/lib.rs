//! Hailwire's MCP server, web pages, A2A gateway and demo agents.

pub mod web;
