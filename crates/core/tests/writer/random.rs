//! Seeded random schemas, rows, writer options and literals, rich in the values that break encoders.

use std::{collections::HashMap, sync::Arc};

use orcsieve::{
    Compression, Value, WriterOptions,
    arrow::{
        array::*,
        buffer::{NullBuffer, OffsetBuffer},
        compute::{cast, nullif},
        datatypes::*,
    },
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

/// The first and last day of the years 1 to 9999.
const DAYS: (i64, i64) = (-719_162, 2_932_896);

pub struct Random {
    pub rng: StdRng,
    /// The unit of every timestamp, since a scan has one unit.
    pub unit: TimeUnit,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let units = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
        Self { unit: *units.choose(&mut rng).unwrap(), rng }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.rng).unwrap().clone()
    }

    /// One field of each type that has no children.
    pub fn leaves(&mut self) -> Vec<Field> {
        use DataType::*;
        let precision = self.pick(&[1, 9, 18, 19, 38]);
        let decimal = Decimal128(precision, self.rng.random_range(0..=precision.cast_signed()));
        let times = [Timestamp(self.unit, None), Timestamp(self.unit, Some("UTC".into()))];
        let plain = [Boolean, Int8, Int16, Int32, Int64, Float32, Float64, Utf8, Binary, Date32, decimal];
        let declared = |text: &str| HashMap::from([("orc.type".to_owned(), text.to_owned())]);
        let bounded =
            ["char(6)", "varchar(6)"].map(|text| Field::new("", Utf8, true).with_metadata(declared(text)));
        plain
            .into_iter()
            .chain(times)
            .map(|data_type| Field::new("", data_type, true))
            .chain(bounded)
            .collect()
    }

    pub fn field(&mut self, name: &str, depth: u32) -> Field {
        let data_type = match if depth == 0 { 9 } else { self.rng.random_range(0..12) } {
            0 => DataType::List(self.field("item", depth - 1).into()),
            1 => DataType::Struct(self.fields("f", 3, depth - 1)),
            2 => {
                let key = Field::new("key", self.pick(&[DataType::Utf8, DataType::Int32]), true);
                let entries = vec![key.with_nullable(false), self.field("value", depth - 1)];
                DataType::Map(Field::new_struct("entries", entries, false).into(), false)
            }
            3 => {
                let variants = self.fields("_union_", 3, 0);
                DataType::Union((0..).zip(variants.iter().cloned()).collect(), UnionMode::Sparse)
            }
            _ => {
                let leaves = self.leaves();
                return self.pick(&leaves).with_name(name);
            }
        };
        Field::new(name, data_type, true)
    }

    pub fn fields(&mut self, prefix: &str, most: usize, depth: u32) -> Fields {
        (0..self.rng.random_range(1..=most)).map(|n| self.field(&format!("{prefix}{n}"), depth)).collect()
    }

    pub fn batch(&mut self, fields: Fields, rows: usize) -> RecordBatch {
        let columns = fields.iter().map(|field| self.array(field, rows)).collect();
        RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).unwrap()
    }

    /// Stretches of repeats, ramps, noise and noise with outliers, between `min` and `max`.
    fn integers(&mut self, rows: usize, min: i64, max: i64) -> Vec<i64> {
        let mut values = Vec::new();
        while values.len() < rows {
            let anywhere = self.rng.random_range(min..=max);
            let mut value = self.pick(&[0, -1, min, max, anywhere, anywhere / 100_000]);
            let (start, shape, sign) = (value, self.rng.random_range(0..6), self.pick(&[1, -1]));
            let span = i64::MAX >> self.rng.random_range(0..63) >> self.pick(&[0, 0, 30]);
            for _ in 0..self.pick(&[1, 2, 3, 11, 40, 300, 700]) {
                values.push(value.clamp(min, max));
                let noise = self.rng.random_range(0..=span);
                value = match shape {
                    0 => value,
                    1 => value.saturating_add(sign * (span % 1000)),
                    2 => value.saturating_add(sign * (noise % 3)),
                    3 => value.saturating_add(sign * (noise >> 9)),
                    4 if self.rng.random_ratio(99, 100) => start.saturating_add(noise % 50),
                    _ => start.saturating_add(sign * noise),
                };
            }
        }
        values.truncate(rows);
        values
    }

    fn nulls(&mut self, rows: usize) -> NullBuffer {
        let (rate, stretch) = (self.pick(&[0.0, 0.0, 0.01, 0.3, 0.5, 1.0]), self.pick(&[1, 1, 150]));
        let valid = (0..).flat_map(|_| vec![!self.rng.random_bool(rate); stretch]);
        valid.take(rows).collect()
    }

    fn strings(&mut self, rows: usize, bounded: bool) -> Vec<String> {
        let distinct = self.pick(&[3, 200, i64::MAX]);
        let text = |n: i64| match (n % 7, bounded) {
            _ if n == 0 => String::new(),
            (1, true) => format!("é{}", n % 100_000),
            (_, true) => (n % 1_000_000).to_string(),
            (1, _) if n % 5 == 0 => format!("{}{}{n}", n % 3, "€".repeat(400)),
            (2, _) => format!("é {n} "),
            _ => format!("{n:x}"),
        };
        self.integers(rows, 0, distinct).into_iter().map(text).collect()
    }

    fn offsets(&mut self, rows: usize) -> (OffsetBuffer<i32>, usize) {
        let lengths: Vec<usize> =
            self.integers(rows, 0, 3).into_iter().map(|n| n.try_into().unwrap()).collect();
        (OffsetBuffer::from_lengths(lengths.iter().copied()), lengths.iter().sum())
    }

    fn array(&mut self, field: &Field, rows: usize) -> ArrayRef {
        let values = self.values(field, rows);
        if !field.is_nullable() || matches!(field.data_type(), DataType::Union(..)) {
            return values;
        }
        nullif(&values, &BooleanArray::new(!self.nulls(rows).inner(), None)).unwrap()
    }

    fn values(&mut self, field: &Field, rows: usize) -> ArrayRef {
        let data_type = field.data_type();
        let mut ranged =
            |min, max| cast(&Int64Array::from(self.integers(rows, min, max)), data_type).unwrap();
        match data_type {
            DataType::Boolean => ranged(0, 1),
            DataType::Int8 => ranged(i8::MIN.into(), i8::MAX.into()),
            DataType::Int16 => ranged(i16::MIN.into(), i16::MAX.into()),
            DataType::Int32 => ranged(i32::MIN.into(), i32::MAX.into()),
            DataType::Int64 => ranged(i64::MIN, i64::MAX),
            DataType::Date32 => ranged(DAYS.0, DAYS.1),
            DataType::Timestamp(unit, _) => {
                let per_day = 86_400 * 1_000_000_000 / nanos_per_tick(*unit);
                let (min, max) = (DAYS.0.saturating_mul(per_day), DAYS.1.saturating_mul(per_day));
                let mut ticks = self.integers(rows, min.max(-9 * 10i64.pow(18)), max.min(9 * 10i64.pow(18)));
                // The writer refuses a fraction of the last second before 1970.
                let second = per_day / 86_400;
                for tick in ticks.iter_mut().filter(|tick| (-second..0).contains(*tick)) {
                    *tick -= second;
                }
                cast(&Int64Array::from(ticks), data_type).unwrap()
            }
            DataType::Float32 | DataType::Float64 => {
                let odd = [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 5e-324, f64::MAX];
                let float = |n: i64| {
                    usize::try_from(n).ok().and_then(|n| odd.get(n).copied()).unwrap_or(n as f64 / 8.0)
                };
                let values =
                    Float64Array::from_iter_values(self.integers(rows, -9999, 9999).into_iter().map(float));
                cast(&values, data_type).unwrap()
            }
            DataType::Decimal128(precision, _) => {
                let (most, factor) =
                    (10i128.pow((*precision).into()) - 1, self.pick(&[1, 100, 10i128.pow(20)]));
                let values = self.integers(rows, i64::MIN, i64::MAX).into_iter();
                let values = values.map(|n| i128::from(n).saturating_mul(factor).clamp(-most, most));
                Arc::new(Decimal128Array::from_iter_values(values).with_data_type(data_type.clone()))
            }
            DataType::Utf8 | DataType::Binary => {
                cast(&StringArray::from(self.strings(rows, !field.metadata().is_empty())), data_type).unwrap()
            }
            DataType::List(item) => {
                let (offsets, items) = self.offsets(rows);
                Arc::new(ListArray::new(Arc::clone(item), offsets, self.array(item, items), None))
            }
            DataType::Map(entries, _) => {
                let (offsets, items) = self.offsets(rows);
                let values = self.values(entries, items).as_struct().clone();
                Arc::new(MapArray::new(Arc::clone(entries), offsets, values, None, false))
            }
            DataType::Struct(fields) => Arc::new(StructArray::from(self.batch(fields.clone(), rows))),
            DataType::Union(fields, _) => {
                let tags = self.integers(rows, 0, fields.len() as i64 - 1);
                let tags = tags.into_iter().map(|tag| i8::try_from(tag).unwrap()).collect();
                let variants = fields.iter().map(|(_, field)| self.array(field, rows)).collect();
                Arc::new(UnionArray::try_new(fields.clone(), tags, None, variants).unwrap())
            }
            other => panic!("no generator for {other}"),
        }
    }

    /// Small row groups, chunks and stripes, and a bloom filter on each column that can have one.
    pub fn options(&mut self, schema: &Schema) -> WriterOptions {
        use Compression::*;
        let flat =
            |field: &&FieldRef| !field.data_type().is_nested() && field.data_type() != &DataType::Boolean;
        WriterOptions::default()
            .with_compression(self.pick(&[None, None, Zlib, Snappy, Lz4, Zstd, Zstd]))
            .with_row_group_rows(self.pick(&[7, 100, 1000, 10_000]))
            .with_chunk_bytes(self.pick(&[50, 1000, 1 << 16]))
            .with_stripe_rows(self.pick(&[333, 2000, usize::MAX]))
            .with_stripe_bytes(self.pick(&[5000, 1 << 20]))
            .with_bloom_filters(schema.fields().iter().filter(flat).map(|field| field.name().as_str()))
    }
}

fn nanos_per_tick(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

/// The value at `row` of an array that is not nested.
pub fn literal(array: &dyn Array, row: usize) -> Value {
    let as_type = |data_type| cast(&array.slice(row, 1), &data_type).unwrap();
    let integer = || as_type(DataType::Int64).as_primitive::<Int64Type>().value(0);
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Float32 | DataType::Float64 => {
            as_type(DataType::Float64).as_primitive::<Float64Type>().value(0).into()
        }
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Binary => Value::Binary(array.as_binary::<i32>().value(row).to_vec()),
        DataType::Date32 => Value::Date(array.as_primitive::<Date32Type>().value(row)),
        DataType::Timestamp(unit, _) => {
            Value::Timestamp(i128::from(integer()) * i128::from(nanos_per_tick(*unit)))
        }
        DataType::Decimal128(_, scale) => {
            Value::Decimal { unscaled: array.as_primitive::<Decimal128Type>().value(row), scale: *scale }
        }
        _ => integer().into(),
    }
}
