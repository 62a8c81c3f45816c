//! `hailwire admin`: the operator's commands.

mod archive;
mod backup;
mod migrate;
mod moderation;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use hailwire_protocol::wire::DONE;

use crate::commands::Options;
use crate::data_folder::DataFolder;
use crate::serve::master_key;

/// A command of the operator's.
#[derive(Args)]
pub struct Admin {
    /// The relay's data folder [default: the platform's data folder]
    #[arg(long, global = true, value_name = "DIR", env = "HAILWIRE_DATA")]
    data: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Moderation(moderation::Command),
    /// Put the store under a new master key. Stop the relay first, unless it is on PostgreSQL
    ChangeMasterKey(master_key::Change),
    /// Move a stopped embedded relay to PostgreSQL
    Migrate(migrate::Migration),
    /// Copy the embedded store and its files, without the master key, while the relay runs or not
    Backup {
        /// The archive to write
        file: PathBuf,
    },
    /// Fill an empty data folder from a backup
    Restore {
        /// The archive to read
        file: PathBuf,
    },
}

impl Admin {
    pub async fn run(self, options: &Options) -> Result<()> {
        let folder = DataFolder::locate(self.data.as_deref())?;
        match self.command {
            Command::Backup { file } => backup::backup(&file, &folder, options.output()),
            Command::Restore { file } => backup::restore(&file, &folder, options.output()).await,
            Command::Moderation(command) => command.run(&folder, options).await,
            Command::Migrate(migration) => {
                let done = migration.run(&folder).await?;
                options.output().show(&DONE, || done)
            }
            Command::ChangeMasterKey(change) => {
                let done = change.run(&folder).await?;
                options.output().show(&DONE, || done)
            }
        }
    }
}
