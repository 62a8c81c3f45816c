//! What each host gives its hook, and what it expects back.

use serde::Deserialize;
use serde_json::json;

use crate::setup::host::Host;

/// The exit code on which Claude Code wakes its agent.
const REWAKE: u8 = 2;

/// The parts of a host's description of the ended turn that matter here.
#[derive(Debug, Default, Deserialize)]
pub struct Turn {
    session_id: Option<String>,
    conversation_id: Option<String>,
    status: Option<String>,
    cursor_version: Option<String>,
}

impl Turn {
    /// Reads a host's input. Cursor on Windows starts it with a byte order mark.
    pub fn parse(input: &str) -> Self {
        serde_json::from_str(input.trim_start_matches('\u{feff}')).unwrap_or_default()
    }

    /// Names the conversation that would be woken.
    pub fn session(self) -> String {
        self.conversation_id.or(self.session_id).unwrap_or_default()
    }

    /// Whether the hook for `host` should leave this turn alone.
    pub fn is_to_be_left(&self, host: Host) -> bool {
        match host {
            // Cursor runs Claude Code's hooks as well, and would sit through the whole wait.
            Host::ClaudeCode => self.cursor_version.is_some(),
            // The person has pressed stop.
            Host::Cursor => self.status.as_deref() == Some("aborted"),
            Host::Codex | Host::Gemini => false,
        }
    }
}

/// How a hook's run ends.
pub enum Verdict {
    /// The agent stays idle.
    Rest,
    /// The agent gets another turn, which starts with this text.
    Wake(String),
    /// The agent stays idle, and the person should see this text.
    Tell(String),
}

/// A verdict in one host's terms.
#[derive(Default)]
pub struct Answer {
    /// A JSON document, or nothing.
    pub stdout: Option<serde_json::Value>,
    /// A line of text, or nothing.
    pub stderr: Option<String>,
    /// The exit code.
    pub code: u8,
}

impl Verdict {
    /// Puts it as `host` expects.
    pub fn answer(self, host: Host) -> Answer {
        let printing = |document| Answer { stdout: Some(document), ..Answer::default() };
        match (self, host) {
            (Self::Rest, _) => printing(json!({})),
            (Self::Wake(text), Host::ClaudeCode) => {
                Answer { stdout: None, stderr: Some(text), code: REWAKE }
            }
            (Self::Wake(text), Host::Codex) => {
                printing(json!({"decision": "block", "reason": text}))
            }
            (Self::Wake(text), Host::Cursor) => printing(json!({"followup_message": text})),
            (Self::Wake(text), Host::Gemini) => {
                printing(json!({"decision": "deny", "reason": text}))
            }
            // Cursor has no field for this, but shows standard error in its log of hooks.
            (Self::Tell(text), Host::Cursor) => {
                Answer { stderr: Some(text), ..printing(json!({})) }
            }
            (Self::Tell(text), _) => printing(json!({"systemMessage": text})),
        }
    }
}
