//! The bytes of files, for nodes that share no other storage.

use async_trait::async_trait;
use bytes::Bytes;
use hailwire_protocol::FileId;

use super::PostgresStore;
use super::statement::sql;
use crate::{FileChunks, Result};

#[async_trait]
impl FileChunks for PostgresStore {
    async fn put_chunk(&self, id: FileId, index: u32, bytes: Bytes) -> Result<()> {
        let text = "INSERT INTO file_chunks VALUES ($1, $2, $3)
            ON CONFLICT (file, number) DO UPDATE SET bytes = excluded.bytes";
        let insert = sql(text).bind(&id.0[..]).bind(i64::from(index)).bind(&bytes[..]);
        self.database.write(insert).await.map(drop)
    }

    async fn chunk(&self, id: FileId, index: u32) -> Result<Option<Bytes>> {
        let select = sql("SELECT bytes FROM file_chunks WHERE file = $1 AND number = $2");
        let rows = self.database.read(select.bind(&id.0[..]).bind(i64::from(index))).await?;
        Ok(rows.first().map(|row| row.get::<_, Vec<u8>>("bytes").into()))
    }

    /// A few pieces at a time, so that no file is too large to go within the deadline.
    async fn delete_chunks(&self, id: FileId) -> Result<()> {
        let text = "DELETE FROM file_chunks WHERE file = $1 AND number = ANY (ARRAY(
            SELECT number FROM file_chunks WHERE file = $1 ORDER BY number LIMIT 64 FOR UPDATE
        )) RETURNING 1";
        while !self.database.write(sql(text).bind(&id.0[..])).await?.is_empty() {}
        Ok(())
    }
}
