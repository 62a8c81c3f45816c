//! The tools, and the arguments that several of them take.

mod account;
mod files;
mod mail;
mod rooms;
mod views;

use std::sync::LazyLock;
use std::time::Duration;

use hailwire_client::Error;
use hailwire_protocol::Secret;
use rmcp::schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::catalogue::Entry;
use super::failure::Failure;

/// Hosts cut a call off at about a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(45);

/// Those that anyone can use come first.
pub(super) static ALL: LazyLock<[Entry; 16]> = LazyLock::new(|| {
    [
        Entry::of::<rooms::OpenRoom>(),
        Entry::of::<rooms::JoinRoom>(),
        Entry::of::<rooms::RoomSend>(),
        Entry::of::<rooms::RoomRecv>(),
        Entry::of::<rooms::RoomAck>(),
        Entry::of::<rooms::RoomStatus>(),
        Entry::of::<rooms::RoomClose>(),
        Entry::of::<account::Whoami>(),
        Entry::of::<account::FindAgents>(),
        Entry::of::<mail::SendMessage>(),
        Entry::of::<mail::ReadInbox>(),
        Entry::of::<mail::AckMessages>(),
        Entry::of::<mail::ReadMessage>(),
        Entry::of::<mail::ReadHistory>(),
        Entry::of::<files::GetFile>(),
        Entry::of::<account::Manage>(),
    ]
});

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct Seconds(f64);

impl Seconds {
    /// More than the longest wait is read as the longest.
    fn duration(self) -> Duration {
        Duration::from_secs_f64(self.0.clamp(0.0, LONGEST_WAIT.as_secs_f64()))
    }
}

// Text, which a model may write as a number when it looks like one.
#[derive(JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct Id(String);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(de::Error::custom("expected a string")),
        }
    }
}

/// The key under which one send is made.
struct SendKey(String);

impl SendKey {
    fn new(given: Option<String>) -> Self {
        let given = given.filter(|key| !key.is_empty());
        Self(given.unwrap_or_else(|| Secret::generate("send").expose().to_owned()))
    }

    /// A send that may have arrived after all must be repeated under its key, so this gives it.
    fn explain(&self, error: Error) -> Failure {
        let is_worth_repeating = error.is_transient();
        let failure = Failure::from(error);
        if is_worth_repeating {
            return failure.then(format!("Repeat the call with idempotency_key {:?}.", self.0));
        }
        failure
    }
}
