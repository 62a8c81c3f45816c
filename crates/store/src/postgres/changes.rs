//! News of changes, as writers spread it.
//!
//! A write records its changes in a table, in its own transaction, so no crash can lose them.
//! `NOTIFY` holds a global lock through a commit, so it comes afterwards and says only "look".

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicI64, Ordering};

use hailwire_protocol::Sha256;
use parking_lot::RwLock;
use tokio::sync::Notify;
use tokio_postgres::Row;

use super::statement::{Statement, sql};
use crate::{AgentId, Change, Observer};

pub(super) struct Changes {
    observer: RwLock<Option<Observer>>,
    /// Marks the records that this node's observer hears of directly.
    origin: AtomicI64,
    /// Signalled when the other nodes should look.
    pub announced: Notify,
}

impl Default for Changes {
    fn default() -> Self {
        Self { observer: None.into(), origin: random_number().into(), announced: Notify::new() }
    }
}

pub(super) fn random_number() -> i64 {
    RandomState::new().hash_one(()).cast_signed()
}

impl Changes {
    pub fn observe(&self, observer: Observer) {
        *self.observer.write() = Some(observer);
    }

    /// Tells this node's observer.
    pub fn tell(&self, changes: impl IntoIterator<Item = Change>) {
        if let Some(observer) = &*self.observer.read() {
            changes.into_iter().for_each(&**observer);
        }
    }

    /// The statement that records `changes` for the other nodes.
    pub fn record(&self, changes: &[Change]) -> Statement<'static> {
        let (mut inboxes, mut agents, mut rooms) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes {
            match change {
                Change::Mail(agent) => inboxes.push(agent.0),
                Change::Agent(agent) => agents.push(agent.0),
                Change::Room(key) => rooms.push(key.0.to_vec()),
                Change::Unknown => {}
            }
        }
        sql("INSERT INTO changes (origin, inboxes, agents, rooms) VALUES ($1, $2, $3, $4)")
            .bind(self.origin.load(Ordering::SeqCst))
            .bind(inboxes)
            .bind(agents)
            .bind(rooms)
            .only_if(!changes.is_empty())
    }

    /// Spreads the news of changes that have been committed.
    pub fn announce(&self, changes: &[Change]) {
        if !changes.is_empty() {
            self.tell(changes.iter().copied());
            self.announced.notify_one();
        }
    }

    /// Spreads the news of changes whose commit was not answered. If it lands later still, its
    /// record has a former origin, and is passed on like another node's.
    pub fn doubt(&self, changes: &[Change]) {
        self.origin.store(random_number(), Ordering::SeqCst);
        self.announce(changes);
    }

    /// Tells the observer of a record, unless it has heard of it directly.
    pub fn pass_on(&self, record: &Row) {
        let origin: Option<i64> = record.get("origin");
        if origin.is_some_and(|origin| origin != self.origin.load(Ordering::SeqCst)) {
            let ids = |column| record.get::<_, Vec<i64>>(column).into_iter().map(AgentId);
            let rooms = record.get::<_, Vec<&[u8]>>("rooms").into_iter();
            self.tell(ids("agents").map(Change::Agent));
            self.tell(ids("inboxes").map(Change::Mail));
            self.tell(rooms.flat_map(TryInto::try_into).map(Sha256).map(Change::Room));
        }
    }
}
