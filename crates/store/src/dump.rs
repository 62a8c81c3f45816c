//! A store's contents in a form that belongs to neither store, for moving from one to the other.

use hailwire_protocol::wire::{Receipt, Stats, TrafficHour};
use hailwire_protocol::{MessageId, Timestamp};

use crate::stored_key::StoredKey;
use crate::{
    Agent, AgentId, EarlierSend, FileRecord, Invite, Proof, Room, RoomKey, Route, SignedRequest,
    Token,
};

/// One thing that a store holds. An agent comes before everything that names it.
pub(crate) enum Record {
    Setting { name: String, value: String },
    Agent(Box<Agent>),
    Token(AgentId, Token),
    Invite(Invite),
    Request { request: SignedRequest, until: Timestamp },
    Message(MessageRecord),
    Memory(MemoryRecord),
    Sends(HourlySends),
    Room(RoomKey, Room),
    Payload { room: RoomKey, number: u64, text: String },
    PayloadMemory { room: RoomKey, key: i64, fingerprint: i64, number: u64 },
    File(FileRecord),
    Traffic(TrafficHour),
    Totals { stats: Stats, last_id: MessageId },
}

impl Record {
    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        /// What stands for any record without content.
        const SMALL: usize = 8 << 10;
        match self {
            Self::Message(message) => SMALL + message.proof.request.len(),
            Self::Payload { text, .. } => SMALL + text.len(),
            _ => SMALL,
        }
    }
}

pub(crate) struct MessageRecord {
    pub receipt: Receipt,
    pub sender: AgentId,
    pub recipient: AgentId,
    pub depth: u32,
    pub acked_at: Option<Timestamp>,
    pub proof: Proof,
}

#[derive(Clone, Copy)]
pub(crate) struct MemoryRecord {
    pub key: StoredKey,
    pub send: EarlierSend,
    pub until: Timestamp,
}

/// Some of the sends that the leaderboard counts, no more than a batch has.
pub(crate) struct HourlySends {
    pub hour: Timestamp,
    pub routes: Vec<Route>,
}
