//! Values in the types of the table that they go into. One that would change on the way is refused.
//!
//! Not promised: it is public only for orcsieve's own crates.

mod numbers;
mod text;
mod times;

use std::{collections::HashMap, sync::Arc};

use arrow::{
    array::{
        Array, ArrayRef, AsArray, BooleanArray, Float32Array, Float64Array, ListArray, MapArray, StringArray,
        StructArray, new_null_array,
    },
    buffer::OffsetBuffer,
    compute::{cast, nullif},
    datatypes::{DataType, Field, FieldRef, Fields, Float32Type, Float64Type, TimeUnit},
    util::display::array_value_to_string,
};

pub use self::{
    numbers::Number,
    text::{Misfit, Rounding, excerpt, holds_text, parse_column},
    times::{is_leap_second, parse_time, places_of_a_second},
};
use super::{
    attributes::{check_meaning, holds_times_as_integers},
    times::{relabel, wall_clock_times},
};
use crate::{
    Error, Result, SqlType,
    names::Names,
    orc::writer::{cast_strictly, layout_of},
    schema::{children, with_children},
};

/// The field that values of `input` are written as in a table that has `table`. It is the table's,
/// with the fields of structs that only the input has after the others.
///
/// Times in `writer_zone` stay instants, which the writer stores as plain timestamps of that zone.
pub(super) fn fitted_field(table: &Field, input: &Field, writer_zone: Option<&str>) -> Result<Field> {
    use DataType::*;
    check_meaning(input, table)?;
    let input_type = layout_of(input)?;
    let data_type = match (table.data_type(), &input_type) {
        (Timestamp(_, None), Timestamp(_, Some(zone))) if Some(&**zone) == writer_zone => input_type.clone(),
        // ORC's timestamps have no unit.
        (Timestamp(_, zone), Timestamp(unit, _)) => Timestamp(*unit, zone.clone()),
        (Timestamp(_, zone), Date32) => Timestamp(TimeUnit::Second, zone.clone()),
        (Struct(table_fields), Struct(input_fields)) => {
            Struct(fitted_fields(table_fields, input_fields, writer_zone)?)
        }
        (List(_), List(_)) | (Map(..), Map(..)) => {
            let pairs = children(table.data_type()).into_iter().zip(children(&input_type));
            let fitted = pairs.map(|(table, input)| fitted_field(&table, &input, writer_zone).map(Arc::new));
            with_children(table.data_type(), fitted.collect::<Result<_>>()?)
        }
        (table_type, _) => table_type.clone(),
    };
    Ok(table.clone().with_data_type(data_type))
}

fn fitted_fields(table: &Fields, input: &Fields, writer_zone: Option<&str>) -> Result<Fields> {
    let sources = sources_by_name(table, input)?;
    check_added_names(table, input, &sources)?;
    let mut fields = Vec::new();
    for (field, source) in table.iter().zip(&sources) {
        fields.push(match source {
            Some(source) => Arc::new(fitted_field(field, &input[*source], writer_zone)?),
            None => Arc::clone(field),
        });
    }
    fields.extend(unused(input, &sources).into_iter().map(|source| Arc::clone(&input[source])));
    Ok(fields.into())
}

/// For each of `wanted`, the position among `given` of the field with its name. A name may differ in
/// letter case, unless another of `wanted` has just that spelling.
pub(super) fn sources_by_name(wanted: &Fields, given: &Fields) -> Result<Vec<Option<usize>>> {
    let (wanted_names, given_names) = (Names::of(wanted), Names::of(given));
    let mut sources = Vec::new();
    for field in wanted {
        let has_twin = wanted_names.alike(field.name()).len() > 1;
        sources.push(given_names.find(field.name(), has_twin)?);
    }
    Ok(sources)
}

/// The positions of the fields of `given` that are not among `sources`.
pub(super) fn unused(given: &Fields, sources: &[Option<usize>]) -> Vec<usize> {
    let mut is_used = vec![false; given.len()];
    for source in sources.iter().flatten() {
        is_used[*source] = true;
    }
    (0..given.len()).filter(|position| !is_used[*position]).collect()
}

/// Refuses a field of `input` that `table` would gain beside one with its name in another letter case.
pub(super) fn check_added_names(table: &Fields, input: &Fields, sources: &[Option<usize>]) -> Result<()> {
    if table.is_empty() {
        return Ok(());
    }
    let mut spellings: HashMap<String, &String> =
        table.iter().map(|field| (field.name().to_lowercase(), field.name())).collect();
    for added in unused(input, sources) {
        let name = input[added].name();
        if let Some(other) = spellings.insert(name.to_lowercase(), name).filter(|other| *other != name) {
            return Err(Error::unsupported(format!(
                "the table would have both `{other}` and `{name}`, which Spark and Hive cannot tell apart; \
                 spell them alike in the input, or rename one"
            )));
        }
    }
    Ok(())
}

