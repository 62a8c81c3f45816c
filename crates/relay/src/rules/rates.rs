//! Counts calls against the rates. The store counts those that must hold across nodes.

use hailwire_store::Charge;

use crate::Relay;
use crate::refusal::Result;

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
        match self.store.spend(charge, self.now()).await {
            Ok(spending) => Ok(spending?),
            // Reads go on when the store cannot write.
            Err(_) => self.spend_locally(Some(charge)),
        }
    }
}
