//! Reads the signature that a request carries, and rebuilds the text that it must cover.

use http::{HeaderMap, HeaderName, Method};
use sfv::{BareItem, Dictionary, InnerList, ItemSerializer, ListEntry, ListSerializer, Parser};

use super::{CONTENT_DIGEST, SIGNATURE, SIGNATURE_INPUT, components};
use crate::encoding::{from_base64, to_base64};
use crate::{Handle, Malformed, Sha256, Signature, Timestamp};

/// Recipients see the signature base, so it must hold no credential.
const NEVER_COVERED: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];
/// A base is stored with each message, so covered headers must not outweigh it.
const LONGEST_BASE: usize = 8 * 1024;
/// Each may cost a parse of a whole header, before the signer is known.
const MOST_COVERED: usize = 64;

/// The request that a signature is checked against.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// Its method.
    pub method: &'a Method,
    /// Its whole URL as the signer saw it.
    pub url: &'a str,
    /// Its headers.
    pub headers: &'a HeaderMap,
}

/// A signature of the right form, not yet checked against a key or a clock.
#[derive(Debug)]
pub struct Received {
    /// The agent that `keyid` names.
    pub handle: Handle,
    /// When the signer says it signed.
    pub created: Timestamp,
    /// When the signer wants the signature to lapse.
    pub expires: Option<Timestamp>,
    /// Whether it carries a nonce, as a write must.
    pub has_nonce: bool,
    /// The signature itself.
    pub signature: Signature,
    covered: InnerList,
}

impl Received {
    /// Whether the request means to be signed.
    pub fn is_present(headers: &HeaderMap) -> bool {
        headers.contains_key(SIGNATURE_INPUT) || headers.contains_key(SIGNATURE)
    }

    /// Reads the first signature that fits the profile. A proxy may have added others.
    pub fn read(headers: &HeaderMap) -> Result<Self, Malformed> {
        let inputs = dictionary(headers, &SIGNATURE_INPUT)?;
        let signatures = dictionary(headers, &SIGNATURE)
            .or_else(|fault| url_safe_signatures(headers).ok_or(fault))?;
        let mut first_fault = None;
        for (label, input) in inputs {
            let signature = signatures.get(&label).and_then(bytes_of).ok_or_else(|| {
                fault(format!(
                    "Signature has no `{label}=:BASE64:` of 64 bytes to match Signature-Input"
                ))
            });
            match signature.and_then(|signature| Self::from_input(input, Signature(signature))) {
                Ok(received) => return Ok(received),
                Err(found) => first_fault = first_fault.or(Some(found)),
            }
        }
        Err(first_fault.unwrap_or_else(|| fault("the Signature-Input header is empty")))
    }

    /// Reads a member of `Signature-Input`, which is also the last line of a base.
    pub(crate) fn from_input(input: ListEntry, signature: Signature) -> Result<Self, Malformed> {
        let ListEntry::InnerList(covered) = input else {
            return Err(fault("Signature-Input must list the covered components in parentheses"));
        };
        if covered.items.len() > MOST_COVERED {
            return Err(fault(format!("the signature covers over {MOST_COVERED} components")));
        }
        let text = |name| {
            parameter(&covered, name, "a quoted string", |value| Some(value.as_string()?.as_str()))
        };
        let time = |name| {
            parameter(&covered, name, "whole Unix seconds", |value| {
                Some(Timestamp::from_seconds(value.as_integer()?.into()))
            })
        };
        if text("alg")?.is_some_and(|alg| alg != "ed25519") {
            return Err(fault("the signature's `alg` must be \"ed25519\""));
        }
        let keyid =
            text("keyid")?.ok_or_else(|| fault("the signature needs `keyid`: your handle"))?;
        let received = Self {
            handle: keyid
                .parse()
                .map_err(|cause| fault(format!("the signature's `keyid` {cause}")))?,
            created: time("created")?.ok_or_else(|| fault("the signature needs `created`"))?,
            expires: time("expires")?,
            has_nonce: text("nonce")?.is_some_and(|nonce| !nonce.is_empty()),
            signature,
            covered,
        };
        if let Some(name) = ["@method", "@target-uri"].iter().find(|name| !received.covers(name)) {
            return Err(fault(format!("the signature must cover \"{name}\"")));
        }
        Ok(received)
    }

