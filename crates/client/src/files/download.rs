//! Fetches a file, holding it to the size and hash that its sender gave.

use std::fmt;

use bytes::Bytes;
use futures_util::{Stream, stream};
use hailwire_protocol::Sha256;
use hailwire_protocol::seal::{CHUNK_BYTES, FileOpener, FileSeal};
use hailwire_protocol::wire::Attachment;
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH};

use super::Meter;
use super::saving::safe_name;
use crate::call::Answer;
use crate::{Client, Error, Mail, Result};

/// A file on the relay, as its sender described it.
pub(crate) struct Remote<'a> {
    pub path: String,
    pub name: &'a str,
    pub size: u64,
    pub sha256: Sha256,
    pub seal: Option<&'a FileSeal>,
}

impl<'a> Remote<'a> {
    pub fn attached(file: &'a Attachment, seal: Option<&'a FileSeal>) -> Self {
        let (path, name) = (format!("/v1/files/{}", file.id), file.name.as_deref());
        Self { path, name: name.unwrap_or_default(), size: file.size, sha256: file.sha256, seal }
    }
}

/// A file on its way in. Its last chunk is held back until the hash of the whole is found right.
pub struct Download {
    answer: Answer,
    /// What has arrived beyond the last chunk.
    arrived: Bytes,
    hasher: aws_lc_rs::digest::Context,
    /// What its sender vouched for. A bare link comes with none.
    sha256: Option<Sha256>,
    opener: Option<FileOpener>,
    meter: Meter,
}

fn altered() -> Error {
    Error::Untrusted("the file is not the one that was sent: the relay altered it".into())
}

impl Download {
    /// The sender's name for it, made safe to use as the name of a file on any system.
    pub fn name(&self) -> &str {
        &self.meter.progress.name
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.meter.progress.total
    }

    /// The next piece, opened, or `None` at the end. After an error, discard what came before.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let remaining = self.size() - self.meter.progress.done;
        let length = remaining.min(CHUNK_BYTES as u64) as usize;
        if length == 0 {
            return Ok(None);
        }
        // With room for the tag that opening appends.
        let mut chunk = Vec::with_capacity(length + size_of::<u128>());
        while chunk.len() < length {
            if self.arrived.is_empty() {
                self.arrived = self.answer.chunk().await?.ok_or_else(altered)?;
            }
            let wanted = self.arrived.len().min(length - chunk.len());
            chunk.extend_from_slice(&self.arrived.split_to(wanted));
        }
        self.hasher.update(&chunk);
        let differs = |expected| Sha256::from(self.hasher.clone().finish()) != expected;
        if length as u64 == remaining && self.sha256.is_some_and(differs) {
            return Err(altered());
        }
        if let Some(opener) = &mut self.opener {
            opener.open(&mut chunk).map_err(|_| altered())?;
        }
        self.meter.advance(length);
        Ok(Some(chunk.into()))
    }

    /// Its pieces as a stream, which ends at the first error.
    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes>> + Send + 'static {
        stream::try_unfold(self, |mut download| async {
            Ok(download.chunk().await?.map(|chunk| (chunk, download)))
        })
    }

    /// All of it, in memory. Look at [`Download::size`] first.
    pub async fn into_bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Download").field(&self.meter.progress).finish()
    }
}

impl Client {
    /// Starts to fetch the file at `index` in `mail.files`. Mail with a `problem` gives no files.
    pub async fn download(&self, mail: &Mail, index: usize) -> Result<Download> {
        let id = mail.id;
        if let Some(problem) = &mail.problem {
            return Err(Error::Untrusted(format!("the files of {id} are not fetched: {problem}")));
        }
        let file = mail.files.get(index).ok_or_else(|| {
            Error::Invalid(format!("message {id} has {} files", mail.files.len()))
        })?;
        self.fetch(Remote::attached(file, mail.file_seals.get(index))).await
    }

    pub(crate) async fn fetch(&self, file: Remote<'_>) -> Result<Download> {
        let opener = file.seal.map(|seal| FileOpener::new(seal, file.size)).transpose();
        Ok(Download {
            opener: opener
                .map_err(|cause| Error::Untrusted(format!("the file is lost: {cause}")))?,
            answer: self.get(file.path).stream().await?,
            arrived: Bytes::new(),
            hasher: Sha256::hasher(),
            sha256: Some(file.sha256),
            meter: Meter::new(self, &safe_name(file.name), file.size),
        })
    }

    /// Starts to fetch a file of which only the relay can give the name and size.
    pub(crate) async fn fetch_undescribed(&self, path: String) -> Result<Download> {
        let answer = self.get(path).stream().await?;
        let size = answer.header(CONTENT_LENGTH).and_then(|length| length.parse().ok());
        let size = size.ok_or_else(|| answer.odd("the file comes without its length"))?;
        let name = answer.header(CONTENT_DISPOSITION).and_then(suggested_name).unwrap_or_default();
        Ok(Download {
            opener: None,
            answer,
            arrived: Bytes::new(),
            hasher: Sha256::hasher(),
            sha256: None,
            meter: Meter::new(self, &safe_name(&name), size),
        })
    }
}

/// The name in a `Content-Disposition`, as a relay writes it.
fn suggested_name(disposition: &str) -> Option<String> {
    let (_, encoded) = disposition.split_once("filename*=UTF-8''")?;
    url::form_urlencoded::parse(encoded.as_bytes()).next().map(|(name, _)| name.into_owned())
}
