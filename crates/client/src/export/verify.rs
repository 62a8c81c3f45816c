//! Checks an export, a line at a time.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, Read};

use hailwire_protocol::canonical::compact;
use hailwire_protocol::proof::ProofError;
use hailwire_protocol::seal::{Envelope, SealError};
use hailwire_protocol::wire::{Message, SendRequest};
use hailwire_protocol::{Handle, MessageId, PublicKey, Sha256, Signature, parse, proof};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::mail::Disclosure;
use crate::printable::ascii_json;
use crate::{Error, Mail, Result, printable_line};

/// Far above a message with its proof, and a bound on memory for a file that is no export.
const LONGEST_LINE: u64 = 32 << 20;
/// A file that fails this often will not be put right line by line.
const MOST_FAILURES: usize = 1000;

/// What checking an export found.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Audit {
    /// How many messages are as their senders signed them.
    pub verified: u64,
    /// The keys that signed those. The file supplies them, so compare them with ones you know.
    pub signers: Vec<Signer>,
    /// The lines that are not. Checking stops after a thousand.
    pub failures: Vec<Failure>,
}

impl Audit {
    /// Whether every line holds.
    pub fn is_sound(&self) -> bool {
        self.failures.is_empty()
    }
}

/// A key that signed in a handle's name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Signer {
    /// The name.
    pub handle: Handle,
    /// The key.
    pub public_key: PublicKey,
    /// Its fingerprint.
    pub fingerprint: String,
    /// How many messages it signed.
    pub messages: u64,
}

/// A line that does not hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Failure {
    /// Its number, from 1.
    pub line: u64,
    /// What is wrong, safe to print.
    pub problem: String,
}

/// Checks what [`Client::export`](crate::Client::export) wrote, or the API's own messages with
/// their proofs, one a line. It needs no relay and no keys. An empty one is an error.
pub fn verify_export(export: impl Read) -> Result<Audit> {
    // Windows PowerShell's `>` writes UTF-16 behind a byte order mark.
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let mut export = BufReader::new(decoder.strip_bom(true).build(export));
    let (mut audit, mut signers, mut seen) = (Audit::default(), BTreeMap::new(), HashMap::new());
    for number in 1.. {
        let Some(line) = read_line(&mut export).map_err(Error::at("the export"))? else { break };
        if line.trim_ascii().is_empty() {
            continue;
        }
        match check_line(&line).and_then(|message| check_unique(message, number, &mut seen)) {
            Ok(signer) => *signers.entry(signer).or_default() += 1,
            Err(problem) => {
                audit
                    .failures
                    .push(Failure { line: number, problem: printable_line(&problem).into() });
            }
        }
        if audit.failures.len() == MOST_FAILURES {
            break;
        }
    }
    for ((handle, public_key), messages) in signers {
        audit.verified += messages;
        audit.signers.push(Signer {
            handle,
            public_key,
            fingerprint: public_key.fingerprint(),
            messages,
        });
    }
    if audit.verified == 0 && audit.is_sound() {
        return Err(Error::Invalid("the export holds no messages, so nothing was verified".into()));
    }
    Ok(audit)
}

fn read_line(export: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    match export.take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64 {
        0 => Ok(None),
        LONGEST_LINE => Err(io::Error::other("a line is far too long to be a message")),
        _ => Ok(Some(line)),
    }
}

/// Exports may overlap, but one signature under two ids is one send passed off as two.
fn check_unique(
    message: Message,
    line: u64,
    seen: &mut HashMap<Signature, (MessageId, u64)>,
) -> Result<(Handle, PublicKey), String> {
    match *seen.entry(message.signature).or_insert((message.id, line)) {
        (id, _) if id == message.id => Ok((message.from_handle, message.public_key)),
        (_, first) => Err(format!("it repeats line {first} under another id")),
    }
}

fn check_line(line: &[u8]) -> Result<Message, String> {
    #[derive(Deserialize)]
    struct Sealing {
        sealed: Option<bool>,
        disclosure: Option<Disclosure>,
    }

    let unreadable = |cause: serde_json::Error| {
        let cause = cause.to_string();
        format!("it is not an exported message: {:.200}", cause.replace(" at line 1 ", " at "))
    };
    let line = line.trim_ascii();
    let shown: Message = serde_json::from_slice(line).map_err(unreadable)?;
    let Sealing { sealed, disclosure } = serde_json::from_slice(line).map_err(unreadable)?;
    shown.public_key.check_strength().or(Err("its key is one that anyone could sign with"))?;
    let as_sent = as_sent(&shown).ok_or("its signed_request is missing or is not a send")?;
    proof::verify(&as_sent).map_err(|cause| cause.to_string())?;
    let envelope = Envelope::read(&as_sent.body);
    let is_sealed = envelope.is_some();
    let mut signed = Mail::unchecked(as_sent);
    if let Some(disclosure) = disclosure {
        let envelope = envelope.ok_or("what was signed is not sealed")?;
        envelope
            .and_then(|envelope| open(&mut signed, &envelope, disclosure))
            .or(Err("its disclosure differs from what was sealed and signed"))?;
    }
    let comparisons = [
        ("body", ascii_json(signed.body.get()) == ascii_json(&compact(shown.body.get()))),
        ("list of files", signed.files == shown.files),
        ("sealed", sealed.is_none_or(|claimed| claimed == is_sealed)),
    ];
    match comparisons.into_iter().find(|(_, is_same)| !is_same) {
        Some((field, _)) => Err(ProofError::Altered(field).to_string()),
        None => Ok(shown),
    }
}

/// Opens `mail` with a disclosed letter, if sealing that again gives the signed ciphertext.
/// So a letter that travelled as a file is checked without the file.
fn open(mail: &mut Mail, envelope: &Envelope, disclosure: Disclosure) -> Result<(), SealError> {
    let inline = envelope.ciphertext()?;
    let signed = inline.as_ref().map(Sha256::of).or(mail.files.last().map(|file| file.sha256));
    let Disclosure { key, letter } = &disclosure;
    if !envelope.commits_to(key) || signed != Some(Sha256::of(key.seal_letter(letter))) {
        return Err(SealError::Broken);
    }
    mail.unseal(disclosure, inline.is_none())
}

/// `shown` with the body and files that were signed in place of those that it shows.
fn as_sent(shown: &Message) -> Option<Message> {
    let request: SendRequest = parse::json(shown.signed_request.as_ref()?.as_bytes()).ok()?;
    let body = RawValue::from_string(request.document().ok()?.into_owned()).ok()?;
    Some(Message { body, files: request.files, ..shown.clone() })
}
