//! Stored files: who may fetch one, and erasing them. A record is removed only after its bytes.

use std::future::ready;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use hailwire_protocol::{ErrorCode, FileId};
use hailwire_store::{FileOwner, FileRecord};

use super::Caller;
use crate::Relay;
use crate::refusal::{Result, refuse};

/// Each may take a connection to the database, and requests need the rest.
const DELETES_AT_ONCE: usize = 2;

/// A file on its way out.
pub(crate) struct Download {
    pub record: FileRecord,
    pub content: BoxStream<'static, Result<Bytes>>,
}

fn no_such_file<T>() -> Result<T> {
    refuse(
        ErrorCode::NotFound,
        "no such file: it is another's, or has gone with its message or room",
    )
}

impl Relay {
    /// A file of the caller's, or of a message that the caller can read.
    pub(crate) async fn download(&self, caller: &Caller, id: FileId) -> Result<Download> {
        let (record, reader) = (self.whole_file(id).await?, caller.agent.id);
        let may_read = match record.message {
            Some(message) => self.store.message(reader, message, self.now()).await?.is_some(),
            None => record.owner == FileOwner::Agent(reader),
        };
        if may_read { self.open_file(record).await } else { no_such_file() }
    }

    /// A file of a live room. Its id is the only credential.
    pub(crate) async fn room_download(&self, id: FileId) -> Result<Download> {
        let record = self.whole_file(id).await?;
        match record.owner {
            FileOwner::Room(key) if self.store.room(key, self.now()).await?.is_some() => {
                self.open_file(record).await
            }
            _ => no_such_file(),
        }
    }

    async fn whole_file(&self, id: FileId) -> Result<FileRecord> {
        let record = self.store.file(id, self.now()).await?;
        record.filter(|record| record.sha256.is_some()).map_or_else(no_such_file, Ok)
    }

    async fn open_file(&self, record: FileRecord) -> Result<Download> {
        Ok(Download { content: self.blobs.read(record.id).await?, record })
    }

    /// Returns how many it erased. One that cannot be deleted is logged, and keeps its record.
    pub(crate) async fn erase_files(&self, ids: Vec<FileId>) -> Result<usize> {
        let delete = async |id| self.blobs.delete(id).await.map(|()| id);
        let deletes = stream::iter(ids).map(delete).buffer_unordered(DELETES_AT_ONCE);
        let deleted: Vec<_> = deletes.filter_map(|deleted| ready(deleted.ok())).collect().await;
        let count = deleted.len();
        if count > 0 {
            self.store.forget_files(deleted).await?;
        }
        Ok(count)
    }
}
