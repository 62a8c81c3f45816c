//! Brings files' bytes from an embedded relay's folder to where a shared database's nodes look.

use std::path::PathBuf;

use futures_util::TryStreamExt;
use hailwire_protocol::{FileId, Sha256};
use hailwire_store::Store;

use crate::blobs::Blobs;
use crate::refusal::Result;
use crate::{FileStorage, StartError};

/// A move of files. One that was cut short can be made again, and skips what has arrived.
pub struct FileMove {
    from: Blobs,
    to: Blobs,
}

impl FileMove {
    /// Prepares to copy from `folder` to `destination`.
    pub fn new(folder: PathBuf, destination: &FileStorage) -> Result<Self, StartError> {
        Ok(Self { from: Blobs::open(&FileStorage::Folder(folder))?, to: Blobs::open(destination)? })
    }

    /// Returns once the destination has been read to hold the file with this hash.
    pub async fn carry(&self, id: FileId, sha256: Sha256) -> Result<(), StartError> {
        if holds(&self.to, id, sha256).await {
            return Ok(());
        }
        if !holds(&self.from, id, sha256).await {
            return Err(StartError::Files(format!(
                "the file {id} is missing or damaged; if the relay ran with --files, give that here too"
            )));
        }
        let copied = async { self.to.write(id, self.from.read(id).await?).await };
        if copied.await.is_err() || !holds(&self.to, id, sha256).await {
            return Err(StartError::Files(format!("the file {id} could not be copied")));
        }
        Ok(())
    }

    /// Records the destination in `store`, so that a node which looks elsewhere does not start.
    pub async fn finish(self, store: &dyn Store) -> Result<(), StartError> {
        self.to.check_shared(store).await
    }
}

async fn holds(blobs: &Blobs, id: FileId, sha256: Sha256) -> bool {
    let hash = async {
        let (mut content, mut hasher) = (blobs.read(id).await?, Sha256::hasher());
        while let Some(bytes) = content.try_next().await? {
            hasher.update(&bytes);
        }
        Result::<_>::Ok(Sha256::from(hasher.finish()))
    };
    hash.await.is_ok_and(|hash| hash == sha256)
}
