//! Moving the tail's indexes to disk, one short write at a time.
//!
//! Only the last write moves the watermark and the counts, so a pass that is cut short at any
//! point has changed nothing that is read, and the next starts over.

use std::collections::BTreeMap;

use hailwire_protocol::Timestamp;

use super::runs::{self, Run};
use super::{List, Tail, keys};
use crate::sqlite::batch::Batch;
use crate::sqlite::sql::Sql;
use crate::sqlite::{SqliteStore, roll, scores, writer};
use crate::{AgentId, Result, hour_of};

/// Sends wait once the tail is this many stretches long, which bounds its memory.
const LONGEST_TAIL: usize = 4;

/// How indexing and expiry share the writer with requests.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    /// How many messages gather in memory before they are indexed on disk. A pass rewrites most
    /// pages of the index of send keys, so it has to be shared among many.
    pub stretch: usize,
    /// How many rows one step adds or removes. Requests wait for one step at most.
    pub slice: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self { stretch: 65_536, slice: 1024 }
    }
}

/// A run that is yet to be written. Whether its mail is acknowledged is looked up only then.
struct PlannedRun {
    id: i64,
    list: List,
    messages: Vec<i64>,
}

/// The slices that index the tail as it was when the pass began.
struct Plan {
    through: i64,
    runs: Vec<Vec<PlannedRun>>,
    keys: Vec<Vec<[i64; 2]>>,
    keys_until: Timestamp,
}

impl SqliteStore {
    /// Runs a write that adds to the tail. Starts a pass if one is due, and waits for it if the
    /// tail has outgrown its bound.
    pub(in crate::sqlite) async fn append<T: Send + 'static>(
        &self,
        write: impl Fn(&mut Batch<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let stretch = self.0.pace.stretch;
        let length = self.0.shared.memory.read().tail.messages().len();
        // In a task of its own, so that no sender who gives up takes the pass with it.
        if length >= stretch
            && let Ok(turn) = self.0.indexing.clone().try_lock_owned()
        {
            let store = self.clone();
            tokio::spawn(async move {
                if let Err(cause) = store.index().await {
                    tracing::debug!(%cause, "indexing stopped, and starts over with the next send");
                }
                drop(turn);
            });
        }
        if length >= stretch * LONGEST_TAIL {
            let after_a_pass = async {
                self.index_if(|tail| tail.messages().len() >= stretch * LONGEST_TAIL).await?;
                self.write(write).await
            };
            // Boxed, so that every other send does not carry this future's size.
            return Box::pin(writer::in_time(after_a_pass)).await;
        }
        self.write(write).await
    }

    /// Indexes the whole tail if, once no other pass is under way, it `is_due`.
    pub(in crate::sqlite) async fn index_if(&self, is_due: impl Fn(&Tail) -> bool) -> Result<()> {
        let _turn = self.0.indexing.lock().await;
        let is_due = is_due(&self.0.shared.memory.read().tail);
        if is_due { self.index().await } else { Ok(()) }
    }

    async fn index(&self) -> Result<()> {
        let slice = self.0.pace.slice;
        let Plan { through, runs, keys, keys_until } = loop {
            if let Some(plan) = self.write(move |batch| begin(batch, slice)).await? {
                break plan;
            }
        };
        for slice in runs {
            self.write(move |batch| add_runs(batch, &slice)).await?;
        }
        for slice in keys {
            self.write(move |batch| keys::add_slice(batch.db, &slice, keys_until)).await?;
        }
        self.write(move |batch| finish(batch, through)).await
    }
}

/// Plans a pass, unless the last step of one whose caller stopped waiting is in this very batch.
fn begin(batch: &mut Batch<'_>, slice: usize) -> Result<Option<Plan>> {
    let tail = &batch.memory.tail;
    if batch.db.number("SELECT watermark FROM totals", [])? != tail.watermark() {
        return Ok(None);
    }
    let mut id = Run::last_id_for(tail.watermark());
    batch.db.run("DELETE FROM runs WHERE id > ?", [id])?;

    let (mut runs, mut cost) = (Vec::<Vec<_>>::new(), usize::MAX);
    for (list, messages) in tail.lists() {
        for messages in messages.chunks(runs::LONGEST.min(slice)) {
            if cost >= slice {
                runs.push(Vec::new());
                cost = 0;
            }
            id += 1;
            cost += runs::cost(messages.len());
            let last = runs.len() - 1;
            runs[last].push(PlannedRun { id, list: *list, messages: messages.to_vec() });
        }
    }
    let keys: Vec<_> = tail.keys().iter().copied().collect();
    let untils = tail.messages().iter().map(|message| message.remembered_until);
    Ok(Some(Plan {
        through: tail.last_id(),
        runs,
        keys: keys.chunks(slice).map(<[_]>::to_vec).collect(),
        keys_until: untils.max().unwrap_or_default(),
    }))
}

fn add_runs(batch: &mut Batch<'_>, slice: &[PlannedRun]) -> Result<()> {
    slice.iter().try_for_each(|PlannedRun { id, list, messages }| {
        let entries = messages.iter().map(|message| {
            let mut entry = batch.memory.tail.entry(*message);
            entry.acked = list.is_inbox() && (entry.acked || batch.staged.acked.contains(message));
            entry
        });
        Run { id: *id, list: *list, first_id: messages[0], entries: entries.collect() }
            .save(batch.db)
    })
}

/// Moves the watermark, and with it the counts that memory has kept for the tail.
fn finish(batch: &mut Batch<'_>, through: i64) -> Result<()> {
    let tail = &batch.memory.tail;
    let stretch = &tail.messages()[..(through - tail.watermark()) as usize];
    let mut weights = BTreeMap::<AgentId, i64>::new();
    let mut hours = BTreeMap::<Timestamp, (i64, Vec<_>)>::new();
    for message in stretch {
        *weights.entry(message.entry.sender).or_default() += message.weight;
        let (counted, routes) = hours.entry(hour_of(message.created_at)).or_default();
        *counted += i64::from(message.counts_in_totals);
        routes.push(message.entry.route());
    }
    for (sender, weight) in weights {
        roll::save_weight(batch.db, sender, weight)?;
    }
    for (hour, (counted, routes)) in hours {
        scores::add(batch, hour, &routes)?;
        batch.db.run("UPDATE totals SET mail = mail + ?", [counted])?;
        batch.db.run(
            "INSERT INTO traffic SELECT ?1, ?2 WHERE ?2 > 0
             ON CONFLICT DO UPDATE SET messages = messages + ?2",
            [hour.0, counted],
        )?;
    }
    batch.db.run("UPDATE totals SET watermark = ?", [through])?;
    batch.after_commit(move |memory| memory.tail.advance(through));
    Ok(())
}
