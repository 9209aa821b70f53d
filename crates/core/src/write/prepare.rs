//! Everything that a job settles before it reads a row: what is in its target, whether it may write
//! there, and with which columns and settings.

use std::{collections::HashSet, path::Path, sync::Arc};

use arrow::datatypes::Fields;
use bytes::Bytes;

use super::{
    Input, Job, Mode, TableInput,
    arrange::Arranged,
    budget::Budget,
    columns::Columns,
    guards,
    in_place::{Overlap, refuse_computed_from_target},
    job::Sizing,
    keys::KeyRule,
    old_table::{OldFile, OldTable, is_same_name},
    partitions::OldPartitions,
    replace::Replacement,
    retry::{Attempt, Name, Receipt},
    style,
    table_columns::TableColumns,
    times::RewrittenInput,
};
use crate::{Error, OrcFile, OrcWriter, Result, ScanOptions, WriterOptions};

const MIN_MEMORY_BYTES: usize = 1 << 20;

/// What there is to do.
pub(super) enum Work<'a> {
    Write(Box<Prepared<'a>>),
    /// The input has no part, and so no columns against which to check the settings.
    Nothing(Attempt),
    /// An earlier try has done it.
    Done(Receipt),
}

pub(super) struct Prepared<'a> {
    pub job: &'a Job,
    pub input: Arranged<'a>,
    pub columns: Columns,
    /// As readers will find them in the new files.
    pub stored_columns: Fields,
    pub writer: WriterOptions,
    pub budget: Budget,
    pub table: Arc<OldTable>,
    pub partitions: OldPartitions,
    pub key_rules: Vec<KeyRule>,
    /// The target has no ORC file yet, and is no partition of a larger table.
    pub is_new_table: bool,
    pub replacement: Replacement,
    pub attempt: Attempt,
}

impl<'a> Work<'a> {
    pub(super) fn new(job: &'a Job, input: &'a dyn Input, folder: &Path) -> Result<Self> {
        check_settings(job)?;
        if input.parts() == 0 && input.schema().fields().is_empty() {
            if job.mode == Mode::Error {
                guards::refuse_unless_empty(folder)?;
            }
            return Ok(Self::Nothing(Attempt::new(&Name::Unnamed, &[], false, false)));
        }
        let budget = job.budget();
        let table = match &job.surveyed {
            // A table as input may have files of the target that an earlier survey lacks.
            Some(table) if input.as_table().is_none() => Arc::clone(table),
            _ => old_table(job, folder)?,
        };
        let overlap =
            input.as_table().map(|input| Overlap::find(input, &table)).transpose()?.unwrap_or_default();
        if input.as_table().is_none() {
            refuse_computed_from_target(input, &table)?;
        }
        let is_in_place = job.mode == Mode::OverwritePartitions && overlap.is_named;

        let mut table_columns = TableColumns::new(job, &table, folder, is_in_place)?;
        let (arranged, columns) = arrange(job, input, &table, &mut table_columns, is_in_place)?;
        // Rows of the table itself show their spelling, and `Overlap::choose` sees that they keep it.
        let key_rules = if is_in_place && overlap.files.len() == input.parts() {
            Vec::new()
        } else {
            KeyRule::all(&table, &input.schema(), &columns, &table_columns.input_types)?
        };
        let is_new_table = table.orc_files().next().is_none() && table_columns.outer_names.is_empty();

        let attempt = attempt(job, input, &overlap, is_in_place);
        if let Some(receipt) = attempt.find_receipt(folder, &arranged, &columns)? {
            return Ok(Self::Done(receipt));
        }
        if job.mode == Mode::Error {
            guards::refuse_unless_empty(folder)?;
        }
        let replacement = match input.as_table() {
            Some(input) if is_in_place => Replacement::FilesRead {
                numbers: overlap.choose(input, &table, &columns)?,
                parts: overlap.files.iter().map(|(part, _)| *part).collect(),
            },
            _ if job.mode == Mode::OverwritePartitions => Replacement::Partitions,
            _ => Replacement::Nothing,
        };
        let writer = arranged.writer_options(writer_options(job, &table, &replacement, &columns, &budget)?);
        let stored_columns = columns_as_read_back(&columns, &writer)?;
        let partitions = OldPartitions::new(&table, &columns);
        let prepared = Prepared {
            job,
            input: arranged,
            columns,
            stored_columns,
            writer,
            budget,
            table,
            partitions,
            key_rules,
            is_new_table,
            replacement,
            attempt,
        };
        // Which partitions get rows is known only later.
        if !matches!(prepared.replacement, Replacement::Partitions) {
            prepared.replaced_files(&HashSet::new())?;
        }
        Ok(Self::Write(Box::new(prepared)))
    }
}

pub(super) fn old_table(job: &Job, folder: &Path) -> Result<Arc<OldTable>> {
    if job.mode == Mode::Error {
        return Ok(Arc::default());
    }
    let table = OldTable::survey(folder, job.budget().threads)?;
    guards::refuse_buckets(&table, job.is_unbucketed)?;
    Ok(Arc::new(table))
}

