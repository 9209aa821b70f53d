//! One schema for files whose columns were added, dropped, reordered or widened.

use arrow::datatypes::{Field, Fields};

use crate::{
    Error, Result, SqlType,
    names::{self, Names},
    schema::common_type,
};

/// The columns of the files seen so far, in the order in which they first appear.
pub(crate) struct MergedColumns<'a> {
    /// Each with the file that gave it its type.
    named: Vec<(Field, String)>,
    /// From files whose columns are all called `_colN`.
    numbered: Vec<(Field, String)>,
    previous: Fields,
    partition_columns: Names<'a>,
    case_sensitive: bool,
}

impl<'a> MergedColumns<'a> {
    pub fn new(partition_columns: &'a Fields, case_sensitive: bool) -> Self {
        Self {
            named: Vec::new(),
            numbered: Vec::new(),
            previous: Fields::empty(),
            partition_columns: Names::of(partition_columns),
            case_sensitive,
        }
    }

    /// Merges in the columns of the file at `path`, less those that partition folders give.
    pub fn add(&mut self, fields: &Fields, path: &str) -> Result<()> {
        if *fields == self.previous {
            return Ok(());
        }
        self.previous = fields.clone();
        let numbered = fields.iter().all(|field| names::is_placeholder(field.name()));
        let columns = if numbered { &mut self.numbered } else { &mut self.named };
        let known: Vec<_> = columns.iter().map(|(column, _)| column.name().clone()).collect();
        let mut taken = vec![false; known.len()];
        let (known, in_file) = (Names::new(known.iter().map(String::as_str)), Names::of(fields));
        for field in fields {
            if self.partition_columns.find(field.name(), self.case_sensitive)?.is_some() {
                continue;
            }
            // Columns of one file that differ only in letter case stay apart.
            let exactly = self.case_sensitive || in_file.alike(field.name()).len() > 1;
            let position = known.find(field.name(), exactly).map_err(|error| error.at(path))?;
            match position {
                Some(position) if !std::mem::replace(&mut taken[position], true) => {
                    widen(&mut columns[position], field, path)?;
                }
                _ => columns.push((field.as_ref().clone(), path.to_owned())),
            }
        }
        Ok(())
    }

    /// Where some files have real names, the `_colN` columns of the others take them by position.
    pub fn into_fields(mut self) -> Result<Vec<Field>> {
        if self.named.is_empty() {
            std::mem::swap(&mut self.named, &mut self.numbered);
        }
        for (position, (field, path)) in self.numbered.into_iter().enumerate() {
            match self.named.get_mut(position) {
                Some(column) => widen(column, &field, &path)?,
                // A `_colN` in the schema would make the scan match these files by name.
                None => self.named.push((field.with_name(format!("_c{position}")), path)),
            }
        }
        Ok(self.named.into_iter().map(|(field, _)| field).collect())
    }
}

fn widen((column, origin): &mut (Field, String), field: &Field, path: &str) -> Result<()> {
    let (old, new) = (column.data_type(), field.data_type());
    let common = common_type(old, new).ok_or_else(|| {
        let (name, [old, new]) = (column.name(), SqlType::apart(old, new));
        Error::unsupported(format!(
            "column `{name}` is {old} in {origin} but {new} in {path}, and no type holds both"
        ))
    })?;
    if common != *old {
        column.set_data_type(common);
        path.clone_into(origin);
    }
    column.metadata_mut().retain(|key, value| field.metadata().get(key) == Some(value));
    Ok(())
}
