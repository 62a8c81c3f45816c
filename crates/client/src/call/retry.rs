//! When a failed call is tried again, and after how long.

use std::time::Duration;

use hailwire_protocol::ErrorCode;
use tokio::time::{Instant, sleep};

use crate::{Client, Error, Result};

/// Short, because a dropped connection is usually back at once.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
/// Bounds how late a waiter notices that its relay is back.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Enough for a relay to restart.
const OUTAGE: Duration = Duration::from_secs(20);
/// A relay that has never answered is more likely a wrong URL than a restart.
const FIRST_CONTACT: Duration = Duration::from_secs(3);

/// A pause before a call is repeated.
#[derive(Debug)]
pub struct Retry {
    /// What went wrong.
    pub error: Error,
    /// How long the client now waits.
    pub pause: Duration,
    /// How many times in a row the call has failed.
    pub failures: u32,
}

/// The pauses between the tries of one call.
pub(super) struct Backoff<'a> {
    client: &'a Client,
    first_failure: Option<Instant>,
    failures: u32,
}

impl<'a> Backoff<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, first_failure: None, failures: 0 }
    }

    /// Sleeps until it is time for another try, or gives `error` back if there is to be none.
    pub async fn pause(&mut self, error: Error) -> Result<()> {
        let doubled = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.failures));
        // Spread out, so that a restarted relay is not met by all its clients at once.
        let backoff = doubled.min(LONGEST_PAUSE).mul_f64(rand::random_range(0.5..=1.0));
        let pause = error.retry_after().map_or(backoff, |asked| asked.max(backoff));
        let waited = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        if !error.is_transient() || waited.saturating_add(pause) > self.patience_for(&error) {
            return Err(error);
        }
        self.failures = self.failures.saturating_add(1);
        if let Some(observer) = &self.client.on_retry {
            observer(&Retry { error, pause, failures: self.failures });
        }
        sleep(pause).await;
        Ok(())
    }

    fn patience_for(&self, error: &Error) -> Duration {
        let patience = self.client.patience;
        if patience == Duration::MAX || error.is(ErrorCode::RateLimited) {
            patience
        } else {
            patience.min(if self.client.link.has_answered() { OUTAGE } else { FIRST_CONTACT })
        }
    }
}
