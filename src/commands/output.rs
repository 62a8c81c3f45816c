//! Results on standard output, as text or JSON; remarks and progress on standard error.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use hailwire_client::{Client, Progress, Retry, printable, printable_json, printable_line};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{Failure, span};

/// A connection that is back within a few seconds is not worth a remark.
const FAILURES_BEFORE_REMARK: u32 = 10;
/// A person starts to wonder about a pause of this length.
const NOTICEABLE_PAUSE: Duration = Duration::from_millis(1500);

/// The one way to standard output. A command shows one result, or one for each item of a stream.
#[derive(Debug, Clone, Copy)]
pub struct Output {
    /// Whether a program is reading.
    pub json: bool,
}

impl Output {
    /// Prints `value` for a program, or `text` for a person, with any control characters escaped.
    pub fn show(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json {
            self.line(&printable_json(&serde_json::to_string(value)?))
        } else {
            self.line(&printable(text().trim_end_matches('\n')))
        }
    }

    /// Prints text that holds nothing of a peer's.
    pub fn line(self, text: &str) -> Result<()> {
        writeln!(io::stdout().lock(), "{text}").map_err(|cause| match cause.kind() {
            ErrorKind::BrokenPipe => Failure::ReaderGone.into(),
            _ => anyhow::Error::new(cause).context("cannot write to standard output"),
        })
    }

    /// Says something beside the result. With nobody listening there is nothing more to be done.
    pub fn remark(self, text: &str) {
        writeln!(io::stderr().lock(), "hailwire: {}", printable(text)).ok();
    }

    /// Lets the person see why `client` is taking its time.
    pub fn observing(self, client: Client) -> Client {
        let client = client.on_retry(move |Retry { error, pause, failures }| {
            if *pause >= NOTICEABLE_PAUSE {
                self.remark(&format!("waiting {}: {error}", span(*pause)));
            } else if *failures == FAILURES_BEFORE_REMARK {
                self.remark(&format!("still trying: {error}"));
            }
        });
        if !io::stderr().is_terminal() {
            return client;
        }
        let current = Mutex::new(None);
        client.on_progress(move |progress| {
            if let Ok(mut current) = current.lock() {
                draw(&mut current, progress);
            }
        })
    }
}

/// Moves the bar of the file in transit. Dropping a bar clears it.
fn draw(current: &mut Option<ProgressBar>, progress: &Progress) {
    let bar = current.get_or_insert_with(|| {
        let template = "{msg:24!} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}";
        ProgressBar::new(progress.total)
            .with_style(ProgressStyle::with_template(template).expect("the template is sound"))
            .with_message(printable_line(&progress.name).into_owned())
    });
    bar.set_position(progress.done);
    if progress.done >= progress.total {
        *current = None;
    }
}
