//! A seeded, mixed load of mail, acknowledgements, bans, rooms and sweeps, kept in a [`Ledger`].
//!
//! Every text repeats a mark of its own, `<N>`, by which its bytes can be found in the folder.

use futures_util::future::join_all;
use hailwire_protocol::wire::Ban;
use hailwire_protocol::{MessageId, Sha256};
use hailwire_store::*;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use super::ledger::{Ledger, OpenRoom, Sent};
use crate::world::*;

const ROOMS: usize = 3;

/// Something to do. Doing it again, after no answer, comes to the same.
pub enum Step {
    Send(Box<NewMessage>),
    Ack(Party, Vec<MessageId>),
    Ban(Party, bool),
    Open(RoomKey),
    Act(RoomKey, RoomAction),
    Sweep,
}

/// What the ledger needs of an answer.
enum Answer {
    Done,
    Mail(Sending),
    Room(RoomOutcome),
}

pub struct Load {
    pub rng: StdRng,
    pub ledger: Ledger,
    pub agents: [Party; 4],
    marks: u64,
}

impl Load {
    pub async fn new(world: &World, seed: u64) -> Self {
        let agents = world.agents(["alice", "bob", "carol", "dave"]).await;
        Self { rng: StdRng::seed_from_u64(seed), ledger: Ledger::default(), agents, marks: 0 }
    }

    /// Lets time pass and takes some steps at once. Returns those that the store failed.
    pub async fn round(&mut self, world: &mut World) -> Vec<Step> {
        let is_leap = self.rng.random_ratio(1, 150);
        world.advance(if is_leap { 3 * DAY } else { SECOND * self.rng.random_range(0..20) });
        let steps = self.plan(world);
        self.take(world, steps).await
    }

    pub async fn take(&mut self, world: &World, steps: Vec<Step>) -> Vec<Step> {
        let answers = join_all(steps.iter().map(|step| step.take(world))).await;
        let mut failed = Vec::new();
        for (step, answer) in steps.into_iter().zip(answers) {
            match answer {
                Ok(answer) => self.record(world, step, answer),
                Err(StoreError::Unavailable(_)) => failed.push(step),
                Err(error) => panic!("{error}"),
            }
        }
        failed
    }

    /// Steps whose outcomes do not depend on their order.
    fn plan(&mut self, world: &World) -> Vec<Step> {
        if self.rng.random_ratio(1, 10) {
            return vec![Step::Ban(self.anyone(), self.rng.random_ratio(1, 4))];
        }
        let sends = self.rng.random_range(0..8);
        let mut steps: Vec<_> =
            (0..sends).map(|_| Step::Send(self.message(world).into())).collect();
        let reader = self.anyone();
        let recent = self.ledger.unexpired(world.now).rev().map(|sent| sent.receipt.id);
        let ids = recent.take(self.rng.random_range(1..60)).sample(&mut self.rng, 8);
        steps.push(Step::Ack(reader, ids));

        self.ledger.rooms.retain(|_, room| room.deadline > world.now);
        for key in Vec::from_iter(self.ledger.rooms.keys().copied()) {
            steps.push(Step::Act(key, self.action(key)));
        }
        if self.ledger.rooms.len() < ROOMS {
            steps.push(Step::Open(Sha256(self.rng.random())));
        }
        steps.extend(self.rng.random_ratio(1, 6).then_some(Step::Sweep));
        steps
    }

    fn anyone(&mut self) -> Party {
        self.agents[self.rng.random_range(0..self.agents.len())]
    }

    fn text(&mut self) -> String {
        self.marks += 1;
        let longest = if self.rng.random_ratio(1, 20) { 8000 } else { 400 };
        format!("<{}>", self.marks).repeat(self.rng.random_range(1..longest))
    }

    fn message(&mut self, world: &World) -> NewMessage {
        let (from, to, text) = (self.anyone(), self.anyone(), self.text());
        let parents = self.ledger.unexpired(world.now).rev().take(4).map(|sent| sent.receipt.id);
        let in_reply_to = parents.choose(&mut self.rng).filter(|_| self.rng.random());
        let expires_at = world.now + SECOND * self.rng.random_range(1..900);
        keyed(NewMessage { in_reply_to, expires_at, ..world.draft(from, to, &text) }, &text)
    }

    fn action(&mut self, room: RoomKey) -> RoomAction {
        match self.rng.random_range(0..20) {
            0 => RoomAction::Close { force: true },
            1..8 => {
                settle(&self.ledger.rooms[&room].pending.keys().copied().sample(&mut self.rng, 2))
            }
            _ => {
                let text = self.text();
                payload(&text, Some(&text))
            }
        }
    }

    fn record(&mut self, world: &World, step: Step, answer: Answer) {
        let Ledger { mail, banned, rooms, rooms_opened, payloads_sent } = &mut self.ledger;
        match (step, answer) {
            (Step::Send(message), Answer::Mail(sending)) => {
                let (Sending::Stored(receipt) | Sending::Repeated(receipt)) = sending else {
                    panic!("a send was refused: {sending:?}");
                };
                let sent = Sent { message: *message, receipt, is_acked: false };
                assert!(mail.insert(receipt.id, sent).is_none(), "an id was given out twice");
            }
            (Step::Ack(reader, ids), _) => {
                for id in ids {
                    let Sent { message, is_acked, .. } = mail.get_mut(&id).unwrap();
                    *is_acked |= message.to == reader && !banned.contains(&message.from.id);
                }
            }
            (Step::Ban(agent, true), _) => banned.extend([agent.id]),
            (Step::Ban(agent, false), _) => banned.retain(|id| *id != agent.id),
            (Step::Open(key), _) => {
                let deadline = new_room(world.now).deadline();
                rooms.insert(key, OpenRoom { deadline, pending: Default::default() });
                *rooms_opened += 1;
            }
            (Step::Act(key, RoomAction::Send(payload)), Answer::Room(outcome)) => match outcome {
                Ok(RoomEffect::Stored(number) | RoomEffect::Repeated(number)) => {
                    rooms.get_mut(&key).unwrap().pending.insert(number, payload.text);
                    *payloads_sent += 1;
                }
                other => assert_eq!(other, Err(RoomRefusal::MailboxFull)),
            },
            (Step::Act(key, RoomAction::Acknowledge { numbers, .. }), _) => {
                rooms.get_mut(&key).unwrap().pending.retain(|number, _| !numbers.contains(number));
            }
            (Step::Act(key, _), _) => rooms.retain(|other, _| *other != key),
            _ => {}
        }
    }
}

impl Step {
    async fn take(&self, World { store, now, .. }: &World) -> Result<Answer> {
        match self {
            Self::Send(message) => return store.send(*message.clone()).await.map(Answer::Mail),
            Self::Act(key, action) => {
                return store.change_room(*key, action.clone(), *now).await.map(Answer::Room);
            }
            Self::Ack(reader, ids) => _ = store.acknowledge(reader.id, ids.clone(), *now).await?,
            Self::Ban(party, is_banned) => {
                let mut agent = store.agent(party.handle).await?.unwrap();
                agent.details.ban = is_banned.then_some(Ban { reason: None, banned_at: *now });
                store.revise(Revision { agent, tokens: None, invite: None }, *now).await?;
            }
            Self::Open(key) => _ = store.open_room(*key, new_room(*now), 99, *now).await?,
            Self::Sweep => store.sweep(*now).await?,
        }
        Ok(Answer::Done)
    }
}
