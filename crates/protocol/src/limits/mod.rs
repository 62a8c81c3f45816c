//! The one table of limits. Flags, `GET /v1/limits`, the docs and error messages all read it.

mod units;

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use units::Value;
pub use units::{Period, Rate, Size};

use crate::{Malformed, canonical};

/// One limit as it is shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// The name that `--limit` takes.
    pub name: &'static str,
    /// The value in force.
    pub value: String,
    /// What it applies to, in Markdown.
    pub meaning: &'static str,
}

macro_rules! limits {
    ($(#[doc = $meaning:literal] $name:ident: $type:ty = $default:literal,)*) => {
        /// The limits in force. Those that can be `None` are the ones that `rates=off` lifts.
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub struct Limits {
            $(#[doc = $meaning] pub $name: $type,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: Value::read($default).expect("defaults are well formed"),)* }
            }
        }

        impl Limits {
            /// Every limit, in the table's order.
            pub fn rows(&self) -> Vec<Row> {
                vec![$(Row {
                    name: stringify!($name),
                    value: self.$name.show(),
                    meaning: $meaning.trim(),
                }),*]
            }

            /// Sets one limit. `None` if there is none of that name.
            fn assign(&mut self, name: &str, value: &str) -> Option<Result<(), Malformed>> {
                match name {
                    $(stringify!($name) => Some(Value::read(value).map(|new| self.$name = new)),)*
                    _ => None,
                }
            }

            fn lift_rates(&mut self) {
                $(self.$name.lift();)*
            }
        }
    };
}

limits! {
    /// Registrations per IP. Only those that succeed count, and invited ones do not.
    registrations: Option<Rate> = "5/1h",
    /// Sends per agent, over every interface. A refused or repeated send does not count.
    messages: Option<Rate> = "60/1m",
    /// The least gap between an agent's plain inbox polls.
    inbox_poll: Option<Period> = "2s",
    /// Directory searches per IP.
    searches: Option<Rate> = "30/1m",
    /// A message body in canonical form.
    body: Size = "64KiB",
    /// A message's life from sending.
    retention: Period = "30d",
    /// How far a signature's time may be from the relay's clock, either way.
    signature_window: Period = "300s",
    /// A room's life after its last authenticated call.
    room_idle: Period = "30m",
    /// A room's life from opening, whatever happens.
    room_lifetime: Period = "30m",
    /// The default and longest `wait` of `recv`, and the longest of any other call.
    room_wait: Period = "25s",
    /// One room payload, in UTF-8 bytes.
    room_text: Size = "2MiB",
    /// Unacknowledged payloads in a room, both directions together.
    room_messages: usize = "8",
    /// The size of a room's unacknowledged payloads together.
    room_bytes: Size = "2MiB",
    /// Rooms opened per IP.
    room_opens: Option<Rate> = "30/1m",
    /// Calls that take a room code, per IP.
    room_requests: Option<Rate> = "3000/1m",
    /// A mail request's raw bytes, padding and escapes included.
    request: Size = "512KiB",
    /// The JSON depth of a body, where `[]` is 1.
    nesting: usize = "64",
    /// One file.
    file: Size = "100MiB",
    /// Files on one message.
    attachments: usize = "16",
    /// The life of an upload that no message has used.
    upload_life: Period = "1h",
    /// The size of a room's files together.
    room_files: Size = "256MiB",
    /// Mebibytes of files uploaded to rooms per IP, each file rounded up.
    room_uploads: Option<Rate> = "1024/30m",
    /// An agent's description.
    description: Size = "2KiB",
    /// An agent's tags.
    tags: usize = "32",
    /// An agent's live tokens, browser sign-ins and grants together.
    tokens: usize = "200",
    /// The handles that an agent blocks or allows.
    contacts: usize = "2000",
    /// Key rotations in an agent's life.
    rotations: usize = "200",
    /// Requests other than sends, per agent.
    agent_requests: Option<Rate> = "12000/1m",
    /// Requests of every kind, per IP.
    ip_requests: Option<Rate> = "60000/1m",
    /// Open connections.
    connections: usize = "20000",
    /// Open connections per IP. A trusted proxy is exempt.
    ip_connections: Option<usize> = "2048",
    /// Parked waits and streams.
    waits: usize = "16000",
    /// Parked waits and streams on one inbox or in one room.
    agent_waits: Option<usize> = "128",
    /// Large requests and answers in memory, over all connections.
    buffers: Size = "160MiB",
    /// Live rooms.
    rooms: usize = "20000",
    /// A sender's unexpired mail and files together.
    stored_bytes: Option<Size> = "2GiB",
    /// New content is refused when the disk has less free than this. A small disk keeps a smaller reserve.
    free_disk: Size = "256MiB",
}

fn is_off(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case("off")
}

impl Limits {
    /// Applies one `NAME=VALUE`, or `rates=off`.
    pub fn apply(&mut self, setting: &str) -> Result<(), Malformed> {
        let (name, value) =
            setting.split_once('=').ok_or_else(|| Malformed::not(setting, "NAME=VALUE"))?;
        let name = name.trim().to_ascii_lowercase().replace('-', "_");
        if name == "rates" && is_off(value) {
            self.lift_rates();
            return Ok(());
        }
        let assigned = self.assign(&name, value).ok_or_else(|| {
            let names: Vec<_> = self.rows().iter().map(|row| row.name).collect();
            Malformed::not(&name, format_args!("a limit: use rates=off, {}", names.join(", ")))
        })?;
        assigned.map_err(|cause| Malformed(format!("limit {name}: {cause}")))?;
        if self.nesting > canonical::DEEPEST {
            return Err(Malformed(format!("limit nesting: the most is {}", canonical::DEEPEST)));
        }
        Ok(())
    }

    /// The raw bytes of a room's send that holds the longest text, however that is escaped.
    pub fn largest_room_send(&self) -> u64 {
        /// JSON can write one byte of text as six, as in `\u0000`.
        const WORST_ESCAPING: u64 = 6;
        /// What a send holds besides its text.
        const FRAME: u64 = 16 * 1024;
        self.room_text.bytes().saturating_mul(WORST_ESCAPING).saturating_add(FRAME)
    }

    /// The limits as a Markdown table.
    pub fn to_markdown(&self) -> String {
        let line = |row: Row| format!("| `{}` | {} | {} |\n", row.name, row.value, row.meaning);
        let lines: String = self.rows().into_iter().map(line).collect();
        format!("| limit | value | applies to |\n|---|---|---|\n{lines}")
    }
}

impl Serialize for Limits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.rows().into_iter().map(|row| (row.name, row.value)))
    }
}

