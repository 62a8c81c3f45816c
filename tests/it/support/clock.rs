//! A clock that stands still until a test moves it.

use std::time::Duration;

use async_trait::async_trait;
use hailwire_protocol::Timestamp;
use hailwire_relay::Clock;
use tokio::sync::watch;

/// The relay's clock in a test.
pub struct TestClock(watch::Sender<Timestamp>);

impl TestClock {
    /// A clock that shows `start`.
    pub fn at(start: Timestamp) -> Self {
        Self(watch::Sender::new(start))
    }

    /// Moves on by `time`, and wakes whatever slept until then.
    pub fn advance(&self, time: Duration) {
        self.0.send_modify(|now| *now = *now + time);
    }
}

#[async_trait]
impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        *self.0.borrow()
    }

    async fn sleep_until(&self, deadline: Timestamp) {
        self.0.subscribe().wait_for(|now| *now >= deadline).await.unwrap();
    }
}
