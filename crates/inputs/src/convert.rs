//! Giving a column another type, without changing its values.

use orcsieve::{
    Error, ErrorKind, Result,
    arrow::{
        array::{Array, ArrayRef, AsArray, make_array},
        compute::{CastOptions, cast_with_options},
        datatypes::{DataType, Field},
        util::display::array_value_to_string,
    },
};

use crate::{
    schema::{children, map_leaves},
    text::{Misfit, Rounding, parse_column},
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
    let target = field.data_type();
    if values.data_type() == target {
        return Ok(values);
    }
    let cast = |values: &dyn Array, data_type: &DataType| {
        cast_with_options(values, data_type, &CastOptions { safe: false, ..Default::default() })
            .map_err(|error| Error::from(error).at(format_args!("column `{}`", field.name())))
    };
    let refuse = |misfit: Misfit| Error::new(ErrorKind::Corrupt, misfit.describe(field.name()));

    if is_string(values.data_type()) && (target.is_numeric() || target.is_temporal()) {
        let texts = cast(&values, &DataType::Utf8)?;
        return parse_column(&Vec::from_iter(texts.as_string::<i32>()), target, rounding).map_err(refuse);
    }
    if let Some(cause) = guess_in_cast(values.data_type(), target) {
        return Err(Error::new(ErrorKind::Unsupported, format!("column `{}`: {cause}", field.name())));
    }
    // A cast from a time without a zone to one with a zone would move the value.
    let source = without_zones(&field.clone().with_data_type(values.data_type().clone()));
    let values = cast(&values, source.data_type())?;
    let converted = cast(&values, target)?;
    let is_lossless = is_string(target) || values.data_type() == target || values.data_type().is_null();
    if is_lossless || rounding == Rounding::Allowed {
        return Ok(converted);
    }
    let (values, returned) = (values.to_data(), cast(&converted, source.data_type())?.to_data());
    if values == returned {
        return Ok(converted);
    }
    let row = (0..values.len()).find(|&row| values.slice(row, 1) != returned.slice(row, 1)).unwrap_or(0);
    let problem = format!("would change as {target}; give a type that holds it, or --allow-rounding");
    Err(refuse(Misfit::new(row, &array_value_to_string(&make_array(values), row)?, problem)))
}

/// What Arrow's cast from `source` to `target` would guess, if anything.
fn guess_in_cast(source: &DataType, target: &DataType) -> Option<String> {
    let (mut sources, mut targets) = (children(source), children(target));
    match (source, target) {
        (_, DataType::Timestamp(..)) if source.is_numeric() => {
            return Some("a number is no timestamp, since it could count any unit".into());
        }
        // The names within a map's entries differ by writer, and mean nothing.
        (DataType::Map(source, _), DataType::Map(target, _)) => {
            (sources, targets) = (children(source.data_type()), children(target.data_type()));
        }
        // Arrow pairs fields by name if all are spelled the same, and otherwise by position.
        (DataType::Struct(fields), DataType::Struct(_)) => {
            let by_name = targets.iter().map(|target| fields.find(target.name()).map(|(_, field)| &**field));
            sources = by_name.collect::<Option<_>>().unwrap_or(sources);
            let is_same_field =
                |(source, target): (&&Field, &&Field)| source.name().eq_ignore_ascii_case(target.name());
            if fields.len() != targets.len() || !sources.iter().zip(&targets).all(is_same_field) {
                return Some(format!("{source} has other fields than {target}"));
            }
        }
        _ => {}
    }
    sources
        .iter()
        .zip(targets)
        .find_map(|(source, target)| guess_in_cast(source.data_type(), target.data_type()))
}

fn is_string(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_string(values),
        _ => matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View),
    }
}
