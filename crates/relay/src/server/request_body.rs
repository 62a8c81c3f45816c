//! A request's body as handlers get it: it fails when it stalls, and tells whether it was read.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use axum::BoxError;
use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::{Sleep, sleep};

use super::STALL;

/// Tells whether a body was read to its end. If not, its connection cannot be used again.
pub(super) struct Progress(Option<Arc<AtomicBool>>);

impl Progress {
    pub(super) fn is_read(&self) -> bool {
        self.0.as_ref().is_none_or(|is_read| is_read.load(Relaxed))
    }
}

pub(super) fn watch(incoming: Incoming) -> (axum::body::Body, Progress) {
    if incoming.is_end_stream() {
        return (axum::body::Body::empty(), Progress(None));
    }
    let is_read = Arc::new(AtomicBool::new(false));
    let progress = Progress(Some(Arc::clone(&is_read)));
    (axum::body::Body::new(Watched { incoming, is_read, stall: None }), progress)
}

struct Watched {
    incoming: Incoming,
    is_read: Arc<AtomicBool>,
    /// Runs while the next bytes are awaited.
    stall: Option<Pin<Box<Sleep>>>,
}

impl Body for Watched {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.incoming).poll_frame(context) else {
            ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(STALL))).as_mut().poll(context));
            return Poll::Ready(Some(Err(io::Error::from(io::ErrorKind::TimedOut).into())));
        };
        self.stall = None;
        self.is_read.store(frame.is_none() || self.incoming.is_end_stream(), Relaxed);
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}
