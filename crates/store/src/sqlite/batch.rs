//! One transaction, and the changes to memory that are published if it commits.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use hailwire_protocol::Timestamp;
use rusqlite::Connection;

use super::contents::Edits;
use super::index::Recent;
use super::memory::{Memory, Shared, Totals};
use super::roll::Member;
use super::rooms::StagedRooms;
use super::sql::Sql;
use crate::{AgentId, Change, Charge, Result, Spending};

/// A batch takes no more once it has written or erased this much, so that it ends soon.
const FULL_BYTES: usize = 4 << 20;
/// Nor after this many messages, each of which looks for its key among those before it.
const FULL_MAIL: usize = 512;

/// A transaction under way. Its writes see those before them: on disk, and in `staged`.
pub struct Batch<'a> {
    pub db: &'a Connection,
    pub shared: &'a Shared,
    /// As of the last commit. Only the writer changes it, so holding it keeps nobody waiting.
    pub memory: &'a Memory,
    pub staged: &'a mut Staged,
}

/// A change to memory that no later write of its batch needs to see.
type Deferred = Box<dyn FnOnce(&mut Memory)>;

/// What a batch has done that is not yet in memory.
pub struct Staged {
    pub mail: Vec<Recent>,
    pub acked: BTreeSet<i64>,
    pub mail_bytes: Edits,
    pub payload_bytes: Edits,
    pub totals: Totals,
    pub rooms: StagedRooms,
    pub changes: Vec<Change>,
    /// Whether the log will hold bytes that must not outlive the next sweep.
    pub has_erased: bool,
    charges: Vec<Charge>,
    members: BTreeMap<AgentId, Member>,
    deferred: Vec<Deferred>,
}

pub struct Committed {
    pub has_erased: bool,
}

impl Batch<'_> {
    /// Runs `fill` in a transaction. If that or the commit fails, nothing has changed.
    pub fn commit(
        db: &Connection,
        shared: &Shared,
        fill: impl FnOnce(&mut Batch<'_>) -> Result<()>,
    ) -> Result<Committed> {
        let memory = shared.memory.read();
        let mut staged = Staged::new(&memory);
        let written = Batch { db, shared, memory: &memory, staged: &mut staged }.write(fill);
        drop(memory);
        if written.is_err() {
            staged.charges.iter().for_each(|charge| shared.rates.refund(*charge));
        }
        written.map(|()| staged.publish(shared))
    }

    fn write(mut self, fill: impl FnOnce(&mut Batch<'_>) -> Result<()>) -> Result<()> {
        let _rollback = RollBack(self.db);
        self.db.run("BEGIN IMMEDIATE", [])?;
        fill(&mut self)?;
        self.staged.mail_bytes.flush(self.db)?;
        self.staged.payload_bytes.flush(self.db)?;
        self.staged.rooms.flush(self.db)?;
        if self.staged.totals != self.memory.totals {
            self.staged.totals.save(self.db)?;
        }
        self.db.run("COMMIT", []).map(drop)
    }

    pub fn is_full(&self) -> bool {
        let Staged { mail, mail_bytes, payload_bytes, .. } = &*self.staged;
        mail_bytes.edited() + payload_bytes.edited() >= FULL_BYTES || mail.len() >= FULL_MAIL
    }

    pub fn member(&self, agent: AgentId) -> Result<&Member> {
        self.staged.members.get(&agent).map_or_else(|| self.memory.roll.member(agent), Ok)
    }

    pub fn member_mut(&mut self, agent: AgentId) -> Result<&mut Member> {
        Ok(match self.staged.members.entry(agent) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(*self.memory.roll.member(agent)?),
        })
    }

    pub fn set_member(&mut self, agent: AgentId, member: Member) {
        self.staged.members.insert(agent, member);
    }

    /// Counts `charge` if its rate allows, and takes it back if the batch fails.
    pub fn spend(&mut self, charge: Charge, now: Timestamp) -> Spending {
        self.shared.rates.spend(charge, now).inspect(|()| self.staged.charges.push(charge))
    }

    pub fn after_commit(&mut self, change: impl FnOnce(&mut Memory) + 'static) {
        self.staged.deferred.push(Box::new(change));
    }
}

impl Staged {
    fn new(memory: &Memory) -> Self {
        Self {
            mail: Vec::new(),
            acked: BTreeSet::new(),
            mail_bytes: Edits::new(memory.mail_bytes),
            payload_bytes: Edits::new(memory.payload_bytes),
            totals: memory.totals,
            rooms: StagedRooms::default(),
            changes: Vec::new(),
            charges: Vec::new(),
            has_erased: false,
            members: BTreeMap::new(),
            deferred: Vec::new(),
        }
    }

    fn publish(self, shared: &Shared) -> Committed {
        let mut memory = shared.memory.write();
        memory.totals = self.totals;
        memory.mail_bytes = self.mail_bytes.end();
        memory.payload_bytes = self.payload_bytes.end();
        self.members.into_iter().for_each(|(agent, member)| memory.roll.set(agent, member));
        self.mail.into_iter().for_each(|message| memory.add_mail(message));
        self.acked.into_iter().for_each(|id| memory.tail.acknowledge(id));
        self.deferred.into_iter().for_each(|change| change(&mut memory));
        drop(memory);
        self.rooms.publish(shared);
        if let Some(observer) = shared.observer.read().as_deref() {
            self.changes.into_iter().for_each(observer);
        }
        Committed { has_erased: self.has_erased }
    }
}

/// Ends a transaction that did not commit. SQLite has done so itself after some failures.
struct RollBack<'a>(&'a Connection);

impl Drop for RollBack<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            self.0.execute_batch("ROLLBACK").ok();
        }
    }
}
