//! Finds out whether the store can write, by writing. Anyone may ask, so askers share the writes.

use std::time::Duration;

use hailwire_store::StoreError;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::Relay;
use crate::refusal::{Refusal, Result};

/// The least time between two probes, each of which is a synced write.
const PROBE_GAP: Duration = Duration::from_millis(100);

/// When the last probe ended, and how.
#[derive(Default)]
pub(crate) struct Readiness(Mutex<Option<(Instant, Result<(), StoreError>)>>);

impl Relay {
    /// Answers from a probe that ended after this call began, so never from the past.
    pub(crate) async fn check_ready(&self) -> Result<()> {
        if self.is_stopping() {
            return Err(Refusal::unavailable("the relay is shutting down"));
        }
        self.measure_disk();
        self.claim_disk(0)?;
        let asked_at = Instant::now();
        let mut last = self.readiness.0.lock().await;
        match &*last {
            Some((ended_at, outcome)) if *ended_at > asked_at => return Ok(outcome.clone()?),
            Some((ended_at, _)) => sleep_until(*ended_at + PROBE_GAP).await,
            None => {}
        }
        let outcome = self.store.check_writable().await;
        *last = Some((Instant::now(), outcome.clone()));
        Ok(outcome?)
    }
}
