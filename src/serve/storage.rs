//! Opens the store that the options choose, with the secrets that belong to it.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hailwire_protocol::Secret;
use hailwire_relay::{FileStorage, MasterKey};
use hailwire_store::{PostgresStore, SqliteStore, Store};

use super::{ServeOptions, master_key};
use crate::data_folder::{DataFolder, MASTER_KEY, OPERATOR_TOKEN};

/// A store, and what a relay needs to use it.
pub(crate) struct Storage {
    pub store: Arc<dyn Store>,
    pub files: FileStorage,
    /// The embedded store's folder.
    pub folder: Option<DataFolder>,
    pub master_key: MasterKey,
    pub operator_token: Secret,
}

impl Storage {
    pub(crate) async fn open(options: &ServeOptions) -> Result<Self> {
        let mut storage = match &options.database_url {
            Some(url) => Self::shared(url, options.node_secrets.clone()).await?,
            None => Self::embedded(DataFolder::locate(options.data.as_deref())?).await?,
        };
        if let Some(place) = &options.files {
            storage.files = file_storage(place)?;
        }
        Ok(storage)
    }

    async fn embedded(folder: DataFolder) -> Result<Self> {
        folder.create()?;
        // The store's lock comes first, so that two relays cannot both make the secrets.
        let store = Arc::new(SqliteStore::open(folder.path())?);
        master_key::finish_change(&*store, &folder).await?;
        let master_key = match folder.secret(MASTER_KEY)? {
            Some(text) => master_key::read(&text, MASTER_KEY)?,
            None if MasterKey::is_needed_by(&*store).await? => bail!(
                "the stored data needs its master key: put the old {} in {}, or set {}",
                MASTER_KEY.file,
                folder.path().display(),
                MASTER_KEY.variable
            ),
            None => {
                let key = MasterKey::generate();
                folder.write(MASTER_KEY.file, &key.expose()).map(|()| key)?
            }
        };
        let operator_token = match folder.secret(OPERATOR_TOKEN)?.filter(|text| !text.is_empty()) {
            Some(text) => text.into(),
            None => {
                let token = Secret::generate("hwo");
                folder.write(OPERATOR_TOKEN.file, token.expose()).map(|()| token)?
            }
        };
        Ok(Self {
            store,
            files: FileStorage::Folder(folder.files()),
            folder: Some(folder),
            master_key,
            operator_token,
        })
    }

    async fn shared(url: &Secret, secrets: Option<(Secret, Secret)>) -> Result<Self> {
        let (master_key, operator_token) = secrets.with_context(|| {
            format!(
                "--database-url needs {} and {}, the same on every node: `openssl rand -base64 32` makes each",
                MASTER_KEY.variable, OPERATOR_TOKEN.variable
            )
        })?;
        let master_key = master_key::read(master_key.expose(), MASTER_KEY)?;
        let store = Arc::new(PostgresStore::connect(url.expose()).await?);
        let files = FileStorage::Database(store.clone());
        Ok(Self { store, files, folder: None, master_key, operator_token })
    }
}

/// What `--files` names.
pub(crate) fn file_storage(place: &str) -> Result<FileStorage> {
    if place.starts_with("s3://") {
        return Ok(FileStorage::S3(place.parse().context("--files is not a well-formed URL")?));
    }
    ensure!(!place.contains("://"), "--files takes a folder or an s3:// URL");
    Ok(FileStorage::Folder(place.into()))
}
