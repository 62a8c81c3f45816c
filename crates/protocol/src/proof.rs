//! Checks, with no relay, that a message is what its sender signed.

use sfv::{List, Parser};

use crate::canonical::{self, canonicalize, compact};
use crate::signing::{Received, read_content_digest};
use crate::wire::{Message, SendRequest};
use crate::{Sha256, parse};

/// Why a message's proof does not hold.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ProofError {
    /// The message was fetched without its proof.
    #[error("it has no signed_request")]
    Missing,
    /// `public_key` did not make `signature` over `canonical_string`.
    #[error("its signature does not hold")]
    Signature,
    /// What was signed is not a send.
    #[error("what was signed is not a POST /v1/messages")]
    NotASend,
    /// The named field is not as it was signed.
    #[error("its {0} differs from what was signed")]
    Altered(&'static str),
}

/// What a sound proof shows besides the message's own fields.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proven {
    /// The base URL of the relay for which the message was signed.
    pub relay: String,
}

/// Checks every signed field of `message` against its `public_key`.
///
/// Whether that key is the sender's, and whether the recipient is the reader, is for the caller
/// to decide. `id`, the times, `thread_id` and `depth` are the relay's word.
pub fn verify(message: &Message) -> Result<Proven, ProofError> {
    let signed_request = message.signed_request.as_deref().ok_or(ProofError::Missing)?;
    let base = &message.canonical_string;
    if !message.public_key.verifies(base.as_bytes(), &message.signature) {
        return Err(ProofError::Signature);
    }
    let (relay, request_hash, signed) = read_send(message).ok_or(ProofError::NotASend)?;
    same("signed_request", Sha256::of(signed_request) == request_hash)?;
    same("from_handle", signed.handle == message.from_handle)?;

    let request: SendRequest =
        parse::json(signed_request.as_bytes()).or(Err(ProofError::NotASend))?;
    let document = request.document().or(Err(ProofError::NotASend))?;
    let canonical = canonicalize(&document, canonical::DEEPEST).or(Err(ProofError::NotASend))?;
    let shown = message.body.get();
    same("to_handle", request.to == message.to_handle)?;
    same("body", document == shown || compact(&document) == compact(shown))?;
    same("content_hash", Sha256::of(canonical) == message.content_hash)?;
    same("content_type", request.content_type == message.content_type)?;
    same("in_reply_to", request.in_reply_to == message.in_reply_to)?;
    same("quiet", request.quiet == message.quiet)?;
    same("files", request.files == message.files)?;
    Ok(Proven { relay: relay.to_owned() })
}

/// The relay, the digest and the parameters in the signature base, if it is that of a send.
fn read_send(message: &Message) -> Option<(&str, Sha256, Received)> {
    let component = |name: &str| {
        let mut lines = message.canonical_string.split('\n');
        lines.find_map(|line| line.strip_prefix('"')?.strip_prefix(name)?.strip_prefix("\": "))
    };
    component("@method").filter(|method| *method == "POST")?;
    let relay = component("@target-uri")?.split('?').next()?.strip_suffix("/v1/messages")?;
    let digest = read_content_digest(component("content-digest")?).ok()?;
    let input = Parser::new(component("@signature-params")?).parse::<List>().ok()?.pop()?;
    Some((relay, digest, Received::from_input(input, message.signature).ok()?))
}

fn same(field: &'static str, is_same: bool) -> Result<(), ProofError> {
    if is_same { Ok(()) } else { Err(ProofError::Altered(field)) }
}
