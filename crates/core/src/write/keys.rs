//! The values of a table's partition columns, or *keys*, which must keep their type and find their folders.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use arrow::{
    array::{Array, ArrayRef, StringArray},
    datatypes::{DataType, Field, Schema},
};

use super::{
    columns::Columns,
    fit::fit_to_field,
    old_table::{OldTable, is_same_name, partition_names},
    table_columns::find,
};
use crate::{
    Error, Result, SqlType,
    orc::writer::{cast_strictly, layout_of},
    table::hive,
};

/// `values` for the key `field`. Numbers and times become text as a folder's name has them.
pub(super) fn fit_key(values: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let layout = layout_of(&Field::new("", values.data_type().clone(), true))?;
    let values = hive::merge_nulls(&cast_strictly(values, &layout)?)?;
    let arrow_spells_otherwise = layout.is_floating() || matches!(layout, DataType::Timestamp(..));
    if *field.data_type() != DataType::Utf8 || !arrow_spells_otherwise {
        return fit_to_field(&values, field);
    }
    let text = |row| values.is_valid(row).then(|| hive::spell(&values, row)).transpose();
    Ok(Arc::new((0..values.len()).map(text).collect::<Result<StringArray>>()?))
}

/// How to give a value to a key whose type is known only from its folders' names.
pub(super) fn retyping_advice(key: &str) -> String {
    format!(
        "the names of the table's `{key}=` folders give it that type; to make it text for the whole table, \
         give --schema '{key} string' (`Job::with_input_types`)"
    )
}

/// What the folders of a job's rows must keep to, for one of the table's keys.
pub(super) struct KeyRule {
    key: String,
    /// The type that readers take from the folders' names, which a new name must not change.
    spelled_type: Option<DataType>,
    /// For a value as the job would spell it, another folder's spelling of it.
    other_spellings: HashMap<String, String>,
}

impl KeyRule {
    /// The rule for each key of `table`. Those in `retyped` may change their type.
    pub(super) fn all(
        table: &OldTable,
        input: &Schema,
        columns: &Columns,
        retyped: &[String],
    ) -> Result<Vec<Self>> {
        let mut rules = Vec::new();
        for column in table.partition_columns.iter().flatten() {
            let key = column.name();
            let Some(written) = columns.partition_field(key) else { continue };
            let value_type = match find(input.fields(), key) {
                Some(given) if *written.data_type() == DataType::Utf8 => layout_of(given)?,
                _ => written.data_type().clone(),
            };
            let spelled_type = find(&table.spelled_partition_columns, key)
                .map(|column| column.data_type().clone())
                .filter(|data_type| *data_type != DataType::Utf8)
                .filter(|_| !retyped.iter().any(|name| is_same_name(name, key)));
            let other_spellings = other_spellings(table, key, &value_type, columns);
            rules.push(Self { key: key.clone(), spelled_type, other_spellings });
        }
        Ok(rules)
    }

    /// Fails if rows in one of `folders` would retype the key, or may be meant for another folder.
    pub(super) fn check(&self, folders: &HashSet<&str>) -> Result<()> {
        let key = &self.key;
        let names = folders.iter().flat_map(|folder| partition_names(folder));
        for name in names.filter(|name| is_same_name(&name.key, key)) {
            let Some(value) = &name.value else { continue };
            if let Some(other) = self.other_spellings.get(value) {
                return Err(Error::unsupported(format!(
                    "column `{key}`: the table has a folder `{key}={other}`, and the input's `{value}` is not \
                     text, so it does not show whether it means that one; give the column as text, spelled as \
                     its folders are"
                )));
            }
            if let Some(data_type) = &self.spelled_type
                && name.inferred_type().as_ref() != Some(data_type)
            {
                let advice = retyping_advice(key);
                return Err(Error::unsupported(format!(
                    "column `{key}`: `{value}` is no {}; {advice}",
                    SqlType(data_type)
                )));
            }
        }
        Ok(())
    }
}

/// The values of `key` that the job would not take for the value of `value_type` that they spell, each
/// under the job's spelling of that: `1.10` under `1.1`.
fn other_spellings(
    table: &OldTable,
    key: &str,
    value_type: &DataType,
    columns: &Columns,
) -> HashMap<String, String> {
    // A decimal also reads `1.0` as the integer that it is.
    let read_as = if value_type.is_integer() { &DataType::Decimal128(38, 0) } else { value_type };
    let mut spellings = HashMap::new();
    for name in table.names_of(key).collect::<HashSet<_>>() {
        let Some(text) = name.value.clone().filter(|text| !text.is_empty()) else { continue };
        let Ok(plain) = name.to_array(read_as).and_then(|value| hive::spell(&value, 0)) else { continue };
        let plain_name = hive::PartitionName { key: name.key.clone(), value: Some(plain.clone()) };
        if columns.respell(&name) != columns.respell(&plain_name) {
            spellings.insert(plain, text);
        }
    }
    spellings
}
