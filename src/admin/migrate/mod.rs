//! `hailwire admin migrate`: moves a stopped embedded relay to PostgreSQL.

mod check;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hailwire_protocol::Secret;
use hailwire_relay::{Clock, FileMove, FileStorage, MasterKey, SystemClock};
use hailwire_store::{Files, PostgresStore, SqliteStore, Upkeep};
use indicatif::{ProgressBar, ProgressStyle};

use crate::data_folder::{DataFolder, MASTER_KEY, OPERATOR_TOKEN};
use crate::serve::file_storage;

/// Where a relay is to move.
#[derive(Debug, Args)]
pub struct Migration {
    /// The new, empty PostgreSQL database
    #[arg(long, value_name = "URL", env = "HAILWIRE_DATABASE_URL", hide_env_values = true)]
    database_url: Secret,

    /// Where the nodes will keep files, as for `serve` [default: in the database]
    #[arg(long, value_name = "DIR_OR_URL", env = "HAILWIRE_FILES")]
    files: Option<String>,
}

impl Migration {
    /// Returns what to tell the operator.
    pub async fn run(self, folder: &DataFolder) -> Result<String> {
        let place = folder.path().display();
        ensure!(
            folder.files().is_dir(),
            "{place} is not a relay's data folder: name it with --data"
        );
        let source = SqliteStore::open(folder.path()).context("cannot open the embedded store")?;
        ensure!(MasterKey::is_needed_by(&source).await?, "no relay has run in {place}");
        let target = Arc::new(PostgresStore::connect(self.database_url.expose()).await?);
        target.check_unused().await?;
        let now = SystemClock.now();

        // Files go first, so that the database never names one that has not arrived.
        let in_database = || Ok(FileStorage::Database(target.clone()));
        let destination = self.files.as_deref().map_or_else(in_database, file_storage)?;
        let file_move = FileMove::new(folder.files(), &destination)?;
        let (files, mut carried) = (source.all_files().await?, 0);
        let progress = begin("copying files");
        for file in &files {
            if let Some(sha256) = source.file(file.id, now).await?.and_then(|live| live.sha256) {
                file_move.carry(file.id, sha256).await?;
                carried += 1;
                progress.set_message(format!("{carried} of {}", files.len()));
            }
        }
        progress.finish_and_clear();

        let progress = begin("copying agents, mail and rooms");
        let imported = target
            .import(&source, now, |so_far| {
                let (agents, messages) = (so_far.agents, so_far.messages);
                progress.set_message(format!("{agents} agents, {messages} messages"));
            })
            .await?;
        file_move.finish(&*target).await?;
        progress.finish_and_clear();

        let progress = begin("comparing the two stores");
        check::compare([&source, &*target], &imported.rooms, &files, now, &progress)
            .await
            .context("the final check failed: drop that database and keep to the embedded store")?;
        progress.finish_and_clear();
        tokio::join!(source.close(), target.close());

        Ok(format!(
            "Moved and checked {} agents, {} messages, {} rooms and {carried} files.\n\
             Start the nodes with --database-url, and with {} and {} set to the relay's {} and {}.\n\
             {place} still holds its copy. Do not serve from it again: it would reuse the new ids.",
            imported.agents,
            imported.messages,
            imported.rooms.len(),
            MASTER_KEY.variable,
            OPERATOR_TOKEN.variable,
            MASTER_KEY.file,
            OPERATOR_TOKEN.file,
        ))
    }
}

/// Names a stage on standard error. On a terminal, its counts follow.
fn begin(stage: &str) -> ProgressBar {
    eprintln!("{stage}");
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
    ProgressBar::new_spinner().with_style(style.expect("the template is well formed"))
}
