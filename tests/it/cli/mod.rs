//! The client's command line, as the built binary.

mod account;
mod demo;
mod files;
mod machine;
mod mail;
mod rooms;
mod waiting;
#[cfg(unix)]
mod watching;

pub use machine::{Ended, Machine, Process};
