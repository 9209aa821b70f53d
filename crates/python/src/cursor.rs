//! One run of a scan. Its steps are taken on a thread of its own, and a Python filter is called on the reader's.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, PoisonError,
        mpsc::{self, Receiver, Sender},
    },
    time::Instant,
};

use orcsieve::{
    Error, Result, Scan, ScanMonitor, Step,
    arrow::{
        array::{Array, AsArray, BooleanArray, RecordBatch},
        datatypes::SchemaRef,
    },
};
use pyo3::{PyTraverseError, PyVisit, exceptions::PyTypeError, prelude::*};

use crate::{
    capsules::{Capsule, Import, export_stream, is_arrow},
    error::{Outcome, catching},
    process::PerProcess,
    rows::{Batch, Rows},
    stream::Stream,
    waiting::{TICK, poll, spawn},
};

/// The thread that owns a scan. It takes a step for each request, which carries the answer to the last probe.
struct Stepper {
    requests: Sender<Option<BooleanArray>>,
    steps: Receiver<Result<Step>>,
    is_stepping: bool,
    monitor: ScanMonitor,
}

impl Stepper {
    fn start(mut scan: Scan) -> Result<Self> {
        let ((requests, asked), (results, steps)) =
            (mpsc::channel::<Option<BooleanArray>>(), mpsc::channel());
        let monitor = scan.monitor();
        spawn(move || {
            for mask in asked {
                let step = || mask.map_or(Ok(()), |mask| scan.submit_mask(&mask)).and_then(|()| scan.step());
                drop(results.send(catching(step)));
            }
        })?;
        Ok(Self { requests, steps, is_stepping: false, monitor })
    }

    /// If the thread has gone, the wait for the step says so.
    fn request(&mut self, mask: Option<BooleanArray>) {
        drop(self.requests.send(mask));
        self.is_stepping = true;
    }

    /// The next step, unless it takes longer than a tick.
    fn poll(&mut self) -> Outcome<Option<Step>> {
        if !self.is_stepping {
            self.request(None);
        }
        let step = poll(&mut self.steps)?;
        self.is_stepping = step.is_none();
        Ok(step)
    }
}

impl Drop for Stepper {
    fn drop(&mut self) {
        self.monitor.cancel();
    }
}

enum State {
    Running(PerProcess<Stepper>),
    Done,
    /// It never comes to an end, which would pass for the end of the rows.
    Failed,
}

pub struct Reader {
    pub schema: SchemaRef,
    pub filter: Option<Py<PyAny>>,
    state: State,
}

impl Reader {
    /// The next rows, or `None` at the end. If `is_impatient`, a batch without rows comes when a tick has gone by,
    /// so that a consumer that hears signals on another thread gets its turn to stop.
    pub fn read(&mut self, is_impatient: bool) -> Outcome<Option<RecordBatch>> {
        let outcome = catching(|| self.advance(is_impatient));
        match outcome {
            Ok(Some(_)) => {}
            Ok(None) => self.state = State::Done,
            Err(_) => self.state = State::Failed,
        }
        outcome
    }

    fn advance(&mut self, is_impatient: bool) -> Outcome<Option<RecordBatch>> {
        let forked =
            || Error::invalid("these rows were being read before a fork; read them from their start");
        let stepper = match &mut self.state {
            State::Running(stepper) => stepper.get_mut().ok_or_else(forked)?,
            State::Done => return Ok(None),
            State::Failed => return Err(Error::invalid("the scan has already failed").into()),
        };
        let started = Instant::now();
        while !is_impatient || started.elapsed() < TICK {
            match (stepper.poll()?, &self.filter) {
                (Some(Step::Batch(batch)), _) => return Ok(Some(batch)),
                (Some(Step::Probe(probe)), Some(filter)) => stepper.request(Some(ask(filter, probe)?)),
                (Some(_), _) => return Ok(None),
                (None, _) => {}
            }
        }
        Ok(Some(RecordBatch::new_empty(self.schema.clone())))
    }
}

/// What a Python filter says of each row of `probe`.
fn ask(filter: &Py<PyAny>, probe: RecordBatch) -> Outcome<BooleanArray> {
    let ask = |py: Python<'_>| {
        let answer = filter.bind(py).call1((Batch(probe),))?;
        let wrong = |found: &dyn std::fmt::Display| {
            PyTypeError::new_err(format!(
                "a `where` function must return a boolean for each row, not {found}"
            ))
        };
        if !is_arrow(&answer)? {
            return match answer.extract::<Vec<Option<bool>>>() {
                Ok(values) => Ok(BooleanArray::from(values)),
                Err(_) => Err(wrong(&format!("this {}", answer.get_type().name()?)).into()),
            };
        }
        let values = Import::new(&answer)?.into_array(py)?;
        match values.as_boolean_opt() {
            Some(mask) => Ok(mask.clone()),
            None if values.data_type().is_null() => Ok(BooleanArray::new_null(values.len())),
            None => Err(wrong(values.data_type()).into()),
        }
    };
    Python::try_attach(ask).unwrap_or_else(|| Err(Error::invalid("Python is shutting down").into()))
}

/// A scan's figures, which outlive it.
#[pyclass(frozen, module = "orcsieve._native")]
pub struct Monitor(pub ScanMonitor);

#[pymethods]
impl Monitor {
    fn metrics(&self) -> BTreeMap<&'static str, u64> {
        self.0.metrics().named().into_iter().collect()
    }
}

#[pyclass(module = "orcsieve._native")]
pub struct Cursor {
    /// The mutex only makes it `Sync`: Python lends a cursor to one call at a time.
    reader: Mutex<Reader>,
    monitor: ScanMonitor,
    #[pyo3(get)]
    warning: Option<String>,
}

impl Cursor {
    pub fn new(scan: Scan, schema: SchemaRef, filter: Option<Py<PyAny>>) -> Result<Self> {
        let (monitor, warning) = (scan.monitor(), scan.index_use().warning.clone());
        let state = State::Running(PerProcess::new(Stepper::start(scan)?));
        Ok(Self { reader: Mutex::new(Reader { schema, filter, state }), monitor, warning })
    }

    pub fn schema(&mut self) -> SchemaRef {
        self.reader().schema.clone()
    }

    pub fn next_batch(&mut self) -> Outcome<Option<RecordBatch>> {
        self.reader().read(false)
    }

    fn reader(&mut self) -> &mut Reader {
        self.reader.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Cursor {
    /// The filter may be a method of an object that holds this.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.reader.try_lock().map_or(Ok(()), |reader| visit.call(&reader.filter))
    }

    fn monitor(&self) -> Monitor {
        Monitor(self.monitor.clone())
    }

    fn read(&mut self, is_impatient: bool) -> Outcome<Option<Batch>> {
        Ok(self.reader().read(is_impatient)?.map(Batch))
    }

    fn read_all(&mut self) -> Outcome<Rows> {
        let mut batches = Vec::new();
        while let Some(batch) = self.next_batch()? {
            batches.push(batch);
        }
        Ok(Rows { schema: self.schema(), batches })
    }

    /// Hands the rest of the rows to an Arrow stream.
    fn stream<'py>(&mut self, py: Python<'py>) -> Outcome<Capsule<'py>> {
        let spent = Reader { schema: self.schema(), filter: None, state: State::Failed };
        export_stream(py, Stream(std::mem::replace(self.reader(), spent)))
    }
}
