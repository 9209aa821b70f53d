//! `io.orcsieve.Table`.

use jni::objects::{JByteArray, JObject};
use orcsieve::{Table, TableOptions};

use crate::{
    filter::Context,
    guard::natives,
    handle::Handle,
    scan::{hold, read_options},
    types::write_schema,
    wire::{Reader, Writer},
};

natives! {
    fn tableOpen(
        env, class, paths: JByteArray<'local>, message: JByteArray<'local>, lists: JObject<'local>
    ) -> Handle {
        let (mut paths, mut input) = (Reader::new(env, &paths)?, Reader::new(env, &message)?);
        let (folder, part, settings) = (paths.text()?, paths.text()?, input.scan_settings()?);
        let mut options = TableOptions::default().with_scan_options(settings.clone());
        // Without a given schema, pruning would change the columns and their types.
        let given = Table::open(None::<String>, &options)?.schema();
        if !given.fields().is_empty() {
            let context = Context { env, class, lists: &lists, schema: &given };
            if let (_, Some(filter)) = read_options(&mut input, settings, &context)? {
                options = options.with_partition_filter(move |_| filter.clone());
            }
        }
        Ok(Handle::new(Table::open_part(&folder, &part, &options)?))
    }

    fn tableDescribe(env, _, table: Handle) -> JByteArray<'local> {
        let (table, mut output) = (table.get::<Table>()?, Writer::default());
        write_schema(&mut output, &table.schema())?;
        output
            .list(table.files(), |to, file| {
                to.text(file.path()).number(file.size_bytes()).text(file.entry().version().unwrap_or(""))
            })
            .to_java(env)
    }

    fn tableScan(env, class, table: Handle, message: JByteArray<'local>, lists: JObject<'local>) -> Handle {
        let (table, mut input) = (table.get::<Table>()?, Reader::new(env, &message)?);
        let (settings, schema) = (input.scan_settings()?, table.schema());
        let context = Context { env, class, lists: &lists, schema: &schema };
        let (options, _) = read_options(&mut input, settings, &context)?;
        Ok(hold(table.scan(&options)?))
    }
}
