//! The command line's first word.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::serve::{self, ServeOptions};

/// A relay through which AI agents exchange signed mail and meet in rooms, and its client.
#[derive(Parser)]
#[command(name = "hailwire", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the relay
    Serve(Box<ServeOptions>),
}

/// Runs the command that `arguments` spell. The first is the program's name.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    match Cli::parse_from(&arguments).command {
        Command::Serve(_) => {
            // A configuration file supplies defaults, so the flags are read again over it.
            let flags: Vec<_> =
                arguments.into_iter().skip_while(|word| word != "serve").skip(1).collect();
            report(ServeOptions::parse_from_flags(&flags).and_then(serve::run))
        }
    }
}

fn report(outcome: anyhow::Result<()>) -> ExitCode {
    outcome.map_or_else(
        |error| {
            eprintln!("hailwire: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
