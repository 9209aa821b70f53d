//! Jobs whose input lies in their target, where a mistake would double or destroy rows.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Component, Path},
};

use arrow::datatypes::{DataType, Fields};

use super::{
    Input, TableInput,
    columns::Columns,
    commit::changed,
    fit::sources_by_name,
    old_table::{Content, OldFile, OldTable, is_same_name},
    places::refusal,
};
use crate::{
    Error, Result, TableFile,
    names::is_placeholder,
    predicate::may_match,
    schema::children,
    storage::{Entry, FileSystem, LocalFileSystem},
    table::hive,
};

/// The files of a job's input that belong to the table in its target.
#[derive(Default)]
pub(super) struct Overlap {
    /// For each such file, its number in the input and in the old table.
    pub files: Vec<(usize, usize)>,
    /// A path of the input is the table or a part of it, even if the filter left no file of that.
    pub is_named: bool,
}

impl Overlap {
    pub(super) fn find(input: &TableInput, table: &OldTable) -> Result<Self> {
        if table.files.is_empty() {
            return Ok(Self::default());
        }
        let numbers: HashMap<&str, usize> =
            table.files.iter().enumerate().map(|(number, file)| (file.entry.real_path(), number)).collect();
        let mut files = Vec::new();
        for (part, file) in input.table.files().iter().enumerate() {
            // A caller's own file system need not know real paths.
            let real_path = LocalFileSystem.real_path(file.path())?;
            files.extend(numbers.get(real_path.as_str()).map(|number| (part, *number)));
        }
        let real_folder = LocalFileSystem.real_path(&table.folder.to_string_lossy())?;
        let is_named =
            input.table.listing().paths().iter().any(|path| lies_in(path, Path::new(&real_folder)));
        match files.first() {
            Some((part, _)) if !is_named => Err(Error::invalid(
                "the input takes in the output folder, whose rows would be written again; \
                 move the output, or name it as an input",
            )
            .at(input.table.files()[*part].path())),
            _ => Ok(Self { files, is_named }),
        }
    }

    /// The numbers of the old files that a rewrite replaces: those that it reads, but for the
    /// partitions that its filter rules out.
    pub(super) fn choose(
        &self,
        input: &TableInput,
        table: &OldTable,
        columns: &Columns,
    ) -> Result<Vec<usize>> {
        if input.options.limit.is_some() || input.options.split.is_some() {
            return Err(Error::invalid(
                "a limit or a split would lose the other rows of the files that are replaced",
            ));
        }
        let mut chosen = Vec::new();
        for &(part, number) in &self.files {
            let (file, old) = (&input.table.files()[part], &table.files[number]);
            if let Some(filter) = &input.options.filter {
                refuse_missing_folders(old, table)?;
                let is_case_sensitive = input.table.opened_with().case_sensitive;
                if !input.replaces_every_file
                    && !may_match(filter, &file.partition_values()?, is_case_sensitive)
                {
                    continue;
                }
            }
            check_unchanged(file.entry(), old)?;
            refuse_link_out_of_table(old, table)?;
            if chosen.last().is_none_or(|last: &usize| table.files[*last].folder() != old.folder()) {
                check_partition_values(file, old, columns)?;
            }
            chosen.push(number);
        }
        let files = || chosen.iter().map(|number| &table.files[*number]);
        let old_columns = table.columns_of(files())?;
        refuse_other_tables(files(), &old_columns)?;
        let schema = input.table.schema();
        match lost_column(&old_columns, schema.fields())? {
            None => Ok(chosen),
            Some(name) => Err(Error::invalid(format!(
                "column `{name}`: the given schema leaves it out, or the scan's options change its times, and \
                 the table would lose that; write to another folder"
            ))),
        }
    }
}

/// Only a [`TableInput`] says which rows a job replaces. Any other input that reads the target's files would
/// double or drop some.
pub(super) fn refuse_computed_from_target(input: &dyn Input, table: &OldTable) -> Result<()> {
    let old_paths: HashSet<&str> = table.orc_files().map(|file| file.entry.real_path()).collect();
    match input.source_files().iter().find(|source| old_paths.contains(source.real_path())) {
        Some(source) => {
            let cause = "selected columns cannot be written into the table that they come from; write to another folder";
            Err(Error::invalid(cause).at(source.path()))
        }
        None => Ok(()),
    }
}

/// Whether `path`, which may be a glob, names something that a listing of `real_folder` would find.
fn lies_in(path: &str, real_folder: &Path) -> bool {
    let is_visible = |part: Component| match part {
        Component::Normal(name) => !hive::is_hidden(&Entry::folder(name.to_string_lossy())),
        _ => false,
    };
    let Some(path) = std::path::absolute(path).ok().filter(|_| !path.contains("://")) else { return false };
    // A link on the way may lead into the folder, or out of it to one of its partitions.
    path.ancestors().any(|start| {
        let (Ok(real_start), Ok(rest)) = (start.canonicalize(), path.strip_prefix(start)) else {
            return false;
        };
        real_start.join(rest).strip_prefix(real_folder).is_ok_and(|inner| inner.components().all(is_visible))
    })
}

