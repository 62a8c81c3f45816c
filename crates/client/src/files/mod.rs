//! Files on mail and in rooms, streamed both ways so that memory does not grow with their size.

mod download;
mod saving;
mod upload;

use std::sync::Arc;

pub use download::Download;
pub(crate) use download::Remote;
pub use upload::Upload;

use crate::Client;
use crate::client::Observer;

/// How far a file has come.
#[derive(Debug, Clone)]
pub struct Progress {
    /// Its name, which on a download a peer chose.
    pub name: Arc<str>,
    /// The bytes moved so far. This starts again from zero if an upload is repeated.
    pub done: u64,
    /// Its size.
    pub total: u64,
}

/// Counts one transfer's bytes for the client's observer.
#[derive(Clone)]
struct Meter {
    progress: Progress,
    observer: Option<Observer<Progress>>,
}

impl Meter {
    fn new(client: &Client, name: &str, total: u64) -> Self {
        let progress = Progress { name: name.into(), done: 0, total };
        Self { progress, observer: client.on_progress.clone() }
    }

    fn advance(&mut self, bytes: usize) {
        self.progress.done += bytes as u64;
        if let Some(observer) = &self.observer {
            observer(&self.progress);
        }
    }
}

/// Runs file work off the async threads.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
