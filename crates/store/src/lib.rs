//! Hailwire's durable storage: one trait of whole operations, with a store behind it for SQLite
//! and one for PostgreSQL.
//!
//! Every write is atomic, and is on disk before it returns or can be read. It happens whole or
//! not at all even when its caller stops waiting. No store reads a clock or decides a rule: time
//! is an argument, and rules that must run inside a transaction are functions here that both call.

mod agents;
mod credentials;
mod dump;
mod files;
mod mail;
mod overview;
mod postgres;
mod rates;
mod rooms;
mod search;
mod sending;
mod sqlite;
mod stored_key;
mod upkeep;

pub use agents::*;
pub use credentials::*;
pub use files::*;
pub use mail::*;
pub use overview::*;
pub use postgres::{Imported, PostgresStore};
pub use rates::*;
pub use rooms::*;
pub use search::*;
pub use sending::*;
pub use sqlite::{Pace, SqliteStore};
pub use upkeep::*;

/// Everything that a relay keeps.
pub trait Store:
    Agents + Credentials + Mail + Overview + Rooms + Files + Rates + Upkeep + Send + Sync + 'static
{
}

/// Why a store could not answer. The text is for the operator's log and holds no user's data.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The disk or the database refused or did not answer. A later try may succeed.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// What is stored cannot be read.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// The store is sound but not ours to open: in use, or of a newer format.
    #[error("{0}")]
    Refused(String),
}

/// A store's answer.
pub type Result<T> = std::result::Result<T, StoreError>;

/// The first word of a hash.
fn word_of(hash: hailwire_protocol::Sha256) -> i64 {
    i64::from_le_bytes(hash.0.as_chunks::<8>().0[0])
}

fn closed() -> StoreError {
    StoreError::Unavailable("it is closed".into())
}

fn to_json(record: &impl serde::Serialize) -> String {
    serde_json::to_string(record).expect("stored records are plain data")
}
