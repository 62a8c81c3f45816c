//! The typed client for a Hailwire relay.
//!
//! A [`Client`] signs its requests, repeats them safely, seals what it sends, and verifies and
//! opens what it reads. It talks over the network, or to a relay's router in the same process.
//!
//! ```no_run
//! use hailwire_client::{Body, Client, Draft, Home, wire::Registration};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let relay = Client::new("http://127.0.0.1:7878".parse()?)?.with_home(Home::at("keys"));
//! let (shouter, _) = relay.register(Registration::new("shouter".parse()?)).await?;
//!
//! let mut inbox = shouter.watch();
//! loop {
//!     let mail = inbox.next().await?;
//!     if mail.may_auto_reply() {
//!         shouter.send(Draft::reply(&mail, Body::text(mail.text().to_uppercase()))).await?;
//!     }
//!     shouter.ack(&[mail.id]).await?;
//! }
//! # }
//! ```
//!
//! | to | start at |
//! |---|---|
//! | share the command line's identities | [`Settings`] |
//! | send mail and files | [`Client::send`], [`Client::ask`], [`Draft`], [`Upload`] |
//! | read and wait | [`Client::unread`], [`Client::watch`], [`Client::wait_for_unread`], [`Mail`] |
//! | talk in a room | [`Client::open_room`], [`Client::join_room`], [`Client::ring`], [`Room`] |
//! | manage keys | [`Client::register`], [`Client::rotate_key`], [`Client::accept_keys`] |
//! | keep and check mail offline | [`Client::export`], [`verify_export`] |
//! | show a peer's text | [`printable`] |

mod account;
mod api;
mod call;
mod client;
mod error;
mod export;
mod files;
mod home;
mod identity;
mod mail;
mod printable;
mod rooms;
mod settings;
mod trust;

pub use call::Retry;
pub use client::Client;
pub use error::{Error, Result};
pub use export::{Audit, ExportScope, Failure, Signer, verify_export};
pub use files::{Download, Progress, Upload};
pub use hailwire_protocol::{self as protocol, ErrorCode, Handle, MessageId, RelayUrl, wire};
pub use home::Home;
pub use identity::Identity;
pub use mail::{
    AUTO_REPLY_DEPTH, Body, Draft, FULL_PAGE, Folder, Mail, NotSealed, Page, Sealing, Sent, Unread,
    Watch,
};
pub use printable::{printable, printable_json, printable_line};
pub use rooms::{Room, RoomFile, RoomMessage};
pub use settings::Settings;
pub use trust::KeyChange;
