//! Turns columns into checked values. One that does not fit its type means a damaged store.

use hailwire_protocol::{Handle, Timestamp};
use serde::de::DeserializeOwned;
use tokio_postgres::Row;

use crate::{Result, StoreError};

/// What the driver's own types do not cover.
pub(super) trait Columns {
    fn bytes<const N: usize>(&self, column: &str) -> Result<[u8; N]>;
    fn string(&self, column: &str) -> Result<String>;
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
    fn handle(&self, column: &str) -> Result<Handle>;
    fn time(&self, column: &str) -> Timestamp;
    fn count(&self, column: &str) -> u64;
}

impl Columns for Row {
    fn bytes<const N: usize>(&self, column: &str) -> Result<[u8; N]> {
        self.get::<_, &[u8]>(column).try_into().map_err(|_| damaged(column))
    }

    fn string(&self, column: &str) -> Result<String> {
        String::from_utf8(self.get(column)).map_err(|_| damaged(column))
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(self.get(column)).map_err(|_| damaged(column))
    }

    fn handle(&self, column: &str) -> Result<Handle> {
        self.get::<_, &str>(column).parse().map_err(|_| damaged(column))
    }

    fn time(&self, column: &str) -> Timestamp {
        Timestamp(self.get(column))
    }

    /// The sum of no rows is null, and counts as 0.
    fn count(&self, column: &str) -> u64 {
        self.get::<_, Option<i64>>(column).and_then(|count| count.try_into().ok()).unwrap_or(0)
    }
}

pub(super) fn damaged(column: &str) -> StoreError {
    StoreError::Damaged(format!("a value in the column `{column}` is malformed"))
}

/// Reads the first row, if there is one.
pub(super) fn first<T>(rows: &[Row], read: impl Fn(&Row) -> Result<T>) -> Result<Option<T>> {
    rows.first().map(read).transpose()
}

/// The column `count` of the first row, or 0.
pub(super) fn count(rows: &[Row]) -> u64 {
    rows.first().map_or(0, |row| row.count("count"))
}
