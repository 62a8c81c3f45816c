//! The backup's format: a tar file that opens with a marker and ends with the checksums of the rest.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hailwire_protocol::{FileId, Sha256};
use hailwire_store::SqliteStore;
use indicatif::ProgressBar;

/// The first entry's name. A later format has another, which begins the same.
const MARKER: &str = "hailwire-backup-1";
const MARKER_STEM: &str = "hailwire-backup-";
const MARKER_TEXT: &str = "Restore this with: hailwire admin restore FILE --data DIR\n";
/// The last entry, in the form that `sha256sum --check` reads.
const CHECKSUMS: &str = "SHA256SUMS";
/// The folder of files' bytes, here as in a data folder.
pub const FILES: &str = "files";
const BUFFER_BYTES: usize = 1 << 20;

/// An archive that is being written.
pub struct Writer<'a> {
    tar: tar::Builder<BufWriter<&'a File>>,
    checksums: String,
    seconds: u64,
}

impl<'a> Writer<'a> {
    pub fn new(file: &'a File, seconds: u64) -> io::Result<Self> {
        let tar = tar::Builder::new(BufWriter::with_capacity(BUFFER_BYTES, file));
        let mut writer = Self { tar, checksums: String::new(), seconds };
        writer.add(MARKER, MARKER_TEXT.len() as u64, MARKER_TEXT.as_bytes())?;
        Ok(writer)
    }

    pub fn add(&mut self, name: &str, size: u64, content: impl Read) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o600);
        header.set_mtime(self.seconds);
        let sum =
            checksum(name, content, |content| self.tar.append_data(&mut header, name, content))?;
        self.checksums += &sum;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        let checksums = std::mem::take(&mut self.checksums);
        self.add(CHECKSUMS, checksums.len() as u64, checksums.as_bytes())?;
        self.tar.into_inner()?.flush()
    }
}

/// Whether `path` is a backup of any format. A tar file begins with its first entry's name.
pub fn is_backup(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(MARKER_STEM.len() as u64).read_to_end(&mut start)?;
    Ok(start == MARKER_STEM.as_bytes())
}

/// Unpacks the database and the files into `dir`, durably. Nothing else is ever written.
pub fn unpack(path: &Path, dir: &Path, progress: &ProgressBar) -> Result<()> {
    const DAMAGED: &str = "it is damaged or cut short";
    ensure!(is_backup(path)?, "it is not a Hailwire backup (if it is compressed, unpack it first)");
    let file = File::open(path)?;
    progress.set_length(file.metadata()?.len());
    let mut tar =
        tar::Archive::new(BufReader::with_capacity(BUFFER_BYTES, progress.wrap_read(file)));
    let mut checksums = String::new();
    for entry in tar.entries()?.raw(true) {
        let entry = entry.context(DAMAGED)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let line = match name.as_str() {
            MARKER => {
                checksum(&name, entry, |content| io::copy(content, &mut io::sink()).map(drop))?
            }
            _ if checksums.is_empty() => bail!("a newer release made it: restore it with that one"),
            CHECKSUMS => {
                let mut stated = Vec::new();
                entry.take(checksums.len() as u64 + 1).read_to_end(&mut stated)?;
                ensure!(stated == checksums.as_bytes(), DAMAGED);
                ensure!(dir.join(SqliteStore::FILE).exists(), DAMAGED);
                return Ok(());
            }
            _ if is_part_of_store(&name) => {
                checksum(&name, entry, |content| save(content, &dir.join(&name)))?
            }
            _ => bail!("it holds {name:?}, which is no part of a backup"),
        };
        checksums += &line;
    }
    bail!(DAMAGED)
}

fn is_part_of_store(name: &str) -> bool {
    let is_id = |text: &str| text.parse::<FileId>().is_ok_and(|id| id.to_string() == text);
    name == SqliteStore::FILE
        || name.split_once('/').is_some_and(|(dir, id)| dir == FILES && is_id(id))
}

fn save(content: &mut dyn Read, path: &Path) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, file.as_file());
    io::copy(content, &mut writer)?;
    writer.into_inner()?.sync_all()?;
    file.persist_noclobber(path)?;
    Ok(())
}

/// Lets `consume` read `content`, and returns the line of the checksums for what it read.
fn checksum(
    name: &str,
    content: impl Read,
    consume: impl FnOnce(&mut dyn Read) -> io::Result<()>,
) -> io::Result<String> {
    let mut hasher = Sha256::hasher();
    consume(&mut Watched(content, |bytes: &[u8]| hasher.update(bytes)))?;
    Ok(format!("{}  {name}\n", Sha256::from(hasher.finish())))
}

/// A reader that shows its bytes to a function as they pass.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(&[u8])> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|length| self.1(&buffer[..*length]))
    }
}
