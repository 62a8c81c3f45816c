//! Verifies and opens what the relay hands over.
//!
//! A fault in one message is noted on that message. Only a failure that has nothing to do with
//! it, such as a relay that is away, fails the call, so that good mail is never marked as bad.

use std::collections::btree_map::{BTreeMap, Entry};

use hailwire_protocol::seal::{ContentKey, Envelope, SealError};
use hailwire_protocol::wire::{Message, Messages};
use hailwire_protocol::{ErrorCode, Handle, PublicKey, proof};

use super::Disclosure;
use crate::files::Remote;
use crate::identity::Keys;
use crate::{Client, Error, Identity, Mail, Page, Result};

/// What was found of each key on a page. Judging one reads its pin, and may ask the relay.
type KeyDoubts = BTreeMap<(Handle, PublicKey), Option<String>>;

/// The part that the reader must have in a message.
#[derive(Debug, Clone, Copy)]
pub(super) enum Role {
    Recipient,
    Sender,
    Either,
}

impl Role {
    fn doubt(self, reader: Handle, message: &Message) -> Option<String> {
        let (from, to) = (message.from_handle, message.to_handle);
        let fits = match self {
            Self::Recipient => to == reader,
            Self::Sender => from == reader,
            Self::Either => to == reader || from == reader,
        };
        (!fits).then(|| format!("it was sent by {from} to {to}, and does not belong here"))
    }
}

fn unopened(cause: SealError) -> Error {
    Error::Untrusted(cause.to_string())
}

impl Client {
    pub(super) async fn open(&self, message: Message, role: Role) -> Result<Mail> {
        self.open_with(message, role, &mut KeyDoubts::new()).await
    }

    pub(super) async fn open_page(&self, page: Messages, role: Role) -> Result<Page> {
        let (mut messages, mut keys) = (Vec::with_capacity(page.messages.len()), KeyDoubts::new());
        for message in page.messages {
            messages.push(self.open_with(message, role, &mut keys).await?);
        }
        Ok(Page { messages, has_more: page.has_more })
    }

    async fn open_with(&self, message: Message, role: Role, keys: &mut KeyDoubts) -> Result<Mail> {
        let proven = proof::verify(&message);
        let mut mail = Mail::unchecked(message);
        let mut unopened_because = None;
        if let Some(envelope) = Envelope::read(&mail.body) {
            mail.sealed = true;
            match self.unseal(&mut mail, envelope).await {
                Ok(()) => {}
                Err(error @ Error::Untrusted(_)) => unopened_because = Some(error.to_string()),
                Err(error) if error.is(ErrorCode::NotFound) => {
                    unopened_because = Some("the file that holds its text is gone".into());
                }
                Err(error) => return Err(error),
            }
        }
        let doubt = match proven {
            Ok(proven) => self.doubt(&mail, role, &proven.relay, keys).await?,
            Err(cause) => Some(cause.to_string()),
        };
        mail.verified = doubt.is_none();
        mail.problem = doubt.or(unopened_because);
        Ok(mail)
    }

    /// Why a message whose signature holds is still not to be believed, if it is not.
    async fn doubt(
        &self,
        mail: &Mail,
        role: Role,
        signed_for: &str,
        keys: &mut KeyDoubts,
    ) -> Result<Option<String>> {
        if let Some(doubt) = role.doubt(self.whoami().await?, mail) {
            return Ok(Some(doubt));
        }
        // What was sealed to the reader's own key was meant for it, by whatever URL it came.
        if mail.disclosure.is_none() && !self.is_this_relay(signed_for).await? {
            return Ok(Some(format!(
                "it was signed for another relay, {:.100}. If that is a new URL of this one, \
                 register again to accept it",
                signed_for.escape_default().to_string()
            )));
        }
        Ok(match keys.entry((mail.from_handle, mail.public_key)) {
            Entry::Occupied(judged) => judged.get().clone(),
            Entry::Vacant(new) => {
                new.insert(self.doubt_key(mail.from_handle, mail.public_key).await?).clone()
            }
        })
    }

    async fn unseal(&self, mail: &mut Mail, envelope: Result<Envelope, SealError>) -> Result<()> {
        let envelope = envelope.map_err(unopened)?;
        let key = self.content_key(mail, &envelope)?;
        let inline = envelope.ciphertext().map_err(unopened)?;
        let letter_is_a_file = inline.is_none();
        let ciphertext = match inline {
            Some(ciphertext) => ciphertext,
            None => self.fetch_letter(mail).await?,
        };
        let letter = key.open_letter(ciphertext).map_err(unopened)?;
        mail.unseal(Disclosure { key, letter }, letter_is_a_file).map_err(unopened)
    }

    fn content_key(&self, mail: &Mail, envelope: &Envelope) -> Result<ContentKey> {
        let unwrap_with = |identity: Option<Identity>| {
            let held = identity.iter().flat_map(Identity::keys).map(Keys::decryption);
            envelope.content_key(mail.route(), held)
        };
        match unwrap_with(self.identity()) {
            // Another process may have rotated since this one read its keys.
            Err(SealError::NoKey) => unwrap_with(self.reload_identity()?),
            unwrapped => unwrapped,
        }
        .map_err(unopened)
    }

    async fn fetch_letter(&self, mail: &Mail) -> Result<Vec<u8>> {
        let file = mail.files.last().ok_or(unopened(SealError::Malformed))?;
        // Letters are read unasked and into memory, so a sender must not choose their size freely.
        if file.size > self.known_limits().await?.request.bytes() {
            return Err(Error::Untrusted("its sealed text is larger than a message may be".into()));
        }
        let silent = Client { on_progress: None, ..self.clone() };
        silent.fetch(Remote::attached(file, None)).await?.into_bytes().await
    }
}
