//! The rules, as methods of [`Relay`](crate::Relay). Each takes checked types and gives wire types.

mod admin;
mod agents;
mod auth;
mod contacts;
mod files;
mod keys;
mod mailbox;
mod public;
mod rates;
mod registration;
mod rooms;
mod send;
mod signatures;
mod stream;
mod tokens;
mod uploads;

pub(crate) use auth::{Caller, bearer};
pub(crate) use files::Download;
pub(crate) use mailbox::to_wire;
pub(crate) use rates::charge;
pub(crate) use rooms::RoomCall;
pub(crate) use signatures::Head;
pub(crate) use uploads::Upload;

/// The answer to a call that is safe to repeat.
pub(crate) enum Made<T> {
    /// This call made it.
    Now(T),
    /// An earlier call did.
    Before(T),
}
