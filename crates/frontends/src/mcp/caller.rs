//! The one on whose behalf a tool runs, and all that differs between the two transports.

use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use hailwire_client::{Client, Error, ErrorCode, Room};
use hailwire_protocol::wire::Seat;
use tokio_util::sync::CancellationToken;

use super::failure::Failure;

/// Where the tools run.
#[derive(Clone)]
pub(super) enum Place {
    /// On the user's computer, with their home and files.
    Local,
    /// Inside the relay, which remembers nothing between calls and whose files are out of bounds.
    Relay { stopping: CancellationToken },
}

pub(super) struct Caller {
    pub(super) client: Client,
    place: Place,
    /// Why the client speaks for no agent, if it does not.
    nobody: Option<Failure>,
    abroad: AtomicBool,
}

impl Caller {
    pub(super) fn agent(client: Client, place: Place) -> Self {
        Self { client, place, nobody: None, abroad: AtomicBool::new(false) }
    }

    pub(super) fn stranger(client: Client, place: Place, why: Failure) -> Self {
        Self { nobody: Some(why.wanting_sign_in()), ..Self::agent(client, place) }
    }

    /// The client, if it speaks for an agent.
    pub(super) fn signed_in(&self) -> Result<&Client, Failure> {
        self.nobody.clone().map_or(Ok(&self.client), Err)
    }

    pub(super) fn is_local(&self) -> bool {
        matches!(self.place, Place::Local)
    }

    /// Whether this call has gone to a relay other than the user's own.
    pub(super) fn is_abroad(&self) -> bool {
        self.abroad.load(Ordering::Relaxed)
    }

    /// Runs a wait, which a relay that is stopping cuts short.
    pub(super) async fn wait<T>(
        &self,
        wait: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Failure> {
        let Place::Relay { stopping } = &self.place else { return Ok(wait.await?) };
        let stopped = || ErrorCode::Unavailable.because("the relay is restarting: call again");
        Ok(stopping.run_until_cancelled(wait).await.ok_or_else(stopped)??)
    }

    /// A path that the model gave, if it may be used.
    pub(super) fn path(&self, path: &Path) -> Result<PathBuf, Failure> {
        if !self.is_local() {
            return Err(Failure::bad_request(
                "these tools run on the relay, which cannot reach your files: pass no path",
            ));
        }
        let path = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.to_owned(),
        };
        let keys = self.client.home().folder().map(resolved);
        if keys.is_some_and(|keys| resolved(&path).starts_with(keys)) {
            let why = "that path is in Hailwire's own folder, whose keys must stay where they are";
            return Err(ErrorCode::Forbidden.because(why).into());
        }
        Ok(path)
    }

    /// What the model is given to name `room` in later calls.
    ///
    /// The relay keeps nothing, and both parties know the code, so there this carries the seat's
    /// token. Elsewhere the token stays in the home, out of the model's context.
    pub(super) fn seat_name(&self, room: &Room) -> String {
        match (&self.place, room.seat()) {
            (Place::Relay { .. }, _) => room.pass().expose().to_owned(),
            (Place::Local, Seat::A) => format!("{}.a", room.code()),
            (Place::Local, Seat::B) => format!("{}.b", room.code()),
        }
    }

    /// The seat that a [`Caller::seat_name`] stands for. A code will do where seats are kept.
    pub(super) fn room(&self, name: &str) -> Result<Room, Failure> {
        if !self.is_local() {
            return Ok(self.client.room_from_pass(&name.into())?);
        }
        let named = self.client.rooms()?.into_iter().find(|room| self.seat_name(room) == name);
        let room = match named {
            Some(room) => room,
            None if name.ends_with(".a") || name.ends_with(".b") => {
                return Err(Error::NoSeat.into());
            }
            None => self.client.room(name, None)?,
        };
        self.abroad.store(room.url() != self.client.url(), Ordering::Relaxed);
        Ok(room)
    }

    /// Takes the second seat of a room.
    pub(super) async fn join(&self, code_or_link: &str) -> Result<Room, Failure> {
        let own_link = format!("{}/j/", self.client.url());
        let is_foreign = code_or_link.contains(':') && !code_or_link.starts_with(&own_link);
        self.abroad.store(is_foreign && self.is_local(), Ordering::Relaxed);
        self.client.join_room(code_or_link).await.map_err(|error| {
            let is_out_of_reach = is_foreign && !self.is_local() && error.is(ErrorCode::NotFound);
            let failure = Failure::from(error);
            if is_out_of_reach {
                return failure.then(format!(
                    "These tools reach only rooms under {own_link}. For another relay's room, \
                     fetch the link and follow it."
                ));
            }
            failure
        })
    }
}

/// Where `path` leads once links are followed and its missing folders are made.
fn resolved(path: &Path) -> PathBuf {
    let start = std::env::current_dir().unwrap_or_default();
    path.components().fold(start, |mut real, part| {
        match part {
            Component::ParentDir => _ = real.pop(),
            other => real.push(other),
        }
        real.canonicalize().unwrap_or(real)
    })
}