    fn covers(&self, name: &str) -> bool {
        let items = &self.covered.items;
        items.iter().any(|item| components::name_of(item) == Some(name) && item.params.is_empty())
    }

    /// The body's hash as the signature has it, or `None` if it does not cover one.
    pub fn covered_digest(&self, headers: &HeaderMap) -> Result<Option<Sha256>, Malformed> {
        let covered = self.covers(CONTENT_DIGEST.as_str());
        covered
            .then(|| read_content_digest(&components::field(headers, &CONTENT_DIGEST)?))
            .transpose()
    }

    /// The text that the signer must have signed for this to be a signature of `target`.
    pub fn base(&self, target: Target<'_>) -> Result<String, Malformed> {
        let mut base = String::with_capacity(512);
        for (index, item) in self.covered.items.iter().enumerate() {
            let name = components::name_of(item)
                .ok_or_else(|| fault("covered components must be quoted strings"))?;
            if NEVER_COVERED.iter().any(|never| never.eq_ignore_ascii_case(name)) {
                return Err(fault(format!(
                    "the signature must not cover \"{name}\": recipients see what is signed"
                )));
            }
            if self.covered.items[..index].contains(item) {
                return Err(fault(format!("the signature covers \"{name}\" twice")));
            }
            let value = components::value(name, item, target)?;
            ItemSerializer::with_buffer(&mut base, &item.bare_item).parameters(&item.params);
            base.extend([": ", &value, "\n"]);
            check_length(&base)?;
        }
        base.push_str("\"@signature-params\": ");
        let mut parameters = ListSerializer::with_buffer(&mut base);
        let mut list = parameters.inner_list();
        list.items(&self.covered.items);
        list.finish().parameters(&self.covered.params);
        check_length(&base)?;
        Ok(base)
    }
}

/// Reads the SHA-256 from the value of a `Content-Digest` header.
pub fn read_content_digest(value: &str) -> Result<Sha256, Malformed> {
    let digests = Parser::new(value).parse::<Dictionary>().ok();
    let hash = digests.and_then(|digests| digests.get("sha-256").and_then(bytes_of));
    hash.map(Sha256).ok_or_else(|| fault("Content-Digest must hold `sha-256=:BASE64:`"))
}

fn check_length(base: &str) -> Result<(), Malformed> {
    if base.len() > LONGEST_BASE {
        return Err(fault(format!("the signature base is over {LONGEST_BASE} bytes: cover less")));
    }
    Ok(())
}

fn dictionary(headers: &HeaderMap, name: &HeaderName) -> Result<Dictionary, Malformed> {
    Parser::new(&*components::field(headers, name)?)
        .parse()
        .map_err(|cause| fault(format!("the {name} header is malformed: {cause}")))
}

/// Reads a `Signature` header in URL-safe base64, which structured fields do not have.
fn url_safe_signatures(headers: &HeaderMap) -> Option<Dictionary> {
    let header = components::field(headers, &SIGNATURE).ok()?;
    let mut parts: Vec<_> = header.split(':').map(str::to_owned).collect();
    for between_colons in parts.iter_mut().skip(1).step_by(2) {
        *between_colons = to_base64(from_base64(between_colons).ok()?);
    }
    Parser::new(&parts.join(":")).parse().ok()
}

fn bytes_of<const N: usize>(entry: &ListEntry) -> Option<[u8; N]> {
    match entry {
        ListEntry::Item(item) => item.bare_item.as_byte_sequence()?.try_into().ok(),
        ListEntry::InnerList(_) => None,
    }
}

fn parameter<'a, T>(
    covered: &'a InnerList,
    name: &str,
    form: &str,
    read: impl Fn(&'a BareItem) -> Option<T>,
) -> Result<Option<T>, Malformed> {
    let wrong_form = || fault(format!("the signature's `{name}` must be {form}"));
    covered.params.get(name).map(|value| read(value).ok_or_else(wrong_form)).transpose()
}

fn fault(message: impl Into<String>) -> Malformed {
    Malformed(message.into())
}
