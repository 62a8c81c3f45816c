//! A room, and the rules by which it changes. A store loads one, applies an action, and saves.

use async_trait::async_trait;
use hailwire_protocol::wire::Seat;
use hailwire_protocol::{Sha256, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Result;

/// Names a room: the hash of its code.
pub type RoomKey = Sha256;

/// A room without the texts of its payloads. Its JSON is a stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Room {
    /// When it ends, whatever happens.
    pub ends_at: Timestamp,
    /// When it ends unless a seat makes a call.
    pub idle_at: Timestamp,
    /// Seat `a`.
    pub opener: Occupant,
    /// Seat `b`.
    pub joiner: Option<Occupant>,
    /// The unacknowledged payloads, oldest first.
    pub pending: Vec<Pending>,
    /// The number of the latest payload.
    pub last_number: u64,
}

/// Whoever holds a seat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupant {
    /// The hash of its token.
    pub token: Sha256,
    /// Until when its peer sees it as active.
    pub active_until: Timestamp,
}

/// An unacknowledged payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    /// Its number in the room, from 1.
    pub number: u64,
    /// Who sent it.
    pub from: Seat,
    /// The size of its text.
    pub bytes: u64,
}

/// A sign of life from a seat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Touch {
    /// Who called.
    pub seat: Seat,
    /// The room's new idle deadline.
    pub idle_at: Timestamp,
    /// Until when the seat counts as active.
    pub active_until: Timestamp,
}

/// A payload to add.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewPayload {
    /// Who sends it.
    pub from: Seat,
    /// Its text, which may hold NUL.
    pub text: String,
    /// How to know a repeat of it, for as long as the room lives.
    pub memory: Option<PayloadMemory>,
    /// The most unacknowledged payloads that the room may hold.
    pub most_payloads: usize,
    /// The most bytes that they may have together.
    pub most_bytes: u64,
}

/// How a payload is remembered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PayloadMemory {
    /// The hash of its seat and `idempotency_key`.
    pub key: Sha256,
    /// The hash of its text.
    pub fingerprint: Sha256,
}

/// The payload remembered under a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EarlierPayload {
    /// The hash of its text.
    pub fingerprint: Sha256,
    /// Its number.
    pub number: u64,
}

impl EarlierPayload {
    /// A store keeps only the first word of a fingerprint, so only that can differ from `offered`.
    pub(crate) fn from_word(word: i64, number: u64, offered: PayloadMemory) -> Self {
        let mut fingerprint = offered.fingerprint;
        fingerprint.0[..8].copy_from_slice(&word.to_le_bytes());
        Self { fingerprint, number }
    }
}

/// A change to a room, by a caller who has the right to ask for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RoomAction {
    /// Takes seat `b`.
    Join {
        /// Who takes it.
        occupant: Occupant,
        /// The room's new idle deadline.
        idle_at: Timestamp,
    },
    /// Adds a payload.
    Send(NewPayload),
    /// Removes payloads that the peer sent.
    Acknowledge {
        /// Who has read them.
        seat: Seat,
        /// Their numbers.
        numbers: Vec<u64>,
    },
    /// Destroys the room.
    Close {
        /// Even if payloads are unacknowledged.
        force: bool,
    },
}

/// What an action did, and so what a store has to write besides the room.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RoomEffect {
    /// Seat `b` is taken: count it in `paired`.
    Joined,
    /// The payload has this number: store its text and memory, and count it and its bytes.
    Stored(u64),
    /// The payload was stored before, under this number. Nothing changed.
    Repeated(u64),
    /// These payloads are settled: erase their texts.
    Removed(Vec<u64>),
    /// Erase the room with its texts and memories, and expire its files.
    Closed,
}

/// Why an action changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoomRefusal {
    /// The room is unknown, closed or past its deadline.
    Gone,
    /// Both seats are taken.
    Full,
    /// The key was used for a different text.
    KeyReused,
    /// The payload does not fit until others are acknowledged.
    MailboxFull,
    /// Payloads are unacknowledged.
    Unread,
}

/// How an action ended.
pub type RoomOutcome = std::result::Result<RoomEffect, RoomRefusal>;

impl Room {
    /// A room with only its opener in it.
    pub fn new(opener: Occupant, idle_at: Timestamp, ends_at: Timestamp) -> Self {
        Self { ends_at, idle_at, opener, joiner: None, pending: Vec::new(), last_number: 0 }
    }

