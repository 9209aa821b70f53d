//! Finding columns by the ids that a table format such as Iceberg gives them.

use std::collections::HashMap;

use arrow::datatypes::{Field, Fields};

use crate::{Error, Result};

/// The field metadata that holds an id: the attribute that Iceberg stores in ORC, and Arrow's usual key.
const KEYS: [&str; 2] = ["orc.attribute.iceberg.id", "PARQUET:field_id"];

/// The ids of the fields of one struct in a file.
pub(crate) struct FieldIds {
    positions: HashMap<i64, usize>,
}

impl FieldIds {
    /// Fields of which none has an id are an error, since every column would be null.
    pub fn of(stored: &Fields) -> Result<Self> {
        let mut positions = HashMap::new();
        for (position, field) in stored.iter().enumerate() {
            let Some(id) = id_of(field)? else { continue };
            if positions.insert(id, position).is_some() {
                return Err(Error::corrupt(format!("two columns have the field id {id}")));
            }
        }
        if positions.is_empty() && !stored.is_empty() {
            return Err(Error::unsupported("its columns have no field ids to match"));
        }
        Ok(Self { positions })
    }

    /// The position of the stored field that has `wanted`'s id.
    pub fn find(&self, wanted: &Field) -> Result<Option<usize>> {
        let missing = || Error::invalid("the schema gives it no field id").in_column(wanted.name());
        Ok(self.positions.get(&id_of(wanted)?.ok_or_else(missing)?).copied())
    }
}

fn id_of(field: &Field) -> Result<Option<i64>> {
    let Some(text) = KEYS.iter().find_map(|key| field.metadata().get(*key)) else { return Ok(None) };
    let no_number =
        |_| Error::invalid(format!("its field id `{text}` is not a number")).in_column(field.name());
    text.parse().map(Some).map_err(no_number)
}
