//! Running statements, reading columns, and what SQLite's failures mean to a caller.

use hailwire_protocol::Handle;
use rusqlite::{Connection, ErrorCode, Params, Row};
use serde::de::DeserializeOwned;

use crate::{Result, StoreError};

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            // Without a code, it is a column that does not hold what it should.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
                Self::Damaged(error.to_string())
            }
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}

pub fn damaged(what: &str) -> StoreError {
    StoreError::Damaged(format!("{what} cannot be read"))
}

/// Statements that are prepared once for each connection.
pub trait Sql {
    /// Returns how many rows it changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    /// Visits rows while `visit` returns true. Returns whether it always did.
    fn each(
        &self,
        sql: &str,
        params: impl Params,
        visit: impl FnMut(&Row<'_>) -> Result<bool>,
    ) -> Result<bool>;

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut first = None;
        self.each(sql, params, |row| {
            first = Some(read(row)?);
            Ok(false)
        })?;
        Ok(first)
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, params, |row| {
            all.push(read(row)?);
            Ok(true)
        })?;
        Ok(all)
    }

    /// The first column of the first row, or 0 if there is none or it is null.
    fn number(&self, sql: &str, params: impl Params) -> Result<i64> {
        let number = self.one(sql, params, |row| Ok(row.get::<_, Option<i64>>(0)?))?;
        Ok(number.flatten().unwrap_or(0))
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row<'_>) -> Result<bool>,
    ) -> Result<bool> {
        let mut statement = self.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            if !visit(row)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Columns read without a copy. The errors quote nothing, because they are logged.
pub trait Columns {
    fn bytes(&self, column: usize) -> Result<&[u8]>;

    fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_slice(self.bytes(column)?).map_err(|_| damaged("a record"))
    }

    fn handle(&self, column: usize) -> Result<Handle> {
        let text = str::from_utf8(self.bytes(column)?).ok();
        text.and_then(|text| text.parse().ok()).ok_or_else(|| damaged("a handle"))
    }
}

impl Columns for Row<'_> {
    fn bytes(&self, column: usize) -> Result<&[u8]> {
        self.get_ref(column)?.as_bytes().map_err(|_| damaged("a column"))
    }
}

/// Many small records as one column.
pub fn pack<const N: usize>(records: impl IntoIterator<Item = [i64; N]>) -> Vec<u8> {
    let records = records.into_iter().map(|record| record.map(i64::to_le_bytes));
    records.collect::<Vec<_>>().into_flattened().into_flattened()
}

pub fn unpack<const N: usize>(bytes: &[u8]) -> impl DoubleEndedIterator<Item = [i64; N]> {
    let (words, _) = bytes.as_chunks::<8>();
    words.as_chunks::<N>().0.iter().map(|record| record.map(i64::from_le_bytes))
}
