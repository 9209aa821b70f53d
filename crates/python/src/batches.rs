//! The rows that a caller passes in.

use orcsieve::{
    Result,
    arrow::{array::RecordBatch, datatypes::SchemaRef},
};
use pyo3::prelude::*;

use crate::{
    capsules::Import,
    cursor::Cursor,
    error::{Outcome, catching},
};

pub struct Batches<'py> {
    py: Python<'py>,
    pub schema: SchemaRef,
    origin: Origin<'py>,
}

enum Origin<'py> {
    /// As an Arrow stream, a scan's errors would lose their types.
    Scan(PyRefMut<'py, Cursor>),
    Arrow(Box<Import>),
}

impl<'py> Batches<'py> {
    pub fn new(data: &Bound<'py, PyAny>) -> Outcome<Self> {
        if let Ok(mut cursor) = data.extract::<PyRefMut<'py, Cursor>>() {
            return Ok(Self { py: data.py(), schema: cursor.schema(), origin: Origin::Scan(cursor) });
        }
        let import = Import::new(data)?;
        Ok(Self { py: data.py(), schema: import.schema()?.into(), origin: Origin::Arrow(import.into()) })
    }

    /// Gives each to `take`, without the GIL.
    pub fn for_each(mut self, mut take: impl FnMut(&RecordBatch) -> Result<()> + Send) -> Outcome<()> {
        while let Some(batch) = self.next()? {
            self.py.detach(|| catching(|| take(&batch)))?;
        }
        Ok(())
    }

    fn next(&mut self) -> Outcome<Option<RecordBatch>> {
        match &mut self.origin {
            Origin::Scan(cursor) => cursor.next_batch(),
            Origin::Arrow(import) => import.next_batch(self.py, &self.schema),
        }
    }
}
