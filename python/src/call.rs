//! A call that has not begun. The blocking and the asyncio API differ only in how they run one.

use std::pin::Pin;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::failure::raised;

/// How soon a blocked call notices Ctrl-C.
const SIGNAL_GAP: Duration = Duration::from_millis(50);

/// The threads that run the calls, and the process that has them.
static THREADS: LazyLock<(std::io::Result<Runtime>, u32)> =
    LazyLock::new(|| (Runtime::new(), std::process::id()));
/// Held by a thread while it is inside Python, which aborts if one is there as it shuts down.
static PYTHON_IS_UP: RwLock<bool> = RwLock::new(true);

/// A result, which becomes a Python object or an exception on the caller's own thread.
type Outcome = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;
type Work = Pin<Box<dyn Future<Output = Outcome> + Send>>;

/// Work that runs once.
#[pyclass(frozen)]
pub struct Call(Mutex<Option<Work>>);

impl Call {
    pub fn new<T>(work: impl Future<Output = hailwire_client::Result<T>> + Send + 'static) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        Self(Mutex::new(Some(Box::pin(async {
            let result = work.await;
            Box::new(|py: Python<'_>| result.map_err(raised)?.into_py_any(py)) as Outcome
        }))))
    }

    /// A call whose result goes to Python as JSON text.
    pub fn json<T: Serialize>(
        work: impl Future<Output = hailwire_client::Result<T>> + Send + 'static,
    ) -> Self {
        Self::new(async { work.await.map(json) })
    }

    fn begin(&self) -> PyResult<(Work, &'static Runtime)> {
        let (runtime, process) = &*THREADS;
        // Threads do not survive a fork, so the call would hang.
        if *process != std::process::id() {
            return Err(PyRuntimeError::new_err(
                "hailwire was used before this process was forked: start workers with \"spawn\"",
            ));
        }
        let runtime =
            runtime.as_ref().map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?;
        let work = self.0.lock().take();
        Ok((work.ok_or_else(|| PyRuntimeError::new_err("this call has been made"))?, runtime))
    }
}

#[pymethods]
impl Call {
    /// Runs it, with the GIL released. A signal's exception ends it.
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let (mut work, runtime) = self.begin()?;
        // What is dropped on Ctrl-C may need the runtime.
        let _context = runtime.enter();
        loop {
            match py.detach(|| runtime.block_on(tokio::time::timeout(SIGNAL_GAP, &mut work))) {
                Ok(outcome) => return outcome(py),
                Err(_) => py.check_signals()?,
            }
        }
    }

    /// Starts it on another thread, from which `notify` is called when it has ended.
    fn start(&self, notify: Py<PyAny>) -> PyResult<Started> {
        let ((work, runtime), (sender, outcome)) = (self.begin()?, oneshot::channel());
        let task = runtime.spawn(async move {
            // Declared in this order so that a panic, too, is first seen and then told.
            let (_notice, sender) = (Notice(notify), sender);
            sender.send(work.await).ok();
        });
        Ok(Started { task: task.abort_handle(), outcome: Mutex::new(outcome) })
    }
}

/// Calls a Python function when it is dropped.
struct Notice(Py<PyAny>);

impl Drop for Notice {
    fn drop(&mut self) {
        let is_up = PYTHON_IS_UP.read();
        if *is_up {
            // It fails only if its event loop has closed, and then nobody is waiting.
            Python::attach(|py| drop(self.0.call0(py)));
        }
    }
}

/// A call that is under way.
#[pyclass(frozen)]
pub struct Started {
    task: AbortHandle,
    outcome: Mutex<oneshot::Receiver<Outcome>>,
}

#[pymethods]
impl Started {
    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let outcome = self.outcome.lock().try_recv();
        outcome.map_err(|_| PyRuntimeError::new_err("the call ended without a result"))?(py)
    }

    fn cancel(&self) {
        self.task.abort();
    }
}

/// Waits for the threads that are inside Python to leave, and keeps them out from then on.
#[pyfunction]
pub fn shut_down(py: Python<'_>) {
    // After a fork there are no such threads, and one may have been holding the lock.
    if LazyLock::get(&THREADS).is_some_and(|(_, process)| *process == std::process::id()) {
        py.detach(|| *PYTHON_IS_UP.write() = false);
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
