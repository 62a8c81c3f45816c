//! Hailwire's rules, and the HTTP API over them.
//!
//! A request goes one way: `server` (connections and the front door), `api` (checked types),
//! `rules` (who, limits, store, answer). Front ends enter at `api`, so nothing gets round a rule.

mod api;
mod blobs;
mod cache;
mod clock;
mod config;
mod disk;
mod file_move;
mod housekeeping;
mod json;
mod metrics;
mod outbound;
mod readiness;
mod reading;
mod refusal;
mod relay;
mod rules;
mod server;
mod vault;
mod waiting;
mod webhooks;

pub use blobs::FileStorage;
pub use clock::{Clock, SystemClock};
pub use config::{AccessPolicy, Config};
pub use file_move::FileMove;
pub use outbound::{FetchError, Fetcher, Resolver, SystemResolver};
pub use relay::{Relay, StartError};
pub use vault::MasterKey;
