//! A long or streamed answer on its way out, counted for as long as its reader keeps it in memory.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use axum::BoxError;
use axum::body::Body;
use axum::response::Response;
use bytes::{Buf, Bytes};
use hyper::body::{Body as HttpBody, Frame, SizeHint};

use super::link::{Link, STEP_BYTES, UNCOUNTED_BYTES};

/// The source of a stream keeps buffers of its own, about as large as the pieces that it yields.
const STREAM_COPIES: usize = 3;

/// Ends the link's request when `response` has been written, which for a short one is `now`.
pub(super) fn watch(link: &Arc<Link>, response: Response, now: Instant) -> Response {
    let length = response.body().size_hint().exact();
    if length.is_some_and(|length| length <= UNCOUNTED_BYTES as u64) {
        link.end_request(now);
        return response;
    }
    let copies = if length.is_some() { 1 } else { STREAM_COPIES };
    let link = Arc::clone(link);
    response.map(|source| Body::new(Watched { source, link, copies, piece: Bytes::new(), held: 0 }))
}

struct Watched {
    source: Body,
    link: Arc<Link>,
    copies: usize,
    /// What is left of the source's last piece. All of that piece is in memory until none is.
    piece: Bytes,
    held: usize,
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if self.piece.is_empty() {
            self.piece = Bytes::new();
            let polled = Pin::new(&mut self.source).poll_frame(context);
            if polled.is_pending() {
                self.link.release();
            }
            self.piece = match ready!(polled?).map(Frame::into_data) {
                Some(Ok(piece)) => piece,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            };
            self.held = self.piece.len() * self.copies;
        }
        if !self.link.hold(self.held) {
            return Poll::Ready(Some(Err(self.link.crowded().into())));
        }
        // A slice would keep the whole piece in memory after this body has gone.
        let step = Bytes::copy_from_slice(&self.piece[..self.piece.len().min(STEP_BYTES)]);
        self.piece.advance(step.len());
        Poll::Ready(Some(Ok(Frame::data(step))))
    }

    fn is_end_stream(&self) -> bool {
        self.piece.is_empty() && self.source.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let whole = |rest| SizeHint::with_exact(rest + self.piece.len() as u64);
        self.source.size_hint().exact().map(whole).unwrap_or_default()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.link.end_request(Instant::now());
    }
}
