//! Uploads and downloads. Both stream, and a download is never shown as a page.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use hailwire_protocol::FileId;
use hailwire_protocol::wire::{RoomUploadQuery, Uploaded};
use utoipa_axum::routes;

use super::extract::{Guest, Query, SeatToken, Segment, Visit, split};
use super::{Answer, Routes};
use crate::Relay;
use crate::json::Json;
use crate::refusal::Result;
use crate::rules::{Caller, Download, Made, RoomCall};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(upload_file))
        .routes(routes!(download_file))
        .routes(routes!(upload_room_file))
        .routes(routes!(download_room_file))
}

/// A file's bytes.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
struct FileBytes(#[expect(dead_code, reason = "it only describes a body")] Vec<u8>);

/// Upload a file for a message
///
/// The body is the file. Name the answer's `id`, `sha256` and `size` in the `files` of one send.
#[utoipa::path(post, path = "/v1/files", tag = "mail",
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses((status = 201, body = Uploaded)))]
async fn upload_file(State(relay): State<Relay>, request: Request) -> Result<Made<Uploaded>> {
    let (head, body) = split(request)?;
    let caller = relay.authenticate(&head).await?;
    relay.admit(&caller, &head).await?;
    relay.upload(caller, &head.visitor, body.into()).await.map(Made::Now)
}

/// Download a file of a message that you sent or received
#[utoipa::path(get, path = "/v1/files/{id}", tag = "mail", params(("id" = FileId, Path)),
    responses((status = 200, body = FileBytes, content_type = "application/octet-stream")))]
async fn download_file(
    State(relay): State<Relay>,
    Segment(id): Segment<FileId>,
    caller: Caller,
) -> Result<Download> {
    relay.download(&caller, id).await
}

/// Upload a file to a room
///
/// The body is the file. Send the answer's `url` to the peer; it works until the room ends.
#[utoipa::path(post, path = "/v1/upload", tag = "rooms", params(RoomUploadQuery), security(("seat" = [])),
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses((status = 200, body = Uploaded)))]
async fn upload_room_file(
    State(relay): State<Relay>,
    SeatToken(token): SeatToken,
    Visit(visitor): Visit,
    Query(query): Query<RoomUploadQuery>,
    body: Body,
) -> Answer<Uploaded> {
    relay
        .room_upload(RoomCall::new(&query.code, token)?, &visitor, query.name, body.into())
        .await
        .map(Json)
}

/// Download a room's file
#[utoipa::path(get, path = "/f/{id}", tag = "rooms", params(("id" = FileId, Path)), security(()),
    responses((status = 200, body = FileBytes, content_type = "application/octet-stream")))]
async fn download_room_file(
    State(relay): State<Relay>,
    _: Guest,
    Segment(id): Segment<FileId>,
) -> Result<Download> {
    relay.room_download(id).await
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let name = self.record.name.unwrap_or_else(|| self.record.id.to_string());
        let headers = [
            (CONTENT_TYPE, "application/octet-stream".to_owned()),
            (CONTENT_LENGTH, self.record.size.to_string()),
            (CONTENT_DISPOSITION, attachment(&name)),
            (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
            (CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox".to_owned()),
            (CACHE_CONTROL, "no-store".to_owned()),
        ];
        (headers, Body::from_stream(self.content)).into_response()
    }
}

/// A `Content-Disposition` that suggests `name`, but never a path or a hidden file (RFC 6266).
fn attachment(name: &str) -> String {
    let name = name.replace(['/', '\\'], "_");
    let name = name.trim_start_matches('.');
    let is_plain = |sign: char| sign.is_ascii_alphanumeric() || "._-".contains(sign);
    let plain = name.replace(|sign| !is_plain(sign), "_");
    let encoded: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
    format!(
        "attachment; filename=\"{plain}\"; filename*=UTF-8''{}",
        encoded.replace('+', "%20").replace('*', "%2A")
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_leave_its_quotes_or_its_folder() {
        assert_eq!(
            super::attachment("../é \"x\".txt"),
            "attachment; filename=\"____x_.txt\"; filename*=UTF-8''_%C3%A9%20%22x%22.txt"
        );
    }
}
