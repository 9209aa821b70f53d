//! `io.orcsieve.Sampler`, `Summary`, `Plan` and `Router`.

use std::sync::Mutex;

use jni::{
    Env,
    objects::{JByteArray, JIntArray, JObjectArray},
    sys::jlong,
};
use orcsieve::{
    partition::{KeySpec, Plan, PlanOptions, Router, Sampler, Summary},
    write::parcels::as_keys,
};

use crate::{
    guard::{Fault, Result, invalid, natives},
    handle::{Handle, exclusive},
    heap_columns,
    rows::Rows,
    types::{read_schema, read_stored_schema},
    wire::{Reader, Writer},
};

/// Empty once it has finished.
type SamplerState = Mutex<Option<Sampler>>;

fn finished() -> Fault {
    invalid("the sampler has finished")
}

fn summary(env: &Env, bytes: &JByteArray) -> Result<Summary> {
    Ok(Summary::from_bytes(&env.convert_byte_array(bytes)?)?)
}

fn plan(env: &Env, bytes: &JByteArray) -> Result<Plan> {
    Ok(Plan::from_bytes(&env.convert_byte_array(bytes)?)?)
}

fn plan_options(env: &Env, message: &JByteArray) -> Result<PlanOptions> {
    let settings = Reader::new(env, message)?.settings()?;
    Ok(PlanOptions::from_settings(settings.iter().map(|(name, value)| (name.as_str(), value.as_str())))?)
}

natives! {
    fn samplerCreate(env, _, message: JByteArray<'local>) -> Handle {
        let mut input = Reader::new(env, &message)?;
        let schema = read_schema(&mut input)?;
        let (file_columns, sort_columns) = (input.list(Reader::text)?, input.list(Reader::text)?);
        let mut sampler = Sampler::new(KeySpec::parse(&schema, &file_columns, &sort_columns)?);
        for (name, value) in input.settings()? {
            sampler = sampler.with_setting(&name, &value)?;
        }
        Ok(Handle::new(SamplerState::new(Some(sampler))))
    }

    fn samplerUpdate(env, _, sampler: Handle, rows: JObjectArray<'local>) -> () {
        let mut state = exclusive(sampler.get::<SamplerState>()?, "sampler")?;
        let (sampler, rows) = (state.as_mut().ok_or_else(finished)?, Rows::new(env, &rows)?);
        match rows.weights(env)? {
            Some(weights) => Ok(sampler.update_weighted(&rows.batch, &weights)?),
            None => Ok(sampler.update(&rows.batch)?),
        }
    }

    fn samplerUpdateColumns(
        env,
        _,
        sampler: Handle,
        message: JByteArray<'local>,
        lengths: JIntArray<'local>,
        buffers: JObjectArray<'local>
    ) -> () {
        let mut input = Reader::new(env, &message)?;
        let columns = heap_columns::read(env, &read_stored_schema(&mut input)?, &lengths, &buffers)?;
        let keys = as_keys(&columns, &read_schema(&mut input)?, input.number()?)?;
        let mut state = exclusive(sampler.get::<SamplerState>()?, "sampler")?;
        Ok(state.as_mut().ok_or_else(finished)?.update(&keys)?)
    }

    fn samplerFinish(env, _, sampler: Handle, weight: jlong) -> JByteArray<'local> {
        let sampler = exclusive(sampler.get::<SamplerState>()?, "sampler")?.take().ok_or_else(finished)?;
        let summary = match u64::try_from(weight) {
            Ok(weight) => sampler.finish_scaled(weight)?,
            Err(_) => sampler.finish(),
        };
        Ok(env.byte_array_from_slice(&summary.to_bytes())?)
    }

    fn summaryMerge(env, _, summaries: JObjectArray<'local, JByteArray<'local>>) -> JByteArray<'local> {
        let each = (0..summaries.len(env)?).map(|at| {
            env.with_local_frame(4, |env| {
                let bytes = summaries.get_element(env, at)?;
                summary(env, &bytes)
            })
        });
        let merged = Summary::merge_all(each)?;
        Ok(env.byte_array_from_slice(&merged.to_bytes())?)
    }

    fn summaryInfo(env, _, bytes: JByteArray<'local>) -> JByteArray<'local> {
        let summary = summary(env, &bytes)?;
        Writer::default().number(summary.weight()).number(summary.is_exact()).to_java(env)
    }

    fn planCheck(env, _, settings: JByteArray<'local>) -> () {
        plan_options(env, &settings).map(drop)
    }

    fn planBuild(env, _, bytes: JByteArray<'local>, settings: JByteArray<'local>) -> JByteArray<'local> {
        let plan = Plan::build(&summary(env, &bytes)?, &plan_options(env, &settings)?)?;
        Ok(env.byte_array_from_slice(&plan.to_bytes())?)
    }

    fn planInfo(env, _, bytes: JByteArray<'local>) -> JByteArray<'local> {
        let plan = plan(env, &bytes)?;
        let weights = plan.task_weights();
        Writer::default().list(&weights, |to, weight| to.number(*weight)).number(plan.files()).to_java(env)
    }

    fn planJson(env, _, bytes: JByteArray<'local>) -> JByteArray<'local> {
        let json = plan(env, &bytes)?.to_json();
        Ok(env.byte_array_from_slice(json.as_bytes())?)
    }

    fn routerCreate(env, _, bytes: JByteArray<'local>, source: jlong) -> Handle {
        Ok(Handle::new(Router::new(&plan(env, &bytes)?).with_source(source.cast_unsigned())))
    }

    fn routerRoute(env, _, router: Handle, rows: JObjectArray<'local>) -> JIntArray<'local> {
        let (router, rows) = (router.get::<Router>()?, Rows::new(env, &rows)?);
        let tasks = match rows.hashes(env)? {
            Some(hashes) => router.route_hashed(&rows.batch, &hashes)?,
            None => router.route(&rows.batch)?,
        };
        let tasks: Vec<_> = tasks.into_iter().map(u32::cast_signed).collect();
        let array = JIntArray::new(env, tasks.len())?;
        array.set_region(env, 0, &tasks)?;
        Ok(array)
    }
}
