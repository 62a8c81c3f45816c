//! A disk that knows which writes were synced, and that fails when told to.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::{Condvar, Mutex};
use rand::RngExt;
use rand::rngs::StdRng;
use rusqlite::ffi::{SQLITE_FULL, SQLITE_IOERR};

use super::{files_in, vfs};
use crate::world::World;

/// The part of a write that reaches a disk whole or not at all.
const SECTOR: usize = 4096;

static MOUNTED: Mutex<BTreeMap<PathBuf, Weak<Disk>>> = Mutex::new(BTreeMap::new());

pub enum Operation {
    Read,
    Write(usize, Vec<u8>),
    Truncate(usize),
    Sync,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Condition {
    #[default]
    Sound,
    /// Files can grow by only so many more bytes.
    Full(usize),
    FailingReads,
    FailingWrites,
    FailingSyncs,
    /// Syncs do not return.
    Hanging,
    HangingReads,
    /// After so many more writes and syncs it is `Dead`.
    DyingIn(u32),
    Dead,
}

#[derive(Default)]
struct File {
    synced: Vec<u8>,
    unsynced: Vec<Operation>,
}

#[derive(Default)]
struct State {
    condition: Condition,
    ignores_syncs: bool,
    reads: u64,
    files: BTreeMap<PathBuf, File>,
}

pub struct Disk {
    dir: PathBuf,
    state: Mutex<State>,
    changed: Condvar,
}

impl Disk {
    /// Restarts the store in `dir` on such a disk.
    pub async fn under(world: &mut World, dir: PathBuf) -> Arc<Self> {
        vfs::install();
        world.store.close().await;
        let disk = Arc::new(Self { dir, state: Mutex::default(), changed: Condvar::new() });
        disk.take_stock();
        MOUNTED.lock().insert(disk.dir.clone(), Arc::downgrade(&disk));
        world.store = world.backend.open().await;
        disk
    }

    pub fn holding(path: &Path) -> Option<Arc<Self>> {
        MOUNTED.lock().get(path.parent()?)?.upgrade()
    }

    pub fn set(&self, condition: Condition) {
        self.state.lock().condition = condition;
        self.changed.notify_all();
    }

    pub fn is_dead(&self) -> bool {
        self.state.lock().condition == Condition::Dead
    }

    pub fn reads(&self) -> u64 {
        self.state.lock().reads
    }

    /// Makes every sync do nothing, as `synchronous = OFF` would.
    pub fn ignore_syncs(&self) {
        self.state.lock().ignores_syncs = true;
    }

    pub fn perform(&self, path: &Path, operation: Operation) -> Result<(), c_int> {
        let mut state = self.state.lock();
        let hangs_while = match operation {
            Operation::Sync => Some(Condition::Hanging),
            Operation::Read => Some(Condition::HangingReads),
            _ => None,
        };
        self.changed.wait_while(&mut state, |state| Some(state.condition) == hangs_while);
        state.condition = state.condition.after(path, &operation)?;
        if state.condition == Condition::Dead {
            return Err(SQLITE_IOERR);
        }
        let State { ignores_syncs, reads, files, .. } = &mut *state;
        let File { synced, unsynced } = files.entry(path.to_owned()).or_default();
        match operation {
            Operation::Sync if !*ignores_syncs => {
                unsynced.drain(..).for_each(|change| change.apply(synced, || true));
            }
            Operation::Sync => {}
            Operation::Read => *reads += 1,
            change => unsynced.push(change),
        }
        Ok(())
    }

    /// Leaves the folder as after a crash, in which each unsynced sector had this chance to be
    /// saved. The store must be closed.
    pub fn come_back(&self, chance: f64, rng: &mut StdRng) {
        let mut state = self.state.lock();
        for (path, File { synced, unsynced }) in &mut state.files {
            unsynced.drain(..).for_each(|change| change.apply(synced, || rng.random_bool(chance)));
            fs::write(path, synced).unwrap();
        }
        state.condition = Condition::Sound;
    }

    fn take_stock(&self) {
        let is_database = |path: &PathBuf| path.extension().is_some_and(|end| end == "db");
        for path in files_in(&self.dir).filter(is_database) {
            let file = File { synced: fs::read(&path).unwrap(), unsynced: Vec::new() };
            self.state.lock().files.insert(path, file);
        }
    }
}

impl Condition {
    fn after(self, path: &Path, operation: &Operation) -> Result<Self, c_int> {
        match (self, operation) {
            (Self::FailingReads, Operation::Read)
            | (Self::FailingWrites, Operation::Write(..) | Operation::Truncate(_))
            | (Self::FailingSyncs, Operation::Sync) => Err(SQLITE_IOERR),
            (Self::Full(free), Operation::Write(at, bytes)) => {
                let growth =
                    (at + bytes.len()).saturating_sub(path.metadata().unwrap().len() as usize);
                free.checked_sub(growth).map(Self::Full).ok_or(SQLITE_FULL)
            }
            (_, Operation::Read) => Ok(self),
            (Self::DyingIn(left), _) => Ok(left.checked_sub(1).map_or(Self::Dead, Self::DyingIn)),
            _ => Ok(self),
        }
    }
}

impl Operation {
    fn apply(self, file: &mut Vec<u8>, mut is_saved: impl FnMut() -> bool) {
        match self {
            Self::Write(mut at, bytes) => {
                let (first, rest) = bytes.split_at(bytes.len().min(SECTOR - at % SECTOR));
                for piece in [first].into_iter().chain(rest.chunks(SECTOR)) {
                    let end = at + piece.len();
                    if is_saved() {
                        file.extend_from_slice(&vec![0; end.saturating_sub(file.len())]);
                        file[at..end].copy_from_slice(piece);
                    }
                    at = end;
                }
            }
            Self::Truncate(length) if is_saved() => file.resize(length, 0),
            _ => {}
        }
    }
}
