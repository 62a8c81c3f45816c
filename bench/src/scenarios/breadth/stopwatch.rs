//! Times one call again and again, and keeps its median.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::load::Times;
use crate::table::millis;

/// Enough for a steady median, within a time that a hundred rows can afford.
const MOST_CALLS: usize = 200;
const LEAST_CALLS: usize = 3;
const TIME_FOR_A_ROW: Duration = Duration::from_millis(400);

/// What has been measured on one store: each row's name and figure.
#[derive(Default)]
pub struct Stopwatch(RefCell<Vec<[String; 2]>>);

impl Stopwatch {
    pub async fn time(&self, name: &str, mut call: impl AsyncFnMut() -> Result<()>) -> Result<()> {
        let timed = async || {
            let began = Instant::now();
            call().await.map(|()| began.elapsed())
        };
        self.time_part(name, timed).await
    }

    /// For a `call` that says how long the part that counts took.
    pub async fn time_part(
        &self,
        name: &str,
        mut call: impl AsyncFnMut() -> Result<Duration>,
    ) -> Result<()> {
        let (began, mut times) = (Instant::now(), Vec::new());
        while times.len() < LEAST_CALLS
            || times.len() < MOST_CALLS && began.elapsed() < TIME_FOR_A_ROW
        {
            times.push(call().await.context(name.to_owned())?);
        }
        self.note_median(name, &times.into_iter().collect());
        Ok(())
    }

    pub fn note_median(&self, name: &str, times: &Times) {
        self.note(name, millis(times.percentile(50)));
    }

    pub fn note(&self, name: &str, figure: String) {
        self.0.borrow_mut().push([name.to_owned(), figure]);
    }

    /// The rows since this was last called.
    pub fn take(&self) -> Vec<[String; 2]> {
        self.0.take()
    }
}
