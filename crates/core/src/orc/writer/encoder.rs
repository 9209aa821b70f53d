//! The encoders of numbers, booleans and nested columns.

use arrow::{
    array::{Array, ArrayRef, AsArray, UInt64Array},
    compute::take,
    datatypes::{
        DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
        Int64Type,
    },
};

use super::{
    rle::put_varint,
    statistics::{Family, RowGroup, decimal_text},
    stream::{BitStream, ByteStream, Compressor, FinishedStream, IntegerStream, OutputStream},
    text::TextEncoder,
    timestamp::{TimestampEncoder, stored_day},
    types::OrcType,
};
use crate::{
    Error, Result,
    orc::{
        format::proto::{EncodingKind, StreamKind, TypeKind},
        time::{Calendar, TimeBasis},
    },
};

/// The values of one column in a finished stripe.
pub(super) struct Encoded {
    pub kind: EncodingKind,
    pub dictionary_size: Option<u32>,
    /// In the order of their positions in the row index.
    pub streams: Vec<FinishedStream>,
}

impl Encoded {
    pub(super) fn new(kind: EncodingKind, streams: impl Into<Vec<FinishedStream>>) -> Self {
        Self { kind, dictionary_size: None, streams: streams.into() }
    }
}

/// Turns the values of one column into streams, a batch at a time.
pub(super) trait Encoder: Send {
    /// Adds `values`, which have the column's layout, no nulls, and lie within one row group. Returns
    /// what each child column must write for them.
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>>;

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()>;

    fn buffered_bytes(&self) -> usize;

    /// Ends the stripe, after its last row group has ended.
    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded>;
}

pub(super) fn for_type(orc_type: &OrcType, time_basis: &TimeBasis) -> (Box<dyn Encoder>, Family) {
    let integers =
        || Box::new(IntegerEncoder { stream: IntegerStream::new(true), calendar: time_basis.conversion() });
    if let DataType::Decimal128(precision, scale) = orc_type.layout {
        let scale = scale.unsigned_abs().into();
        let decimals = DecimalEncoder {
            precision,
            scale,
            digits: OutputStream::default(),
            scales: IntegerStream::new(true),
        };
        return (Box::new(decimals), Family::Decimal { scale });
    }
    match orc_type.kind {
        TypeKind::Boolean => (Box::new(BooleanEncoder(BitStream::new())), Family::Boolean),
        TypeKind::Byte => (Box::new(ByteEncoder(ByteStream::default())), Family::Integer),
        TypeKind::Short | TypeKind::Int | TypeKind::Long | TypeKind::Decimal => (integers(), Family::Integer),
        TypeKind::Date => (integers(), Family::Date),
        TypeKind::Float | TypeKind::Double => {
            (Box::new(FloatEncoder(OutputStream::default())), Family::Float)
        }
        TypeKind::String | TypeKind::Char | TypeKind::Varchar => {
            (Box::new(TextEncoder::new(orc_type)), Family::Text)
        }
        TypeKind::Binary => (Box::new(TextEncoder::new(orc_type)), Family::Binary),
        TypeKind::Timestamp | TypeKind::TimestampInstant => {
            (Box::new(TimestampEncoder::new(orc_type.kind, time_basis)), Family::Timestamp)
        }
        TypeKind::List | TypeKind::Map => {
            (Box::new(CollectionEncoder(IntegerStream::new(false))), Family::Collection)
        }
        TypeKind::Struct => (Box::new(StructEncoder), Family::Plain),
        TypeKind::Union => (Box::new(ByteEncoder(ByteStream::default())), Family::Plain),
    }
}

struct BooleanEncoder(BitStream);

impl Encoder for BooleanEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        let bits = values.as_boolean().values();
        self.0.bits.append_buffer(bits);
        group.statistics.add_sum(Some(bits.count_set_bits() as i128));
        Ok(Vec::new())
    }

    fn end_group(&mut self, _: &mut Compressor) -> Result<()> {
        self.0.end_group();
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.0.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        Ok(Encoded::new(EncodingKind::Direct, [self.0.finish(StreamKind::Data, compressor)?]))
    }
}

/// Tiny integers, or the tags of a union.
struct ByteEncoder(ByteStream);

impl Encoder for ByteEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        let DataType::Union(fields, _) = values.data_type() else {
            let values = values.as_primitive::<Int8Type>().values().iter();
            self.0.values.extend(values.clone().map(|value| value.cast_unsigned()));
            group.statistics.add_integers(values.clone().map(|&value| value.into()));
            group.hash_integers(values.map(|&value| value.into()));
            return Ok(Vec::new());
        };
        let union = values.as_union();
        let mut tags = [0; 256];
        (0..=u8::MAX)
            .zip(fields.iter())
            .for_each(|(tag, (id, _))| tags[usize::from(id.cast_unsigned())] = tag);
        let mut rows = vec![Vec::new(); fields.len()];
        for (row, id) in union.type_ids().iter().enumerate() {
            let tag = tags[usize::from(id.cast_unsigned())];
            self.0.values.push(tag);
            rows[usize::from(tag)].push(union.value_offset(row) as u64);
        }
        let variants = fields.iter().zip(rows);
        variants.map(|((id, _), rows)| Ok(take(union.child(id), &UInt64Array::from(rows), None)?)).collect()
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.0.end_group(compressor)
    }

    fn buffered_bytes(&self) -> usize {
        self.0.values.len() + self.0.stream.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        Ok(Encoded::new(EncodingKind::Direct, [self.0.stream.finish(StreamKind::Data, compressor)?]))
    }
}

