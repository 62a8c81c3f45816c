//! Waits that outlast one request, a dropped connection and a restart of the relay.

use std::time::Duration;

use hailwire_protocol::wire::Whole;
use tokio::time::{Instant, sleep_until, timeout};

use super::lost;
use crate::{Client, Result};

/// What one request asks the relay to wait: above the poll gap, and below proxies' idle limits.
const PARK: Duration = Duration::from_secs(25);
/// Keeps a relay that answers waits at once, as while it shuts down, from being hammered.
const LEAST_GAP: Duration = Duration::from_millis(100);
/// What the first look may take even in a shorter wait, so that mail already there is found.
const FIRST_LOOK: Duration = Duration::from_secs(5);

/// `wait` as a query gives it.
pub(crate) fn millis(wait: Duration) -> Whole {
    Whole(wait.as_millis().try_into().unwrap_or(u64::MAX))
}

/// A look at the relay that can be repeated, and dropped halfway, without losing anything.
pub(crate) trait Lookout: Send {
    type Found: Send;

    /// Looks once, letting the relay hold the request for `wait`.
    fn look(
        &mut self,
        client: &Client,
        wait: Duration,
    ) -> impl Future<Output = Result<Option<Self::Found>>> + Send;
}

impl Client {
    /// Looks until something is found. Only an error that time cannot cure ends it.
    pub(crate) async fn park<L: Lookout>(&self, lookout: &mut L) -> Result<L::Found> {
        let tireless = self.clone().with_patience(Duration::MAX);
        loop {
            let began = Instant::now();
            if let Some(found) = lookout.look(&tireless, PARK).await? {
                return Ok(found);
            }
            sleep_until(began + LEAST_GAP).await;
        }
    }

    /// As [`Client::park`], giving up after `limit`. However short that is, one whole look is made.
    pub(crate) async fn park_for<L: Lookout>(
        &self,
        lookout: &mut L,
        limit: Duration,
    ) -> Result<Option<L::Found>> {
        let began = Instant::now();
        if limit.is_zero() {
            return lookout.look(self, Duration::ZERO).await;
        }
        let hasty = self.clone().with_patience(limit.min(self.patience));
        let first = timeout(limit.max(FIRST_LOOK), lookout.look(&hasty, Duration::ZERO)).await;
        let outage = match first.map_err(|_| lost(self.url(), "it did not answer in time"))? {
            Ok(None) => None,
            Err(error) if error.is_transient() => Some(error),
            settled => return settled,
        };
        match (timeout(limit.saturating_sub(began.elapsed()), self.park(lookout)).await, outage) {
            (Ok(found), _) => found.map(Some),
            // "Nothing came" would be a guess about a relay that was never heard from.
            (Err(_), Some(outage)) if !self.link.has_answered() => Err(outage),
            (Err(_), _) => Ok(None),
        }
    }
}
