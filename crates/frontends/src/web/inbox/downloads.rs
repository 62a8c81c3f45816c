//! A message's files and the export, streamed as downloads that a browser never shows or runs.

use axum::body::Body;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use hailwire_client::ExportScope;
use hailwire_protocol::MessageId;
use serde::Deserialize;

use crate::web::Visit;
use crate::web::fields::Fields;
use crate::web::problem::{Page, named};

fn download(name: &str, body: Body) -> Response {
    let Ok(name) = askama::filters::urlencode_strict(name);
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, &format!("attachment; filename*=UTF-8''{name}")),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, body).into_response()
}

pub(super) async fn file(
    visit: Visit,
    place: Result<Path<(MessageId, usize)>, PathRejection>,
) -> Page {
    let (client, (id, index)) = (visit.agent()?, named(place)?);
    let file = client.download(&client.message(id).await?, index).await?;
    // A file that fails its hash stops short of this length, so the browser discards it.
    let (name, length) = (file.name().to_owned(), [(CONTENT_LENGTH, file.size())]);
    Ok((length, download(&name, Body::from_stream(file.into_stream()))).into_response())
}

#[derive(Deserialize)]
pub(super) struct Export {
    thread: Option<MessageId>,
}

pub(super) async fn export(visit: Visit, Fields(Export { thread }): Fields<Export>) -> Page {
    let client = visit.agent()?;
    let handle = client.whoami().await?;
    let (scope, name) = match thread {
        Some(id) => (ExportScope::Thread(id), format!("{handle}-thread-{id}.jsonl")),
        None => (ExportScope::Mailbox, format!("{handle}-mail.jsonl")),
    };
    Ok(download(&name, Body::from_stream(client.export_lines(scope))))
}