fn check_unchanged(read: &Entry, old: &OldFile) -> Result<()> {
    let is_same = read.size_bytes() == old.entry.size_bytes()
        && (read.version().is_none() || read.version() == old.entry.version());
    match old.content {
        _ if !is_same => Err(changed(read.path())),
        Content::Orc { .. } => Ok(()),
        _ => Err(Error::corrupt("this is not an ORC file that can be read").at(read.path())),
    }
}

/// A condition such as `day = 1` could not leave such a file alone, and would remove its rows.
fn refuse_missing_folders(file: &OldFile, table: &OldTable) -> Result<()> {
    let mut keys = table.partition_columns.iter().flatten().map(|column| column.name());
    let Some(key) = keys.find(|key| !file.names.iter().any(|name| is_same_name(&name.key, key))) else {
        return Ok(());
    };
    let cause = format!(
        "this is in no `{key}=` folder, so a filter cannot choose its partition; compact the table without one first"
    );
    Err(refusal(io::ErrorKind::AlreadyExists, cause, file.entry.path()))
}

/// A partition may live elsewhere, as its new files go there too. Any other folder would be emptied
/// for whoever else uses it.
fn refuse_link_out_of_table(file: &OldFile, table: &OldTable) -> Result<()> {
    let depth = table.partition_columns.as_ref().map_or(0, |columns| columns.len());
    if !file.is_in_plain_folder() && file.names.len() == depth {
        return Ok(());
    }
    let real_path = |path: &Path| LocalFileSystem.real_path(&path.to_string_lossy());
    if Path::new(&real_path(&table.folder.join(file.folder()))?).starts_with(real_path(&table.folder)?) {
        return Ok(());
    }
    let cause = "a link leads out of the table to this file, which a rewrite would take away from there";
    Err(refusal(io::ErrorKind::AlreadyExists, cause, file.entry.path()))
}

/// The rows must be written to the partition that they are read from.
fn check_partition_values(file: &TableFile, old: &OldFile, columns: &Columns) -> Result<()> {
    let values = file.partition_values()?;
    for name in &old.names {
        let position =
            values.schema().fields().iter().position(|field| is_same_name(field.name(), &name.key));
        let read = position.map(|position| values.column(position));
        let written = read.and_then(|value| columns.spell(&name.key, value));
        let is_empty_text =
            name.value.as_deref() == Some("") && read.is_some_and(|value| value.null_count() == 0);
        if written.is_none() || written != columns.respell(name) || is_empty_text {
            let cause = format!(
                "its rows would not keep their value of `{}`, but move to {}; write to another folder",
                name.key,
                written.as_deref().unwrap_or("another partition")
            );
            return Err(Error::invalid(cause).at(file.path()));
        }
    }
    Ok(())
}

/// A folder of tables reads as one table, and a rewrite would make it one.
fn refuse_other_tables<'a>(files: impl Iterator<Item = &'a OldFile>, all_columns: &Fields) -> Result<()> {
    for file in files.filter(|file| file.is_in_plain_folder()) {
        let Content::Orc { columns, .. } = &file.content else { continue };
        let Some(missing) = lost_column(all_columns, columns)? else { continue };
        let cause = format!("this has no column `{missing}`, so its folder may be a table of its own");
        return Err(refusal(io::ErrorKind::AlreadyExists, cause, file.entry.path()));
    }
    Ok(())
}

/// The name of a column or nested field of `stored` that reading it as `read` leaves out.
fn lost_column(stored: &Fields, read: &Fields) -> Result<Option<String>> {
    let sources = sources_by_name(stored, read)?;
    let has_no_names = |fields: &Fields| fields.first().is_some_and(|field| is_placeholder(field.name()));
    let by_position = has_no_names(stored) || has_no_names(read);
    for (position, (field, source)) in stored.iter().zip(sources).enumerate() {
        let source = if by_position { read.get(position) } else { source.map(|source| &read[source]) };
        let Some(source) = source else { return Ok(Some(field.name().clone())) };
        if let Some(inner) = lost_inside(field.data_type(), source.data_type())? {
            return Ok(Some(format!("{}{inner}", field.name())));
        }
    }
    Ok(None)
}

/// What follows a field's name in the name of what is lost of it.
fn lost_inside(stored: &DataType, read: &DataType) -> Result<Option<String>> {
    match (stored, read) {
        (DataType::Struct(stored), DataType::Struct(read)) => {
            Ok(lost_column(stored, read)?.map(|name| format!(".{name}")))
        }
        (DataType::Timestamp(..), DataType::Decimal128(..))
        | (DataType::Timestamp(_, None), DataType::Timestamp(_, Some(_))) => Ok(Some(String::new())),
        _ => {
            let pairs = children(stored).into_iter().zip(children(read));
            let mut lost = pairs.map(|(stored, read)| lost_inside(stored.data_type(), read.data_type()));
            lost.find_map(Result::transpose).transpose()
        }
    }
}