/// Gives values that are not nested another type, as [`fit_singles`] does.
pub type FitSingles<'a> = &'a dyn Fn(&ArrayRef, &DataType) -> Result<ArrayRef>;

/// `values` for `field`, which [`fitted_field`] gave.
pub(super) fn fit_to_field(values: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    fit_with(values, field, &fit_singles)
}

pub(super) fn fit(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    fit_to_field(values, &Field::new("", to.clone(), true))
}

/// `values` for `field`. Structs, lists and maps are taken apart, and `singles` converts what they hold.
pub fn fit_with(values: &ArrayRef, field: &Field, singles: FitSingles) -> Result<ArrayRef> {
    use DataType::*;
    let to = field.data_type();
    if values.data_type() == to {
        return Ok(Arc::clone(values));
    }
    // A column of text files that is empty throughout has no type to speak of.
    if values.logical_null_count() == values.len() {
        return Ok(new_null_array(to, values.len()));
    }
    if values.data_type().is_temporal() && holds_times_as_integers(field) {
        return relabel(&singles(values, &Timestamp(TimeUnit::Microsecond, None))?, Int64);
    }
    let values = &match layout_of(&Field::new("", values.data_type().clone(), true)) {
        Ok(layout) => cast_strictly(values, &layout)?,
        // A type that ORC lacks, such as a time of day, goes by its text.
        Err(_) => cast_strictly(values, &Utf8)?,
    };
    let fitted = match (values.data_type(), &layout_of(field)?) {
        (from, layout) if from == layout => Arc::clone(values),
        (Struct(_), Struct(fields)) => Arc::new(fit_struct(values.as_struct(), fields, singles)?),
        (List(_), List(item)) => fit_list(values.as_list(), item, singles)?,
        (Map(..), Map(entries, _)) => fit_map(values.as_map(), entries, singles)?,
        (_, layout) => singles(values, layout)?,
    };
    cast_strictly(&fitted, to)
}

/// `values`, which are not nested, as `to`. One that would change is an error.
pub fn fit_singles(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let is_number = |data_type: &DataType| data_type.is_numeric() || *data_type == Boolean;
    match (values.data_type(), to) {
        (from, _) if from == to => Ok(Arc::clone(values)),
        (Timestamp(unit, Some(_)), Timestamp(_, Some(_))) => {
            fit(&relabel(values, Timestamp(*unit, None))?, to)
        }
        (Timestamp(unit, Some(zone)), _) => fit(&wall_clock_times(values, *unit, zone)?, to),
        // A time without a zone is taken to be in UTC.
        (_, Timestamp(unit, Some(_))) => relabel(&fit(values, &Timestamp(*unit, None))?, to.clone()),
        (Utf8, Binary) | (Binary, Utf8) => cast_strictly(values, to),
        (from, Utf8) if !from.is_nested() => cast_strictly(values, to),
        (Utf8, _) if is_number(to) || to.is_temporal() => parse(values, to),
        // A fraction fits a float that prints with its digits.
        (Decimal128(_, 1..), Float32 | Float64) => parse(&cast(values, &Utf8)?, to),
        (Float64, Float32) => narrow(values.as_primitive()),
        (from, _) if is_number(from) && is_number(to) => convert_exactly(values, to),
        (from, _) if from.is_temporal() && to.is_temporal() => convert_exactly(values, to),
        (from, _) => Err(Error::unsupported(format!(
            "the table has {} here, which cannot hold {}",
            SqlType(to),
            SqlType(from)
        ))),
    }
}

fn fit_struct(values: &StructArray, fields: &Fields, singles: FitSingles) -> Result<StructArray> {
    let sources = sources_by_name(fields, values.fields())?;
    if let Some(&extra) = unused(values.fields(), &sources).first() {
        let name = values.fields()[extra].name();
        return Err(Error::unsupported(format!("the column's type has no field for `{name}`")));
    }
    let is_null: BooleanArray = (0..values.len()).map(|row| Some(values.is_null(row))).collect();
    let mut columns = Vec::new();
    for (field, source) in fields.iter().zip(sources) {
        let Some(source) = source else {
            columns.push(new_null_array(field.data_type(), values.len()));
            continue;
        };
        let mut column = Arc::clone(values.column(source));
        // What lies under a null struct is no value, and need not fit.
        if values.null_count() > 0 && column.data_type() != field.data_type() {
            column = nullif(&column, &is_null)?;
        }
        let fitted = fit_with(&column, field, singles);
        columns.push(fitted.map_err(|error| error.at(format_args!("field `{}`", field.name())))?);
    }
    Ok(StructArray::try_new_with_length(fields.clone(), columns, values.nulls().cloned(), values.len())?)
}

