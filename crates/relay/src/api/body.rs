//! Reads a request's body into memory, up to a limit.

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use hailwire_protocol::ErrorCode;
use hailwire_protocol::limits::Size;
use http_body_util::BodyExt;

use crate::Relay;
use crate::refusal::{Result, refuse};

/// An unfinished body waits in blocks of one size, which the allocator can always use again. Tiny
/// pieces as they came, or one growing buffer, would take several times the bytes that are counted.
const BLOCK_BYTES: usize = 8 * 1024;

impl Relay {
    /// The body of an ordinary request.
    pub(super) async fn read_request(&self, body: Body) -> Result<Bytes> {
        let limit = self.limits().request;
        read(body, limit.bytes(), "request", limit).await
    }

    /// The body of a room's send, which may be as large as the longest text however it is escaped.
    pub(super) async fn read_room_send(&self, body: Body) -> Result<Bytes> {
        read(body, self.limits().largest_room_send(), "room_text", self.limits().room_text).await
    }

    /// The size past which no request but a file's can be of use.
    pub(crate) fn largest_request(&self) -> u64 {
        self.limits().largest_room_send().max(self.limits().request.bytes())
    }
}

async fn read(mut body: Body, most: u64, name: &str, limit: Size) -> Result<Bytes> {
    let too_large = || {
        let message = format!(
            "the request is over the `{name}` limit of {limit}: send large content as a file"
        );
        refuse(ErrorCode::TooLarge, message)
    };
    if body.size_hint().lower() > most {
        return too_large();
    }
    let (mut length, mut blocks) = (0, Vec::new());
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|cause| {
            ErrorCode::BadRequest.because(format!("the request's body broke off: {cause}"))
        })?;
        let Ok(piece) = frame.into_data() else { continue };
        length += piece.len() as u64;
        if length > most {
            return too_large();
        }
        if blocks.is_empty() && body.is_end_stream() {
            return Ok(piece);
        }
        append(&mut blocks, &piece);
    }
    Ok(blocks.concat().into())
}

fn append(blocks: &mut Vec<Vec<u8>>, mut piece: &[u8]) {
    while !piece.is_empty() {
        let block = blocks.pop_if(|block| block.len() < BLOCK_BYTES);
        let mut block = block.unwrap_or_else(|| Vec::with_capacity(BLOCK_BYTES));
        let (fitting, rest) = piece.split_at(piece.len().min(BLOCK_BYTES - block.len()));
        block.extend_from_slice(fitting);
        blocks.push(block);
        piece = rest;
    }
}
