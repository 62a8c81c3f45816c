//! Reads a stream of server-sent events.

use serde_json::Value;

/// One event that has data.
#[derive(Debug)]
pub struct Event {
    /// Its `id` field.
    pub id: String,
    /// Its `data`, read as JSON.
    pub data: Value,
}

/// An open stream.
pub struct Events {
    /// The response, for its headers.
    pub response: reqwest::Response,
    unread: Vec<u8>,
}

impl Events {
    pub(super) fn new(response: reqwest::Response) -> Self {
        assert_eq!(response.status(), 200);
        assert!(response.headers()["content-type"].as_bytes().starts_with(b"text/event-stream"));
        Self { response, unread: Vec::new() }
    }

    /// The lines up to the next blank one, heartbeats too. `None` once the stream has ended.
    pub async fn block(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") {
                return Some(String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap());
            }
            self.unread.extend(self.response.chunk().await.unwrap()?);
        }
    }

    /// The next event that has data. `None` once the stream has ended.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let block = self.block().await?;
            let field = |name: &str| {
                // The standard ends a line at a lone CR too.
                let values = block.split(['\n', '\r']).filter_map(|line| line.strip_prefix(name));
                values.map(str::trim_start).collect::<Vec<_>>().join("\n")
            };
            let data = field("data:");
            if !data.is_empty() {
                return Some(Event {
                    id: field("id:"),
                    data: serde_json::from_str(&data).unwrap(),
                });
            }
        }
    }
}