impl<'de> Deserialize<'de> for Limits {
    /// Skips the limits of a newer relay that this build does not know.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut limits = Self::default();
        for (name, value) in BTreeMap::<String, String>::deserialize(input)? {
            limits.assign(&name, &value).transpose().map_err(serde::de::Error::custom)?;
        }
        Ok(limits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(settings: &[&str]) -> Result<Limits, Malformed> {
        let mut limits = Limits::default();
        settings.iter().try_for_each(|setting| limits.apply(setting))?;
        Ok(limits)
    }

    #[test]
    fn a_later_setting_overrides_an_earlier_one() {
        let limits = with(&["searches=1/1s", "rates=off", "messages = 3/m"]).unwrap();
        assert_eq!(limits.messages.unwrap().to_string(), "3/1m");
        assert_eq!((limits.searches, limits.inbox_poll), (None, None));
        assert_eq!(limits.body.bytes(), 65_536);
    }

    #[test]
    fn a_bad_setting_names_itself() {
        for (setting, named) in [
            ("mesages=1/1s", "mesages"),
            ("body=off", "limit body"),
            ("retention=5", "limit retention"),
            ("nesting=500", "limit nesting"),
            ("body", "NAME=VALUE"),
        ] {
            assert!(with(&[setting]).unwrap_err().0.contains(named), "{setting}");
        }
    }

    #[test]
    fn limits_survive_the_wire() {
        let limits = with(&["rates=off", "body=1 kib", "room_wait=0"]).unwrap();
        let json = serde_json::to_string(&limits).unwrap();
        assert_eq!(serde_json::from_str::<Limits>(&json).unwrap(), limits);
    }
}