/// Integers, or dates.
struct IntegerEncoder {
    stream: IntegerStream,
    calendar: Calendar,
}

impl Encoder for IntegerEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        fn widen<T: Copy + Into<i64>>(values: &[T], out: &mut Vec<i64>) {
            out.extend(values.iter().map(|&value| value.into()));
        }
        let (start, out) = (self.stream.values.len(), &mut self.stream.values);
        match values.data_type() {
            DataType::Int16 => widen(values.as_primitive::<Int16Type>().values(), out),
            DataType::Int32 => widen(values.as_primitive::<Int32Type>().values(), out),
            DataType::Date32 if self.calendar == Calendar::Hybrid => {
                for &day in values.as_primitive::<Date32Type>().values() {
                    out.push(stored_day(self.calendar, day.into())?);
                }
            }
            DataType::Date32 => widen(values.as_primitive::<Date32Type>().values(), out),
            _ => widen(values.as_primitive::<Int64Type>().values(), out),
        }
        group.statistics.add_integers(out[start..].iter().copied());
        group.hash_integers(out[start..].iter().copied());
        Ok(Vec::new())
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.stream.end_group(compressor)
    }

    fn buffered_bytes(&self) -> usize {
        self.stream.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        Ok(Encoded::new(EncodingKind::DirectV2, [self.stream.finish(StreamKind::Data, compressor)?]))
    }
}

struct FloatEncoder(OutputStream);

impl FloatEncoder {
    fn add<T: Copy + Into<f64>, const N: usize>(
        &mut self,
        values: &[T],
        to_bytes: impl Fn(T) -> [u8; N],
        group: &mut RowGroup,
    ) {
        self.0.pending.extend(values.iter().flat_map(|&value| to_bytes(value)));
        group.statistics.add_floats(values.iter().map(|&value| value.into()));
        group.hash_floats(values.iter().map(|&value| value.into()));
    }
}

impl Encoder for FloatEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        match values.as_primitive_opt::<Float32Type>() {
            Some(values) => self.add(values.values(), f32::to_le_bytes, group),
            None => self.add(values.as_primitive::<Float64Type>().values(), f64::to_le_bytes, group),
        }
        Ok(Vec::new())
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.0.end_group(&[], compressor)
    }

    fn buffered_bytes(&self) -> usize {
        self.0.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        Ok(Encoded::new(EncodingKind::Direct, [self.0.finish(StreamKind::Data, compressor)?]))
    }
}

struct DecimalEncoder {
    precision: u8,
    scale: u32,
    digits: OutputStream,
    scales: IntegerStream,
}

impl Encoder for DecimalEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        let (precision, scale) = (self.precision, self.scale);
        let limit = 10u128.pow(precision.into());
        for &value in values.as_primitive::<Decimal128Type>().values() {
            if value.unsigned_abs() >= limit {
                let value = decimal_text(value, scale);
                return Err(Error::invalid(format!("{value} does not fit decimal({precision},{scale})")));
            }
            put_varint(((value << 1) ^ (value >> 127)).cast_unsigned(), &mut self.digits.pending);
            group.statistics.add_bounds(value, value);
            group.statistics.add_sum(Some(value));
            if group.hashes.is_some() {
                group.hash_bytes(decimal_text(value, scale).as_bytes());
            }
        }
        self.scales.values.resize(self.scales.values.len() + values.len(), scale.into());
        Ok(Vec::new())
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.digits.end_group(&[], compressor)?;
        self.scales.end_group(compressor)
    }

    fn buffered_bytes(&self) -> usize {
        self.digits.buffered_bytes() + self.scales.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        let digits = self.digits.finish(StreamKind::Data, compressor)?;
        Ok(Encoded::new(
            EncodingKind::DirectV2,
            [digits, self.scales.finish(StreamKind::Secondary, compressor)?],
        ))
    }
}

/// The lengths of lists or maps.
struct CollectionEncoder(IntegerStream);

impl Encoder for CollectionEncoder {
    fn write(&mut self, values: &dyn Array, group: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        let (offsets, children) = match values.as_map_opt() {
            Some(map) => (map.offsets(), map.entries().columns()),
            None => {
                (values.as_list::<i32>().offsets(), std::slice::from_ref(values.as_list::<i32>().values()))
            }
        };
        let lengths = offsets.windows(2).map(|pair| i64::from(pair[1] - pair[0]));
        self.0.values.extend(lengths.clone());
        group.statistics.add_integers(lengths);
        let (start, end) = (offsets[0] as usize, offsets[values.len()] as usize);
        Ok(children.iter().map(|child| child.slice(start, end - start)).collect())
    }

    fn end_group(&mut self, compressor: &mut Compressor) -> Result<()> {
        self.0.end_group(compressor)
    }

    fn buffered_bytes(&self) -> usize {
        self.0.buffered_bytes()
    }

    fn finish(&mut self, compressor: &mut Compressor) -> Result<Encoded> {
        Ok(Encoded::new(EncodingKind::DirectV2, [self.0.finish(StreamKind::Length, compressor)?]))
    }
}

struct StructEncoder;

impl Encoder for StructEncoder {
    fn write(&mut self, values: &dyn Array, _: &mut RowGroup) -> Result<Vec<ArrayRef>> {
        Ok(values.as_struct().columns().to_vec())
    }

    fn end_group(&mut self, _: &mut Compressor) -> Result<()> {
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        0
    }

    fn finish(&mut self, _: &mut Compressor) -> Result<Encoded> {
        Ok(Encoded::new(EncodingKind::Direct, []))
    }
}
