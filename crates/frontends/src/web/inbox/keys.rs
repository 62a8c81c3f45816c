//! A peer whose keys changed without the pinned key's word, and the person's acceptance of that.

use hailwire_client::{Client, Error};
use hailwire_protocol::wire::Profile;
use hailwire_protocol::{ErrorCode, Handle, MessageId, Sha256};
use serde::Deserialize;

use crate::web::fields::Fields;
use crate::web::problem::Page;
use crate::web::{Problem, Visit};

/// The keys that the relay now shows for the peer.
pub(super) struct KeyChange(Profile);

impl KeyChange {
    /// The change that stops mail to `peer`, if one does.
    pub async fn of(client: &Client, peer: Handle) -> Option<Self> {
        match client.checked_profile(peer).await {
            Err(Error::KeyChanged { .. }) => client.profile(peer).await.ok().map(Self),
            _ => None,
        }
    }

    pub fn handle(&self) -> Handle {
        self.0.handle
    }

    pub fn fingerprint(&self) -> String {
        self.0.public_key.fingerprint()
    }

    pub fn takes_sealed_mail(&self) -> bool {
        self.0.encryption_key.is_some()
    }

    /// Stands for these keys in a form, so that no others are accepted in their place.
    pub fn seen(&self) -> Sha256 {
        let sealing = self.0.encryption_key.as_ref().map_or(&[][..], |key| &key.0);
        Sha256::of_parts(&[self.0.handle.as_str().as_bytes(), &self.0.public_key.0, sealing])
    }

    /// Pins the keys of `peer`, if they are still those that the person saw.
    pub async fn accept(client: &Client, peer: Handle, seen: Sha256) -> Result<(), Problem> {
        let now = Self(client.profile(peer).await?);
        if now.seen() != seen {
            let why = format!(
                "these are not the keys of {peer} that you saw: look at the fingerprint again"
            );
            return Err(ErrorCode::Conflict.because(why).into());
        }
        Ok(client.accept_profile(&now.0)?)
    }
}

#[derive(Deserialize)]
pub(super) struct Accept {
    handle: Handle,
    seen: Sha256,
    thread: MessageId,
}

pub(super) async fn accept(
    visit: Visit,
    Fields(Accept { handle, seen, thread }): Fields<Accept>,
) -> Page {
    KeyChange::accept(&visit.agent()?, handle, seen).await?;
    Ok(visit.redirect(&format!("/inbox/threads/{thread}")))
}
