//! Gathers sends into batches, each of which is one transaction.
//!
//! A lone send leaves at once. Those that arrive while a batch is out wait for it and leave
//! together, because a large batch costs the database far less per message. A further lane opens
//! only when that wait grows long, as it does with a distant standby or a contended inbox.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{RwLock, Semaphore, mpsc, oneshot};
use tokio::task::{JoinSet, yield_now};
use tokio::time::timeout;

use super::sending;
use super::session::{DEADLINE, Database, too_slow};
use crate::{NewMessage, Result, Sending, closed};

/// Batches under way at once. It leaves most of the pool to other operations.
const LANES: u32 = 4;
/// How long sends wait for the batches under way before they open another lane.
const PATIENCE: Duration = Duration::from_millis(10);
/// Each send takes two locks, and PostgreSQL's table of them has some 6,000 places by default.
const BATCH_SENDS: usize = 96;
/// Keeps a batch of large messages from holding its locks for long.
const BATCH_BYTES: usize = 4 << 20;
/// Sends that wait for a lane. Further ones wait with their callers, under the same deadline.
const QUEUE: usize = 1024;

type Job = (NewMessage, oneshot::Sender<Result<Sending>>);

pub(super) struct Lanes {
    /// Each send holds it for reading, so that closing can wait for them all.
    queue: RwLock<Option<mpsc::Sender<Job>>>,
}

impl Lanes {
    pub fn start(database: Arc<Database>, tasks: &mut JoinSet<()>) -> Self {
        let (queue, jobs) = mpsc::channel(QUEUE);
        tasks.spawn(dispatch(database, jobs));
        Self { queue: Some(queue).into() }
    }

    pub async fn send(&self, message: NewMessage) -> Result<Sending> {
        let queue = self.queue.try_read().map_err(|_| closed())?;
        let queue = queue.as_ref().ok_or_else(closed)?;
        let (reply, answer) = oneshot::channel();
        let sending = async {
            queue.send((message, reply)).await.map_err(|_| closed())?;
            answer.await.map_err(|_| closed())?
        };
        timeout(DEADLINE, sending).await.map_err(|_| too_slow())?
    }

    pub async fn close(&self) {
        self.queue.write().await.take();
    }
}

async fn dispatch(database: Arc<Database>, mut jobs: mpsc::Receiver<Job>) {
    let lanes = Arc::new(Semaphore::new(LANES as usize));
    while let Some(first) = jobs.recv().await {
        if jobs.len() < BATCH_SENDS {
            drop(timeout(PATIENCE, lanes.acquire_many(LANES)).await);
        }
        let Ok(lane) = Arc::clone(&lanes).acquire_owned().await else { return };
        gather(&jobs).await;
        let (batch, database) = (fill(first, &mut jobs), Arc::clone(&database));
        tokio::spawn(async move {
            deliver(&database, batch).await;
            drop(lane);
        });
    }
}

/// Lets the requests that are ready to run join the batch, for as long as more keep coming.
async fn gather(jobs: &mpsc::Receiver<Job>) {
    let mut gathered = None;
    while jobs.len() < BATCH_SENDS && gathered.replace(jobs.len()) != Some(jobs.len()) {
        yield_now().await;
    }
}

fn fill(first: Job, jobs: &mut mpsc::Receiver<Job>) -> Vec<Job> {
    let waiting = std::iter::once(first).chain(std::iter::from_fn(|| jobs.try_recv().ok()));
    let (mut batch, mut bytes) = (Vec::new(), 0);
    // A send whose caller has given up is dropped, so that an outage leaves no backlog.
    for job in waiting.filter(|(_, reply)| !reply.is_closed()) {
        bytes += job.0.proof.request.len();
        batch.push(job);
        if batch.len() == BATCH_SENDS || bytes >= BATCH_BYTES {
            break;
        }
    }
    batch
}

async fn deliver(database: &Database, batch: Vec<Job>) {
    if batch.is_empty() {
        return;
    }
    let (messages, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let answers = sending::store(database, &messages).await;
    for (at, reply) in replies.into_iter().enumerate() {
        drop(reply.send(answers.as_ref().map(|answers| answers[at]).map_err(Clone::clone)));
    }
}
