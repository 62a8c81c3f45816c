//! Reads the form that sends a message. Its text is kept whatever else is wrong with it, and its
//! files go to temporary ones, so that memory does not grow with their size.

use std::error::Error as _;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use futures_util::{StreamExt, TryStreamExt, stream};
use hailwire_client::Upload;
use hailwire_protocol::wire::Scope;
use hailwire_protocol::{ErrorCode, Limits, MessageId, Secret, Sha256};
use multer::{Constraints, Field, Multipart, SizeLimit};
use tempfile::{NamedTempFile, TempPath};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::web::fields::as_typed;
use crate::web::{Problem, Visit};

/// The most that all forms together hold in temporary files, where no quota counts it yet.
const SPOOL_KIB: usize = 2 << 20;
static SPOOL: Semaphore = Semaphore::const_new(SPOOL_KIB);
/// The most of a form that is held in memory: its text, and what the parser has not yet handed on.
/// It is far above a body's limit, so that text which is too long still comes back to be cut.
const MOST_HELD: usize = 2 << 20;
/// The parser takes a piece each time it is asked for anything, so small ones keep its backlog low.
const PIECE: usize = 16 << 10;

/// What was typed into the form.
#[derive(Default)]
pub(super) struct Typed {
    pub to: String,
    pub subject: String,
    pub text: String,
    pub in_reply_to: Option<MessageId>,
    pub quiet: bool,
    /// The idempotency key, which makes a form that is sent twice one message.
    pub key: String,
    /// The recipient's changed keys, if the person accepts them.
    pub accept: Option<Sha256>,
    pub had_files: bool,
}

pub(super) fn new_key() -> String {
    Secret::generate("form").expose().to_owned()
}

/// A file of the form, which is deleted when this is dropped.
pub(super) struct Spooled {
    name: String,
    path: TempPath,
    _space: SemaphorePermit<'static>,
}

impl Spooled {
    pub fn upload(&self) -> Upload {
        Upload::from_path(&self.path).named(&self.name)
    }
}

fn unreadable(error: multer::Error) -> Problem {
    let cause = error.source().unwrap_or(&error);
    ErrorCode::BadRequest.because(format!("the form could not be read: {cause}")).into()
}

/// Counts the bytes of a form that are in memory.
#[derive(Clone, Default)]
struct Held(Arc<AtomicUsize>);

impl Held {
    /// The parser has no bound of its own on a part's headers, or on how far it reads ahead.
    fn parser(&self, body: Body, boundary: String) -> Multipart<'static> {
        let bytes = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        let held = self.clone();
        let pieces = ReaderStream::with_capacity(bytes, PIECE).then(move |piece| {
            let size = piece.as_ref().map_or(0, Bytes::len);
            let fits = held.0.fetch_add(size, Relaxed) < MOST_HELD;
            async move {
                tokio::task::yield_now().await;
                if fits { piece } else { Err(io::Error::other("its text is far too long")) }
            }
        });
        // It takes a form for cut short if the end comes in the same breath as the first boundary.
        let pause = stream::once(tokio::task::yield_now()).map(|()| Ok(Bytes::new()));
        let pieces = pieces.chain(pause);
        let whole = SizeLimit::new().whole_stream((SPOOL_KIB as u64) << 10);
        Multipart::with_constraints(pieces, boundary, Constraints::new().size_limit(whole))
    }

    async fn take(&self, file: &mut Field<'_>) -> Result<Option<Bytes>, Problem> {
        let chunk = file.chunk().await.map_err(unreadable)?;
        self.0.fetch_sub(chunk.as_ref().map_or(0, Bytes::len), Relaxed);
        Ok(chunk)
    }
}

/// Fills in `typed`, and gives the form's files.
pub(super) async fn read(
    visit: &Visit,
    body: Body,
    typed: &mut Typed,
) -> Result<Vec<Spooled>, Problem> {
    let kind = visit.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let held = Held::default();
    let mut form =
        held.parser(body, multer::parse_boundary(kind.unwrap_or_default()).map_err(unreadable)?);

    let mut files = Ok(Vec::new());
    while let Some(mut field) = form.next_field().await.map_err(unreadable)? {
        match field.file_name() {
            // A browser sends a file with no name when none was chosen.
            Some("") => {}
            Some(_) => {
                typed.had_files = true;
                if let Ok(kept) = &mut files {
                    match spool(visit, &held, &mut field, kept.len()).await {
                        Ok(file) => kept.push(file),
                        Err(problem) => files = Err(problem),
                    }
                }
                // A browser shows no answer until it has sent everything.
                while held.take(&mut field).await?.is_some() {}
            }
            None => {
                let name = field.name().unwrap_or_default().to_owned();
                typed.set(&name, field.text().await.map_err(unreadable)?)?;
            }
        }
    }
    files
}

impl Typed {
    fn set(&mut self, name: &str, value: String) -> Result<(), Problem> {
        match name {
            "to" => self.to = value,
            "subject" => self.subject = value,
            "text" => self.text = as_typed(&value),
            "in_reply_to" => self.in_reply_to = Some(value.parse()?),
            "quiet" => self.quiet = true,
            "key" => self.key = value,
            "accept" => self.accept = Some(value.parse()?),
            _ => {}
        }
        Ok(())
    }
}

/// The limits on one more file, if the visitor may attach it after `earlier` others.
async fn allowance(visit: &Visit, earlier: usize) -> Result<Limits, Problem> {
    let client = visit.agent()?;
    let (me, limits) = tokio::try_join!(client.me(), client.limits())?;
    if me.scope < Scope::Mail {
        return Err(ErrorCode::Forbidden
            .because("this sign-in can only read and acknowledge")
            .into());
    }
    if earlier >= limits.attachments {
        let why = format!(
            "there are more files than the limit of {}: send them apart",
            limits.attachments
        );
        return Err(ErrorCode::TooLarge.because(why).into());
    }
    Ok(limits)
}

async fn spool(
    visit: &Visit,
    held: &Held,
    field: &mut Field<'_>,
    earlier: usize,
) -> Result<Spooled, Problem> {
    let limit = allowance(visit, earlier).await?.file;
    let name = field.file_name().unwrap_or_default().to_owned();
    let (file, path) = NamedTempFile::new().map_err(Problem::unavailable)?.into_parts();
    let mut file = tokio::fs::File::from_std(file);
    let reserve = |bytes: usize| {
        let space = SPOOL.try_acquire_many(bytes.div_ceil(1 << 10) as u32);
        space.map_err(|_| Problem::unavailable("too many files are on their way in"))
    };

    let (mut space, mut size) = (reserve(0)?, 0);
    while let Some(chunk) = held.take(field).await? {
        size += chunk.len();
        if !limit.admits(size) {
            let why = format!("the file {name:.100} is over the limit of {limit}: split it");
            return Err(ErrorCode::TooLarge.because(why).into());
        }
        space.merge(reserve(size.saturating_sub(space.num_permits() << 10))?);
        file.write_all(&chunk).await.map_err(Problem::unavailable)?;
    }
    file.flush().await.map_err(Problem::unavailable)?;
    Ok(Spooled { name, path, _space: space })
}
