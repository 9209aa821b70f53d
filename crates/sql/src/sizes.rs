//! The sizes of values, and how much DataFusion's functions can add to them.
//!
//! A function that is not named here gives at most a small multiple of its arguments.

use std::ops::Range;

use orcsieve::arrow::{
    array::{Array, ArrayRef, AsArray, downcast_integer_array, downcast_temporal_array},
    datatypes::{ArrowNativeType, DataType, IntervalMonthDayNanoType},
};

use crate::literal::nanos_per_tick;

/// An offset, a view or the widest number.
const SLOT_BYTES: usize = 16;
const MAX_CHARACTER_BYTES: usize = 4;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// The size of some rows, with all that is nested in them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub(crate) bytes: usize,
    values: usize,
}

impl Size {
    pub(crate) fn of(array: &ArrayRef, rows: Range<usize>) -> Self {
        fn span(offsets: &[impl ArrowNativeType], rows: Range<usize>) -> Range<usize> {
            offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
        }
        let text = |bytes: usize| Self { bytes, values: 0 };
        let all = |children: &mut dyn Iterator<Item = &ArrayRef>| {
            children.fold(Self::default(), |sum, child| sum.plus(Self::of(child, rows.clone())))
        };
        let own =
            Self { bytes: array.data_type().primitive_width().unwrap_or(4) * rows.len(), values: rows.len() };
        own.plus(match array.data_type() {
            DataType::Utf8 => text(span(array.as_string::<i32>().value_offsets(), rows).len()),
            DataType::Binary => text(span(array.as_binary::<i32>().value_offsets(), rows).len()),
            DataType::LargeUtf8 => text(span(array.as_string::<i64>().value_offsets(), rows).len()),
            DataType::Utf8View => text(rows.map(|row| array.as_string_view().value(row).len()).sum()),
            DataType::List(_) => {
                let lists = array.as_list::<i32>();
                Self::of(lists.values(), span(lists.value_offsets(), rows))
            }
            DataType::Map(..) => {
                let maps = array.as_map();
                let entries = span(maps.value_offsets(), rows);
                Self::of(maps.keys(), entries.clone()).plus(Self::of(maps.values(), entries))
            }
            DataType::Struct(_) => all(&mut array.as_struct().columns().iter()),
            other if other.is_primitive() || matches!(other, DataType::Boolean | DataType::Null) => text(0),
            // No row of a rarer layout is larger than its whole array.
            _ => {
                let bytes = array.get_buffer_memory_size();
                Self { bytes, values: bytes }
            }
        })
    }

    fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, values: self.values + other.values }
    }
}

/// The most values or bytes that one value of `data_type`, or of a type inside it, has even if it is null.
pub(crate) fn fixed_values(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeBinary(bytes) => bytes.as_usize(),
        DataType::FixedSizeList(element, count) => {
            fixed_values(element.data_type()).saturating_mul(count.as_usize())
        }
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::ListView(element)
        | DataType::LargeListView(element)
        | DataType::Map(element, _) => fixed_values(element.data_type()),
        DataType::Struct(fields) => {
            fields.iter().map(|field| fixed_values(field.data_type())).max().unwrap_or(1)
        }
        _ => 1,
    }
}

/// One row of a call's arguments. An array of one value stands for all rows.
pub(crate) struct Arguments<'a> {
    pub(crate) arrays: &'a [ArrayRef],
    pub(crate) row: usize,
}

impl Arguments<'_> {
    fn get(&self, at: usize) -> Option<(&ArrayRef, usize)> {
        self.arrays.get(at).map(|array| (array, if array.len() == 1 { 0 } else { self.row }))
    }

    fn not_null(&self, at: usize) -> Option<(&ArrayRef, usize)> {
        self.get(at).filter(|(array, row)| array.is_valid(*row))
    }

    fn size(&self, at: usize) -> Size {
        self.get(at).map(|(array, row)| Size::of(array, row..row + 1)).unwrap_or_default()
    }

    fn text(&self, at: usize) -> Option<&str> {
        let (array, row) = self.not_null(at)?;
        match array.data_type() {
            DataType::Utf8 => Some(array.as_string::<i32>().value(row)),
            DataType::LargeUtf8 => Some(array.as_string::<i64>().value(row)),
            DataType::Utf8View => Some(array.as_string_view().value(row)),
            _ => None,
        }
    }

    /// An integer, or the nanoseconds since 1970 of a date or a timestamp.
    fn number(&self, at: usize) -> Option<i128> {
        let (array, row) = self.not_null(at)?;
        let tick = nanos_per_tick(array.data_type()).unwrap_or(1);
        downcast_integer_array!(
            array => Some(array.value(row).into()),
            _ => downcast_temporal_array!(array => Some(i128::from(array.value(row)) * tick), _ => None)
        )
    }

    /// A number of times. A negative one is none.
    fn count(&self, at: usize) -> Option<usize> {
        Some(usize::try_from(self.number(at)?.max(0)).unwrap_or(usize::MAX))
    }

    /// How many times `letters` are in a text.
    fn occurrences(&self, at: usize, letters: &[char]) -> usize {
        self.text(at).map_or(self.size(at).bytes, |text| text.matches(letters).count())
    }
}

