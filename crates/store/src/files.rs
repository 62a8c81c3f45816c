//! The records of files. Their bytes are kept apart, and never outlive the record.

use async_trait::async_trait;
use bytes::Bytes;
use hailwire_protocol::{FileId, MessageId, Sha256, Timestamp};

use crate::{AgentId, Result, RoomKey};

/// The expiry of a file whose room has been erased.
pub(crate) const LONG_AGO: Timestamp = Timestamp(0);

/// Whose allowance a file counts against.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileOwner {
    /// The agent that uploaded it, together with its mail.
    Agent(AgentId),
    /// The room in which it was uploaded. The file expires when that ends.
    Room(RoomKey),
}

/// A file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileRecord {
    /// Its id.
    pub id: FileId,
    /// Its owner.
    pub owner: FileOwner,
    /// Its size, or the most that it may reach while it is being uploaded.
    pub size: u64,
    /// Its hash, once all of it is on disk.
    pub sha256: Option<Sha256>,
    /// The name that a download suggests. It has no control characters.
    pub name: Option<String>,
    /// The message that holds it.
    pub message: Option<MessageId>,
    /// When it goes. A message that takes it replaces this with its own.
    pub expires_at: Timestamp,
}

impl FileRecord {
    /// What a file of `size` bytes counts against its owner's allowance until it is forgotten.
    pub fn weight(size: u64) -> u64 {
        /// The least that a file takes on a disk, so that tiny files are not free.
        const BLOCK: u64 = 4096;
        size.max(BLOCK)
    }
}

/// The operations on the records of files.
#[async_trait]
pub trait Files {
    /// Records an upload that is about to begin, unless that would take its owner past
    /// `allowance`. Returns whether it did.
    async fn reserve_file(&self, file: FileRecord, allowance: Option<u64>) -> Result<bool>;

    /// Records that an upload is whole. Returns false if its record has expired.
    async fn complete_file(
        &self,
        id: FileId,
        size: u64,
        sha256: Sha256,
        now: Timestamp,
    ) -> Result<bool>;

    /// An unexpired file, whole or not.
    async fn file(&self, id: FileId, now: Timestamp) -> Result<Option<FileRecord>>;

    /// Up to `limit` files whose bytes are due to be deleted.
    async fn expired_files(&self, limit: usize, now: Timestamp) -> Result<Vec<FileId>>;

    /// Removes the records of files whose bytes are gone.
    async fn forget_files(&self, ids: Vec<FileId>) -> Result<()>;
}

/// A database that can hold files' bytes too, so that its nodes need no other shared storage.
#[async_trait]
pub trait FileChunks: Send + Sync + 'static {
    /// Stores one piece of a file. Pieces are numbered from 0.
    async fn put_chunk(&self, id: FileId, index: u32, bytes: Bytes) -> Result<()>;

    /// One piece of a file, or `None` past the last.
    async fn chunk(&self, id: FileId, index: u32) -> Result<Option<Bytes>>;

    /// Removes every piece of a file.
    async fn delete_chunks(&self, id: FileId) -> Result<()>;
}