fn fit_list(lists: &ListArray, item: &FieldRef, singles: FitSingles) -> Result<ArrayRef> {
    let (offsets, items) = items_in_use(lists.offsets(), lists.values());
    let items = fit_with(&items, item, singles)?;
    Ok(Arc::new(ListArray::try_new(Arc::clone(item), offsets, items, lists.nulls().cloned())?))
}

fn fit_map(maps: &MapArray, entries: &FieldRef, singles: FitSingles) -> Result<ArrayRef> {
    let (offsets, pairs) = items_in_use(maps.offsets(), maps.entries());
    // Keys and values go by position, as their names vary.
    let fields = children(entries.data_type());
    let columns = fields.iter().zip(pairs.as_struct().columns());
    let columns = columns.map(|(field, column)| fit_with(column, field, singles)).collect::<Result<_>>()?;
    let pairs = StructArray::try_new(fields.into(), columns, None)?;
    Ok(Arc::new(MapArray::try_new(Arc::clone(entries), offsets, pairs, maps.nulls().cloned(), false)?))
}

/// A slice of lists still holds the items of the whole.
fn items_in_use(offsets: &OffsetBuffer<i32>, items: &dyn Array) -> (OffsetBuffer<i32>, ArrayRef) {
    let first = offsets[0].cast_unsigned() as usize;
    (OffsetBuffer::from_lengths(offsets.lengths()), items.slice(first, offsets.lengths().sum()))
}

/// Fails for the first of `values` that is not null and for which `fits` is false.
fn check(values: &dyn Array, to: &DataType, fits: impl Fn(usize) -> bool) -> Result<()> {
    match (0..values.len()).find(|row| values.is_valid(*row) && !fits(*row)) {
        None => Ok(()),
        Some(row) => Err(does_not_fit(&array_value_to_string(values, row)?, to)),
    }
}

fn does_not_fit(value: &str, to: &DataType) -> Error {
    Error::unsupported(format!("`{}` does not fit the table's type, {}", excerpt(value), SqlType(to)))
}

/// Converts numbers or times, each of which must come back as itself.
fn convert_exactly(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let converted = convert(values, to)?;
    let back = convert(&converted, values.data_type())?;
    if &back != values {
        check(values, to, |row| *back.slice(row, 1) == *values.slice(row, 1))?;
    }
    Ok(converted)
}

/// Rounds where it must, and gives null for what is out of range.
fn convert(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    // Arrow multiplies or divides by a power of ten, which spoils the last digits. Text does not.
    let through = match (values.data_type(), to) {
        (Float32, Decimal128(..)) => digits_of(values.as_primitive::<Float32Type>().iter()),
        (Float64, Decimal128(..)) => digits_of(values.as_primitive::<Float64Type>().iter()),
        (Decimal128(..), Float32 | Float64) => cast(values, &Utf8)?,
        (Boolean, _) | (_, Boolean) => cast(values, &Int64)?,
        _ => Arc::clone(values),
    };
    Ok(cast(&through, to)?)
}

fn digits_of(floats: impl Iterator<Item = Option<impl ToString>>) -> ArrayRef {
    Arc::new(floats.map(|float| float.map(|float| float.to_string())).collect::<StringArray>())
}

/// A double fits a float that agrees with it in all the digits that it shows: 19.99 does, and
/// 0.123456789 does not.
#[expect(clippy::cast_possible_truncation, reason = "what the cast loses is checked")]
fn narrow(doubles: &Float64Array) -> Result<ArrayRef> {
    let floats: Float32Array = doubles.unary(|double| double as f32);
    check(doubles, &DataType::Float32, |row| {
        let (double, float) = (doubles.value(row), floats.value(row));
        if double.is_nan() || double == f64::from(float) {
            return true;
        }
        let shown = format!("{double:e}");
        let digits = shown.bytes().take_while(|letter| *letter != b'e').filter(u8::is_ascii_digit).count();
        format!("{float:.*e}", digits - 1) == shown
    })?;
    Ok(Arc::new(floats))
}

fn parse(texts: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let parsed = parse_column(&Vec::from_iter(texts.as_string::<i32>()), to, Rounding::Refused);
    let parsed = parsed.map_err(|misfit| does_not_fit(&misfit.value, to))?;
    // The empty string is a value here, where a text file means null by it.
    check(texts, to, |row| parsed.is_valid(row))?;
    Ok(parsed)
}
