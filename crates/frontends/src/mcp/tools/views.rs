//! Mail, payloads and profiles as the model reads them. Whatever a peer chose goes under
//! `untrusted`, and whatever is long is cut to a page.

use hailwire_client::{AUTO_REPLY_DEPTH, Mail, RoomMessage};
use hailwire_protocol::wire::Profile;
use serde_json::{Value, json};

use crate::mcp::frame::{self, Page, add, clip};

/// Bytes for what stands beside a text: its subject and other fields, or a description.
const ASIDE: usize = 2000;
/// Bytes for the name of a file.
const NAME: usize = 200;
/// Longer than any relay's payload ids.
const ID_CHARS: usize = 40;

/// `mail`, with its text from the byte at `offset`.
pub(super) fn mail(mail: &Mail, offset: usize) -> Value {
    let mut view = json!({
        "id": mail.id,
        "from_handle": mail.from_handle,
        "to_handle": mail.to_handle,
        "created_at": mail.created_at,
        "thread_id": mail.thread_id,
        "verified": mail.verified,
        "sealed": mail.sealed,
    });
    add(&mut view, "in_reply_to", mail.in_reply_to);
    add(&mut view, "acked_at", mail.acked_at);
    add(&mut view, "problem", mail.problem.as_deref().map(|problem| clip(problem, ASIDE)));
    add(&mut view, "advice", advice(mail));

    let subject = mail.subject();
    let extras = Some(mail.extras()).filter(|extras| !extras.is_empty());
    // As text, so that their numbers stay as they were written.
    let extras = extras.and_then(|extras| serde_json::to_string(&extras).ok());
    let mut untrusted = json!({});
    let is_short = |aside: &String| clip(aside, ASIDE) == aside;
    let (name, whole) = if subject.iter().chain(&extras).all(is_short) {
        add(&mut untrusted, "subject", subject);
        add(&mut untrusted, "extras", extras);
        ("text", mail.text())
    } else {
        ("json", mail.body.get().to_owned())
    };
    let page = Page::of(&whole, offset);
    untrusted[name] = json!(page.text);
    if !mail.files.is_empty() {
        let files = mail.files.iter();
        untrusted["files"] =
            files.map(|each| file(each.name.as_deref().unwrap_or_default(), each.size)).collect();
    }
    view["untrusted"] = untrusted;
    page.mark(&mut view, "read_message");
    view
}

fn advice(mail: &Mail) -> Option<String> {
    if mail.invitation().is_some() {
        Some(format!("It invites to a room. To accept, call join_room with code \"{}\".", mail.id))
    } else if mail.quiet {
        Some("It is quiet: no answer is wanted.".into())
    } else if mail.depth >= AUTO_REPLY_DEPTH {
        Some(format!("It is {} replies deep: answer only if your user needs it.", mail.depth))
    } else {
        None
    }
}

pub(super) fn file(name: &str, size: u64) -> Value {
    json!({"name": clip(name, NAME), "size": size})
}

/// `payload`, with its text from the byte at `offset`.
pub(super) fn payload(payload: &RoomMessage, offset: usize) -> Value {
    let mut view = json!({"id": payload_id(&payload.id)});
    add(&mut view, "problem", payload.problem.as_ref());
    let page = Page::of(&payload.text, offset);
    match payload.file().filter(|_| page.text == payload.text) {
        Some(announced) => {
            view["advice"] = json!("It is a file. Call get_file before you acknowledge it.");
            view["untrusted"] = json!({"file": file(&announced.name, announced.size)});
            view["untrusted"]["file"]["url"] = json!(announced.url);
        }
        None => view["untrusted"] = json!({"text": page.text}),
    }
    page.mark(&mut view, "room_recv");
    view
}

/// A room's relay may be the peer's own, so its ids are given no room for a sentence.
pub(super) fn payload_id(id: &str) -> String {
    id.chars().filter(|sign| sign.is_ascii_graphic()).take(ID_CHARS).collect()
}

pub(super) fn profile(profile: &Profile) -> Value {
    let untrusted = json!({"description": clip(&profile.description, ASIDE), "tags": profile.tags});
    let seals = profile.encryption_key.is_some();
    json!({"handle": profile.handle, "takes_sealed_mail": seals, "untrusted": untrusted})
}

/// As many of `items` as fit, under `name`. The last one shown comes too if more follow.
pub(super) fn list<'a, T>(
    name: &str,
    items: &'a [T],
    has_more: bool,
    view: impl Fn(&T) -> Value,
) -> (Value, Option<&'a T>) {
    let shown = frame::fitting(items.iter().map(view));
    let has_more = has_more || shown.len() < items.len();
    let last = items[..shown.len()].last();
    let mut answer = json!({});
    add(&mut answer, "caution", last.map(|_| frame::CAUTION));
    answer[name] = shown.into();
    answer["has_more"] = json!(has_more);
    (answer, last.filter(|_| has_more))
}
