//! An A2A message as mail, and mail as an A2A message.

use a2a::{A2AError, Message, Part, PartContent};
use hailwire_client::{Body, Draft, Handle, Mail, RelayUrl, Upload};
use hailwire_protocol::{MessageId, Sha256};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The field of a body that holds its [`Marks`].
const FIELD: &str = "a2a";

/// What mail has no place for, kept beside its `text`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Marks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) message_id: Option<String>,
    /// As the caller gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) context_id: Option<String>,
    /// Set on mail that belongs to the task which it answers, and starts none of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) task_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) cancel: bool,
    /// Data and links. As plain JSON, whose keys keep one order when a send is repeated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Value>,
}

impl Marks {
    pub(super) fn of(mail: &Mail) -> Self {
        mail.field(FIELD).unwrap_or_default()
    }

    fn on(self, text: &str) -> Body {
        let mut marks = json!(self);
        marks.sort_all_objects();
        Body::text(text).with_extra(FIELD, marks)
    }
}

/// The mail that carries `message`: text parts as its text, and bytes as its files.
pub(super) fn draft(to: Handle, message: Message) -> Result<Draft, A2AError> {
    if message.message_id.is_empty() || message.parts.is_empty() {
        return Err(A2AError::invalid_params("a message needs a messageId and at least one part"));
    }
    // An idempotency key is per sender, and one message may go to several agents.
    let key = format!("a2a-{}", Sha256::of(format!("{to} {}", message.message_id)));
    let (mut texts, mut files, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for part in message.parts {
        match part.content {
            PartContent::Text(text) => texts.push(text),
            PartContent::Raw(bytes) => {
                files.push(Upload::from_bytes(part.filename.unwrap_or("file".into()), bytes));
            }
            PartContent::Url(_) | PartContent::Data(_) => others.push(json!(part)),
        }
    }
    let marks = Marks {
        message_id: Some(message.message_id),
        context_id: message.context_id,
        task_id: message.task_id,
        cancel: false,
        parts: others,
        metadata: message.metadata.map(|metadata| json!(metadata)),
    };
    Ok(Draft { files, ..Draft::new(to, marks.on(&texts.join("\n"))).with_key(key) })
}

/// The mail that tells an agent to drop the task which `request` began.
pub(super) fn cancellation(to: Handle, request: MessageId, task_id: String) -> Draft {
    let marks = Marks { task_id: Some(task_id), cancel: true, ..Marks::default() };
    let body = marks.on(&format!("Message {request} is withdrawn, and needs no answer."));
    let draft = Draft::new(to, body).quiet().with_key(format!("a2a-cancel-{request}"));
    Draft { in_reply_to: Some(request), ..draft }
}

/// What `mail` says. Its files are links under `relay`, which the caller's token opens.
pub(super) fn of(mail: &Mail, relay: &RelayUrl) -> Vec<Part> {
    let mut parts = Vec::new();
    let body = serde_json::from_str(mail.body.get()).unwrap_or(Value::Null);
    match body {
        Value::Object(mut fields) if fields.get("text").is_some_and(Value::is_string) => {
            fields.retain(|name, _| name != "text" && name != FIELD);
            parts.push(Part::text(mail.text()));
            parts.extend((!fields.is_empty()).then(|| Part::data(fields.into())));
        }
        Value::String(text) => parts.push(Part::text(text)),
        other => parts.push(Part::data(other)),
    }
    let marked = Marks::of(mail).parts.into_iter();
    parts.extend(marked.filter_map(|part| serde_json::from_value(part).ok()));
    parts.extend(mail.files.iter().map(|file| Part {
        filename: file.name.clone(),
        ..Part::url(format!("{relay}/v1/files/{}", file.id))
    }));
    if parts.len() > 1 && parts[0].as_text() == Some("") {
        parts.remove(0);
    }
    parts
}
