//! Giving a column another type, without changing its values.

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::{
        array::{Array, ArrayRef, AsArray},
        compute::{CastOptions, cast_with_options},
        datatypes::{DataType, Field},
    },
    write::fit::{fit_singles, fit_with},
};

use crate::{
    schema::map_leaves,
    text::{Rounding, parse_column},
};

/// `field` with its instants as times in UTC.
pub fn without_zones(field: &Field) -> Field {
    map_leaves(field, &mut |leaf| match leaf {
        DataType::Timestamp(unit, _) => DataType::Timestamp(*unit, None),
        other => other.clone(),
    })
}

/// `values` as the type of `field`. A value that it does not hold is an error.
pub fn convert(values: ArrayRef, field: &Field, rounding: Rounding) -> Result<ArrayRef> {
    if values.data_type() == field.data_type() {
        return Ok(values);
    }
    let in_utc = without_zones(&Field::new("", values.data_type().clone(), true));
    cast(&values, in_utc.data_type())
        .and_then(|values| fit_with(&values, field, &|values, to| convert_singles(values, to, rounding)))
        .map_err(|error| error.at(format_args!("column `{}`", field.name())))
}

/// What a write job does with them, except that strings are read as a text file's, and rounding may be allowed.
fn convert_singles(values: &ArrayRef, to: &DataType, rounding: Rounding) -> Result<ArrayRef> {
    let from = values.data_type();
    if *from == DataType::Utf8 && (to.is_numeric() || to.is_temporal()) {
        return parse(values, to, rounding);
    }
    let error = match fit_singles(values, to) {
        Ok(fitted) => return Ok(fitted),
        Err(error) => error,
    };
    match round(values, to) {
        Some(rounded) if rounding == Rounding::Allowed => Ok(rounded),
        Some(_) => Err(Error::new(
            ErrorKind::Corrupt,
            format!("{error}; give a type that holds it, or --allow-rounding"),
        )),
        None => Err(error),
    }
}

/// Numbers as other numbers, or times as other times, if all are within the range of `to`.
fn round(values: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let from = values.data_type();
    if from.is_numeric() && to.is_floating() {
        // A cast would give infinity for a number that is too large.
        parse(&cast(values, &DataType::Utf8).ok()?, to, Rounding::Allowed).ok()
    } else if (from.is_numeric() && to.is_numeric()) || (from.is_temporal() && to.is_temporal()) {
        cast(values, to).ok()
    } else {
        None
    }
}

fn parse(texts: &ArrayRef, to: &DataType, rounding: Rounding) -> Result<ArrayRef> {
    parse_column(&Vec::from_iter(texts.as_string::<i32>()), to, rounding)
        .map_err(|misfit| Error::new(ErrorKind::Corrupt, format!("`{}` {}", misfit.value, misfit.problem)))
}

fn cast(values: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(values, to, &CastOptions { safe: false, ..Default::default() })?)
}
