//! What only the embedded store has to do: live in a folder, on a disk that fails.

mod crashes;
mod disk;
mod erasure;
mod faults;
mod folder;
mod ledger;
mod load;
mod reads;
mod vfs;

use std::path::{Path, PathBuf};

use hailwire_store::Pace;
use tempfile::TempDir;

use crate::backend::Backend;
use crate::world::World;

/// A new store, and its folder.
async fn embedded(pace: Pace) -> (World, PathBuf) {
    let dir = TempDir::new().unwrap();
    let path = dir.path().canonicalize().unwrap();
    (World::on(Backend::Sqlite(dir, pace)).await, path)
}

fn files_in(dir: &Path) -> impl Iterator<Item = PathBuf> {
    dir.read_dir().unwrap().map(|entry| entry.unwrap().path())
}
