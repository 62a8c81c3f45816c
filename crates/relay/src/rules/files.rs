//! Files on mail and in rooms. A record is written before the bytes and removed after them, so
//! no crash leaves bytes that nothing will erase.

use std::net::IpAddr;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::BoxStream;
use hailwire_protocol::limits::Size;
use hailwire_protocol::wire::{Scope, Uploaded};
use hailwire_protocol::{ErrorCode, FileId, Sha256, Timestamp, Visitor};
use hailwire_store::{FileOwner, FileRecord};

use super::{Caller, RoomCall, charge};
use crate::Relay;
use crate::refusal::{Refusal, Result, refuse};

/// The unit of the limit `room_uploads`.
const MEBIBYTE: u64 = 1 << 20;
/// What most file systems allow in a name.
const LONGEST_NAME: usize = 255;
/// Space comes back only as mail expires, so there is no use in asking often.
const ALLOWANCE_RETRY: Duration = Duration::from_secs(60);

/// Who sends a file.
enum Uploader {
    Agent(Caller),
    /// Rooms cost nothing to open, so their files are counted by address.
    Guest(IpAddr),
}

/// How often a slow upload looks whether its record has expired, and its bytes with it.
const EXPIRY_GAP: Duration = Duration::from_secs(5);

/// A file on its way in.
pub(crate) struct Upload {
    /// Its size, if the request states one.
    pub size: Option<u64>,
    pub content: Body,
}

/// A file on its way out.
pub(crate) struct Download {
    pub record: FileRecord,
    pub content: BoxStream<'static, Result<Bytes>>,
}

fn too_late<T>() -> Result<T> {
    refuse(ErrorCode::NotFound, "the upload's time ran out, or its room ended, before it was whole")
}

fn no_such_file<T>() -> Result<T> {
    refuse(
        ErrorCode::NotFound,
        "no such file: it is another's, or has gone with its message or room",
    )
}

impl Relay {
    /// The most that one sender may have stored.
    pub(super) fn allowance(&self) -> Option<u64> {
        self.limits().stored_bytes.map(Size::bytes)
    }

    pub(super) fn over_allowance(&self) -> Refusal {
        let limit = self.limits().stored_bytes.map(|size| size.to_string()).unwrap_or_default();
        let message = format!(
            "your stored mail and files would pass the `stored_bytes` limit of {limit}: wait for some to expire"
        );
        ErrorCode::MailboxFull.because(message).retry_after(ALLOWANCE_RETRY).into()
    }

    /// Stores a file that a message of the caller's can then hold.
    pub(crate) async fn upload(
        &self,
        caller: Caller,
        visitor: &Visitor,
        upload: Upload,
    ) -> Result<Uploaded> {
        caller.require(Scope::Mail)?;
        let expires_at = self.now() + self.limits().upload_life.duration();
        let record = self.new_file(FileOwner::Agent(caller.agent.id), &upload, None, expires_at)?;
        if !self.store.reserve_file(record.clone(), self.allowance()).await? {
            return Err(self.over_allowance());
        }
        let url = format!("{}/v1/files/{}", visitor.base_url, record.id);
        self.receive(record, upload, url, Uploader::Agent(caller)).await
    }

    /// Stores a file that anyone with its link can fetch until the room ends.
    pub(crate) async fn room_upload(
        &self,
        call: RoomCall,
        visitor: &Visitor,
        name: Option<String>,
        upload: Upload,
    ) -> Result<Uploaded> {
        let (room, _) = self.enter(call).await?;
        if name
            .as_ref()
            .is_some_and(|name| name.len() > LONGEST_NAME || name.contains(char::is_control))
        {
            return refuse(
                ErrorCode::BadRequest,
                format!("bad `name`: use at most {LONGEST_NAME} bytes on one line"),
            );
        }
        let record = self.new_file(FileOwner::Room(call.key), &upload, name, room.ends_at)?;
        let most = self.limits().room_files;
        if !self.store.reserve_file(record.clone(), Some(most.bytes())).await? {
            return refuse(
                ErrorCode::TooLarge,
                format!(
                    "the room's files would pass the `room_files` limit of {most}: open another room"
                ),
            );
        }
        let url = format!("{}/f/{}", visitor.base_url, record.id);
        self.receive(record, upload, url, Uploader::Guest(visitor.address)).await
    }

