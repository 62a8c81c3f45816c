//! The embedded store: one SQLite database in the data folder.
//!
//! One thread writes, committing whatever is waiting with one sync (`writer`). A write changes
//! memory only through its `batch`, which is published after the commit, so memory never runs
//! ahead of the disk. A send only appends; the `index` trails behind it. Bodies and payloads lie
//! apart from their rows, in `contents`, where they can be erased without a trace.

mod agents;
mod backup;
mod batch;
mod contents;
mod credentials;
mod directory;
mod dump;
mod expiry;
mod files;
mod folder;
mod index;
mod mail;
mod memory;
mod overview;
mod readers;
mod roll;
mod rooms;
mod schema;
mod scores;
mod sending;
mod sql;
mod upkeep;
mod writer;

use std::path::Path;
use std::sync::Arc;

use rusqlite::Connection;

use self::batch::Batch;
use self::folder::Folder;
pub use self::index::Pace;
use self::memory::Shared;
use self::readers::Readers;
use self::writer::Writer;
use crate::{Result, Store, closed};

/// The embedded store. Its clones share one database, which closes with the last of them.
#[derive(Clone)]
pub struct SqliteStore(Arc<Parts>);

/// In the order in which they must be dropped.
struct Parts {
    readers: Readers,
    writer: Writer,
    shared: Arc<Shared>,
    indexing: Arc<tokio::sync::Mutex<()>>,
    pace: Pace,
    folder: Folder,
}

impl SqliteStore {
    /// Opens the store in the existing folder `data_dir`, making or upgrading it if need be.
    /// Blocks. Refused while another has it open.
    pub fn open(data_dir: &Path) -> Result<Self> {
        Self::open_paced(data_dir, Pace::default())
    }

    /// Like [`Self::open`], with another pace of indexing.
    pub fn open_paced(data_dir: &Path, pace: Pace) -> Result<Self> {
        let folder = Folder::lock(data_dir)?;
        let db = schema::open(&folder)?;
        let shared = Arc::new(Shared::load(&db)?);
        Ok(Self(Arc::new(Parts {
            readers: Readers::new(folder.database()),
            writer: Writer::start(db, shared.clone())?,
            shared,
            indexing: Arc::default(),
            pace,
            folder,
        })))
    }

    /// Runs `write` in the next batch, and again if that fails for another's sake.
    fn write<T: Send + 'static>(
        &self,
        write: impl Fn(&mut Batch<'_>) -> Result<T> + Send + 'static,
    ) -> impl Future<Output = Result<T>> {
        self.0.writer.write(write)
    }

    /// Runs `read` off the async threads.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection, &Shared) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.shared.clone();
        writer::in_time(self.0.readers.read(move |db| read(db, &shared))).await
    }

    /// What is in memory, which is only to be trusted while the store is open.
    fn shared(&self) -> Result<&Shared> {
        if self.0.readers.is_closed() { Err(closed()) } else { Ok(&self.0.shared) }
    }
}

impl Store for SqliteStore {}
