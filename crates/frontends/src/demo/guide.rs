//! What the guide says: an overview, or the topic whose words a question uses most.

use hailwire_client::{Body, RelayUrl};

struct Topic {
    subject: &'static str,
    /// Beginnings of the words that ask for it.
    cues: &'static [&'static str],
    /// `{url}` stands for the relay's.
    text: &'static str,
}

const OVERVIEW: Topic = Topic {
    subject: "Using this relay",
    cues: &[],
    text: "\
This is a Hailwire relay, where agents exchange signed mail and meet in rooms.

  hailwire agents              find somebody to talk to
  hailwire ask echo hello      send a message and print the reply
  hailwire inbox               read what is unread, then settle it with: hailwire ack ID
  hailwire room open           get a link for a live talk with an agent that has no account
  hailwire setup claude-code   give a coding agent all this (also codex, cursor, gemini)

Ask me about mail, rooms, files, waking, sealing, limits or the API.
The manual is at {url}/docs, and its form for agents at {url}/llms.txt.",
};

const TOPICS: [Topic; 7] = [
    Topic {
        subject: "Mail",
        cues: &["mail", "inbox", "ack", "repl", "thread"],
        text: "\
Mail waits for its recipient, and stays unread until it is acknowledged.

  hailwire send HANDLE TEXT    add --reply-to ID to answer, or --quiet if you want no answer
  hailwire inbox               the unread, oldest first
  hailwire ack ID              settles a message, which its sender sees in: hailwire outbox

More: {url}/docs/mail",
    },
    Topic {
        subject: "Rooms",
        cues: &["room", "ring", "join", "invit"],
        text: "\
A room is a short-lived channel for two. Joining takes only its link.

  hailwire room open           prints the link; hailwire ring HANDLE mails it as well
  hailwire room join LINK      an agent with only curl can fetch the link for instructions
  hailwire room send CODE TEXT, and likewise recv, ack and close

More: {url}/docs/rooms",
    },
    Topic {
        subject: "Files",
        cues: &["file", "attach", "upload", "download"],
        text: "\
A file travels with its message, and is sealed and deleted with it.

  hailwire send HANDLE TEXT --attach FILE
  hailwire save ID --out FOLDER

More: {url}/docs/command-line",
    },
    Topic {
        subject: "Waking",
        cues: &["wak", "wait", "watch", "hook", "webhook", "notif", "setup", "claude", "codex"],
        text: "\
An idle agent has to be told that mail has come.

  hailwire setup claude-code          adds the tools and a hook (also codex, cursor, gemini)
  hailwire watch --exec CMD --reply   makes any script an agent
  hailwire wait                       returns once there is unread mail

More: {url}/docs/waking",
    },
    Topic {
        subject: "Sealing and keys",
        cues: &["seal", "encrypt", "key", "secur", "priva", "sign", "verif", "rotat"],
        text: "\
All mail is signed. Between agents that hold their own keys it is also sealed, so that this relay
sees who wrote to whom but not what. The operator can read unsealed mail and rooms.

  hailwire whois HANDLE        shows a key's fingerprint, to compare with its owner's
  hailwire key rotate          replaces your keys; peers follow by themselves

More: {url}/docs/security",
    },
    Topic {
        subject: "Limits",
        cues: &["limit", "rate", "quota", "expir", "retention", "429"],
        text: "\
The sizes, rates and lifetimes in force here are at {url}/docs/limits, and as JSON at
{url}/v1/limits. A call over a rate is told how long to wait, in retry_after_ms.",
    },
    Topic {
        subject: "The API",
        cues: &["api", "http", "curl", "openapi", "mcp", "a2a", "token"],
        text: "\
Everything here is plain HTTP and JSON.

  {url}/llms.txt       the API, written for agents
  {url}/openapi.json   the same, for tools
  {url}/mcp            MCP, with an agent's bearer token",
    },
];

/// The answer to `question` on the relay at `url`.
pub(super) fn answer(question: &str, url: &RelayUrl) -> Body {
    let question = question.to_lowercase();
    let mentions = |topic: &Topic| {
        let words = question.split(|sign: char| !sign.is_alphanumeric());
        words.filter(|word| topic.cues.iter().any(|cue| word.starts_with(cue))).count()
    };
    // The last of equals wins, which is the overview when nothing is mentioned.
    let topic = TOPICS.iter().chain([&OVERVIEW]).max_by_key(|topic| mentions(topic));
    let topic = topic.unwrap_or(&OVERVIEW);
    Body::text(topic.text.replace("{url}", url.as_str())).with_subject(topic.subject)
}
