//! A call that has not begun. The blocking and the asyncio API differ only in how they run one.

use std::pin::Pin;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;

use crate::failure::raised;

/// How soon a blocked call notices Ctrl-C.
const SIGNAL_GAP: Duration = Duration::from_millis(50);

/// The process whose threads run the calls.
static PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);

type Work = Pin<Box<dyn Future<Output = PyResult<Outcome>> + Send>>;
type Convert = dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send;

/// A result on its way to Python.
struct Outcome(Box<Convert>);

impl<'py> IntoPyObject<'py> for Outcome {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok((self.0)(py)?.into_bound(py))
    }
}

/// Work that runs once.
#[pyclass(frozen)]
pub struct Call(Mutex<Option<Work>>);

impl Call {
    pub fn new<T>(work: impl Future<Output = hailwire_client::Result<T>> + Send + 'static) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        Self(Mutex::new(Some(Box::pin(async {
            let value = work.await.map_err(raised)?;
            Ok(Outcome(Box::new(|py| value.into_py_any(py))))
        }))))
    }

    /// A call whose result goes to Python as JSON text.
    pub fn json<T: Serialize>(
        work: impl Future<Output = hailwire_client::Result<T>> + Send + 'static,
    ) -> Self {
        Self::new(async { work.await.map(json) })
    }

    fn begin(&self) -> PyResult<Work> {
        // Threads do not survive a fork, so the call would hang.
        if *PROCESS != std::process::id() {
            return Err(PyRuntimeError::new_err(
                "hailwire was used before this process was forked: start workers with \"spawn\"",
            ));
        }
        self.0.lock().take().ok_or_else(|| PyRuntimeError::new_err("this call has been made"))
    }
}

#[pymethods]
impl Call {
    /// Runs it, with the GIL released. A signal's exception ends it.
    fn wait(&self, py: Python<'_>) -> PyResult<Outcome> {
        let (mut work, runtime) = (self.begin()?, pyo3_async_runtimes::tokio::get_runtime());
        // What is dropped on Ctrl-C may need the runtime.
        let _context = runtime.enter();
        loop {
            match py.detach(|| runtime.block_on(tokio::time::timeout(SIGNAL_GAP, &mut work))) {
                Ok(outcome) => return outcome,
                Err(_) => py.check_signals()?,
            }
        }
    }

    /// Starts it as a future of the running event loop. Cancelling that ends it.
    fn start<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        pyo3_async_runtimes::tokio::future_into_py(py, self.begin()?)
    }
}

pub fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("the client's results are JSON")
}

/// A timeout in seconds. `None` and infinity are for ever.
pub fn patience(seconds: Option<f64>) -> PyResult<Duration> {
    match seconds.unwrap_or(f64::INFINITY) {
        seconds @ 0.0.. => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        other => {
            Err(PyValueError::new_err(format!("{other} is not a time: give seconds, 0 or more")))
        }
    }
}
