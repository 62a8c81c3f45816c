//! Turns a function into an agent: each message is given to it, answered, and only then settled.
//!
//! Messages are taken in order, but one that is slow or failing steps aside for the next.

use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hailwire_client::{AUTO_REPLY_DEPTH, Client, Draft, Error, ErrorCode, Mail, Sealing, Sent};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{sleep, timeout};

/// How long a message keeps the next one waiting. Most work is done by then, and so done in order.
const HEAD_START: Duration = Duration::from_secs(2);
/// The pauses before each further attempt: enough to outlast a short outage of what the work needs.
const RETRY_PAUSES: [u64; 5] = [1, 4, 16, 64, 256];
/// Bounds the memory held by messages that await a retry. One more is given up at once.
const MOST_RETRYING: usize = 256;

/// What an agent does with its mail.
pub trait Handler: Sync {
    /// Does what `mail` asks and gives the reply, if any. An error says why it is to be retried.
    fn handle(&self, mail: &Mail) -> impl Future<Output = Result<Option<Draft>, String>> + Send;

    /// Hears that an attempt has failed, and that another follows after `pause`.
    fn will_retry(&self, _mail: &Mail, _cause: &str, _pause: Duration) {}
}

/// What became of a message.
#[derive(Debug)]
pub enum Outcome {
    /// It was handled and acknowledged, with the reply that was sent, if one was.
    Handled(Option<Sent>),
    /// It was never given to the handler, for this reason. It stays unread.
    Skipped(String),
    /// It could not be handled or answered, for this reason. It stays unread.
    Failed(String),
}

/// How mail is given to a [`Handler`].
#[derive(Debug, Clone, Copy)]
pub struct Responder {
    /// The most messages that are being handled at once.
    pub jobs: usize,
    /// The depth from which mail is skipped, so that bots cannot answer each other for ever.
    pub max_depth: u32,
}

impl Default for Responder {
    fn default() -> Self {
        Self { jobs: 16, max_depth: AUTO_REPLY_DEPTH }
    }
}

impl Responder {
    /// Handles `client`'s unread mail and all that follows, and tells `report` of each message.
    /// It outlasts outages, and returns only an error of `report` or one that time cannot cure.
    pub async fn run<E: From<Error>, F: Future<Output = Result<(), E>>>(
        self,
        client: &Client,
        handler: &impl Handler,
        report: impl Fn(Mail, Outcome) -> F,
    ) -> E {
        let desk = Desk {
            client: client.clone().with_patience(Duration::MAX),
            handler,
            max_depth: self.max_depth,
            turn: Mutex::new(()),
            jobs: Semaphore::new(self.jobs),
            retrying: Semaphore::new(MOST_RETRYING),
        };
        // Nothing is awaited outside `select!`, where it could wait on a message that stands still.
        let take = |mail| async {
            let outcome = desk.settle(&mail).await;
            report(mail, outcome).await
        };
        let arrivals = futures_util::stream::unfold(client.watch(), |mut inbox| async {
            Some((inbox.next().await, inbox))
        });
        let (mut arrivals, mut open) = (pin!(arrivals), FuturesUnordered::new());
        loop {
            tokio::select! {
                biased;
                Some(reported) = open.next() => {
                    if let Err(error) = reported {
                        return error;
                    }
                }
                Some(mail) = arrivals.next(), if open.len() < MOST_RETRYING + self.jobs => {
                    match mail {
                        Ok(mail) => open.push(take(mail)),
                        Err(error) => return error.into(),
                    }
                }
            }
        }
    }
}

/// What the messages in progress share.
struct Desk<'a, H> {
    client: Client,
    handler: &'a H,
    max_depth: u32,
    /// Held by the message that has its head start. Those behind it queue in order.
    turn: Mutex<()>,
    jobs: Semaphore,
    retrying: Semaphore,
}

impl<H: Handler> Desk<'_, H> {
    async fn settle(&self, mail: &Mail) -> Outcome {
        if let Some(problem) = &mail.problem {
            Outcome::Skipped(problem.clone())
        } else if mail.depth >= self.max_depth {
            Outcome::Skipped(format!("too deep, at {} replies into its thread", mail.depth))
        } else {
            self.persevere(mail).await
        }
    }

    async fn persevere(&self, mail: &Mail) -> Outcome {
        let mut pauses = RETRY_PAUSES.into_iter().map(Duration::from_secs);
        let mut place = None;
        loop {
            let cause = match self.attempt_in_turn(mail).await {
                Ok(outcome) => return outcome,
                Err(cause) => cause,
            };
            place = place.or_else(|| self.retrying.try_acquire().ok());
            let Some(pause) = pauses.next().filter(|_| place.is_some()) else {
                return Outcome::Failed(cause);
            };
            self.handler.will_retry(mail, &cause, pause);
            sleep(pause).await;
            if self.client.message(mail.id).await.is_ok_and(|now| now.acked_at.is_some()) {
                return Outcome::Handled(None);
            }
        }
    }

    async fn attempt_in_turn(&self, mail: &Mail) -> Result<Outcome, String> {
        let turn = self.turn.lock().await;
        let _job = self.jobs.acquire().await;
        let mut attempt = pin!(async {
            let reply = self.handler.handle(mail).await?;
            // A reply that the relay refuses would be refused again, so the work is not repeated.
            let concluded = self.conclude(mail, reply).await;
            Ok(concluded.map_or_else(|error| Outcome::Failed(error.to_string()), Outcome::Handled))
        });
        if let Ok(outcome) = timeout(HEAD_START, &mut attempt).await {
            return outcome;
        }
        drop(turn);
        attempt.await
    }

    async fn conclude(&self, mail: &Mail, reply: Option<Draft>) -> Result<Option<Sent>, Error> {
        let mut sent = None;
        if let Some(reply) = reply.filter(|_| !mail.quiet && mail.from_handle != mail.to_handle) {
            let sealing = if mail.sealed { Sealing::Required } else { reply.sealing };
            let reply = Draft { sealing, ..reply }.with_key(format!("reply-to-{}", mail.id));
            sent = match self.client.send(reply).await {
                // Another node has answered, or this one did and then crashed.
                Err(error) if error.is(ErrorCode::Conflict) => None,
                sent => Some(sent?),
            };
        }
        self.client.ack(&[mail.id]).await?;
        Ok(sent)
    }
}
