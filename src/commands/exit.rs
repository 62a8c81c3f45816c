//! How a command ends: an exit code for a script, and for a person what to do next.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::Result;
use hailwire_client::{Error, ErrorCode};
use serde_json::json;

use super::{Options, view};

/// The end of `--help`.
pub const EXIT_CODES: &str = "\
Exit codes: 0 done, 1 failed here, 2 wrong usage, 3 timed out, 4 relay unavailable,
5 refused by the relay, 6 over a limit for now, 7 not to be trusted";

const DONE: u8 = 0;
pub const LOCAL: u8 = 1;
const USAGE: u8 = 2;
const TIMED_OUT: u8 = 3;
const UNAVAILABLE: u8 = 4;
const REFUSED: u8 = 5;
const LIMITED: u8 = 6;
const UNTRUSTED: u8 = 7;

/// An end that a command comes to by itself, with no error of the client behind it.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The arguments or the input cannot be used.
    #[error("{0}")]
    Usage(String),
    /// What was awaited did not come.
    #[error("{0}")]
    TimedOut(String),
    /// Whoever read the output has had enough, as `head` does.
    #[error("standard output is closed")]
    ReaderGone,
    /// The command has printed all there is to say, and ends with this code.
    #[error("exit code {0}")]
    Shown(u8),
}

impl Failure {
    /// A check has failed, and its report is printed.
    pub const UNSOUND: Self = Self::Shown(UNTRUSTED);
}

/// Reports `outcome` if it is an error, and gives the exit code.
pub fn conclude(outcome: Result<()>, options: &Options) -> u8 {
    let Err(error) = outcome else { return DONE };
    let (code, kind) = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Failure::Shown(code)), _) => return *code,
        (Some(Failure::ReaderGone), _) => return DONE,
        (_, Some(Error::File { cause, .. })) if cause.kind() == ErrorKind::BrokenPipe => {
            return DONE;
        }
        (Some(Failure::Usage(_)), _) => (USAGE, "usage".into()),
        (Some(Failure::TimedOut(_)), _) => (TIMED_OUT, "timeout".into()),
        (_, Some(error)) => (exit_code(error), error.kind()),
        (None, None) => (LOCAL, "failed".into()),
    };
    let (output, message) = (options.output(), format!("{error:#}"));
    output.remark(&message);
    if let Some(wait) = error.downcast_ref().and_then(Error::retry_after) {
        let whole_seconds = Duration::from_secs_f64(wait.as_secs_f64().ceil());
        output.remark(&format!("try again in about {}", view::span(whole_seconds)));
    }
    if output.json {
        let refusal = error.downcast_ref().and_then(Error::refusal);
        let mut document = refusal.map_or_else(|| json!({"error": kind}), |refusal| json!(refusal));
        document["message"] = message.into();
        output.show(&document, String::new).ok();
    }
    code
}

fn exit_code(error: &Error) -> u8 {
    match error {
        Error::Refused(refusal) => match refusal.error {
            ErrorCode::RateLimited | ErrorCode::MailboxFull => LIMITED,
            ErrorCode::Unavailable => UNAVAILABLE,
            _ => REFUSED,
        },
        Error::NoSeat => REFUSED,
        Error::Unreachable { .. } | Error::BadAnswer { .. } => UNAVAILABLE,
        Error::Invalid(_) | Error::SeveralSeats => USAGE,
        Error::NoIdentity { .. } | Error::SeveralIdentities(_) => USAGE,
        Error::KeyChanged { .. } | Error::CannotSeal(_) | Error::Untrusted(_) => UNTRUSTED,
        Error::File { .. } => LOCAL,
    }
}
