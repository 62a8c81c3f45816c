//! The one thread that writes. It commits whatever is waiting with one sync, then answers.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::batch::Batch;
use super::memory::Shared;
use super::sql::Sql;
use super::{rooms, schema};
use crate::{Result, StoreError, closed};

/// The most writes that wait. Nearly every connection may have one.
const LONGEST_QUEUE: usize = 16_384;
/// Callers are promised an answer within 10 seconds, even from a disk that hangs.
const LONGEST_WAIT: Duration = Duration::from_secs(9);
/// How often the rooms' signs of life are saved.
const TOUCH_INTERVAL: Duration = Duration::from_secs(1);
/// How long all writes wait for readers to leave the log, so that it can be emptied.
const SCRUB_WAIT: Duration = Duration::from_millis(20);

/// A write and whoever waits for it.
trait Job: Send {
    fn run(&mut self, batch: &mut Batch<'_>) -> Result<()>;
    fn is_awaited(&self) -> bool;
    fn answer(self: Box<Self>, commit: Result<()>);
}

struct Write<F, T> {
    write: F,
    outcome: Option<T>,
    caller: oneshot::Sender<Result<T>>,
}

impl<F: Fn(&mut Batch<'_>) -> Result<T> + Send, T: Send> Job for Write<F, T> {
    fn run(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        self.outcome = Some((self.write)(batch)?);
        Ok(())
    }

    fn is_awaited(&self) -> bool {
        !self.caller.is_closed()
    }

    fn answer(self: Box<Self>, commit: Result<()>) {
        let Self { outcome, caller, .. } = *self;
        caller.send(commit.and_then(|()| outcome.ok_or_else(closed))).ok();
    }
}

#[derive(Default)]
struct Waiting {
    jobs: VecDeque<Box<dyn Job>>,
    scrubs: Vec<oneshot::Sender<Result<bool>>>,
    handed_over: bool,
    closed: bool,
}

impl Waiting {
    fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.scrubs.is_empty()
    }
}

#[derive(Default)]
struct Queue {
    waiting: Mutex<Waiting>,
    bell: Condvar,
}

impl Queue {
    fn join(self: &Arc<Self>, add: impl FnOnce(&mut Waiting)) -> Result<()> {
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            return Err(closed());
        }
        if waiting.jobs.len() >= LONGEST_QUEUE {
            return Err(StoreError::Unavailable("too many writes are waiting".into()));
        }
        let is_first = waiting.is_empty();
        add(&mut waiting);
        drop(waiting);
        if is_first {
            tokio::spawn(Arc::clone(self).hand_over());
        }
        Ok(())
    }

    async fn hand_over(self: Arc<Self>) {
        // Requests that are ready run first and join the batch. A lone one waits for nothing.
        tokio::task::yield_now().await;
        let mut waiting = self.waiting.lock();
        waiting.handed_over = !waiting.is_empty();
        drop(waiting);
        self.bell.notify_one();
    }

    /// Takes all that waits, once it is handed over or at `deadline`.
    fn take(&self, deadline: Instant) -> Waiting {
        let mut waiting = self.waiting.lock();
        let is_idle = |waiting: &mut Waiting| !waiting.handed_over && !waiting.closed;
        self.bell.wait_while_until(&mut waiting, is_idle, deadline);
        let empty = Waiting { closed: waiting.closed, ..Waiting::default() };
        std::mem::replace(&mut waiting, empty)
    }
}

pub struct Writer {
    queue: Arc<Queue>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Writer {
    pub fn start(db: Connection, shared: Arc<Shared>) -> Result<Self> {
        let queue = Arc::<Queue>::default();
        // An earlier run may have left erased bytes in the log.
        let worker = Worker { db, shared, queue: queue.clone(), log_has_erased: true };
        let thread = thread::Builder::new().name("store-writer".into()).spawn(|| worker.work());
        let thread = thread.map_err(|cause| StoreError::Unavailable(cause.to_string()))?;
        Ok(Self { queue, thread: Mutex::new(Some(thread)) })
    }

    pub async fn write<T: Send + 'static>(
        &self,
        write: impl Fn(&mut Batch<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, answer) = oneshot::channel();
        let job = Box::new(Write { write, outcome: None, caller });
        self.queue.join(|waiting| waiting.jobs.push_back(job))?;
        wait_for(answer).await
    }

