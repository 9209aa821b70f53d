//! Letting an engine say how it stores old dates and times, since each has its own rules for them.

use arrow::{
    array::{ArrayData, ArrayRef, make_array},
    buffer::Buffer,
    datatypes::{ArrowNativeType, DataType},
};

use crate::{
    Error, Result,
    orc::time::{GREGORIAN_START_DAY, SECONDS_PER_DAY},
};

/// From the year 1901 on, Java's old and new classes agree about every zone.
const OLD_BEFORE_MICROS: i64 = -25_202 * SECONDS_PER_DAY * 1_000_000;

/// What is to be rebased.
#[derive(Clone, Copy, Debug)]
pub enum TimeKind {
    /// Days since 1970.
    Days,
    /// Microseconds since 1970.
    Micros,
}

/// Gives, for some old values, those to store in the hybrid calendar.
pub type Rebase<'a> = &'a dyn Fn(TimeKind, &[i64]) -> Result<Vec<i64>>;

/// `values` with each old date and time in it, at any depth, as it is to be stored.
pub(super) fn rebased(values: &ArrayRef, rebase: Rebase) -> Result<ArrayRef> {
    Ok(changed(&values.to_data(), rebase)?.map_or_else(|| values.clone(), make_array))
}

/// `None` if nothing in `data` is old.
fn changed(data: &ArrayData, rebase: Rebase) -> Result<Option<ArrayData>> {
    let values = match data.data_type() {
        DataType::Date32 => {
            changed_values::<i32>(data, GREGORIAN_START_DAY, &|days| rebase(TimeKind::Days, days))?
        }
        DataType::Timestamp(..) => {
            changed_values::<i64>(data, OLD_BEFORE_MICROS, &|micros| rebase(TimeKind::Micros, micros))?
        }
        _ => {
            let children =
                data.child_data().iter().map(|child| changed(child, rebase)).collect::<Result<Vec<_>>>()?;
            if children.iter().all(Option::is_none) {
                return Ok(None);
            }
            let children = children
                .into_iter()
                .zip(data.child_data())
                .map(|(new, old)| new.unwrap_or_else(|| old.clone()));
            return Ok(Some(data.clone().into_builder().child_data(children.collect()).build()?));
        }
    };
    Ok(values
        .map(|values| data.clone().into_builder().offset(0).buffers(vec![values]).build())
        .transpose()?)
}

fn changed_values<T: ArrowNativeType + Into<i64> + TryFrom<i64>>(
    data: &ArrayData,
    old_before: i64,
    rebase: &dyn Fn(&[i64]) -> Result<Vec<i64>>,
) -> Result<Option<Buffer>> {
    let values = &data.buffer::<T>(0)[..data.len()];
    let old_rows: Vec<_> =
        (0..values.len()).filter(|&row| values[row].into() < old_before && data.is_valid(row)).collect();
    if old_rows.is_empty() {
        return Ok(None);
    }
    let stored = rebase(&old_rows.iter().map(|&row| values[row].into()).collect::<Vec<_>>())?;
    let mut values = values.to_vec();
    for (row, stored) in old_rows.into_iter().zip(stored) {
        values[row] = stored.try_into().map_err(|_| Error::limit("a date is out of range"))?;
    }
    Ok(Some(values.into()))
}
