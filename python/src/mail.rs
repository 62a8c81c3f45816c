//! Messages on their way in and out.

use std::path::PathBuf;
use std::sync::Arc;

use hailwire_client::{self as client, Body, MessageId, Sealing};
use pyo3::prelude::*;

use crate::call::{Call, json, patience};
use crate::failure::{parse, raised};

/// A file to send.
#[pyclass(frozen)]
pub struct Upload(pub client::Upload);

#[pymethods]
impl Upload {
    #[staticmethod]
    fn from_path(path: PathBuf) -> Self {
        Self(client::Upload::from_path(path))
    }

    #[staticmethod]
    fn from_bytes(name: String, content: &[u8]) -> Self {
        Self(client::Upload::from_bytes(name, content.to_vec()))
    }
}

/// The keyword arguments of a send.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    subject: Option<String>,
    in_reply_to: Option<i64>,
    files: Vec<Py<Upload>>,
    quiet: bool,
    sealed: Option<bool>,
    idempotency_key: Option<String>,
}

/// A message to send.
#[pyclass(frozen)]
pub struct Draft(pub client::Draft);

#[pymethods]
impl Draft {
    #[new]
    fn new(to: &str, body: &str, options: Options) -> PyResult<Self> {
        let body =
            Body::json(body).map_err(raised)?.with_subject(options.subject.unwrap_or_default());
        Ok(Self(client::Draft {
            to: parse(to)?,
            body,
            in_reply_to: options.in_reply_to.map(MessageId),
            quiet: options.quiet,
            idempotency_key: options.idempotency_key,
            sealing: match options.sealed {
                None => Sealing::Preferred,
                Some(true) => Sealing::Required,
                Some(false) => Sealing::Plain,
            },
            files: options.files.iter().map(|file| file.get().0.clone()).collect(),
        }))
    }
}

/// A verified and opened message, with the keys of its files.
#[pyclass(frozen)]
pub struct Mail(pub client::Mail);

#[pymethods]
impl Mail {
    /// Its fields as JSON, its subject and text, and whether a program may answer it.
    fn parts(&self) -> (String, Option<String>, String, bool) {
        (json(&self.0), self.0.subject(), self.0.text(), self.0.may_auto_reply())
    }
}

pub fn all_of(page: client::Page) -> Vec<Mail> {
    page.messages.into_iter().map(Mail).collect()
}

/// A place in the inbox.
#[pyclass(frozen)]
pub struct Watch(pub Arc<tokio::sync::Mutex<client::Watch>>);

#[pymethods]
impl Watch {
    fn next(&self, timeout: Option<f64>) -> PyResult<Call> {
        let (watch, timeout) = (Arc::clone(&self.0), patience(timeout)?);
        Ok(Call::new(async move { Ok(watch.lock().await.next_within(timeout).await?.map(Mail)) }))
    }
}