    fn new_file(
        &self,
        owner: FileOwner,
        upload: &Upload,
        name: Option<String>,
        expires_at: Timestamp,
    ) -> Result<FileRecord> {
        let size = upload.size.unwrap_or(self.limits().file.bytes());
        self.check_file_size(size)?;
        Ok(FileRecord {
            id: FileId::generate(),
            owner,
            size,
            sha256: None,
            name,
            message: None,
            expires_at,
        })
    }

    fn check_file_size(&self, size: u64) -> Result<()> {
        let limit = self.limits().file;
        if size > limit.bytes() {
            return refuse(
                ErrorCode::TooLarge,
                format!("the file is over the `file` limit of {limit}: split or compress it"),
            );
        }
        Ok(())
    }

    /// Writes a reserved file. It runs as a task, so that it cleans up after a caller who has gone.
    async fn receive(
        &self,
        record: FileRecord,
        upload: Upload,
        url: String,
        uploader: Uploader,
    ) -> Result<Uploaded> {
        let (relay, FileRecord { id, expires_at, .. }) = (self.clone(), record);
        let written = self.tasks.spawn(async move {
            let written = relay.write_file(id, upload, uploader).await;
            if written.is_err() {
                // If this fails too, the sweep comes to it.
                relay.erase_files(vec![id]).await.ok();
            }
            written
        });
        let (sha256, size) = written.await.map_err(Refusal::storage)??;
        Ok(Uploaded { id, sha256, size, url, expires_at })
    }

    async fn write_file(
        &self,
        id: FileId,
        upload: Upload,
        uploader: Uploader,
    ) -> Result<(Sha256, u64)> {
        let (mut hasher, mut size, mut paid) = (Sha256::hasher(), 0, 0);
        // A stated size is paid for at once, so that a refused upload costs nothing.
        self.pay_for_upload(&uploader, &mut paid, upload.size.unwrap_or(0))?;
        let content = upload.content.into_data_stream().map(|bytes| {
            let bytes = bytes.map_err(|cause| {
                ErrorCode::BadRequest.because(format!("the upload broke off: {cause}"))
            })?;
            size += bytes.len() as u64;
            self.pay_for_upload(&uploader, &mut paid, size)?;
            self.check_file_size(size)?;
            self.claim_disk(bytes.len() as u64)?;
            hasher.update(&bytes);
            Ok(bytes)
        });
        // Expiry ends the content, since a write that is dropped would leave its parts in S3.
        let mut content = content.take_until(Box::pin(self.until_expired(id)));
        self.blobs.write(id, &mut content).await?;
        if content.take_result().is_some() {
            return too_late();
        }
        drop(content);
        let sha256 = hasher.finish().into();
        if let Uploader::Agent(caller) = uploader {
            caller.check_body(|| sha256, size)?;
        }
        if !self.store.complete_file(id, size, sha256, self.now()).await? {
            return too_late();
        }
        Ok((sha256, size))
    }

    /// Counts a guest's file of `size` bytes against `room_uploads`, less the MiB already `paid`.
    fn pay_for_upload(&self, uploader: &Uploader, paid: &mut u32, size: u64) -> Result<()> {
        let owed = size.div_ceil(MEBIBYTE).try_into().unwrap_or(u32::MAX);
        if let Uploader::Guest(address) = *uploader
            && let Some(charge) = charge!(self, room_uploads, address)
            && owed > *paid
        {
            if owed > charge.rate.count {
                let rate = charge.rate;
                let message =
                    format!("the file has more MiB than the `room_uploads` limit of {rate}");
                return refuse(ErrorCode::TooLarge, message);
            }
            self.local_rates.spend_many(charge, owed - *paid, self.now())?;
            *paid = owed;
        }
        Ok(())
    }

    async fn until_expired(&self, id: FileId) {
        loop {
            tokio::time::sleep(EXPIRY_GAP).await;
            if let Ok(None) = self.store.file(id, self.now()).await {
                return;
            }
        }
    }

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
        let deleted: Vec<_> =
            join_all(ids.into_iter().map(delete)).await.into_iter().flatten().collect();
        let count = deleted.len();
        if count > 0 {
            self.store.forget_files(deleted).await?;
        }
        Ok(count)
    }
}
