//! `io.orcsieve.OrcWriter`.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
};

use jni::{
    objects::{JByteArray, JObject, JObjectArray},
    sys::jlong,
};
use orcsieve::{
    OrcWriter, WriterOptions,
    arrow::{
        array::{ArrayData, RecordBatch, RecordBatchOptions, make_array},
        datatypes::{DataType, Field, FieldRef, Schema, SchemaRef},
        ffi::{FFI_ArrowArray, FFI_ArrowSchema},
    },
    c_data::borrow_batch,
    storage::NewFile,
};

use crate::{
    guard::{Fault, Result, invalid, natives},
    handle::{Handle, exclusive},
    host::{self, with_host},
    rows::Rows,
    types::{children, read_schema},
    wire::Reader,
};

/// The most that is copied to the Java heap at once.
const MAX_WRITE_BYTES: usize = 256 << 10;

enum Sink {
    Local(NewFile),
    /// The host's `OutputStream`. Without a buffer it has the file's first bytes from the start, and an
    /// abandoned file cannot pass for one of zero bytes, which readers take to be whole.
    Stream,
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Local(file) => file.write(bytes),
            Self::Stream => {
                let piece = &bytes[..bytes.len().min(MAX_WRITE_BYTES)];
                host::ask(piece)?;
                Ok(piece.len())
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Local(file) => file.flush(),
            // Java flushes it after the last call.
            Self::Stream => Ok(()),
        }
    }
}

struct FileWriter {
    schema: SchemaRef,
    /// `None` after `finish`.
    writer: Mutex<Option<OrcWriter<Sink>>>,
}

impl FileWriter {
    fn write(&self, batch: &RecordBatch) -> Result<()> {
        let batch = relabelled(batch, &self.schema)?;
        Ok(exclusive(&self.writer, "writer")?.as_mut().ok_or_else(finished)?.write(&batch)?)
    }

    fn finish(&self) -> Result<()> {
        let writer = exclusive(&self.writer, "writer")?.take().ok_or_else(finished)?;
        match writer.finish()? {
            Sink::Local(file) => Ok(file.commit()?),
            Sink::Stream => Ok(()),
        }
    }
}

fn finished() -> Fault {
    invalid("the writer's finish has already been called")
}

/// Gives each column the schema's type where the two are [alike](is_alike). The writer refuses the rest.
fn relabelled(batch: &RecordBatch, schema: &Schema) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    for (column, field) in columns.iter_mut().zip(schema.fields()) {
        if is_alike(column.data_type(), field.data_type()) {
            *column = make_array(with_type(column.to_data(), field.data_type())?);
        }
    }
    let fields: Vec<_> =
        columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)?)
}

/// Whether two types differ only in what `Type.parseSchema` cannot say: the names of list items and map
/// entries, which fields may be null, their attributes, and the zone that an instant is shown in.
fn is_alike(given: &DataType, wanted: &DataType) -> bool {
    let names = |data_type| children(data_type).into_iter().map(|field| field.name());
    let is_same_kind = match (given, wanted) {
        (DataType::List(_), DataType::List(_)) | (DataType::Map(..), DataType::Map(..)) => true,
        (DataType::Struct(_), DataType::Struct(_)) => names(given).eq(names(wanted)),
        (DataType::Union(variants, mode), DataType::Union(wanted_variants, wanted_mode)) => {
            mode == wanted_mode
                && variants.iter().map(|(tag, _)| tag).eq(wanted_variants.iter().map(|(tag, _)| tag))
        }
        (DataType::Timestamp(unit, Some(_)), DataType::Timestamp(wanted_unit, Some(_))) => {
            unit == wanted_unit
        }
        _ => given == wanted,
    };
    let mut pairs = children(given).into_iter().zip(children(wanted));
    is_same_kind && pairs.all(|(given, wanted)| is_alike(given.data_type(), wanted.data_type()))
}

/// The same buffers under a type that is [alike](is_alike).
fn with_type(data: ArrayData, wanted: &DataType) -> Result<ArrayData> {
    if data.data_type() == wanted {
        return Ok(data);
    }
    let fields: Vec<&FieldRef> = match wanted {
        DataType::Map(entries, _) => vec![entries],
        other => children(other),
    };
    let mut child_data = Vec::new();
    for (child, field) in data.child_data().iter().zip(fields) {
        child_data.push(with_type(child.clone(), field.data_type())?);
    }
    Ok(data.into_builder().data_type(wanted.clone()).child_data(child_data).build()?)
}

natives! {
    fn writerCreate(env, class, message: JByteArray<'local>, stream: JObject<'local>) -> Handle {
        let mut input = Reader::new(env, &message)?;
        let schema = read_schema(&mut input)?;
        let mut options = WriterOptions::default();
        for (name, value) in input.settings()? {
            options = options.with_setting(&name, &value)?;
        }
        let sink = match input.optional(Reader::text)? {
            Some(path) => Sink::Local(NewFile::create(path)?),
            None => Sink::Stream,
        };
        let writer = with_host(env, class, &stream, || OrcWriter::new(sink, schema.clone(), &options))?;
        Ok(Handle::new(FileWriter { schema, writer: Mutex::new(Some(writer)) }))
    }

    fn writerWrite(env, class, writer: Handle, rows: JObjectArray<'local>, stream: JObject<'local>) -> () {
        let batch = Rows::exact(env, &rows)?.batch;
        with_host(env, class, &stream, || writer.get::<FileWriter>()?.write(&batch))
    }

    fn writerWriteArrow(
        env, class, writer: Handle, array_address: jlong, schema_address: jlong, stream: JObject<'local>
    ) -> () {
        // SAFETY: the caller of `OrcWriter.write` promises both structs for the length of the call. The
        // writer encodes a batch at once, and keeps none of its buffers.
        let batch = unsafe {
            let array = (array_address as *const FFI_ArrowArray).as_ref();
            let schema = (schema_address as *const FFI_ArrowSchema).as_ref();
            let (array, schema) = array.zip(schema).ok_or_else(|| invalid("an address to write from is 0"))?;
            borrow_batch(schema, array)?
        };
        with_host(env, class, &stream, || writer.get::<FileWriter>()?.write(&batch))
    }

    fn writerFinish(env, class, writer: Handle, stream: JObject<'local>) -> () {
        with_host(env, class, &stream, || writer.get::<FileWriter>()?.finish())
    }
}
