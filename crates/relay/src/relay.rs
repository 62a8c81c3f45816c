//! A running relay: its parts, and the tasks that it owns.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hailwire_protocol::wire::Access;
use hailwire_protocol::{Limits, Timestamp};
use hailwire_store::{Change, RateTable, Store, StoreError};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::blobs::Blobs;
use crate::cache::Identities;
use crate::metrics::Metrics;
use crate::readiness::Readiness;
use crate::reading::Reading;
use crate::server::{Buffers, Connections};
use crate::vault::Vault;
use crate::waiting::{Topic, Waiters};
use crate::webhooks::Couriers;
use crate::{Clock, Config, Fetcher};

/// Why a relay cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The store was written under another master key.
    #[error(
        "the master key does not fit the stored data: put the old one in master.key or HAILWIRE_MASTER_KEY"
    )]
    WrongMasterKey,
    /// The place for files cannot be used.
    #[error("cannot use the file store: {0}")]
    Files(String),
}

/// A handle on a relay. Clones share it.
#[derive(Clone)]
pub struct Relay(Arc<Parts>);

/// What a relay is made of.
pub struct Parts {
    pub(crate) config: Config,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) vault: Vault,
    pub(crate) blobs: Blobs,
    pub(crate) identities: Identities,
    pub(crate) waiters: Waiters,
    /// The rates that each node counts for itself.
    pub(crate) local_rates: RateTable,
    pub(crate) connections: Connections,
    pub(crate) buffers: Buffers,
    pub(crate) reading: Reading,
    pub(crate) readiness: Readiness,
    pub(crate) metrics: Metrics,
    pub(crate) couriers: Couriers,
    pub(crate) spare_disk: AtomicU64,
    pub(crate) started_at: Timestamp,
    pub(crate) stopping: CancellationToken,
    pub(crate) tasks: TaskTracker,
    fetcher: Fetcher,
}

impl Deref for Relay {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Relay {
    /// Starts a relay on `store`. It answers through [`Relay::api`] and [`Relay::listen`].
    pub async fn start(
        config: Config,
        store: Arc<dyn Store>,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, StartError> {
        let vault = Vault::open(&*store, &config.master_key).await?;
        let blobs = Blobs::open(&config.files)?;
        if config.data_folder.is_none() {
            blobs.check_shared(&*store).await?;
        }
        let relay = Self(Arc::new(Parts {
            vault,
            blobs,
            fetcher: Fetcher::new(config.outbound_networks.clone(), Arc::clone(&config.resolver)),
            identities: Identities::default(),
            waiters: Waiters::default(),
            local_rates: RateTable::default(),
            connections: Connections::default(),
            buffers: Buffers::default(),
            reading: Reading::new(config.data_folder.is_some()),
            readiness: Readiness::default(),
            metrics: Metrics::default(),
            couriers: Couriers::default(),
            spare_disk: AtomicU64::new(0),
            started_at: clock.now(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            config,
            store,
            clock,
        }));
        let parts = Arc::downgrade(&relay.0);
        relay.store.observe(Arc::new(move |change| {
            if let Some(parts) = parts.upgrade() {
                parts.heed(change);
            }
        }));
        relay.start_housekeeping();
        relay.start_webhooks();
        Ok(relay)
    }

    /// Answers parked calls, ends every task and closes the store.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.waiters.wake_all();
        self.tasks.close();
        self.tasks.wait().await;
        self.store.close().await;
    }

    /// Runs `task` until it ends or the relay stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(task));
    }

    /// A token that is cancelled when the relay begins to stop.
    pub fn stopping(&self) -> CancellationToken {
        self.stopping.child_token()
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.config.limits
    }

    /// Who may use the relay.
    pub fn access(&self) -> Access {
        self.config.access.access()
    }

    /// The HTTP client for URLs that users supply.
    pub fn fetcher(&self) -> &Fetcher {
        &self.fetcher
    }

    /// A secret that is the same on every node and after every restart, and differs by `label`.
    pub fn derive_secret(&self, label: &str) -> [u8; 32] {
        self.vault.derive(label)
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }
}

impl Parts {
    fn heed(&self, change: Change) {
        match change {
            Change::Mail(agent) => self.waiters.wake(Topic::Inbox(agent)),
            Change::Room(room) => self.waiters.wake(Topic::Room(room)),
            Change::Agent(agent) => {
                self.identities.forget(agent);
                self.waiters.wake(Topic::Inbox(agent));
            }
            Change::Unknown => {
                self.identities.forget_all();
                self.waiters.wake_all();
            }
        }
    }
}
