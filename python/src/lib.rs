//! The native half of the `hailwire` Python package: the Rust client's calls, each as a [`Call`]
//! that Python can wait for or await. Every rule stays in the client.
//!
//! [`Call`]: call::Call

mod call;
mod client;
mod failure;
mod mail;
mod room;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        call::Call, call::Started, call::shut_down, client::Client, mail::Draft, mail::Mail,
        mail::Upload, mail::Watch, room::Room,
    };

    /// Runs the `hailwire` command, which is the script `program`. Returns its exit code.
    #[pyfunction]
    fn run_command(py: Python<'_>, program: PathBuf, arguments: Vec<OsString>) -> u8 {
        py.detach(|| hailwire::run(Some(program), arguments))
    }
}
