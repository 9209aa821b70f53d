//! `io.orcsieve.Index`, and what it reports.

use jni::{
    Env,
    objects::{JByteArray, JObject},
};
use orcsieve::{
    FileTask, ScanOptions,
    index::{Index, IndexOptions, IndexUse, Report, Status},
};

use crate::{
    filter::Context,
    guard::{Result, internal, natives},
    host::with_host,
    scan::{read_options, read_settings},
    storage::{file_system, read_entry, throw_if_held, write_entry},
    types::read_schema,
    wire::{Reader, Writer},
};

/// A whole `ScanOptions` message.
pub fn options_for(context: &Context, message: &JByteArray, is_hosted: bool) -> Result<ScanOptions> {
    let mut input = Reader::new(context.env, message)?;
    let settings = read_settings(&mut input, is_hosted)?;
    Ok(read_options(&mut input, settings, context)?.0)
}

/// The message for `MatchingTasks`.
pub fn matches_to_java<'local>(
    env: &mut Env<'local>,
    tasks: &[FileTask],
    used: &IndexUse,
) -> Result<JByteArray<'local>> {
    let stored = tasks.iter().map(FileTask::to_bytes).collect::<orcsieve::Result<Vec<_>>>()?;
    write_use(Writer::default().list(&stored, |to, task| to.bytes(task)), used).to_java(env)
}

pub fn write_use<'a>(output: &'a mut Writer, used: &IndexUse) -> &'a mut Writer {
    output
        .number(used.files_indexed)
        .number(used.files_pruned)
        .number(used.rows_pruned)
        .number(used.row_groups_pruned)
        .number(used.bytes_read)
        .number(used.requests)
        .list(&used.notes, |to, note| to.text(note))
        .list(used.warning.as_slice(), |to, warning| to.text(warning))
}

/// No thread of the library's may call Java.
fn read_index_options(input: &mut Reader, is_hosted: bool) -> Result<IndexOptions> {
    let mut options = IndexOptions::default().with_columns(input.list(Reader::text)?);
    if let Some(threads) = input.optional(Reader::number)?.filter(|_| !is_hosted) {
        options = options.with_threads(threads);
    }
    if let Some(memory_bytes) = input.optional(Reader::number)? {
        options = options.with_memory_bytes(memory_bytes);
    }
    Ok(options.with_verification(input.flag()?))
}

fn write_report<'a>(output: &'a mut Writer, report: &Report) -> &'a mut Writer {
    output
        .number(report.files_added)
        .number(report.rows_added)
        .number(report.files_dropped)
        .number(report.segments_rewritten)
        .list(&report.damage, |to, error| to.text(&error.to_string()))
        .list(&report.skipped, |to, file| {
            to.text(&file.path).text(&file.column).text(&file.cause.to_string())
        })
}

fn write_status<'a>(output: &'a mut Writer, status: &Status) -> &'a mut Writer {
    output.number(status.files).number(status.size_bytes).list(&status.columns, |to, column| {
        to.text(&column.name)
            .number(column.files_covered)
            .number(column.rows_covered)
            .number(column.files_outdated)
            .number(column.segments)
            .number(column.size_bytes)
            .list(&column.faults, |to, fault| to.text(fault))
    })
}

/// Calls the method of `Index` that `input` names, with the arguments that follow the name.
fn call(input: &mut Reader, is_hosted: bool) -> Result<Writer> {
    let (index, mut output) = (Index::new(file_system(is_hosted), input.text()?), Writer::default());
    let options = |input: &mut Reader| read_index_options(input, is_hosted);
    match input.text()?.as_str() {
        "update" => write_report(&mut output, &index.update(&options(input)?)?),
        "columns" => output.list(&index.columns()?, |to, name| to.text(name)),
        "status" => write_status(&mut output, &index.status()?),
        "remove" => index.remove(&input.list(Reader::text)?).map(|()| &mut output)?,
        "pending" => output.list(&index.pending(&options(input)?)?, |to, pending| {
            to.text(&pending.column).list(&pending.files, write_entry)
        }),
        "add" => {
            let (column, paths) = (input.text()?, input.list(Reader::text)?);
            write_report(&mut output, &index.add(&column, &paths, &options(input)?)?)
        }
        "tidy" => write_report(&mut output, &index.tidy(&input.text()?, &options(input)?)?),
        other => return Err(internal(format!("an index has no {other}"))),
    };
    Ok(output)
}

natives! {
    fn indexCall(env, class, request: JByteArray<'local>, host: JObject<'local>) -> JByteArray<'local> {
        let mut input = Reader::new(env, &request)?;
        let work = || call(&mut input, !host.is_null()).inspect_err(|fault| throw_if_held(&fault.0));
        with_host(env, class, &host, work)?.to_java(env)
    }

    fn indexNarrow(
        env, class,
        plan: JByteArray<'local>, message: JByteArray<'local>, lists: JObject<'local>, host: JObject<'local>
    ) -> JByteArray<'local> {
        let (mut plan, is_hosted) = (Reader::new(env, &plan)?, !host.is_null());
        let (index, schema) = (Index::new(file_system(is_hosted), plan.text()?), read_schema(&mut plan)?);
        let mut tasks = plan.list(|plan| read_entry(plan).map(FileTask::new))?;
        let context = Context { env, class, lists: &lists, schema: &schema };
        let options = options_for(&context, &message, is_hosted)?;
        let used = with_host(env, class, &host, || index.narrow(&schema, &mut tasks, &options))?;
        tasks.retain(|task| !task.is_empty());
        matches_to_java(env, &tasks, &used)
    }
}
