//! Rooms: taking a seat, finding it again, and talking from it.

mod files;
mod link;
mod ring;
mod seats;
mod talk;
mod transcript;

pub use files::RoomFile;
use hailwire_protocol::seal::RoomSecret;
use hailwire_protocol::wire::{Invitation, Joined, Opened, RoomName, Seat};
use hailwire_protocol::{ErrorCode, RelayUrl, RoomCode, Secret};
use http::Method;
use link::RoomLink;
pub(crate) use link::without_secret;
use seats::HeldSeat;
pub use transcript::RoomMessage;

use crate::call::Link;
use crate::{Client, Error, Result};

/// One seat of a room. It is kept in the client's home until the room is found to have ended.
#[derive(Debug, Clone)]
pub struct Room {
    /// Speaks to the room's relay with the seat's token.
    client: Client,
    held: HeldSeat,
}

impl Room {
    /// The room's code.
    pub fn code(&self) -> RoomCode {
        self.held.code
    }

    /// Which seat this is.
    pub fn seat(&self) -> Seat {
        self.held.seat
    }

    /// The room's relay.
    pub fn url(&self) -> &RelayUrl {
        self.client.url()
    }

    /// The invitation to pass on. A sealed room's carries its secret.
    pub fn link(&self) -> String {
        self.held.with_secret(&self.held.join_url)
    }

    /// Whether payloads are encrypted end to end.
    pub fn is_sealed(&self) -> bool {
        self.held.secret.is_some()
    }

    /// Whole seconds until the room ends, by what the relay said when the seat was taken.
    pub fn expires_in(&self) -> u64 {
        self.held.expires_at.since(std::time::SystemTime::now().into()).as_secs_f64().round() as u64
    }

    /// The seat's bearer token, for calls made without this client. Never pass it on.
    pub fn token(&self) -> &Secret {
        &self.held.token
    }

    /// The whole seat as one secret, for a caller that has no home: see [`Client::room_from_pass`].
    pub fn pass(&self) -> Secret {
        let seat = seats::letter(self.seat());
        self.held.with_secret(&format!("{}.{seat}.{}", self.code(), self.token().expose())).into()
    }
}

impl Client {
    /// Opens a room and takes its first seat. A sealed one can be joined only by its whole link.
    pub async fn open_room(&self, sealed: bool) -> Result<Room> {
        let Opened { code, seat, token, expires_in, join_url } =
            self.call(Method::POST, "/v1/open").read().await?;
        let link = RoomLink {
            relay: None,
            code: code.parse()?,
            secret: sealed.then(RoomSecret::generate),
        };
        let held = HeldSeat { join_url, ..HeldSeat::new(self, link, seat, token, expires_in) };
        self.keep_seat(held).await
    }

    /// Takes the second seat of a room, given its code or link. It needs no identity.
    ///
    /// Over the network, a link's own relay is used, and is sent none of this client's credentials.
    /// Joining again gives the seat that is already held.
    pub async fn join_room(&self, code_or_link: &str) -> Result<Room> {
        let link: RoomLink = code_or_link.parse()?;
        self.at(link.relay.as_ref())?.join(link).await
    }

    async fn join(&self, link: RoomLink) -> Result<Room> {
        let room = RoomName { code: link.code.to_string() };
        let held = match self.post("/v1/join", &room).anonymous().at_most_once().read().await {
            Ok(Joined { seat, token, expires_in }) => {
                HeldSeat::new(self, link, seat, token, expires_in)
            }
            Err(error) if error.is(ErrorCode::Full) => {
                let held = self.joined_seat(link.code)?.ok_or(error)?;
                HeldSeat { secret: link.secret.or(held.secret), ..held }
            }
            Err(error) => return Err(error),
        };
        self.keep_seat(held).await
    }

    /// What a code or link invites to, without taking the seat.
    pub async fn invitation(&self, code_or_link: &str) -> Result<Invitation> {
        let room = RoomName { code: without_secret(code_or_link).into() };
        self.get("/v1/invitation").query(&room).anonymous().read().await
    }

    /// The seat that a [`Room::pass`] stands for, on this client's relay.
    pub fn room_from_pass(&self, pass: &Secret) -> Result<Room> {
        let malformed =
            || Error::Invalid("that is not a seat: copy it whole, as it was given".into());
        let [_, letter, token] =
            without_secret(pass.expose()).splitn(3, '.').collect::<Vec<_>>()[..]
        else {
            return Err(malformed());
        };
        let seat = [Seat::A, Seat::B].into_iter().find(|seat| seats::letter(*seat) == letter);
        let link = pass.expose().parse()?;
        self.seated(HeldSeat::new(self, link, seat.ok_or_else(malformed)?, token.into(), 0))
    }

    fn seated(&self, held: HeldSeat) -> Result<Room> {
        Ok(Room { client: self.at(Some(&held.relay))?.with_token(held.token.clone()), held })
    }

    /// This client, or one without its credentials if `relay` is another that it can dial.
    fn at(&self, relay: Option<&RelayUrl>) -> Result<Self> {
        match relay.filter(|relay| *relay != self.url() && !self.link.is_in_process()) {
            None => Ok(self.clone()),
            Some(relay) => Ok(Self {
                link: Link::network(relay.clone())?.into(),
                ..self.clone().with_seat_holder(self.holder()).anonymous()
            }),
        }
    }
}