fn check_settings(job: &Job) -> Result<()> {
    if job.memory_bytes < MIN_MEMORY_BYTES {
        let cause = format!("a write needs 1 MiB of memory or more, not {} bytes", job.memory_bytes);
        return Err(Error::invalid(cause));
    }
    if matches!(job.sizing, Sizing::FileBytes(0)) {
        return Err(Error::invalid("the target size of a file must be more than 0"));
    }
    if matches!(&job.name, Name::Run(id) if id.is_empty()) {
        return Err(Error::invalid("the run id is empty"));
    }
    Ok(())
}

/// The input with the table's columns, and the part that each of them plays.
fn arrange<'a>(
    job: &Job,
    input: &'a dyn Input,
    table: &OldTable,
    table_columns: &mut TableColumns,
    is_in_place: bool,
) -> Result<(Arranged<'a>, Columns)> {
    let partition_by = table_columns.partition_by(job)?;
    guards::refuse_other_layout(table, &partition_by)?;
    table_columns.refuse_missing_keys(input.schema().fields())?;
    let outer_keys = table_columns.outer_names.iter().map(|name| name.key.as_str());
    let in_folders: Vec<&str> = partition_by.iter().map(String::as_str).chain(outer_keys).collect();
    let rewritten = match input.as_table() {
        Some(input) => {
            let input = TableInput { refuses_rounding: is_in_place && !job.allows_rounding, ..input.clone() };
            RewrittenInput::new(&input, &in_folders, job.budget().threads)?
        }
        None => None,
    };
    table_columns.writer_zone = rewritten.as_ref().and_then(|input| input.rewrite.basis.arrow_zone());
    table_columns.input_types.extend(columns_with_given_types(input));
    let arranged = Arranged::new(input, rewritten, table_columns)?;
    let columns = Columns::new(&arranged.schema(), &partition_by, &job.sort_by, table_columns)?;
    Ok((arranged, columns))
}

/// The columns of the schema that a table was opened with.
fn columns_with_given_types(input: &dyn Input) -> Vec<String> {
    let given = input.as_table().and_then(|input| input.table.opened_with().schema.as_ref());
    given.iter().flat_map(|schema| schema.fields()).map(|field| field.name().clone()).collect()
}

fn attempt(job: &Job, input: &dyn Input, overlap: &Overlap, is_in_place: bool) -> Attempt {
    let mut sources = input.source_files();
    let is_whole = input.as_table().map_or_else(|| input.rows().is_some(), |table| table.is_whole());
    if !is_in_place {
        return Attempt::new(&job.name, &sources, is_whole, job.mode != Mode::OverwritePartitions);
    }
    // The table's own rows are only written again.
    let table_parts: HashSet<usize> = overlap.files.iter().map(|(part, _)| *part).collect();
    let others = sources.into_iter().enumerate().filter(|(part, _)| !table_parts.contains(part));
    sources = others.map(|(_, file)| file).collect();
    match &job.name {
        // Files may have arrived since the last try, so a rewrite is never taken to be done.
        Name::Identity(_) if sources.is_empty() => Attempt::new(&Name::Unnamed, &[], is_whole, false),
        name => Attempt::new(name, &sources, is_whole, !sources.is_empty()),
    }
}

/// The job's settings, and where it has none those of the files that it rewrites or else of the table.
fn writer_options(
    job: &Job,
    table: &OldTable,
    replacement: &Replacement,
    columns: &Columns,
    budget: &Budget,
) -> Result<WriterOptions> {
    let (for_codec, for_blooms): (Vec<&OldFile>, Vec<&OldFile>) = match replacement {
        Replacement::FilesRead { numbers, .. } if !numbers.is_empty() => {
            let files: Vec<_> = numbers.iter().map(|number| &table.files[*number]).collect();
            (files.clone(), files)
        }
        _ => {
            let newest = table.files.iter().filter(|file| file.rows() > 0).max_by_key(|file| file.modified);
            (table.files.iter().collect(), Vec::from_iter(newest))
        }
    };
    let mut writer = job.writer.clone();
    if let Some(codec) = style::codec_of(&for_codec).filter(|_| !writer.chosen.compression) {
        writer = writer.with_compression(codec);
    }
    let (bloom_columns, rate) = style::bloom_filters_of(&for_blooms, &columns.stored_schema, budget.threads)?;
    if !writer.chosen.bloom_columns {
        writer = writer.with_bloom_filters(bloom_columns);
    }
    if let Some(rate) = rate.filter(|_| !writer.chosen.bloom_false_positive_rate) {
        writer = writer.with_bloom_false_positive_rate(rate);
    }
    for name in columns.folder_only_names() {
        if writer.bloom_columns.iter().any(|path| is_same_name(&path.to_string(), name)) {
            return Err(Error::invalid(format!("`{name}` names folders, so it cannot have a bloom filter")));
        }
    }
    Ok(writer)
}

/// The columns that readers will find in the new files, as a file without rows shows them. Making one
/// also checks the writer's settings.
fn columns_as_read_back(columns: &Columns, writer: &WriterOptions) -> Result<Fields> {
    let bytes = OrcWriter::new(Vec::new(), Arc::clone(&columns.stored_schema), writer)?.finish()?;
    let file = OrcFile::open(Arc::new(Bytes::from(bytes)))?;
    Ok(file.schema(&ScanOptions::default())?.fields().clone())
}
