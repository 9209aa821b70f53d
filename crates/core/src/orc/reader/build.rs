//! Chooses a reader for each column of a stripe, by its type and encoding.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, BooleanBufferBuilder},
    datatypes::{DataType, Date32Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type},
};

use super::{
    Allowance, Marked, Origin, Shape, ValueReader,
    clock::{Clock, convert_days},
    decimal::{Decimals, decimal_array},
    dictionary::{Dictionary, DictionaryStrings, Entries},
    fixed_bytes,
    nested::{Collections, Member, Repeated, Structs, Unions, Widened},
    nulls::ColumnReader,
    primitive::{Booleans, Finish, Floats, Integers, TinyIntegers, array_of},
    strings::{DirectStrings, StringKind},
    timestamp::Timestamps,
};
use crate::{
    Error, Result,
    orc::{
        compression::Stream,
        encoding::{BitDecoder, ByteDecoder, IntegerDecoder, Lane, Varints, Version},
        format::{
            ColumnStreams, OpenStream, Stripe,
            proto::{
                EncodingKind,
                StreamKind::{self, Data, DictionaryData, Length, Present, Secondary},
                TypeKind,
            },
        },
        time::Calendar,
    },
};

pub(super) struct Builder<'a> {
    pub stripe: &'a Stripe,
    pub streams: &'a ColumnStreams,
    /// The dictionary of the one string column, if its batches are to be dictionary arrays.
    pub entries: Option<&'a ArrayRef>,
    pub allowance: &'a Arc<Allowance>,
}

