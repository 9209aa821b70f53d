//! Everything that a job settles before it reads a row: what is in its target, whether it may write
//! there, and with which columns and settings.

use std::{collections::HashSet, io, path::Path, sync::Arc};

use arrow::datatypes::Fields;

use super::{
    Input, Job, Mode,
    arrange::{Arranged, Shape},
    budget::Budget,
    columns::Columns,
    guards,
    in_place::Overlap,
    job::Sizing,
    old_table::{OldFile, OldTable, is_same_name},
    partitions::OldPartitions,
    replace::Replacement,
    retry::{Attempt, Name, Receipt},
    style,
    target::outer_partitions,
};
use crate::{Error, OrcWriter, Result, WriterOptions, table::hive::PartitionName};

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
    pub writer: WriterOptions,
    pub budget: Budget,
    pub table: OldTable,
    pub partitions: OldPartitions,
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
        let budget = Budget::new(job.memory_bytes, job.threads);
        let table = old_table(job, folder)?;
        let overlap =
            input.as_table().map(|input| Overlap::find(input, &table)).transpose()?.unwrap_or_default();
        let is_in_place = job.mode == Mode::OverwritePartitions && overlap.is_named;

        let outer_names: Vec<PartitionName> =
            outer_partitions(folder).into_iter().map(|outer| outer.name).collect();
        let partition_by = partition_columns(job, &table, &outer_names)?;
        let stored = columns_to_take(job, &table, is_in_place)?;
        let shape = Shape {
            stored: &stored,
            partition_columns: &table.partition_columns.clone().unwrap_or_default(),
            outer_names: &outer_names,
            input_types: &input_types(job, input),
        };
        let arranged = Arranged::new(input, &shape)?;
        let columns = Columns::new(&arranged.schema(), &partition_by, &job.sort_by, &stored)?;
        guards::refuse_other_layout(&table, &partition_by)?;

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
        let writer = writer_options(job, &table, &replacement, &columns, &budget)?;
        let partitions = OldPartitions::new(&table, &columns);
        let prepared = Prepared {
            job,
            input: arranged,
            columns,
            writer,
            budget,
            table,
            partitions,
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

pub(super) fn old_table(job: &Job, folder: &Path) -> Result<OldTable> {
    if job.mode == Mode::Error {
        return Ok(OldTable::default());
    }
    let table = OldTable::survey(folder, Budget::new(job.memory_bytes, job.threads).threads)?;
    guards::refuse_buckets(&table, job.is_unbucketed)?;
    Ok(table)
}

/// The columns that the table's files store, unless other rows take the place of all of it: those are
/// a new table, with columns of its own.
pub(super) fn columns_to_take(job: &Job, table: &OldTable, is_in_place: bool) -> Result<Fields> {
    let has_partitions = table.partition_columns.as_ref().is_some_and(|columns| !columns.is_empty());
    if job.mode == Mode::OverwritePartitions && !is_in_place && !has_partitions {
        return Ok(Fields::empty());
    }
    table.columns_of(table.files.iter())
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

fn partition_columns(job: &Job, table: &OldTable, outer_names: &[PartitionName]) -> Result<Vec<String>> {
    let of_table = || table.partition_columns.iter().flatten().map(|column| column.name().clone()).collect();
    let names: Vec<String> = job.partition_by.clone().unwrap_or_else(of_table);
    match names.iter().find(|name| outer_names.iter().any(|outer| is_same_name(&outer.key, name))) {
        None => Ok(names),
        Some(name) => Err(Error::invalid(format!(
            "the output is inside a `{name}=` folder already; write to the folder of the whole table"
        ))),
    }
}

/// The columns whose types the caller has chosen.
fn input_types(job: &Job, input: &dyn Input) -> Vec<String> {
    let given = input.as_table().and_then(|input| input.table.opened_with().schema.as_ref());
    let of_schema = given.iter().flat_map(|schema| schema.fields()).map(|field| field.name().clone());
    job.input_types.iter().cloned().chain(of_schema).collect()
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
    OrcWriter::new(io::sink(), Arc::clone(&columns.stored_schema), &writer)?;
    Ok(writer)
}
