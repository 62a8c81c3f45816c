//! Sends a file. Its hash is signed before its first byte leaves, so it is first copied, sealed,
//! to a nameless temporary file. Every try then sends the same bytes, whatever happens to the
//! original meanwhile.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use hailwire_protocol::seal::{CHUNK_BYTES, ContentKey, FileSeal, FileSealer};
use hailwire_protocol::wire::{Attachment, Uploaded};
use hailwire_protocol::{ErrorCode, Limits, Sha256};
use http::Method;
use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::{Meter, off_thread};
use crate::call::{Call, Chunks, Streamed};
use crate::{Client, Error, Result};

/// A file to send.
#[derive(Debug, Clone)]
pub struct Upload {
    name: String,
    source: Source,
}

#[derive(Debug, Clone)]
enum Source {
    Path(PathBuf),
    Bytes(Bytes),
}

/// What a pass over a file found.
struct Digested {
    sha256: Sha256,
    size: u64,
    seal: Option<FileSeal>,
}

impl Upload {
    /// The file at `path`, under its own name. It is read when it is sent.
    pub fn from_path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, source: Source::Path(path) }
    }

    /// Bytes that are already in memory.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), source: Source::Bytes(bytes.into()) }
    }

    /// Sends it under another name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The name that its recipient sees.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The hash that it would be uploaded with under `key`. The ciphertext is thrown away.
    pub(crate) async fn hash_under(&self, key: Option<ContentKey>) -> Result<Sha256> {
        let upload = self.clone();
        Ok(off_thread(move || upload.copy(key, u64::MAX, &mut io::sink())).await?.sha256)
    }

    fn path(&self) -> &Path {
        match &self.source {
            Source::Path(path) => path,
            Source::Bytes(_) => Path::new(&self.name),
        }
    }

    /// Its size, as far as that is known before it is read. A pipe's is 0.
    fn expected_size(&self) -> io::Result<u64> {
        match &self.source {
            Source::Bytes(bytes) => Ok(bytes.len() as u64),
            Source::Path(path) if path.is_dir() => {
                Err(io::Error::other("this is a folder: pack it into one file first"))
            }
            Source::Path(path) => Ok(path.metadata()?.len()),
        }
    }

    fn check_size(&self, size: u64, limits: &Limits) -> Result<()> {
        if size <= limits.file.bytes() {
            return Ok(());
        }
        let advice = format!("{} is over the file limit of {}: split it", self.name, limits.file);
        Err(ErrorCode::TooLarge.because(advice).into())
    }

    /// Writes up to `most` bytes to `copy`, sealed under `key` if there is one.
    fn copy(&self, key: Option<ContentKey>, most: u64, copy: &mut impl Write) -> Result<Digested> {
        let source: Box<dyn Read> = match &self.source {
            Source::Path(path) => Box::new(File::open(path).map_err(Error::at(path))?),
            Source::Bytes(bytes) => Box::new(&bytes[..]),
        };
        let mut source = source.take(most);
        let (mut sealer, mut hasher, mut size) = (key.map(FileSealer::new), Sha256::hasher(), 0);
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        loop {
            read_chunk(&mut source, &mut chunk).map_err(Error::at(self.path()))?;
            if let Some(sealer) = sealer.as_mut().filter(|_| !chunk.is_empty()) {
                sealer.seal(&mut chunk);
            }
            hasher.update(&chunk);
            copy.write_all(&chunk).map_err(Error::at(std::env::temp_dir()))?;
            size += chunk.len() as u64;
            if chunk.len() < CHUNK_BYTES {
                let seal = sealer.map(FileSealer::finish);
                return Ok(Digested { sha256: hasher.finish().into(), size, seal });
            }
        }
    }
}

fn read_chunk(source: impl Read, chunk: &mut Vec<u8>) -> io::Result<usize> {
    chunk.clear();
    source.take(CHUNK_BYTES as u64).read_to_end(chunk)
}

/// The copy from its start. Each read says where, since an abandoned try may still be reading.
fn replay(copy: Arc<Mutex<SpooledTempFile>>, mut meter: Meter) -> Chunks {
    let size = meter.progress.total;
    let read_at = move |offset| {
        let copy = Arc::clone(&copy);
        off_thread(move || {
            let (mut copy, mut chunk) = (copy.lock(), Vec::with_capacity(CHUNK_BYTES));
            copy.seek(SeekFrom::Start(offset))?;
            read_chunk(&mut *copy, &mut chunk)?;
            Ok(Bytes::from(chunk))
        })
    };
    let chunks = stream::iter((0..size).step_by(CHUNK_BYTES)).then(read_at);
    chunks.inspect_ok(move |chunk| meter.advance(chunk.len())).boxed()
}

impl Client {
    /// Finds a missing or oversized file before any of them is sent.
    pub(crate) async fn check_uploads(&self, uploads: &[Upload]) -> Result<()> {
        for upload in uploads {
            let limits = self.known_limits().await?;
            if uploads.len() > limits.attachments {
                let advice = format!("a message takes {} files: send several", limits.attachments);
                return Err(ErrorCode::TooLarge.because(advice).into());
            }
            upload.check_size(upload.expected_size().map_err(Error::at(upload.path()))?, limits)?;
        }
        Ok(())
    }

    /// Uploads a file for a message. The attachment has no name yet.
    pub(crate) async fn upload_attachment(
        &self,
        upload: &Upload,
        key: Option<ContentKey>,
    ) -> Result<(Attachment, Option<FileSeal>)> {
        let call = self.call(Method::POST, "/v1/files");
        let (Uploaded { id, sha256, size, .. }, seal) = self.upload(call, upload, key).await?;
        Ok((Attachment { id, sha256, size, name: None }, seal))
    }

    /// Makes `call` with the file as its body, sealed under `key` if there is one.
    pub(crate) async fn upload(
        &self,
        call: Call<'_>,
        upload: &Upload,
        key: Option<ContentKey>,
    ) -> Result<(Uploaded, Option<FileSeal>)> {
        let limits = self.known_limits().await?;
        let (source, past_limit) = (upload.clone(), limits.file.bytes().saturating_add(1));
        let (digested, copy) = off_thread(move || {
            let mut copy = SpooledTempFile::new(CHUNK_BYTES);
            (source.copy(key, past_limit, &mut copy), Arc::new(Mutex::new(copy)))
        })
        .await;
        let Digested { sha256, size, seal } = digested?;
        upload.check_size(size, limits)?;

        let meter = Meter::new(self, &upload.name, size);
        let open = Box::new(move || replay(Arc::clone(&copy), meter.clone()));
        let uploaded: Uploaded = call.streamed(Streamed { sha256, size, open }).read().await?;
        if (uploaded.sha256, uploaded.size) != (sha256, size) {
            return Err(Error::Untrusted("the relay stored other bytes than it was sent".into()));
        }
        Ok((uploaded, seal))
    }
}
