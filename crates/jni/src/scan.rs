//! `io.orcsieve.Scan`.

use std::sync::Mutex;

use jni::{
    objects::{JByteArray, JObject, JObjectArray},
    sys::jlong,
};
use orcsieve::{
    FileTask, Position, Predicate, ScanMonitor, ScanOptions, Step,
    arrow::{
        array::BooleanArray,
        buffer::{BooleanBuffer, Buffer},
    },
};

use crate::{
    batch,
    file::File,
    filter::Context,
    guard::{Result, internal, invalid, natives},
    handle::{Handle, exclusive},
    host::with_host,
    index::write_use,
    storage::{file_system, throw_if_held},
    types::{read_schema, write_schema},
    wire::{Reader, Writer},
};

struct Scan {
    state: Mutex<State>,
    /// Outside the lock, for other threads.
    monitor: ScanMonitor,
}

struct State {
    scan: orcsieve::Scan,
    probe_rows: usize,
    /// Batches and probes. Java counts them too, and has one fewer if its heap had no room for the last.
    batches_made: jlong,
    reached_before_last: Position,
}

/// The start of a `ScanOptions` message. No thread of the library's may call Java.
pub fn read_settings(input: &mut Reader, is_hosted: bool) -> Result<ScanOptions> {
    let settings = input.scan_settings()?;
    Ok(if is_hosted { settings.with_threads(1) } else { settings })
}

/// Adds the rest of a `ScanOptions` message to its settings, and also gives the filter.
pub fn read_options(
    input: &mut Reader,
    mut options: ScanOptions,
    context: &Context,
) -> Result<(ScanOptions, Option<Predicate>)> {
    if input.flag()? {
        options = options.with_columns(input.list(Reader::column)?);
    }
    if input.flag()? {
        options = options.with_mask_columns(input.list(Reader::column)?);
    }
    if !input.flag()? {
        return Ok((options, None));
    }
    let filter = context.predicate(input)?;
    Ok((options.with_filter(filter.clone()), Some(filter)))
}

pub fn hold(scan: orcsieve::Scan) -> Handle {
    let monitor = scan.monitor();
    let state = State { scan, probe_rows: 0, batches_made: 0, reached_before_last: Position::default() };
    Handle::new(Scan { monitor, state: Mutex::new(state) })
}

natives! {
    fn scanOpen(
        env, class, file: Handle, part: JByteArray<'local>, message: JByteArray<'local>, lists: JObject<'local>
    ) -> Handle {
        let file = file.get::<File>()?;
        let mut input = Reader::new(env, &message)?;
        let settings = read_settings(&mut input, file.is_hosted)?;
        let schema = file.orc.schema(&settings)?;
        let context = Context { env, class, lists: &lists, schema: &schema };
        let (options, _) = read_options(&mut input, settings, &context)?;
        Ok(hold(match Reader::new(env, &part)?.optional(|part| part.list(Reader::number))? {
            Some(row_groups) => file.orc.scan_row_groups(&row_groups, &options)?,
            None => file.orc.scan(&options)?,
        }))
    }

    fn scanTasks(
        env, class,
        plan: JByteArray<'local>, message: JByteArray<'local>, lists: JObject<'local>, is_hosted: bool
    ) -> Handle {
        let mut plan = Reader::new(env, &plan)?;
        let schema = read_schema(&mut plan)?;
        let tasks = plan.list(|plan| Ok(FileTask::from_bytes(&plan.bytes()?)?))?;
        let mut input = Reader::new(env, &message)?;
        let settings = read_settings(&mut input, is_hosted)?;
        let context = Context { env, class, lists: &lists, schema: &schema };
        let (options, _) = read_options(&mut input, settings, &context)?;
        Ok(hold(orcsieve::Scan::new(file_system(is_hosted), &schema, tasks, &options)?))
    }

    fn scanSchemas(env, _, scan: Handle) -> JByteArray<'local> {
        let state = exclusive(&scan.get::<Scan>()?.state, "scan")?;
        let mut output = Writer::default();
        for schema in [Some(state.scan.schema()), state.scan.probe_schema()].iter().flatten() {
            write_schema(&mut output, schema)?;
        }
        output.to_java(env)
    }

    fn scanExplain(env, _, scan: Handle) -> JByteArray<'local> {
        let text = exclusive(&scan.get::<Scan>()?.state, "scan")?.scan.explain();
        Ok(env.byte_array_from_slice(text.as_bytes())?)
    }

    fn scanIndexUse(env, _, scan: Handle) -> JByteArray<'local> {
        let state = exclusive(&scan.get::<Scan>()?.state, "scan")?;
        write_use(&mut Writer::default(), state.scan.index_use()).to_java(env)
    }

    fn scanStep(
        env, class, scan: Handle, host: JObject<'local>, batches_taken: jlong
    ) -> JObjectArray<'local> {
        let mut state = exclusive(&scan.get::<Scan>()?.state, "scan")?;
        if batches_taken != state.batches_made {
            return Err(invalid("the scan has already failed: a batch did not reach Java"));
        }
        state.reached_before_last = state.scan.reached();
        let step = with_host(env, class, &host, || state.scan.step().inspect_err(throw_if_held))?;
        let (rows, is_probe) = match step {
            Step::Probe(probe) => {
                state.probe_rows = probe.num_rows();
                (probe, true)
            }
            Step::Batch(batch) => (batch, false),
            Step::Done => return Ok(JObjectArray::default()),
            _ => return Err(internal("an unknown step")),
        };
        state.batches_made += 1;
        batch::to_java(env, rows, is_probe)
    }

    fn scanSubmitMask(env, class, scan: Handle, bits: JByteArray<'local>, host: JObject<'local>) -> () {
        let mut state = exclusive(&scan.get::<Scan>()?.state, "scan")?;
        // A `BitSet` ends at its last set bit.
        let mut bits = env.convert_byte_array(&bits)?;
        let given = bits.last().map_or(0, |last| bits.len() * 8 - last.leading_zeros() as usize);
        let rows = given.max(state.probe_rows);
        bits.resize(rows.div_ceil(8), 0);
        let mask = BooleanArray::from(BooleanBuffer::new(Buffer::from_vec(bits), 0, rows));
        Ok(with_host(env, class, &host, || state.scan.submit_mask(&mask))?)
    }

    fn scanMetrics(env, _, scan: Handle) -> JByteArray<'local> {
        let metrics = scan.get::<Scan>()?.monitor.metrics().named();
        Writer::default().list(&metrics, |to, (name, value)| to.text(name).number(*value)).to_java(env)
    }

    fn scanReached(env, _, scan: Handle, batches_taken: jlong) -> JByteArray<'local> {
        let state = exclusive(&scan.get::<Scan>()?.state, "scan")?;
        let is_last_lost = batches_taken != state.batches_made;
        let reached = if is_last_lost { state.reached_before_last } else { state.scan.reached() };
        Writer::default().number(reached.task as u64).number(reached.row).to_java(env)
    }

    fn scanCancel(_, _, scan: Handle) -> () {
        scan.get::<Scan>().map(|scan| scan.monitor.cancel())
    }
}
