//! The stores' tests: `behaviour` holds for every store, `embedded` for SQLite alone and
//! `shared` for PostgreSQL.

#![allow(clippy::unwrap_used, reason = "the helpers here are test code too")]

mod backend;
mod behaviour;
mod embedded;
mod shared;
mod world;
