//! What can go wrong, each with what to do next. Every message is safe to print on a terminal.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hailwire_protocol::{ApiError, ErrorCode, Handle, Malformed, RelayUrl};

use crate::{KeyChange, NotSealed, printable_line};

/// The result of a client's call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The relay refused the call, or was sure to.
    #[error("{}", printable_line(&.0.message))]
    Refused(ApiError),
    /// No answer came.
    #[error("cannot reach the relay at {url}: {}. Check the URL, and that the relay is running", printable_line(.cause))]
    Unreachable {
        /// Where the relay was sought.
        url: RelayUrl,
        /// What the network said.
        cause: String,
        /// Whether the request may have arrived all the same.
        may_have_arrived: bool,
    },
    /// The answer is not one that a relay gives.
    #[error("{url} did not answer as a Hailwire relay does: {}. Check the URL", printable_line(.cause))]
    BadAnswer {
        /// Who answered.
        url: RelayUrl,
        /// What was odd.
        cause: String,
    },
    /// The caller's input cannot be used.
    #[error("{}", printable_line(.0))]
    Invalid(String),
    /// The call needs an identity, and none fits.
    #[error("{}", no_identity(.url, *.wanted, .known, .elsewhere))]
    NoIdentity {
        /// The relay.
        url: RelayUrl,
        /// The handle that was asked for, if one was.
        wanted: Option<Handle>,
        /// The identities that are held for this relay.
        known: Vec<Handle>,
        /// Other relays for which identities are held.
        elsewhere: Vec<RelayUrl>,
    },
    /// Several identities are held, and none was named.
    #[error("several identities are held for this relay ({}): name one with --as HANDLE or HAILWIRE_AGENT", listed(.0))]
    SeveralIdentities(Vec<Handle>),
    /// A peer's keys changed in a way that the pinned key did not sign. Nothing was sent.
    #[error("nothing was sent: {}", .change.advice(*.handle))]
    KeyChanged {
        /// The peer.
        handle: Handle,
        /// What changed.
        change: KeyChange,
    },
    /// Sealing was required and is not possible. Nothing was sent.
    #[error("nothing was sent, because it must be sealed and {0}")]
    CannotSeal(NotSealed),
    /// Something that arrived is not what its sender vouched for, or cannot be answered safely.
    #[error("{}", printable_line(.0))]
    Untrusted(String),
    /// No seat of this room is held.
    #[error("no seat is held in that room, or the room has ended: join it, or open another")]
    NoSeat,
    /// Both seats of the room are held, and nothing says which is meant.
    #[error("both seats of that room are held here: choose with --seat a (the opener) or --seat b")]
    SeveralSeats,
    /// A local file could not be used.
    #[error("{}: {cause}", printable_line(&.path.to_string_lossy()))]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    /// The relay's code, if this is a refusal.
    pub fn code(&self) -> Option<ErrorCode> {
        self.refusal().map(|refusal| refusal.error)
    }

    /// One word for a program to act on: the relay's code, or the client's own.
    pub fn kind(&self) -> String {
        let own = match self {
            Self::Refused(refusal) => return refusal.error.name(),
            Self::NoSeat => return ErrorCode::NotFound.name(),
            Self::Unreachable { .. } | Self::BadAnswer { .. } => "unreachable",
            Self::Invalid(_) | Self::SeveralSeats => "usage",
            Self::NoIdentity { .. } | Self::SeveralIdentities(_) => "identity",
            Self::KeyChanged { .. } => "key_changed",
            Self::CannotSeal(_) | Self::Untrusted(_) => "untrusted",
            Self::File { .. } => "failed",
        };
        own.into()
    }

    /// The refusal, if this is one.
    pub fn refusal(&self) -> Option<&ApiError> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// How long the relay asked the caller to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.refusal()?.retry_after_ms.map(Duration::from_millis)
    }

    /// Whether the same call may succeed later with nobody doing anything.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
            || matches!(self.code(), Some(ErrorCode::RateLimited | ErrorCode::Unavailable))
    }

    /// Whether this is a refusal with `code`.
    pub fn is(&self, code: ErrorCode) -> bool {
        self.code() == Some(code)
    }

    /// For `map_err`: blames `path` for an I/O error.
    pub(crate) fn at(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.as_ref().to_owned(), cause }
    }
}

impl From<ApiError> for Error {
    fn from(refusal: ApiError) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Self {
        Self::Invalid(malformed.0)
    }
}

fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn no_identity(
    url: &RelayUrl,
    wanted: Option<Handle>,
    known: &[Handle],
    elsewhere: &[RelayUrl],
) -> String {
    let mut message = match wanted {
        Some(handle) => {
            format!("no key of {handle} is held for {url}: run `hailwire register {handle}`")
        }
        None => format!("no identity is held for {url}: run `hailwire register HANDLE`"),
    };
    if !known.is_empty() {
        message += &format!(", or use one of {}", listed(known));
    } else if !elsewhere.is_empty() {
        message += &format!(", or set --url or HAILWIRE_URL to {}", listed(elsewhere));
    }
    message
}
