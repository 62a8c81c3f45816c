//! Times one call again and again, and prints its row.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::load::Times;
use crate::table::{self, millis};

/// Enough for a steady median, within a time that a hundred rows can afford.
const MOST_CALLS: usize = 200;
const LEAST_CALLS: usize = 3;
const TIME_FOR_A_ROW: Duration = Duration::from_millis(400);

pub async fn time(name: &str, mut call: impl AsyncFnMut() -> Result<()>) -> Result<()> {
    let timed = async || {
        let began = Instant::now();
        call().await.map(|()| began.elapsed())
    };
    time_part(name, timed).await
}

/// For a `call` that says how long the part that counts took.
pub async fn time_part(name: &str, mut call: impl AsyncFnMut() -> Result<Duration>) -> Result<()> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < LEAST_CALLS || times.len() < MOST_CALLS && began.elapsed() < TIME_FOR_A_ROW
    {
        times.push(call().await.context(name.to_owned())?);
    }
    show(name, &times.into_iter().collect());
    Ok(())
}

pub fn show(name: &str, times: &Times) {
    table::row(&[name, &millis(times.percentile(50)), &millis(times.percentile(100))]);
}
