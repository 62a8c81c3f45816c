//! A few connections for reads, which run on the runtime's blocking threads.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::schema;
use crate::{Result, StoreError, closed};

/// Enough that a slow read does not hold up the rest. Each has a small cache of its own.
const CONNECTIONS: u32 = 4;

pub struct Readers {
    database: PathBuf,
    idle: Arc<Mutex<Vec<Connection>>>,
    turns: Arc<Semaphore>,
}

impl Readers {
    pub fn new(database: PathBuf) -> Self {
        let turns = Arc::new(Semaphore::new(CONNECTIONS as usize));
        Self { database, idle: Arc::default(), turns }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await.map_err(|_| closed())?;
        let db = self.idle.lock().pop().ok_or_else(|| self.database.clone());
        let idle = self.idle.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let db = db.or_else(|database| connect(&database))?;
            let answer = read(&db);
            idle.lock().push(db);
            drop(turn);
            answer
        });
        reading.await.map_err(|cause| StoreError::Unavailable(cause.to_string()))?
    }

    pub fn is_closed(&self) -> bool {
        self.turns.is_closed()
    }

    /// Waits for the reads under way, and refuses later ones.
    pub async fn close(&self) {
        let _all_turns = self.turns.acquire_many(CONNECTIONS).await;
        self.turns.close();
        self.idle.lock().clear();
    }
}

fn connect(database: &std::path::Path) -> Result<Connection> {
    let db = schema::connect(database)?;
    db.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -1024")?;
    Ok(db)
}
