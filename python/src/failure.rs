//! The client's errors as Python's exceptions.

use std::str::FromStr;

use hailwire_client::Error;
use hailwire_client::protocol::Malformed;
use pyo3::prelude::*;

/// The exception of `hailwire.errors` that stands for `error`.
pub fn raised(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let details =
        (error.kind(), error.to_string(), error.retry_after().map(|wait| wait.as_secs_f64()));
    Python::attach(|py| {
        let exception = py.import("hailwire.errors")?.call_method1("_of_kind", details)?;
        Ok(PyErr::from_value(exception))
    })
    .unwrap_or_else(|failure| failure)
}

/// Reads a handle, an id or a URL.
pub fn parse<T: FromStr<Err = Malformed>>(text: &str) -> PyResult<T> {
    text.parse().map_err(raised)
}
