//! Times on their way through a job.
//!
//! ORC input is read so that its stored times can be written again as they are. Where the clocks of
//! its zone change, they travel as instants in that zone: see [`Rewrite`].

use arrow::{
    array::{Array, ArrayRef, AsArray, make_array},
    datatypes::{DataType, Field, Int64Type, SchemaRef, TimeUnit},
};

use super::{Batches, Input, TableInput, old_table::is_same_name};
use crate::{
    Error, Result, Rewrite, TableFile,
    orc::time::{NANOS_PER_SECOND, Zone, nanos_per},
    schema::children,
    storage::concurrent,
};

/// A table that is read to be written again.
pub(super) struct RewrittenInput {
    input: TableInput,
    schema: SchemaRef,
    pub rewrite: Rewrite,
}

impl RewrittenInput {
    /// `None` for a table whose times the caller has placed in a zone. The columns `in_folders` stay
    /// wall clock times.
    pub(super) fn new(input: &TableInput, in_folders: &[&str], threads: usize) -> Result<Option<Self>> {
        let table = &input.table;
        if table.opened_with().time_zone.is_some() {
            return Ok(None);
        }
        let schema = table.schema();
        let has_times = schema.fields().iter().any(|field| holds_times(field));
        let files = if has_times { table.files() } else { &[] };
        let stored_times = concurrent::map(threads, files, |file: &TableFile| file.open()?.stored_times())?;

        let is_in_folders = |name: &&String| {
            in_folders.iter().any(|key| is_same_name(key, name))
                || table.partition_columns().iter().any(|column| column.name() == *name)
        };
        let names = schema.fields().iter().map(|field| field.name()).filter(is_in_folders);
        let rewrite = Rewrite::of(&stored_times)?.with_wall_clock_columns(names.cloned().collect());
        let input = TableInput { options: rewrite.scan_options(input.options.clone()), ..input.clone() };
        Ok(Some(Self { input, schema: rewrite.schema(&schema), rewrite }))
    }
}

impl Input for RewrittenInput {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.input.parts()
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        self.input.read(part, columns)
    }

    fn rows(&self) -> Option<u64> {
        self.input.rows()
    }
}

fn holds_times(field: &Field) -> bool {
    field.data_type().is_temporal() || children(field.data_type()).iter().any(|child| holds_times(child))
}

/// The same numbers as another type of 64 bits.
pub(super) fn relabel(values: &dyn Array, data_type: DataType) -> Result<ArrayRef> {
    Ok(make_array(values.to_data().into_builder().data_type(data_type).build()?))
}

/// What the clocks of `zone` showed at `instants`, as Java ORC has it.
pub(super) fn wall_clock_times(instants: &dyn Array, unit: TimeUnit, zone: &str) -> Result<ArrayRef> {
    on_clocks_of(&Zone::named(zone, true)?, instants, unit)
}

/// What the clocks of `zone` showed at `instants`, as the database of zones has it, before 1900 too.
pub fn local_times(instants: &dyn Array, unit: TimeUnit, zone: &str) -> Result<ArrayRef> {
    on_clocks_of(&Zone::named(zone, false)?, instants, unit)
}

fn on_clocks_of(zone: &Zone, instants: &dyn Array, unit: TimeUnit) -> Result<ArrayRef> {
    let per_second = NANOS_PER_SECOND / nanos_per(unit);
    let ticks = relabel(instants, DataType::Int64)?;
    let wall = ticks.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(|tick| {
        let offset = zone.offset_at(tick.div_euclid(per_second)) * per_second;
        tick.checked_add(offset).ok_or_else(|| Error::limit("a timestamp is outside the range of its unit"))
    })?;
    relabel(&wall, DataType::Timestamp(unit, None))
}
