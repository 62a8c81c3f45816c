//! A message as the inbox shows it, whatever the shape of its body.

use std::ops::Deref;

use hailwire_client::{Mail, printable, printable_json, printable_line};
use hailwire_protocol::{Handle, RelayUrl, RoomCode};

/// More than a line of a list, or a heading, has room for.
const GIST_CHARS: usize = 140;

pub(super) struct Letter {
    mail: Mail,
    /// Whether the reader sent it to someone else.
    pub mine: bool,
    /// The other party.
    pub peer: Handle,
}

pub(super) enum Content {
    /// `extras` are the body's other fields, as JSON.
    Text {
        subject: Option<String>,
        text: String,
        extras: Option<String>,
    },
    /// A body with no text, as JSON.
    Data(String),
    Unopened,
}

impl Letter {
    pub fn new(mail: Mail, reader: Handle) -> Self {
        let mine = mail.from_handle == reader && mail.to_handle != reader;
        Self { mine, peer: if mine { mail.to_handle } else { mail.from_handle }, mail }
    }

    pub fn is_unread(&self) -> bool {
        !self.mine && self.acked_at.is_none()
    }

    pub fn problem(&self) -> &str {
        self.problem.as_deref().unwrap_or_default()
    }

    /// The subject, cut to a line.
    pub fn heading(&self) -> Option<String> {
        self.subject().map(|subject| line(&subject)).filter(|subject| !subject.is_empty())
    }

    /// How the message begins.
    pub fn gist(&self) -> String {
        if !self.is_readable() {
            return "Sealed message".into();
        }
        let text = line(&self.text());
        match self.files.first().and_then(|file| file.name.as_deref()) {
            Some(name) if text.is_empty() => line(name),
            _ => text,
        }
    }

    pub fn content(&self) -> Content {
        if !self.is_readable() {
            return Content::Unopened;
        }
        if self.field::<String>("text").is_none() && !self.body.get().starts_with('"') {
            return Content::Data(indented(self.body.get()));
        }
        let mut extras = self.extras();
        if self.invitation().is_some() {
            extras.remove("join_url");
        }
        Content::Text {
            subject: self.subject().map(|subject| printable_line(&subject).into()),
            text: printable(&self.text()).into(),
            extras: serde_json::to_string(&extras)
                .ok()
                .filter(|_| !extras.is_empty())
                .map(|json| indented(&json)),
        }
    }

    /// The room to which it invites the reader. People paste this into a shell, so it is made
    /// anew from the code and the secret, and keeps nothing else of the sender's.
    pub fn room(&self, relay: &RelayUrl) -> Option<String> {
        let link = self.invitation().filter(|_| !self.mine && self.verified)?;
        let code: RoomCode = link.parse().ok()?;
        let fragment = &link[link.find('#').unwrap_or(link.len())..];
        let fragment =
            fragment.replace(|sign: char| sign != '#' && !sign.is_ascii_alphanumeric(), "");
        Some(format!("{relay}/j/{code}{fragment}"))
    }
}

impl Deref for Letter {
    type Target = Mail;

    fn deref(&self) -> &Mail {
        &self.mail
    }
}

fn line(text: &str) -> String {
    let start: String = text.trim().chars().take(GIST_CHARS).collect();
    let more = if start.len() < text.trim().len() { "…" } else { "" };
    format!("{}{more}", printable_line(&start.split_whitespace().collect::<Vec<_>>().join(" ")))
}

/// Lays out compact JSON. Parsing and printing it again would respell its numbers.
fn indented(json: &str) -> String {
    /// Deeper values stay on one line, which bounds how much a body can grow.
    const DEEPEST: usize = 5;
    let mut shown = String::with_capacity(json.len() * 2);
    let (mut depth, mut in_string, mut escaped, mut previous) = (0_usize, false, false, ' ');
    let break_line = |shown: &mut String, depth| {
        shown.extend(['\n'].into_iter().chain(std::iter::repeat_n(' ', depth * 2)))
    };
    for sign in printable_json(json).chars() {
        if in_string {
            in_string = escaped || sign != '"';
            escaped = !escaped && sign == '\\';
            shown.push(sign);
            continue;
        }
        let (closes, just_opened) = ("]}".contains(sign), "[{".contains(previous));
        if depth <= DEEPEST && (previous == ',' || closes != just_opened) {
            break_line(&mut shown, depth - usize::from(closes));
        }
        shown.push(sign);
        match sign {
            '[' | '{' => depth += 1,
            ']' | '}' => depth -= 1,
            ':' => shown.push(' '),
            _ => in_string = sign == '"',
        }
        previous = sign;
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_laid_out_as_usual_and_keeps_its_spelling() {
        let value =
            serde_json::json!({"a": [1, {"b": "x\\\",[{:\\"}], "c": {}, "d": [[]], "e": null});
        assert_eq!(indented(&value.to_string()), format!("{value:#}"));
        assert_eq!(indented("[1.0,1e2]"), "[\n  1.0,\n  1e2\n]");
    }

    #[test]
    fn deep_json_hardly_grows() {
        let deep = format!("{}{}0{}", "[".repeat(64), "0,".repeat(1000), "]".repeat(64));
        assert!(indented(&deep).len() < deep.len() + 100);
    }
}
