//! End-to-end tests, in one binary so that it is linked once. Each drives a real relay over HTTP.
#![cfg(test)]

mod a2a;
mod admin;
mod api;
mod backup;
mod cli;
mod client;
mod cluster;
mod faults;
mod formats;
mod mcp;
mod oauth;
mod setup;
pub mod support;
mod web;
mod webhooks;
