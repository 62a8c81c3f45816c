//! Counts calls against the rates. The store counts those that must hold across nodes.

use std::time::Duration;

use hailwire_store::Charge;
use tokio::time::timeout;

use crate::Relay;
use crate::refusal::Result;

/// With the store's own deadline for the read that follows, this keeps within ten seconds.
const SHARED_COUNT_WAIT: Duration = Duration::from_millis(1500);

/// One use of the rate `$limit` by `$subject`, or `None` if that limit is off.
macro_rules! charge {
    ($relay:expr, $limit:ident, $subject:expr) => {
        $relay.limits().$limit.map(|rate| hailwire_store::Charge {
            limit: stringify!($limit),
            subject: $subject.into(),
            rate,
        })
    };
}
pub(crate) use charge;

impl Relay {
    /// Counts `charge` on this node alone.
    pub(crate) fn spend_locally(&self, charge: Option<Charge>) -> Result<()> {
        Ok(charge.map_or(Ok(()), |charge| self.local_rates.spend(charge, self.now()))?)
    }

    /// Counts `charge` across all nodes.
    pub(crate) async fn spend(&self, charge: Option<Charge>) -> Result<()> {
        let Some(charge) = charge else { return Ok(()) };
        match timeout(SHARED_COUNT_WAIT, self.store.spend(charge, self.now())).await {
            Ok(Ok(spending)) => Ok(spending?),
            // Reads go on when the store cannot write.
            _ => self.spend_locally(Some(charge)),
        }
    }
}
