//! The `hailwire` command.

fn main() {}
