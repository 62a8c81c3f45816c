//! The `hailwire` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hailwire::run(None, std::env::args_os().collect()).into()
}
