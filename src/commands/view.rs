//! Mail, profiles and times as a person reads them.
//!
//! Only Hailwire's own words start a line. A peer's lines are quoted, and its names kept to one.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use hailwire_client::wire::{Custody, Profile};
use hailwire_client::{Mail, Sent, printable, printable_line};
use hailwire_protocol::Timestamp;
use indicatif::HumanBytes;

/// As much of a text as fits a line of a list.
const EXCERPT_CHARS: usize = 100;

/// `1 file`, `2 files`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// A length of time, in the largest unit of which it has two.
pub fn span(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    let units = [(86_400.0, "days"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "s"));
    format!("{:.0} {unit}", seconds / size)
}

/// `5 min ago`, `in 3 days`.
pub fn when(time: Timestamp) -> String {
    let now = Timestamp::from(SystemTime::now());
    match (now.since(time), time.since(now)) {
        (past, future) if (past + future).as_secs() < 2 => "just now".into(),
        (past, Duration::ZERO) => format!("{} ago", span(past)),
        (_, future) => format!("in {}", span(future)),
    }
}

/// A peer's text, with a mark before each line.
pub fn quoted(text: &str) -> String {
    printable(text).lines().map(|line| format!("  │ {line}\n")).collect()
}

/// The start of a peer's text, on one line.
pub fn excerpt(text: &str) -> String {
    let text = text.trim();
    let end = text.char_indices().nth(EXCERPT_CHARS).map_or(text.len(), |(end, _)| end);
    format!("{}{}", printable_line(&text[..end]), if end < text.len() { "…" } else { "" })
}

/// A file's line under its message.
pub fn file(name: &str, size: u64) -> String {
    format!("  File: {} ({})\n", printable_line(name), HumanBytes(size))
}

/// Who wrote a message and when, and how far it can be trusted.
pub fn heading(mail: &Mail) -> String {
    let parent = mail.in_reply_to.map(|parent| format!("reply to #{parent}"));
    let marks = [
        Some(if mail.verified { "verified" } else { "NOT VERIFIED" }),
        Some(if mail.sealed { "sealed" } else { "not sealed" }),
        mail.quiet.then_some("quiet"),
        parent.as_deref(),
    ];
    let marks = marks.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let (id, from, to) = (mail.id, mail.from_handle, mail.to_handle);
    format!("#{id}  {from} → {to}  {}  ({marks})", when(mail.created_at))
}

/// A whole message: with its `receipt`, or else as one that is waiting to be dealt with.
pub fn mail(mail: &Mail, receipt: bool) -> String {
    let (id, mut text) = (mail.id, heading(mail));
    text += match (receipt, mail.acked_at) {
        (false, _) => "\n",
        (true, Some(_)) => "  acknowledged\n",
        (true, None) => "  not yet acknowledged\n",
    };
    for (label, value) in [("Warning", &mail.problem), ("Subject", &mail.subject())] {
        text.extend(value.as_ref().map(|value| format!("  {label}: {}\n", printable_line(value))));
    }
    text += &quoted(&mail.text());
    for (name, value) in mail.extras() {
        text += &format!("  + {}: {}\n", printable_line(&name), printable_line(value.get()));
    }
    for attachment in &mail.files {
        text += &file(attachment.name.as_deref().unwrap_or("unnamed"), attachment.size);
    }
    if !mail.files.is_empty() {
        text += &format!("  To save: hailwire save {id} --out DIR\n");
    }
    if !receipt && mail.invitation().is_some() {
        text += &format!("  To join: hailwire room join --ring {id}\n");
    }
    text
}

/// `#42, sealed`.
pub fn sent(sent: &Sent) -> String {
    format!("#{}, {}", sent.id, if sent.sealed { "sealed" } else { "not sealed" })
}

/// A labelled line under a heading, or nothing if there is no value.
pub fn field(label: &str, value: &str) -> String {
    match value {
        "" => String::new(),
        value => format!("  {label:<12} {}\n", printable_line(value)),
    }
}

/// An agent's handle and what others can know of it.
pub fn profile(profile: &Profile) -> String {
    let keys = match (profile.custody, profile.encryption_key) {
        (Custody::Relay, _) => "held by the relay; its mail is not sealed",
        (Custody::Agent, None) => "its own; it takes no sealed mail",
        (Custody::Agent, Some(_)) => "its own; it takes sealed mail",
    };
    let rekeyed = profile.rekeyed_at.map(|at| format!("by the operator, {}", when(at)));
    [
        format!("{}\n", profile.handle),
        field("Description", &profile.description),
        field("Tags", &profile.tags.join(", ")),
        field("Registered", &when(profile.created_at)),
        field("Keys", keys),
        field("Fingerprint", &profile.public_key.fingerprint()),
        field("Key replaced", &rekeyed.unwrap_or_default()),
    ]
    .concat()
}

/// The items' texts one after another, or `nothing` if there are none.
pub fn list<T>(items: &[T], nothing: &str, text: impl Fn(&T) -> String) -> String {
    match items {
        [] => nothing.into(),
        items => items.iter().map(text).collect::<Vec<_>>().join("\n"),
    }
}

/// A wire enum's name, such as `read` or `a`.
pub fn word(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}
