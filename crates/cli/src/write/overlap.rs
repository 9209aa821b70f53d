//! Jobs whose input lies in their output folder, where a mistake would double or destroy rows.

use std::{
    fs,
    path::{Path, PathBuf},
};

use orcsieve::{
    Error, Result, Table, TableOptions,
    arrow::datatypes::{DataType, Schema},
    find_column,
};
use orcsieve_inputs::{Files, Format};

use super::{Arguments, Mode};
use crate::input::file_system;

impl Arguments {
    fn names_output_as_input(&self) -> bool {
        let output = real(&self.output);
        let is_inside = |path: &str| {
            let existing = Path::new(path).ancestors().find(|own| own.exists());
            existing.is_some_and(|own| real(own).starts_with(&output))
        };
        self.paths.iter().any(|path| is_inside(path)) || real(".").starts_with(&output)
    }

    /// Such a job looks like a `DELETE`, but leaves a partition whose rows all fail.
    pub(super) fn filters_in_place(&self) -> bool {
        matches!(self.mode, Mode::OverwritePartitions)
            && self.filter.is_some()
            && self.names_output_as_input()
    }

    /// A folder or glob that takes in the output would feed each run the rows of the last.
    pub(super) fn refuse_output_within_input(&self, files: &Files) -> Result<()> {
        let output = real(&self.output);
        if self.names_output_as_input() {
            return Ok(());
        }
        match files.entries().find(|file| real(file.path()).starts_with(&output)) {
            None => Ok(()),
            Some(file) => Err(Error::invalid(
                "the input takes in the output folder, whose rows would be written again; \
                 move the output, or name it as an input",
            )
            .at(file.path())),
        }
    }

    /// The path, size and time of each input file. Of an input among the output's own files, which a
    /// commit changes, there is only the path that was given.
    pub(super) fn versions(&self, files: &Files, format: Format) -> Vec<String> {
        let output = real(&self.output);
        let is_hidden = |name: &str| name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
        let is_own = |path: &Path| {
            let inner = path.strip_prefix(&output).ok().filter(|_| format == Format::Orc);
            inner.is_some_and(|inner| !inner.iter().any(|name| is_hidden(&name.to_string_lossy())))
        };
        let entries = files.entries().map(|file| (real(file.path()), file));
        let outside = entries.filter(|(path, _)| !is_own(path));
        let versions =
            outside.map(|(path, entry)| format!("{:?}", (path, entry.size_bytes(), entry.version())));
        self.paths.iter().map(|path| real(path).display().to_string()).chain(versions).collect()
    }

    /// A table that is rewritten in place must keep its columns, and the names of its folders.
    pub(super) fn refuse_lossy_schema(&self, files: &Files, given: &Schema) -> Result<()> {
        let output = real(&self.output);
        let replaces_input = matches!(self.mode, Mode::OverwritePartitions)
            && files.entries().any(|file| real(file.path()).starts_with(&output));
        if given.fields().is_empty() || !replaces_input {
            return Ok(());
        }
        let options = TableOptions::default().with_file_system(file_system(&self.paths));
        let table = Table::open(&self.paths, &options)?;
        let stored = table.schema().fields().len() - table.partition_columns().len();
        for (position, field) in table.schema().fields().iter().enumerate() {
            let (name, own) = (field.name(), field.data_type());
            // Old Hive's `_col0` is matched by position.
            let by_position =
                (name.starts_with("_col") && position < given.fields().len()).then_some(position);
            let found = find_column(given.fields(), name).ok().or(by_position);
            let spells_alike = |new: &DataType| {
                let is_same_kind = (new.is_integer() && own.is_integer()) || new == own;
                is_same_kind || new == &DataType::Utf8
            };
            let cause = match found.map(|at| given.field(at).data_type()) {
                None if position < stored => "leaves it out, and the table would lose it",
                Some(new) if position >= stored && !spells_alike(new) => {
                    "changes its type, and its old folders would stay beside the new"
                }
                _ => continue,
            };
            return Err(Error::invalid(format!(
                "column `{name}`: --schema {cause}; write to another folder"
            )));
        }
        Ok(())
    }
}

fn real(path: impl AsRef<Path>) -> PathBuf {
    fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().into())
}
