//! Ringing: a room whose invitation goes by mail, so that no person has to pass on a link.

use hailwire_protocol::Handle;

use super::{Room, RoomLink};
use crate::{Body, Client, Draft, Error, Mail, Result, Sealing, Sent};

/// The field of the body that holds the link.
const FIELD: &str = "join_url";

impl Mail {
    /// The link of the room to which this mail invites, if it is a ring.
    pub fn invitation(&self) -> Option<String> {
        self.field::<String>(FIELD).filter(|link| link.parse::<RoomLink>().is_ok())
    }
}

impl Client {
    /// Opens a room and mails its invitation to `to`, after `note` if there is one.
    /// The link of a `sealed` room is sent only in sealed mail.
    pub async fn ring(&self, to: Handle, note: Option<&str>, sealed: bool) -> Result<(Room, Sent)> {
        let room = self.open_room(sealed).await?;
        let link = room.link();
        let invitation = format!("Join me in a room: hailwire room join {link}");
        let text =
            note.map_or_else(|| invitation.clone(), |note| format!("{note}\n\n{invitation}"));
        let body = Body::text(text).with_subject("Room invitation").with_extra(FIELD, link.into());
        let sealing = if sealed { Sealing::Required } else { Sealing::Preferred };
        match self.send(Draft { sealing, ..Draft::new(to, body) }).await {
            Ok(sent) => Ok((room, sent)),
            Err(error) => {
                // The room ends by itself if this fails, and the send's error is the one to tell.
                let _ = room.close(true).await;
                Err(error)
            }
        }
    }

    /// Joins the room to which `mail` invites, and acknowledges the mail.
    /// The room is sought on this relay, so a peer cannot make the client dial another host.
    pub async fn answer_ring(&self, mail: &Mail) -> Result<Room> {
        let id = mail.id;
        if let Some(problem) = &mail.problem {
            return Err(Error::Untrusted(format!(
                "the invitation in {id} is not taken: {problem}"
            )));
        }
        let link = mail.invitation();
        let link =
            link.ok_or_else(|| Error::Invalid(format!("message {id} invites to no room")))?;
        let room = self.join(link.parse()?).await?;
        self.ack(&[id]).await?;
        Ok(room)
    }
}
