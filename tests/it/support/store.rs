//! The store under a test's relay. This is the one place that chooses its kind.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// An empty store that is deleted with this value.
pub struct TestStore {
    /// The data folder, which the relay's first start makes.
    pub data: PathBuf,
    _parent: TempDir,
}

impl TestStore {
    /// Makes room for a store.
    pub async fn new() -> Self {
        let parent = TempDir::new().unwrap();
        Self { data: parent.path().join("data"), _parent: parent }
    }

    /// Whether all of it lies in the data folder. Tests of that folder need this.
    pub fn is_embedded(&self) -> bool {
        true
    }

    /// The flags that make a relay use it.
    pub fn flags(&self) -> Vec<String> {
        vec!["--data".into(), self.data.display().to_string()]
    }

    /// The token of the operator's calls.
    pub fn operator_token(&self) -> String {
        fs::read_to_string(self.data.join("operator.token")).unwrap().trim().into()
    }

    /// Whether these bytes are anywhere in it, in use or not.
    pub async fn holds(&self, needle: impl AsRef<[u8]>) -> bool {
        let needle = needle.as_ref();
        // A running relay may delete a file between the listing and the reading.
        let mut contents = files_under(&self.data).into_iter().flat_map(fs::read);
        contents.any(|bytes| memchr::memmem::find(&bytes, needle).is_some())
    }
}

/// Every file under `folder`, at any depth.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
