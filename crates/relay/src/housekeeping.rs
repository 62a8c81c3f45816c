//! What the relay does by itself: erasing what has expired, and watching the disk.

use std::time::Duration;

use crate::Relay;
use crate::refusal::Result;

/// Expired mail must be gone within a minute, with time to spare for a slow sweep.
const SWEEP_GAP: Duration = Duration::from_secs(10);
/// Between measurements the relay counts what it writes, so this only has to notice other writers.
const DISK_GAP: Duration = Duration::from_secs(1);
/// Files are deleted and forgotten this many at a time.
const FILES_AT_ONCE: usize = 16;

impl Relay {
    pub(crate) fn start_housekeeping(&self) {
        self.measure_disk();
        self.repeat(DISK_GAP, |relay| async move { relay.measure_disk() });
        self.repeat(SWEEP_GAP, |relay| async move { relay.sweep().await });
    }

    /// Runs `chore` now and after every `gap` of real time, until the relay stops.
    pub(crate) fn repeat<F>(&self, gap: Duration, chore: fn(Self) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let relay = self.clone();
        self.spawn(async move {
            loop {
                chore(relay.clone()).await;
                tokio::time::sleep(gap).await;
            }
        });
    }

    /// Erases everything that has expired. A failure is logged, and left to the next sweep.
    pub async fn sweep(&self) {
        self.sweep_store().await;
        match self.sweep_files().await {
            Ok(0) => {}
            // Their records, which hold their names, leave the disk only with a sweep.
            Ok(_) => self.sweep_store().await,
            Err(_) => tracing::error!("could not erase expired files"),
        }
    }

    async fn sweep_store(&self) {
        if let Err(cause) = self.store.sweep(self.now()).await {
            tracing::error!(%cause, "could not erase expired data");
        }
    }

    /// Returns how many it erased.
    async fn sweep_files(&self) -> Result<usize> {
        let mut erased = 0;
        loop {
            let expired = self.store.expired_files(FILES_AT_ONCE, self.now()).await?;
            match self.erase_files(expired).await? {
                0 => return Ok(erased),
                more => erased += more,
            }
        }
    }
}
