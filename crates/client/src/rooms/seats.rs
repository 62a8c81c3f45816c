//! The seats in a home, and the rule by which one is chosen: never another agent's.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hailwire_protocol::seal::RoomSecret;
use hailwire_protocol::wire::Seat;
use hailwire_protocol::{ErrorCode, Handle, RelayUrl, RoomCode, Secret, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Room, RoomLink};
use crate::{Client, Error, Result};

/// How many overdue rooms one call asks the relay about, so that tidying never delays it much.
const TIDIED_AT_ONCE: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct HeldSeat {
    pub relay: RelayUrl,
    #[serde(serialize_with = "write_code", deserialize_with = "read_code")]
    pub code: RoomCode,
    pub seat: Seat,
    pub token: Secret,
    pub secret: Option<RoomSecret>,
    /// Whether the peer has sent something sealed while this seat had no secret.
    #[serde(default)]
    pub has_seen_sealed: bool,
    pub join_url: String,
    pub holder: Option<Handle>,
    /// By this machine's clock. Use of the room may have put the real end later.
    pub expires_at: Timestamp,
}

fn write_code<S: Serializer>(code: &RoomCode, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(code)
}

fn read_code<'de, D: Deserializer<'de>>(input: D) -> Result<RoomCode, D::Error> {
    String::deserialize(input)?.parse().map_err(de::Error::custom)
}

pub(super) fn letter(seat: Seat) -> &'static str {
    match seat {
        Seat::A => "a",
        Seat::B => "b",
    }
}

/// The code admits a joiner, so the folder is named by its hash.
fn room_folder(relay_folder: &Path, code: RoomCode) -> PathBuf {
    relay_folder.join("rooms").join(&code.hash().to_string()[..16])
}

impl HeldSeat {
    pub fn new(
        client: &Client,
        link: RoomLink,
        seat: Seat,
        token: Secret,
        expires_in: u64,
    ) -> Self {
        Self {
            relay: client.url().clone(),
            code: link.code,
            seat,
            token,
            secret: link.secret,
            has_seen_sealed: false,
            join_url: format!("{}/j/{}", client.url(), link.code),
            holder: client.holder(),
            expires_at: Timestamp::from(SystemTime::now()) + Duration::from_secs(expires_in),
        }
    }

    pub fn with_secret(&self, text: &str) -> String {
        match &self.secret {
            Some(secret) => format!("{text}#{}", secret.to_fragment()),
            None => text.to_owned(),
        }
    }

    fn may_be_used_by(&self, holder: Option<Handle>) -> bool {
        self.holder.zip(holder).is_none_or(|(its, asking)| its == asking)
    }
}

impl Room {
    pub(super) fn folder(&self) -> PathBuf {
        room_folder(&self.client.shelf().folder(), self.code())
    }

    fn seat_path(&self) -> PathBuf {
        self.folder().join(letter(self.seat())).with_extension("json")
    }

    pub(super) fn note_sealed_payload(&self) -> Result<()> {
        let note = |kept: Option<HeldSeat>| {
            Ok(HeldSeat { has_seen_sealed: true, ..kept.unwrap_or_else(|| self.held.clone()) })
        };
        self.client.home.update(&self.seat_path(), note).map(drop)
    }

    /// Refuses to answer sealed payloads in the clear, which the relay could read and the peer not.
    pub(super) fn check_can_seal(&self) -> Result<()> {
        let kept: Option<HeldSeat> = self.client.home.read(&self.seat_path())?;
        if !self.is_sealed() && kept.is_some_and(|kept| kept.has_seen_sealed) {
            let advice = "the room is sealed, so nothing was sent: join again with its whole link";
            return Err(Error::Untrusted(advice.into()));
        }
        Ok(())
    }

    /// Forgets both seats and their transcripts.
    pub(super) fn forget(&self) -> Result<()> {
        self.client.home.remove_folder(&self.folder())
    }
}

impl Client {
    /// The seat that the home holds in a room, on whichever relay that is.
    ///
    /// When it holds both, `seat` chooses, or else the one that this client's agent took.
    pub fn room(&self, code_or_link: &str, seat: Option<Seat>) -> Result<Room> {
        let code = code_or_link.parse::<RoomLink>()?.code;
        let mut held: Vec<HeldSeat> = Vec::new();
        for relay_folder in self.home.relay_folders()? {
            held.extend(self.home.read_all(&room_folder(&relay_folder, code))?);
        }
        let holder = self.holder();
        held.retain(|held| seat.map_or(held.may_be_used_by(holder), |seat| held.seat == seat));
        if holder.is_some() && held.iter().any(|held| held.holder == holder) {
            held.retain(|held| held.holder == holder);
        }
        match (held.pop(), held.is_empty()) {
            (None, _) => Err(Error::NoSeat),
            (Some(only), true) => self.seated(only),
            (Some(_), false) => Err(Error::SeveralSeats),
        }
    }

    /// The seats that this client may use, on every relay. Some of their rooms may have ended.
    pub fn rooms(&self) -> Result<Vec<Room>> {
        let mut held = Vec::new();
        for relay_folder in self.home.relay_folders()? {
            held.extend(self.seats_in(&relay_folder)?);
        }
        held.retain(|held| held.may_be_used_by(self.holder()));
        held.into_iter().map(|held| self.seated(held)).collect()
    }

    pub(super) fn holder(&self) -> Option<Handle> {
        self.seat_holder.or_else(|| self.handle())
    }

    /// The second seat of a room, if this same holder took it.
    pub(super) fn joined_seat(&self, code: RoomCode) -> Result<Option<HeldSeat>> {
        let held: Vec<HeldSeat> = self.home.read_all(&room_folder(&self.shelf().folder(), code))?;
        Ok(held.into_iter().find(|held| held.seat == Seat::B && held.holder == self.holder()))
    }

    pub(super) async fn keep_seat(&self, held: HeldSeat) -> Result<Room> {
        let room = self.seated(held)?;
        self.home.update(&room.seat_path(), |_| Ok(room.held.clone()))?;
        // The seat is taken and safe, so a failure to tidy up must not hide it from the caller.
        let _ = self.clone().with_patience(Duration::ZERO).forget_ended_rooms().await;
        Ok(room)
    }

    fn seats_in(&self, relay_folder: &Path) -> Result<Vec<HeldSeat>> {
        let mut held = Vec::new();
        for room_folder in self.home.list(&relay_folder.join("rooms"))? {
            held.extend(self.home.read_all(&room_folder)?);
        }
        Ok(held)
    }

    /// Erases the transcripts of rooms that ended while nobody was calling.
    async fn forget_ended_rooms(&self) -> Result<()> {
        let mut overdue = self.seats_in(&self.shelf().folder())?;
        overdue.retain(|held| held.expires_at < SystemTime::now().into());
        overdue.sort_by_key(|held| held.expires_at);
        for held in overdue.into_iter().take(TIDIED_AT_ONCE) {
            let invitation = self.invitation(&held.code.to_string()).await;
            if invitation.is_err_and(|error| error.is(ErrorCode::NotFound)) {
                self.seated(held)?.forget()?;
            }
        }
        Ok(())
    }
}
