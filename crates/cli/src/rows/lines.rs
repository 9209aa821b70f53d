//! The formats that have a line for each row.

use std::{io::Write, thread};

use orcsieve::{Error, Result, arrow::array::RecordBatch};

use super::{csv, values};

/// A thread is worth starting for about a millisecond of work.
const MIN_VALUES_A_THREAD: usize = 20_000;

#[derive(Clone, Copy)]
pub enum Lines {
    Csv(csv::Dialect),
    Json,
}

/// Whole lines.
#[derive(Default)]
pub struct Printed {
    pub text: String,
    /// How many cells got a `'` against formulas.
    pub escaped_cells: u64,
}

impl Lines {
    /// Returns how many cells it escaped. Making text costs more than decoding ORC, so a large batch
    /// is split among threads.
    pub fn write(self, batch: &RecordBatch, threads: usize, out: &mut impl Write) -> Result<u64> {
        let rows = batch.num_rows();
        let parts = (rows * batch.num_columns() / MIN_VALUES_A_THREAD).clamp(1, threads);
        let print_part = |part: usize| {
            let (start, end) = (rows * part / parts, rows * (part + 1) / parts);
            self.print(&batch.slice(start, end - start))
        };
        thread::scope(|scope| {
            let others: Vec<_> = (1..parts).map(|part| scope.spawn(move || print_part(part))).collect();
            let first = print_part(0)?;
            out.write_all(first.text.as_bytes())?;
            let mut escaped_cells = first.escaped_cells;
            for other in others {
                let printed = other.join().map_err(|panic| Error::from_panic(&*panic))??;
                out.write_all(printed.text.as_bytes())?;
                escaped_cells += printed.escaped_cells;
            }
            out.flush()?;
            Ok(escaped_cells)
        })
    }

    fn print(self, batch: &RecordBatch) -> Result<Printed> {
        match self {
            Self::Csv(dialect) => csv::rows(batch, dialect),
            Self::Json => json_rows(batch),
        }
    }
}

fn json_rows(batch: &RecordBatch) -> Result<Printed> {
    let print_object = values::object(batch.schema_ref().fields(), batch.columns())?;
    let mut printed = Printed::default();
    for row in 0..batch.num_rows() {
        print_object(row, &mut printed.text)?;
        printed.text.push('\n');
    }
    Ok(printed)
}
