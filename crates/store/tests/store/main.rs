//! The stores' tests: `behaviour` holds for every store, `embedded` for SQLite alone.

#![allow(clippy::unwrap_used, reason = "the helpers here are test code too")]

mod backend;
mod behaviour;
mod embedded;
mod world;
