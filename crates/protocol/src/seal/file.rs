//! Sealed files, a chunk at a time.
//!
//! The tags travel with the key and not with the file. So a sealed file is exactly as long as the
//! plain one, and whatever fits a relay's limit still fits it sealed.

use aws_lc_rs::aead::{Aad, LessSafeKey, NONCE_LEN, Nonce};
use serde::{Deserialize, Serialize};

use super::{ContentKey, SealError};
use crate::encoding::{from_base64, to_base64};

/// The length of every chunk but the last: small beside memory, large enough for few tags.
pub const CHUNK_BYTES: usize = 1 << 20;
const TAG_BYTES: usize = 16;

/// What opens a sealed file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSeal {
    /// The file's own key.
    pub key: ContentKey,
    tags: String,
}

fn nonce(chunk: usize) -> Nonce {
    let mut nonce = [0; NONCE_LEN];
    nonce[NONCE_LEN - size_of::<u64>()..].copy_from_slice(&(chunk as u64).to_be_bytes());
    Nonce::assume_unique_for_key(nonce)
}

/// Encrypts one file.
#[derive(Debug)]
pub struct FileSealer {
    key: ContentKey,
    cipher: LessSafeKey,
    tags: Vec<u8>,
}

impl FileSealer {
    /// Starts a file under `key`, which must not have sealed anything else that others can see.
    pub fn new(key: ContentKey) -> Self {
        Self { cipher: key.cipher(), key, tags: Vec::new() }
    }

    /// Encrypts the next chunk in place.
    pub fn seal(&mut self, chunk: &mut [u8]) {
        let nonce = nonce(self.tags.len() / TAG_BYTES);
        let tag = self.cipher.seal_in_place_separate_tag(nonce, Aad::empty(), chunk);
        self.tags.extend(tag.expect("AES-GCM takes 64 GiB").as_ref());
    }

    /// What a reader needs.
    pub fn finish(self) -> FileSeal {
        FileSeal { key: self.key, tags: to_base64(self.tags) }
    }
}

/// Decrypts one file.
#[derive(Debug)]
pub struct FileOpener {
    cipher: LessSafeKey,
    tags: Vec<u8>,
    next: usize,
}

impl FileOpener {
    /// Starts a file of `size` bytes. The count of tags is what rules out a shortened file.
    pub fn new(seal: &FileSeal, size: u64) -> Result<Self, SealError> {
        let tags = from_base64(&seal.tags).or(Err(SealError::Malformed))?;
        if tags.len() as u64 != size.div_ceil(CHUNK_BYTES as u64) * TAG_BYTES as u64 {
            return Err(SealError::Broken);
        }
        Ok(Self { cipher: seal.key.cipher(), tags, next: 0 })
    }

    /// Decrypts the next chunk in place.
    pub fn open(&mut self, chunk: &mut Vec<u8>) -> Result<(), SealError> {
        let length = chunk.len();
        chunk.extend(self.tags.chunks(TAG_BYTES).nth(self.next).ok_or(SealError::Broken)?);
        self.cipher
            .open_in_place(nonce(self.next), Aad::empty(), chunk)
            .or(Err(SealError::Broken))?;
        chunk.truncate(length);
        self.next += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_open_only_in_order_and_in_full() {
        let (mut first, mut last) = (vec![7; CHUNK_BYTES], vec![9; 5]);
        let mut sealer = FileSealer::new(ContentKey::generate());
        sealer.seal(&mut first);
        sealer.seal(&mut last);
        let seal = sealer.finish();
        let opener = || FileOpener::new(&seal, CHUNK_BYTES as u64 + 5).unwrap();

        assert_eq!(opener().open(&mut last.clone()), Err(SealError::Broken));
        assert_eq!(FileOpener::new(&seal, CHUNK_BYTES as u64).unwrap_err(), SealError::Broken);
        let mut in_order = opener();
        in_order.open(&mut first).unwrap();
        in_order.open(&mut last).unwrap();
        assert!(first == vec![7; CHUNK_BYTES] && last == [9; 5]);
    }
}
