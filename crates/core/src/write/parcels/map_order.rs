//! Putting the entries of each map in the order of their keys, as Java's ORC writer stores them.

use arrow::{
    array::{Array, ArrayRef, AsArray, UInt64Array, make_array, make_comparator},
    compute::{SortOptions, take},
    datatypes::DataType,
};

use crate::Result;

/// `values` with each map in it, at any depth, sorted.
pub(super) fn with_sorted_maps(values: &ArrayRef) -> Result<ArrayRef> {
    if !holds_map(values.data_type()) {
        return Ok(values.clone());
    }
    let data = values.to_data();
    let children = match values.as_map_opt() {
        None => data.child_data().iter().cloned().map(make_array).collect(),
        Some(maps) => {
            let compare = make_comparator(maps.keys(), maps.keys(), SortOptions::default())?;
            let mut order = Vec::from_iter(0..maps.entries().len());
            for ends in maps.offsets().windows(2) {
                let entries = ends[0].unsigned_abs() as usize..ends[1].unsigned_abs() as usize;
                order[entries].sort_by(|&left, &right| compare(left, right));
            }
            let order = UInt64Array::from_iter_values(order.into_iter().map(|entry| entry as u64));
            vec![take(maps.entries(), &order, None)?]
        }
    };
    let children = children.iter().map(|child| Ok(with_sorted_maps(child)?.to_data()));
    Ok(make_array(data.into_builder().child_data(children.collect::<Result<_>>()?).build()?))
}

fn holds_map(data_type: &DataType) -> bool {
    match data_type {
        DataType::Map(..) => true,
        DataType::List(item) => holds_map(item.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| holds_map(field.data_type())),
        _ => false,
    }
}