    /// Empties the log if it may hold erased bytes. Returns false if a reader was in the way.
    pub async fn scrub(&self) -> Result<bool> {
        let (caller, answer) = oneshot::channel();
        self.queue.join(|waiting| waiting.scrubs.push(caller))?;
        wait_for(answer).await
    }

    /// Finishes the waiting writes and closes the connection. Blocks.
    pub fn stop(&self) {
        self.queue.waiting.lock().closed = true;
        self.queue.bell.notify_one();
        if let Some(thread) = self.thread.lock().take() {
            thread.join().ok();
        }
    }
}

async fn wait_for<T>(answer: oneshot::Receiver<Result<T>>) -> Result<T> {
    in_time(async { answer.await.map_err(|_| closed())? }).await
}

/// Gives up on `work` when its caller has waited as long as was promised.
pub async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let too_late = |_| StoreError::Unavailable("the disk did not answer in time".into());
    tokio::time::timeout(LONGEST_WAIT, work).await.map_err(too_late)?
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Worker {
    db: Connection,
    shared: Arc<Shared>,
    queue: Arc<Queue>,
    log_has_erased: bool,
}

impl Worker {
    fn work(mut self) {
        let mut touches_due = Instant::now() + TOUCH_INTERVAL;
        loop {
            let Waiting { jobs, scrubs, closed, .. } = self.queue.take(touches_due);
            self.serve(jobs);
            for caller in scrubs {
                caller.send(self.scrub()).ok();
            }
            if closed || Instant::now() >= touches_due {
                if self.shared.rooms.lock().has_unsaved_touches() {
                    // After a failure they stay unsaved, and are tried again.
                    self.commit(rooms::save_touches).ok();
                }
                touches_due = Instant::now() + TOUCH_INTERVAL;
            }
            if closed {
                return;
            }
        }
    }

    fn serve(&mut self, mut jobs: VecDeque<Box<dyn Job>>) {
        while !jobs.is_empty() {
            let mut taken = Vec::with_capacity(jobs.len());
            let together = self.commit(|batch| {
                while let Some(mut job) = jobs.pop_front_if(|_| !batch.is_full()) {
                    if job.is_awaited() {
                        let ran = job.run(batch);
                        taken.push(job);
                        ran?;
                    }
                }
                Ok(())
            });
            if together.is_err() && taken.is_empty() {
                // No transaction could begin.
                jobs.drain(..).for_each(|job| job.answer(together.clone()));
            } else if together.is_err() && taken.len() > 1 {
                // Alone, only the write that is at fault fails.
                taken.into_iter().for_each(|job| self.serve([job].into()));
            } else {
                taken.into_iter().for_each(|job| job.answer(together.clone()));
            }
        }
    }

    fn commit(&mut self, fill: impl FnOnce(&mut Batch<'_>) -> Result<()>) -> Result<()> {
        let attempt = AssertUnwindSafe(|| Batch::commit(&self.db, &self.shared, fill));
        let panicked = |_| Err(StoreError::Unavailable("a write panicked".into()));
        match catch_unwind(attempt).unwrap_or_else(panicked) {
            Ok(committed) => {
                self.log_has_erased |= committed.has_erased;
                Ok(())
            }
            Err(cause) => {
                // The log may hold the bytes of a write that did not happen.
                self.log_has_erased = true;
                // A log that cannot grow starts over once all of it has reached the database.
                self.db.number("PRAGMA wal_checkpoint(PASSIVE)", []).ok();
                Err(cause)
            }
        }
    }

    fn scrub(&mut self) -> Result<bool> {
        if self.log_has_erased {
            self.db.busy_timeout(SCRUB_WAIT)?;
            let was_busy = self.db.number("PRAGMA wal_checkpoint(TRUNCATE)", []);
            self.db.busy_timeout(schema::LOCK_WAIT)?;
            self.log_has_erased = was_busy? != 0;
        }
        Ok(!self.log_has_erased)
    }
}
