//! The store under a test's relay. This is the one place that chooses its kind.

use std::fs;
use std::path::{Path, PathBuf};

use hailwire_test_postgres::Database;
use tempfile::TempDir;

/// Set to `postgres`, it runs the tests on PostgreSQL in place of the embedded store.
const CHOICE: &str = "HAILWIRE_TEST_STORE";
const SHARED_MASTER_KEY: &str = "c2hhcmVkIGJ5IHRoZSBub2RlcyBvZiBvbmUgdGVzdC4=";
const SHARED_OPERATOR_TOKEN: &str = "shared-by-the-nodes-of-one-test";

/// An empty store that is deleted with this value.
pub struct TestStore {
    /// The data folder, which the first start of an embedded relay makes.
    pub data: PathBuf,
    database_url: Option<String>,
    own_database: Option<Database>,
    _parent: TempDir,
}

impl TestStore {
    /// Makes room for a store of the kind that this run tests.
    pub async fn new() -> Self {
        let Ok(choice) = std::env::var(CHOICE) else { return Self::embedded() };
        assert_eq!(choice, "postgres", "{CHOICE} names no other store");
        let database = Database::create().expect("PostgreSQL is installed");
        Self {
            database_url: Some(database.url()),
            own_database: Some(database),
            ..Self::embedded()
        }
    }

    /// Makes room for an embedded store, for a test of what only that one does.
    pub fn embedded() -> Self {
        let parent = TempDir::new().unwrap();
        let data = parent.path().join("data");
        Self { data, database_url: None, own_database: None, _parent: parent }
    }

    /// A database that is shared with other nodes, and outlives this value.
    pub fn at(database_url: &str) -> Self {
        Self { database_url: Some(database_url.into()), ..Self::embedded() }
    }

    fn is_embedded(&self) -> bool {
        self.database_url.is_none()
    }

    /// The flags that make a relay use it.
    pub fn flags(&self) -> Vec<String> {
        match &self.database_url {
            Some(url) => vec!["--database-url".into(), url.clone()],
            None => vec!["--data".into(), self.data.display().to_string()],
        }
    }

    /// The variables that a relay needs besides: the master key, then the operator's token.
    pub fn variables(&self) -> Option<[(&'static str, &'static str); 2]> {
        (!self.is_embedded()).then_some([
            ("HAILWIRE_MASTER_KEY", SHARED_MASTER_KEY),
            ("HAILWIRE_OPERATOR_TOKEN", SHARED_OPERATOR_TOKEN),
        ])
    }

    /// The token of the operator's calls.
    pub fn operator_token(&self) -> String {
        if !self.is_embedded() {
            return SHARED_OPERATOR_TOKEN.into();
        }
        fs::read_to_string(self.data.join("operator.token")).unwrap().trim().into()
    }

    /// Each file of its folder, or a dump of its database's rows.
    pub fn contents(&self) -> Vec<Vec<u8>> {
        match &self.own_database {
            Some(database) => vec![database.dump().into()],
            // A running relay may delete a file between the listing and the reading.
            None => files_under(&self.data).into_iter().flat_map(fs::read).collect(),
        }
    }

    /// Whether these bytes are anywhere in it, in use or not. A dump shows some in hexadecimal.
    pub async fn holds(&self, needle: impl AsRef<[u8]>) -> bool {
        let needle = needle.as_ref();
        let in_hex: String = needle.iter().map(|byte| format!("{byte:02x}")).collect();
        let is_in = |bytes: &[u8], form| memchr::memmem::find(bytes, form).is_some();
        self.contents().iter().any(|bytes| is_in(bytes, needle) || is_in(bytes, in_hex.as_bytes()))
    }
}

/// Every file under `folder`, at any depth.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
