//! Sends mail: checks the recipient's keys, seals once, and repeats those same bytes if need be.

use std::sync::LazyLock;

use hailwire_protocol::canonical::canonicalize;
use hailwire_protocol::seal::{ContentKey, Envelope, Letter, LetterFile, Route};
use hailwire_protocol::wire::{Attachment, Receipt, SendRequest};
use hailwire_protocol::{ApiError, EncryptionKey, ErrorCode, Limits};
use serde_json::value::{RawValue, to_raw_value};

use crate::call::new_idempotency_key;
use crate::{Body, Client, Draft, Error, NotSealed, Result, Sealing, Sent, Upload};

/// What fits these is sent without first asking the relay for its own.
static USUAL_LIMITS: LazyLock<Limits> = LazyLock::new(Limits::default);

fn check_body(body: &Body, limits: &Limits) -> Result<(), ApiError> {
    let too_large = |size, limit| {
        ErrorCode::TooLarge.because(format!(
            "the body has {size} bytes, over the limit of {limit}: send it as a file instead"
        ))
    };
    if !limits.request.admits(body.as_json().len()) {
        return Err(too_large(body.as_json().len(), limits.body));
    }
    let size = canonicalize(body.as_json(), limits.nesting)?.len();
    if limits.body.admits(size) { Ok(()) } else { Err(too_large(size, limits.body)) }
}

impl Client {
    /// Sends a message, sealed if it can be. When this returns, the relay has it on disk.
    ///
    /// Nothing is sent if the recipient's keys have changed in a way that its pinned key did not
    /// sign: see [`Error::KeyChanged`].
    pub async fn send(&self, mut draft: Draft) -> Result<Sent> {
        // A relay cannot check a sealed body, and a reader must be able to count on its limits.
        if check_body(&draft.body, &USUAL_LIMITS).is_err() {
            check_body(&draft.body, self.known_limits().await?)?;
        }
        self.check_uploads(&draft.files).await?;
        let recipient = self.checked_profile(draft.to).await?;
        let sealing = match (draft.sealing, recipient.encryption_key, self.identity()) {
            (Sealing::Plain, ..) => Err(NotSealed::Asked),
            (_, None, _) => Err(NotSealed::RecipientHasNoKey),
            (.., None) => Err(NotSealed::SenderHasNoKey),
            (_, Some(theirs), Some(own)) => Ok((
                Route { from: own.handle(), to: draft.to },
                [theirs, own.current.decryption().encryption_key()],
            )),
        };
        draft.idempotency_key.get_or_insert_with(new_idempotency_key);
        let outcome = match sealing {
            Ok((route, readers)) => self.send_sealed(&draft, route, readers).await,
            Err(why) if draft.sealing == Sealing::Required => return Err(Error::CannotSeal(why)),
            Err(_) => self.send_plain(&draft).await,
        };
        match outcome {
            Ok(receipt) => Ok(Sent { receipt, sealed: sealing.is_ok(), not_sealed: sealing.err() }),
            Err(error) if error.is(ErrorCode::Conflict) => {
                self.find_earlier_send(&draft, sealing.err()).await?.ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    async fn send_plain(&self, draft: &Draft) -> Result<Receipt> {
        let mut files = Vec::new();
        for upload in &draft.files {
            let (file, _) = self.upload_attachment(upload, None).await?;
            files.push(Attachment { name: Some(upload.name().to_owned()), ..file });
        }
        self.post_draft(draft, &draft.body.0, files).await
    }

    async fn send_sealed(
        &self,
        draft: &Draft,
        route: Route,
        readers: [EncryptionKey; 2],
    ) -> Result<Receipt> {
        let key = ContentKey::generate();
        let envelope = Envelope::new(route, &key, &readers)
            .map_err(|cause| Error::Untrusted(format!("cannot seal to {}: {cause}", draft.to)))?;
        let mut letter = Letter { body: super::body::compacted(&draft.body.0), files: Vec::new() };
        let mut files = Vec::new();
        for upload in &draft.files {
            let (file, seal) = self.upload_attachment(upload, Some(ContentKey::generate())).await?;
            letter
                .files
                .extend(seal.map(|seal| LetterFile { name: upload.name().to_owned(), seal }));
            files.push(file);
        }
        let ciphertext =
            key.seal_letter(&serde_json::to_string(&letter).expect("a letter is JSON"));
        let as_body = |envelope: &Envelope| to_raw_value(envelope).expect("an envelope is JSON");

        let whole = as_body(&envelope.holding(&ciphertext));
        if USUAL_LIMITS.body.admits(whole.get().len()) {
            match self.post_draft(draft, &whole, files.clone()).await {
                Err(error) if error.is(ErrorCode::TooLarge) => {}
                outcome => return outcome,
            }
        }
        // Base64 has made it a third larger, so the letter travels as a file.
        let limits = self.known_limits().await?;
        check_body(&draft.body, limits)?;
        if !limits.request.admits(ciphertext.len()) {
            let advice = "the sealed message is too large: shorten it, or send fewer files";
            return Err(ErrorCode::TooLarge.because(advice).into());
        }
        let silent = Client { on_progress: None, ..self.clone() };
        files.push(
            silent.upload_attachment(&Upload::from_bytes("letter", ciphertext), None).await?.0,
        );
        self.post_draft(draft, &as_body(&envelope), files).await
    }

    async fn post_draft(
        &self,
        draft: &Draft,
        body: &RawValue,
        files: Vec<Attachment>,
    ) -> Result<Receipt> {
        let request = SendRequest {
            in_reply_to: draft.in_reply_to,
            idempotency_key: draft.idempotency_key.clone(),
            quiet: draft.quiet,
            files,
            ..SendRequest::new(draft.to, body)
        };
        self.post("/v1/messages", &request).read().await
    }
}
