//! The `hailwire` command as a library: options, commands and wiring. The rules are in the crates
//! that it joins.

mod admin;
mod cli;
mod commands;
mod data_folder;
mod doctor;
pub mod serve;
mod setup;

pub use cli::run;