/// The most bytes by which a function's value can exceed its arguments; `None` if it is null.
pub(crate) type Estimate = fn(&Arguments) -> Option<usize>;

/// That of the function that DataFusion calls `name`, if its value can be far larger than its arguments.
pub(crate) fn estimate(name: &str) -> Option<Estimate> {
    Some(match name {
        "repeat" => {
            |call| Some(call.text(0).map_or(call.size(0).bytes, str::len).saturating_mul(call.count(1)?))
        }
        "lpad" | "rpad" => padding,
        "replace" => replaced,
        // A match can be empty, and a reference to a group is longer than the letter that it adds.
        "regexp_replace" => |call| Some(call.size(0).bytes.saturating_mul(call.size(2).bytes)),
        "regexp_match" => |call| Some(call.size(0).bytes.saturating_mul(call.occurrences(1, &['(']))),
        "concat_ws" => |call| Some(call.size(0).bytes.saturating_mul(call.arrays.len())),
        "array_to_string" => {
            |call| Some(call.size(0).values.saturating_mul(call.size(1).bytes + call.size(2).bytes))
        }
        "array_repeat" => |call| Some(call.size(0).bytes.saturating_mul(call.count(1)?)),
        "array_resize" => |call| Some((SLOT_BYTES + call.size(2).bytes).saturating_mul(call.count(1)?)),
        "array_replace_all" | "array_replace_n" => {
            |call| Some(call.size(0).values.saturating_mul(call.size(2).bytes))
        }
        "arrays_zip" => |call| {
            let longest = (0..call.arrays.len()).map(|at| call.size(at).values).max()?;
            Some(longest.saturating_mul(SLOT_BYTES * call.arrays.len()))
        },
        "range" | "generate_series" => series,
        _ => return None,
    })
}

fn padding(call: &Arguments) -> Option<usize> {
    let is_ascii = call.arrays.len() < 3 || call.text(2).is_some_and(str::is_ascii);
    Some(call.count(1)?.saturating_mul(if is_ascii { 1 } else { MAX_CHARACTER_BYTES }))
}

fn replaced(call: &Arguments) -> Option<usize> {
    let (Some(text), Some(from), Some(to)) = (call.text(0), call.text(1), call.text(2)) else {
        return Some(call.size(0).bytes.saturating_mul(call.size(2).bytes));
    };
    let longer_by = to.len().checked_sub(from.len()).filter(|bytes| *bytes > 0)?;
    Some(text.matches(from).count().saturating_mul(longer_by))
}

/// `range(stop)`, or `range(start, stop[, step])`.
fn series(call: &Arguments) -> Option<usize> {
    let span = if call.arrays.len() == 1 { call.number(0)? } else { call.number(1)? - call.number(0)? };
    let steps = if call.arrays.len() < 3 { [1; 2] } else { step_bounds(call)? };
    let count = match steps {
        // DataFusion refuses this.
        [0, 0] => 0,
        [least, most] if least.signum() == most.signum() => (span / least).max(span / most).max(0),
        // It may go back and forth, and never end.
        _ => i128::MAX,
    };
    Some(usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size_of::<i64>()))
}

/// The least and the most that a step can be, as months differ in length.
fn step_bounds(call: &Arguments) -> Option<[i128; 2]> {
    let (steps, row) = call.not_null(2)?;
    let Some(intervals) = steps.as_primitive_opt::<IntervalMonthDayNanoType>() else {
        return call.number(2).map(|step| [step; 2]);
    };
    let step = intervals.value(row);
    let nanos = if *call.arrays[0].data_type() == DataType::Date32 { 0 } else { step.nanoseconds };
    let length = |month_days| (i128::from(step.months) * month_days + i128::from(step.days)) * NANOS_PER_DAY;
    Some([28, 31].map(|month_days| length(month_days) + i128::from(nanos)))
}
