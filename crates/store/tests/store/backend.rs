//! The stores on which every story of `behaviour` is told.

use std::sync::Arc;

use hailwire_store::{Pace, PostgresStore, SqliteStore, Store};
use hailwire_test_postgres::Database;
use tempfile::TempDir;

use crate::world::World;

/// Indexes on disk after every few messages, so that small stories cross the watermark.
pub const HURRIED: Pace = Pace { stretch: 3, slice: 2 };

/// An empty place for a store, which lasts as long as this does.
#[derive(Debug)]
pub enum Backend {
    Sqlite(TempDir, Pace),
    Postgres(Database),
    /// A database that outlives this, and that other nodes may share.
    PostgresAt(String),
}

impl Backend {
    async fn all() -> Vec<Self> {
        let sqlite = |pace| Self::Sqlite(TempDir::new().unwrap(), pace);
        let postgres = Database::create().map(Self::Postgres);
        [sqlite(Pace::default()), sqlite(HURRIED)].into_iter().chain(postgres).collect()
    }

    pub async fn open(&self) -> Arc<dyn Store> {
        match self {
            Self::Sqlite(dir, pace) => {
                Arc::new(SqliteStore::open_paced(dir.path(), *pace).unwrap())
            }
            Self::Postgres(database) => connect(&database.url()).await,
            Self::PostgresAt(url) => connect(url).await,
        }
    }
}

async fn connect(url: &str) -> Arc<dyn Store> {
    Arc::new(PostgresStore::connect(url).await.unwrap())
}

pub async fn on_every_store(story: impl AsyncFn(&mut World)) {
    for backend in Backend::all().await {
        println!("on {backend:?}");
        let mut world = World::on(backend).await;
        story(&mut world).await;
        world.store.close().await;
    }
}