impl Builder<'_> {
    pub fn reader(&self, shape: &Shape) -> Result<ColumnReader> {
        let name = shape.field.name();
        let (column, values): (_, Box<dyn ValueReader>) = match &shape.origin {
            Origin::Constant(value) => {
                let repeated = Repeated {
                    value: value.clone(),
                    value_bytes: fixed_bytes(shape),
                    allowance: self.allowance.clone(),
                };
                return Ok(ColumnReader::new(name.clone(), None, Box::new(repeated)));
            }
            Origin::Member { column, child } => (*column, Box::new(Member(self.reader(child)?))),
            Origin::Stored { column, decoded, children } => {
                let stored = self.values(shape, *column, decoded, children);
                let stored = stored.map_err(|error| error.in_column(name))?;
                let data_type = shape.field.data_type().clone();
                (
                    *column,
                    if *decoded == data_type { stored } else { Box::new(Widened { stored, data_type }) },
                )
            }
        };
        let present = self.streams.open(self.stripe, column, Present);
        let present = present.map(|open| Marked { decoder: BitDecoder::new(open.stream), marks: open.marks });
        Ok(ColumnReader::new(name.clone(), present, values))
    }

    fn values(
        &self,
        shape: &Shape,
        column: usize,
        decoded: &DataType,
        children: &[Shape],
    ) -> Result<Box<dyn ValueReader>> {
        let (tail, stored) = (&self.stripe.tail, &self.stripe.tail.columns[column]);
        let element_bytes = children.iter().map(fixed_bytes).sum();
        let children = children.iter().map(|child| self.reader(child)).collect::<Result<Vec<_>>>()?;
        let raw = || self.marked(column, Data, |stream| stream);
        Ok(match decoded {
            _ if matches!(stored.kind, TypeKind::Timestamp | TypeKind::TimestampInstant) => {
                Box::new(Timestamps {
                    stored_seconds: self.runs(column, Data, true)?,
                    stored_nanos: self.runs(column, Secondary, false)?,
                    clock: Clock::new(self.stripe, shape, stored.kind)?,
                    data_type: decoded.clone(),
                    lossless: shape.options.lossless_timestamps,
                    seconds: Vec::new(),
                    nanos: Vec::new(),
                })
            }
            DataType::Boolean => Box::new(Booleans {
                data: self.marked(column, Data, BitDecoder::new)?,
                values: BooleanBufferBuilder::new(0),
            }),
            DataType::Int8 => {
                let data = self.marked(column, Data, ByteDecoder::new)?;
                Box::new(TinyIntegers { data, scratch: Vec::new(), values: Vec::new() })
            }
            DataType::Int16 => {
                #[expect(clippy::cast_possible_truncation, reason = "a smallint is its low 16 bits")]
                let narrow = |wide: Vec<i32>| wide.iter().map(|&value| value as i16).collect();
                self.integers(
                    column,
                    Box::new(move |wide, nulls| array_of::<Int16Type>(narrow(wide), nulls)),
                )?
            }
            DataType::Int32 => self.integers(column, Box::new(array_of::<Int32Type>))?,
            DataType::Int64 => self.integers(column, Box::new(array_of::<Int64Type>))?,
            DataType::Date32 => self.dates(shape, column)?,
            DataType::Float32 => Box::new(Floats::<Float32Type, _, 4> {
                data: raw()?,
                values: Vec::new(),
                from_bytes: f32::from_le_bytes,
            }),
            DataType::Float64 => Box::new(Floats::<Float64Type, _, 8> {
                data: raw()?,
                values: Vec::new(),
                from_bytes: f64::from_le_bytes,
            }),
            &DataType::Decimal128(precision, scale)
                if tail.has_integer_decimals() && stored.precision <= 18 =>
            {
                let widen = |narrow: Vec<i64>| narrow.into_iter().map(i128::from).collect();
                let finish =
                    Box::new(move |narrow, nulls| decimal_array(widen(narrow), nulls, precision, scale));
                let data =
                    self.marked(column, Data, |stream| IntegerDecoder::new(stream, Version::Two, true))?;
                Box::new(Integers { data, values: Vec::new(), finish })
            }
            &DataType::Decimal128(precision, scale) => {
                let stored_scales = self.runs(column, Secondary, true)?;
                Box::new(Decimals {
                    data: raw()?,
                    stored_scales,
                    precision,
                    scale,
                    values: Varints::default(),
                    scales: Vec::new(),
                })
            }
            DataType::Utf8 | DataType::Binary => self.strings(shape, column)?,
            DataType::Struct(fields) => Box::new(Structs { fields: fields.clone(), children }),
            DataType::List(element) | DataType::Map(element, _) => Box::new(Collections {
                stored_lengths: self.runs(column, Length, false)?,
                element: element.clone(),
                element_bytes,
                allowance: self.allowance.clone(),
                may_drop_entries: shape.options.rewrite.is_none() && !shape.options.like_apache_orc,
                children,
                lengths: Vec::new(),
                scratch: Vec::new(),
                element_picks: Vec::new(),
            }),
            DataType::Union(variants, _) => {
                let stored_tags = self.marked(column, Data, ByteDecoder::new)?;
                Box::new(Unions {
                    stored_tags,
                    variants: variants.clone(),
                    children,
                    tags: Vec::new(),
                    scratch: Vec::new(),
                })
            }
            _ => return Err(Error::unsupported(format!("no ORC column is read as {decoded}"))),
        })
    }

    pub fn marked<D>(
        &self,
        column: usize,
        kind: StreamKind,
        decoder: impl FnOnce(Stream) -> D,
    ) -> Result<Marked<D>> {
        let open = self.streams.open(self.stripe, column, kind);
        let OpenStream { stream, marks } =
            open.ok_or_else(|| Error::corrupt(format!("it has no {kind:?} stream")))?;
        Ok(Marked { decoder: decoder(stream), marks })
    }

    pub fn runs<T: Lane>(
        &self,
        column: usize,
        kind: StreamKind,
        signed: bool,
    ) -> Result<Marked<IntegerDecoder<T>>> {
        let version = match self.stripe.encoding(column)? {
            EncodingKind::Direct | EncodingKind::Dictionary => Version::One,
            EncodingKind::DirectV2 | EncodingKind::DictionaryV2 => Version::Two,
        };
        self.marked(column, kind, |stream| IntegerDecoder::new(stream, version, signed))
    }

    fn integers<T: Lane>(&self, column: usize, finish: Finish<T>) -> Result<Box<dyn ValueReader>> {
        Ok(Box::new(Integers { data: self.runs(column, Data, true)?, values: Vec::new(), finish }))
    }

    fn dates(&self, shape: &Shape, column: usize) -> Result<Box<dyn ValueReader>> {
        let calendar = self.stripe.tail.calendar;
        let rewrite = shape.options.rewrite.as_ref().map(|basis| basis.calendar);
        if calendar != Calendar::Hybrid && rewrite.is_none() {
            return self.integers(column, Box::new(array_of::<Date32Type>));
        }
        let finish = move |mut days: Vec<i32>, nulls| {
            convert_days(&mut days, calendar, rewrite)?;
            array_of::<Date32Type>(days, nulls)
        };
        self.integers(column, Box::new(finish))
    }

    fn content(&self, shape: &Shape, column: usize) -> StringKind {
        let padded = self.stripe.tail.columns[column].kind == TypeKind::Char;
        StringKind { text: shape.field.data_type() == &DataType::Utf8, padded }
    }

    fn strings(&self, shape: &Shape, column: usize) -> Result<Box<dyn ValueReader>> {
        if self.stripe.dictionary_size(column).is_none() {
            return Ok(Box::new(DirectStrings {
                data: self.marked(column, Data, |stream| stream)?,
                stored_lengths: self.runs(column, Length, false)?,
                content: self.content(shape, column),
                allowance: self.allowance.clone(),
                lengths: Vec::new(),
                bytes: Vec::new(),
                scratch: Vec::new(),
                starts: Vec::new(),
            }));
        }
        let entries = match self.entries {
            Some(entries) => Entries::Shared(entries.clone()),
            None => Entries::Lazy(Box::new(self.dictionary(shape, column)?)),
        };
        Ok(Box::new(DictionaryStrings {
            data: self.runs(column, Data, false)?,
            keys: Vec::new(),
            entries,
            allowance: self.allowance.clone(),
        }))
    }

    pub fn dictionary(&self, shape: &Shape, column: usize) -> Result<Dictionary> {
        Ok(Dictionary::new(
            self.runs(column, Length, false)?.decoder,
            self.marked(column, DictionaryData, |stream| stream)?.decoder,
            self.stripe.dictionary_size(column).unwrap_or(0),
            self.content(shape, column),
            self.stripe.storage.meter.reserve(0)?,
        ))
    }
}
