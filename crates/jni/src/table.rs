//! `io.orcsieve.Table`.

use jni::{
    objects::{JByteArray, JObject},
    sys::jint,
};
use orcsieve::{ErrorKind::InvalidArgument, TableOptions};

use crate::{
    filter::Context,
    guard::{Fault, internal, natives},
    handle::Handle,
    host::with_host,
    index::{matches_to_java, options_for},
    scan::{hold, read_options, read_settings},
    storage::{file_system, throw_if_held, write_entry},
    task,
    types::write_schema,
    wire::{Reader, Writer},
};

struct Table {
    table: orcsieve::Table,
    is_hosted: bool,
}

natives! {
    fn tableOpen(
        env, class,
        place: JByteArray<'local>, message: JByteArray<'local>, lists: JObject<'local>, host: JObject<'local>
    ) -> Handle {
        let mut place = Reader::new(env, &place)?;
        let (paths, folder_around) = (place.list(Reader::text)?, place.optional(Reader::text)?);

        let (mut input, is_hosted) = (Reader::new(env, &message)?, !host.is_null());
        let settings = read_settings(&mut input, is_hosted)?;
        let mut options = TableOptions::default()
            .with_file_system(file_system(is_hosted))
            .with_scan_options(settings.clone());
        // Only a given schema prunes: without one, every file is opened whatever the filter.
        let given = orcsieve::Table::open(None::<String>, &options)?.schema();
        if !given.fields().is_empty() {
            let context = Context { env, class, lists: &lists, schema: &given };
            match read_options(&mut input, settings, &context) {
                Ok((_, Some(filter))) => options = options.with_partition_filter(move |_| filter.clone()),
                Ok((_, None)) => {}
                // It may name a partition column that the schema lacks. A scan binds it to them all.
                Err(Fault(error)) if error.kind() == InvalidArgument && !env.exception_check() => {}
                Err(fault) => return Err(fault),
            }
        }

        let open = || match (folder_around, &paths[..]) {
            (Some(folder), [part]) => orcsieve::Table::open_part(&folder, part, &options),
            _ => orcsieve::Table::open(&paths, &options),
        };
        let table = with_host(env, class, &host, || open().inspect_err(throw_if_held))?;
        Ok(Handle::new(Table { table, is_hosted }))
    }

    fn tableDescribe(env, _, table: Handle) -> JByteArray<'local> {
        let (table, mut output) = (&table.get::<Table>()?.table, Writer::default());
        write_schema(&mut output, &table.schema())?;
        output
            .list(table.partition_columns(), |to, column| to.text(column.name()))
            .list(table.files(), |to, file| write_entry(to, file.entry()))
            .to_java(env)
    }

    fn tableTask(env, _, table: Handle, number: jint) -> JByteArray<'local> {
        let file = table.get::<Table>()?.table.files().get(usize::try_from(number).map_err(internal)?);
        task::to_java(env, &file.ok_or_else(|| internal("no such file"))?.task()?)
    }

    fn tableMatchingTasks(
        env, class, table: Handle, message: JByteArray<'local>, lists: JObject<'local>, host: JObject<'local>
    ) -> JByteArray<'local> {
        let Table { table, is_hosted } = table.get()?;
        let context = Context { env, class, lists: &lists, schema: &table.schema() };
        let options = options_for(&context, &message, *is_hosted)?;
        let (tasks, used) = with_host(env, class, &host, || table.matching_tasks(&options))?;
        matches_to_java(env, &tasks, &used)
    }

    fn tableScan(
        env, class, table: Handle, message: JByteArray<'local>, lists: JObject<'local>, host: JObject<'local>
    ) -> Handle {
        let Table { table, is_hosted } = table.get()?;
        let context = Context { env, class, lists: &lists, schema: &table.schema() };
        let options = options_for(&context, &message, *is_hosted)?;
        Ok(hold(with_host(env, class, &host, || table.scan(&options))?))
    }
}
