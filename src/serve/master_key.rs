//! Changes the master key. The new key is on disk before the store needs it, so no crash can
//! leave a store whose key nobody has.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hailwire_protocol::Secret;
use hailwire_relay::MasterKey;
use hailwire_store::{PostgresStore, SqliteStore, Store};

use crate::data_folder::{DataFolder, MASTER_KEY, SecretSource};

/// The operator's choice of a new key, and the file in which a new key waits during a change.
const NEW_MASTER_KEY: SecretSource =
    SecretSource { variable: "HAILWIRE_NEW_MASTER_KEY", file: "master.key.new" };

/// The options of `hailwire admin change-master-key`.
#[derive(Args)]
pub(crate) struct Change {
    /// The PostgreSQL database whose key it is [default: the store in the data folder]
    #[arg(long, value_name = "URL", env = "HAILWIRE_DATABASE_URL", hide_env_values = true)]
    database_url: Option<Secret>,
}

impl Change {
    /// Returns what to tell the operator.
    pub(crate) async fn run(self, folder: &DataFolder) -> Result<String> {
        let url = self.database_url.filter(|url| !url.expose().is_empty());
        let store: Box<dyn Store> = match &url {
            Some(url) => Box::new(PostgresStore::connect(url.expose()).await?),
            None => {
                let place = folder.path().display();
                ensure!(
                    folder.files().is_dir(),
                    "no relay has run in {place}: name its folder with --data"
                );
                Box::new(SqliteStore::open(folder.path())?)
            }
        };
        let changed = change(&*store, url.is_none().then_some(folder)).await;
        // Closing empties the log, which still holds what the old key opens.
        store.close().await;
        changed
    }
}

pub(super) fn read(text: &str, source: SecretSource) -> Result<MasterKey> {
    text.parse().with_context(|| {
        format!("the master key ({} or {}) is malformed", source.variable, source.file)
    })
}

/// Puts `store` under a new key. `folder` is the embedded store's.
async fn change(store: &dyn Store, folder: Option<&DataFolder>) -> Result<String> {
    let chosen = NEW_MASTER_KEY.in_environment().map(|text| read(&text, NEW_MASTER_KEY));
    match (MASTER_KEY.in_environment(), folder, chosen.transpose()?) {
        (Some(old), _, Some(new)) => {
            // Saying yes to a repeat lets an operator who is unsure simply run it again.
            if !new.fits(store).await? {
                read(&old, MASTER_KEY)?.replace(&new, store).await?;
            }
            let variable = MASTER_KEY.variable;
            Ok(format!("Changed the master key. Set {variable} to the new one for the next start."))
        }
        (Some(_), _, None) => bail!(
            "the key is in {}, so the new one must come from you: `openssl rand -base64 32` makes one; keep it, and set {} to it",
            MASTER_KEY.variable,
            NEW_MASTER_KEY.variable
        ),
        (None, None, _) => bail!("set {} to the present key", MASTER_KEY.variable),
        (None, Some(folder), chosen) => {
            finish_change(store, folder).await?;
            let path = folder.path().join(MASTER_KEY.file);
            let old = folder.read(MASTER_KEY.file)?;
            let old =
                read(&old.with_context(|| format!("{} is missing", path.display()))?, MASTER_KEY)?;
            ensure!(old.fits(store).await?, "{} does not fit the stored data", path.display());
            let new = chosen.unwrap_or_else(MasterKey::generate);
            folder.write(NEW_MASTER_KEY.file, &new.expose())?;
            old.replace(&new, store).await?;
            finish_change(store, folder).await?;
            Ok(format!("Changed the master key. Keep a copy of {}.", path.display()))
        }
    }
}

/// Moves a waiting key into place if the store has taken it, and otherwise forgets it.
pub(super) async fn finish_change(store: &dyn Store, folder: &DataFolder) -> Result<()> {
    let Some(waiting) = folder.read(NEW_MASTER_KEY.file)? else { return Ok(()) };
    if read(&waiting, NEW_MASTER_KEY)?.fits(store).await? {
        folder.write(MASTER_KEY.file, &waiting)?;
    }
    let path = folder.path().join(NEW_MASTER_KEY.file);
    std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
}
