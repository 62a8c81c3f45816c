//! Parked calls. Each subscribes, then reads the store, then sleeps, in a loop: a wake-up is only
//! a hint to look again.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use hailwire_protocol::wire::Whole;
use hailwire_protocol::{ErrorCode, Timestamp};
use hailwire_store::{AgentId, RoomKey};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::Relay;
use crate::refusal::{Refusal, Result, SOON};

/// What can be waited on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// An agent's mail and standing.
    Inbox(AgentId),
    Room(RoomKey),
}

/// Everyone who is waiting on this node.
#[derive(Default)]
pub(crate) struct Waiters {
    topics: Mutex<HashMap<Topic, Listeners>>,
    parked: AtomicUsize,
}

#[derive(Default)]
struct Listeners {
    signal: watch::Sender<()>,
    subscribed: usize,
    parked: usize,
}

impl Waiters {
    pub(crate) fn wake(&self, topic: Topic) {
        if let Some(listeners) = self.topics.lock().get(&topic) {
            listeners.signal.send_replace(());
        }
    }

    pub(crate) fn wake_all(&self) {
        self.topics.lock().values().for_each(|listeners| listeners.signal.send_replace(()));
    }

    /// How many callers hold a place.
    pub(crate) fn parked(&self) -> usize {
        self.parked.load(Relaxed)
    }
}

/// Hears every wake-up for one topic from the moment that it is made.
pub(crate) struct Subscription {
    relay: Relay,
    topic: Topic,
    signal: watch::Receiver<()>,
    holds_place: bool,
}

impl Subscription {
    pub(crate) fn new(relay: &Relay, topic: Topic) -> Self {
        let mut topics = relay.waiters.topics.lock();
        let listeners = topics.entry(topic).or_default();
        listeners.subscribed += 1;
        let signal = listeners.signal.subscribe();
        Self { relay: relay.clone(), topic, signal, holds_place: false }
    }

    /// Counts this subscriber against the limits on waiting, if it is not yet counted.
    pub(crate) fn take_place(&mut self) -> Result<()> {
        if self.holds_place {
            return Ok(());
        }
        let (waiters, limits) = (&self.relay.waiters, self.relay.limits());
        let mut topics = waiters.topics.lock();
        let listeners = topics.entry(self.topic).or_default();
        if let Some(most) = limits.agent_waits.filter(|most| listeners.parked >= *most) {
            let message = format!("{most} calls already wait here (limit `agent_waits`): end some");
            return Err(ErrorCode::RateLimited.because(message).retry_after(SOON).into());
        }
        if waiters.parked() >= limits.waits {
            let most = limits.waits;
            return Err(Refusal::unavailable(format!(
                "the relay holds {most} waiting calls (limit `waits`): try again, or ask without waiting"
            )));
        }
        listeners.parked += 1;
        waiters.parked.fetch_add(1, Relaxed);
        self.holds_place = true;
        Ok(())
    }

    /// Sleeps until a wake-up, and then returns true, or until `deadline`.
    pub(crate) async fn sleep_until(&mut self, deadline: Timestamp) -> bool {
        tokio::select! {
            biased;
            _ = self.signal.changed() => true,
            () = self.relay.clock.sleep_until(deadline) => false,
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let waiters = &self.relay.waiters;
        let mut topics = waiters.topics.lock();
        let listeners = topics.entry(self.topic).or_default();
        listeners.subscribed -= 1;
        listeners.parked -= usize::from(self.holds_place);
        waiters.parked.fetch_sub(usize::from(self.holds_place), Relaxed);
        if listeners.subscribed == 0 {
            topics.remove(&self.topic);
        }
    }
}

/// One call's wait.
pub(crate) struct Wait {
    subscription: Subscription,
    length: Duration,
    deadline: Timestamp,
    is_over: bool,
}

impl Wait {
    /// Begins a wait of `millis`, or of the `room_wait` limit if that is less.
    pub(crate) fn begin(relay: &Relay, topic: Topic, millis: Option<Whole>) -> Self {
        let asked = Duration::from_millis(millis.map_or(0, |millis| millis.0));
        let length = asked.min(relay.limits().room_wait.duration());
        let subscription = Subscription::new(relay, topic);
        Self { subscription, length, deadline: relay.now() + length, is_over: length.is_zero() }
    }

    /// Sleeps until it is worth looking again, at the latest until `look_at`.
    /// Returns false, without sleeping, when the caller is to be answered with what there is.
    pub(crate) async fn park(&mut self, look_at: Option<Timestamp>) -> Result<bool> {
        let relay = &self.subscription.relay;
        if self.is_over || relay.is_stopping() {
            return Ok(false);
        }
        // A clock that steps back must not stretch the wait.
        self.deadline = self.deadline.min(relay.now() + self.length);
        let until = look_at.map_or(self.deadline, |look_at| look_at.min(self.deadline));
        self.subscription.take_place()?;
        let was_woken = self.subscription.sleep_until(until).await;
        let ended_at = if was_woken { self.subscription.relay.now() } else { until };
        self.is_over = ended_at >= self.deadline;
        Ok(true)
    }
}