    /// When the room ends, as things stand. From then on it is gone.
    pub fn deadline(&self) -> Timestamp {
        self.ends_at.min(self.idle_at)
    }

    /// Whoever holds `seat`.
    pub fn occupant(&self, seat: Seat) -> Option<&Occupant> {
        match seat {
            Seat::A => Some(&self.opener),
            Seat::B => self.joiner.as_ref(),
        }
    }

    /// The numbers of the unacknowledged payloads that `seat` sent, oldest first.
    pub fn pending_from(&self, seat: Seat) -> impl Iterator<Item = u64> {
        self.pending
            .iter()
            .filter(move |payload| payload.from == seat)
            .map(|payload| payload.number)
    }

    /// Records a sign of life. Touches can be applied in any order, or twice.
    pub fn touch(&mut self, touch: Touch) {
        self.idle_at = self.idle_at.max(touch.idle_at);
        let occupant = match touch.seat {
            Seat::A => Some(&mut self.opener),
            Seat::B => self.joiner.as_mut(),
        };
        if let Some(occupant) = occupant {
            occupant.active_until = occupant.active_until.max(touch.active_until);
        }
    }

    /// Applies `action`. For a send, `earlier` is the payload remembered under its key.
    pub fn apply(
        &mut self,
        action: &RoomAction,
        earlier: Option<EarlierPayload>,
        now: Timestamp,
    ) -> RoomOutcome {
        if self.deadline() <= now {
            return Err(RoomRefusal::Gone);
        }
        match action {
            RoomAction::Join { .. } if self.joiner.is_some() => Err(RoomRefusal::Full),
            RoomAction::Join { occupant, idle_at } => {
                self.joiner = Some(*occupant);
                self.idle_at = self.idle_at.max(*idle_at);
                Ok(RoomEffect::Joined)
            }
            RoomAction::Send(payload) => self.add(payload, earlier),
            RoomAction::Acknowledge { seat, numbers } => {
                let settled = self.pending.extract_if(.., |payload| {
                    payload.from != *seat && numbers.contains(&payload.number)
                });
                Ok(RoomEffect::Removed(settled.map(|payload| payload.number).collect()))
            }
            RoomAction::Close { force: false } if !self.pending.is_empty() => {
                Err(RoomRefusal::Unread)
            }
            RoomAction::Close { .. } => Ok(RoomEffect::Closed),
        }
    }

    fn add(&mut self, payload: &NewPayload, earlier: Option<EarlierPayload>) -> RoomOutcome {
        if let Some((earlier, memory)) = earlier.zip(payload.memory) {
            let same = earlier.fingerprint == memory.fingerprint;
            return same
                .then_some(RoomEffect::Repeated(earlier.number))
                .ok_or(RoomRefusal::KeyReused);
        }
        let bytes = payload.text.len() as u64;
        let held: u64 = self.pending.iter().map(|payload| payload.bytes).sum();
        if self.pending.len() >= payload.most_payloads || held + bytes > payload.most_bytes {
            return Err(RoomRefusal::MailboxFull);
        }
        self.last_number += 1;
        self.pending.push(Pending { number: self.last_number, from: payload.from, bytes });
        Ok(RoomEffect::Stored(self.last_number))
    }
}

/// The operations on rooms.
#[async_trait]
pub trait Rooms {
    /// Stores a room and counts it in `sessions`, unless `most` are live. Returns whether it did.
    async fn open_room(
        &self,
        key: RoomKey,
        room: Room,
        most: usize,
        now: Timestamp,
    ) -> Result<bool>;

    /// The room, with every touch so far, if its deadline has not come.
    async fn room(&self, key: RoomKey, now: Timestamp) -> Result<Option<Room>>;

    /// Applies [`Room::touch`]. Reads touch too, so this waits for no sync and cannot fail; it
    /// reaches the disk within about a second.
    async fn touch_room(&self, key: RoomKey, touch: Touch);

    /// Applies [`Room::apply`] and writes its effect.
    async fn change_room(
        &self,
        key: RoomKey,
        action: RoomAction,
        now: Timestamp,
    ) -> Result<RoomOutcome>;

    /// The texts of those of the payloads `numbers` that are still unacknowledged, oldest first.
    async fn payloads(&self, key: RoomKey, numbers: Vec<u64>) -> Result<Vec<(u64, String)>>;
}
