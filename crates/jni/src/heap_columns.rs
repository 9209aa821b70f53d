//! Columns in Arrow's layout on the Java heap, as `io.orcsieve.HeapColumns` lists them. All is copied and checked.

use jni::{
    Env,
    objects::{JByteArray, JIntArray, JObjectArray},
};
use orcsieve::arrow::{
    array::{ArrayData, RecordBatch, make_array},
    buffer::{Buffer, MutableBuffer},
    datatypes::{DataType, SchemaRef},
};

use crate::{
    guard::{Result, internal},
    types::children,
};

/// For each column, depth first, there is a length, and then its validity, offsets and values, or null for each
/// that it lacks.
pub fn read(
    env: &mut Env,
    schema: &SchemaRef,
    lengths: &JIntArray,
    buffers: &JObjectArray,
) -> Result<RecordBatch> {
    let mut numbers = vec![0; lengths.len(env)?];
    lengths.get_region(env, 0, &mut numbers)?;
    let mut columns = Columns { lengths: numbers, buffers, next: 0 };
    let arrays = schema.fields().iter().map(|field| columns.read(env, field.data_type()).map(make_array));
    Ok(RecordBatch::try_new(schema.clone(), arrays.collect::<Result<_>>()?)?)
}

/// The first `count` bytes of `array`.
pub fn bytes(env: &Env, array: &JByteArray, count: usize) -> Result<Buffer> {
    let mut buffer = MutableBuffer::from_len_zeroed(count);
    array.get_region(env, 0, buffer.typed_data_mut())?;
    Ok(buffer.into())
}

struct Columns<'a> {
    lengths: Vec<i32>,
    buffers: &'a JObjectArray<'a>,
    next: usize,
}

impl Columns<'_> {
    fn read(&mut self, env: &mut Env, data_type: &DataType) -> Result<ArrayData> {
        let (length, first) =
            (self.lengths.get(self.next).and_then(|length| usize::try_from(*length).ok()), 3 * self.next);
        let length = length.ok_or_else(|| internal("a column is missing"))?;
        self.next += 1;
        let validity = self.bytes(env, first, length.div_ceil(8))?;
        let offsets = self.offsets(env, first + 1, length + 1)?;
        let value_bytes = match data_type {
            DataType::Boolean => length.div_ceil(8),
            DataType::Binary => offsets.as_ref().map_or(0, |offsets| offsets[length].unsigned_abs() as usize),
            other => length * other.primitive_width().unwrap_or(0),
        };
        let buffers = offsets.map(Buffer::from).into_iter().chain(self.bytes(env, first + 2, value_bytes)?);

        let inner = children(data_type).into_iter().map(|child| self.read(env, child.data_type()));
        let mut inner = inner.collect::<Result<Vec<_>>>()?;
        if let DataType::Map(entries, _) = data_type {
            let pairs =
                ArrayData::builder(entries.data_type().clone()).len(inner.first().map_or(0, ArrayData::len));
            inner = vec![pairs.child_data(inner).build()?];
        }
        let column = ArrayData::builder(data_type.clone()).len(length).null_bit_buffer(validity);
        Ok(column.buffers(buffers.collect()).child_data(inner).build()?)
    }

    fn bytes(&self, env: &mut Env, at: usize, count: usize) -> Result<Option<Buffer>> {
        env.with_local_frame(2, |env| {
            let array = self.buffers.get_element(env, at)?;
            if array.is_null() {
                return Ok(None);
            }
            let array = env.cast_local::<JByteArray>(array)?;
            bytes(env, &array, count).map(Some)
        })
    }

    fn offsets(&self, env: &mut Env, at: usize, count: usize) -> Result<Option<Vec<i32>>> {
        env.with_local_frame(2, |env| {
            let (array, mut offsets) = (self.buffers.get_element(env, at)?, Vec::new());
            if array.is_null() {
                return Ok(None);
            }
            offsets.resize(count, 0);
            env.cast_local::<JIntArray>(array)?.get_region(env, 0, &mut offsets)?;
            Ok(Some(offsets))
        })
    }
}
