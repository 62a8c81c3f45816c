//! The store's files in the data folder, and the lock that keeps a second process out.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Result, StoreError};

pub const DATABASE: &str = "hailwire.db";
const LOCK: &str = "hailwire.lock";

/// A locked data folder. The operating system lifts the lock when the process dies.
pub struct Folder {
    path: PathBuf,
    lock: File,
}

impl Folder {
    pub fn lock(path: &Path) -> Result<Self> {
        let lock = private_file(&path.join(LOCK))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), lock }),
            Err(TryLockError::WouldBlock) => Err(StoreError::Refused(format!(
                "{} is in use by another relay: stop that one, or choose another --data folder",
                path.display()
            ))),
            Err(TryLockError::Error(cause)) => Err(failed(path)(cause)),
        }
    }

    pub fn unlock(&self) {
        // Closing the file lifts the lock as well, but not while a forked child still has it.
        self.lock.unlock().ok();
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(DATABASE)
    }

    /// The file named like the database, with `suffix`.
    pub fn beside(&self, suffix: &str) -> PathBuf {
        self.path.join(format!("{DATABASE}{suffix}"))
    }

    /// Whether the database is there. One that was and is no more is reported.
    pub fn has_database(&self) -> Result<bool> {
        let database = self.database();
        let is_there = database.try_exists().map_err(failed(&database))?;
        let is_lost = if is_there {
            // SQLite would take an empty file for a new database, and delete its log.
            database.metadata().map_err(failed(&database))?.len() == 0
        } else {
            self.is_marked()? || self.beside("-wal").exists()
        };
        if is_lost {
            return Err(StoreError::Damaged(format!(
                "{} is missing or empty: put it back, or restore a backup into an empty folder",
                database.display()
            )));
        }
        Ok(is_there)
    }

    /// Makes the finished database `draft` this folder's.
    pub fn adopt(&self, draft: &Path) -> Result<()> {
        fs::rename(draft, self.database()).map_err(failed(draft))?;
        #[cfg(unix)]
        File::open(&self.path).and_then(|folder| folder.sync_all()).map_err(failed(&self.path))?;
        Ok(())
    }

    /// Notes in the lock file that the folder has a database, so that its loss is noticed.
    pub fn mark(&self) -> Result<()> {
        if !self.is_marked()? {
            writeln!(&self.lock, "This folder's store is {DATABASE}.")
                .map_err(failed(&self.path))?;
        }
        Ok(())
    }

    fn is_marked(&self) -> Result<bool> {
        Ok(self.lock.metadata().map_err(failed(&self.path))?.len() > 0)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.unlock();
    }
}

/// Opens a file, making it for its owner alone. SQLite gives its journals the database's mode.
pub fn private_file(path: &Path) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path).map_err(failed(path))
}

/// Removes a database that is not in use, with its journals.
pub fn discard(database: &Path) -> Result<()> {
    ["-journal", "-wal", "-shm", ""].into_iter().try_for_each(|suffix| {
        let mut path = database.as_os_str().to_owned();
        path.push(suffix);
        match fs::remove_file(path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(failed(database)(cause)),
            _ => Ok(()),
        }
    })
}

pub fn failed(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |cause| StoreError::Unavailable(format!("{}: {cause}", path.display()))
}
