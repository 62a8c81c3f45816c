//! Turns at the reads whose results can be many megabytes, so that such results cannot pile up
//! faster than they are counted and sent.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use hailwire_store::{Result, StoreError};
use tokio::sync::Semaphore;

use crate::waiting::Topic;

/// The embedded store reads no more at once anyway.
const LOCAL_TURNS: usize = 4;
/// A database across a network spends most of a read in waiting.
const REMOTE_TURNS: usize = 12;
/// Readers share lanes, so that those need no table. A collision only costs a short wait.
const LANES: usize = 1024;
/// Behind a store that hangs, callers are refused instead of waiting for each read to fail in turn.
const LONGEST_QUEUEING: Duration = Duration::from_secs(8);

pub(crate) struct Reading {
    turns: Semaphore,
    /// One reader's calls queue in its lane, and so do not stand before everyone else's.
    lanes: Box<[Semaphore]>,
    spread: RandomState,
}

impl Reading {
    pub(crate) fn new(store_is_local: bool) -> Self {
        Self {
            turns: Semaphore::new(if store_is_local { LOCAL_TURNS } else { REMOTE_TURNS }),
            lanes: (0..LANES).map(|_| Semaphore::new(1)).collect(),
            spread: RandomState::new(),
        }
    }

    /// Runs `read` when it is `reader`'s turn.
    pub(crate) async fn in_turn<T>(
        &self,
        reader: Topic,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let lane = &self.lanes[self.spread.hash_one(reader) as usize % LANES];
        let queue = async { (lane.acquire().await, self.turns.acquire().await) };
        let _turn = tokio::time::timeout(LONGEST_QUEUEING, queue)
            .await
            .map_err(|_| StoreError::Unavailable("too many reads are waiting".into()))?;
        read.await
    }
}
