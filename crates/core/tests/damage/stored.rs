//! Summaries and plans with wrong content under a right checksum.

use std::sync::LazyLock;

use orcsieve::{
    Error, ErrorKind,
    arrow::array::RecordBatch,
    partition::{KeySpec, Plan, PlanOptions, Router, Sampler, Summary},
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use xxhash_rust::xxh3::xxh3_64;

use crate::{harm::damage, orc::FIXTURES};

static ROWS: LazyLock<RecordBatch> =
    LazyLock::new(|| FIXTURES.iter().find(|fixture| fixture.name == "types.none").unwrap().rows.clone());

/// Keys of every primitive type: alone, with sort columns, exact and thinned.
static SUMMARIES: LazyLock<Vec<Summary>> = LazyLock::new(|| {
    let fields = ROWS.schema_ref().fields().iter().filter(|field| !field.data_type().is_nested());
    let names: Vec<_> = fields.map(|field| field.name().clone()).collect();
    let summary = |(at, pair): (usize, &[String])| {
        let by = [format!("{} {}", pair[0], ["asc", "desc", "nulls last"][at % 3])];
        let spec = KeySpec::parse(&ROWS.schema(), &by, &pair[1..1 + at % 2]).unwrap();
        let mut sampler = Sampler::new(spec).with_max_bytes(4096);
        sampler.update(&ROWS.slice(0, if at % 5 == 0 { ROWS.num_rows() } else { 12 })).unwrap();
        sampler.finish()
    };
    names.windows(2).enumerate().map(summary).collect()
});

fn damaged(seed: u64, stored: impl Fn(&Summary) -> Vec<u8>) -> Vec<u8> {
    let random = &mut StdRng::seed_from_u64(seed);
    let mut bytes = stored(SUMMARIES.choose(random).unwrap());
    bytes.truncate(bytes.len() - 8);
    (0..random.random_range(1..3)).for_each(|_| damage(&mut bytes, random));
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

fn check(error: &Error) {
    assert!(
        matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Unsupported),
        "{:?}: {error}",
        error.kind()
    );
}

fn use_plan(plan: &Plan) {
    assert!(serde_json::from_str::<serde_json::Value>(&plan.to_json()).unwrap()["tasks"].is_array());
    assert_eq!(&Plan::from_bytes(&plan.to_bytes()).unwrap(), plan);
    // Damage may rename or retype a key column, and the rows are then refused.
    let tasks = Router::new(plan).route(&ROWS.slice(0, 30)).unwrap_or_default();
    assert!(tasks.iter().all(|task| (*task as usize) < plan.tasks()));
}

#[test]
fn summaries() {
    let attempt = |seed, bytes: &[u8]| {
        let Ok(mut summary) = Summary::from_bytes(bytes).inspect_err(check) else { return false };
        let options = PlanOptions::tasks(*[1, 7, 100].choose(&mut StdRng::seed_from_u64(seed)).unwrap());
        for other in SUMMARIES.iter().chain([&summary.clone()]).filter(|_| seed % 2 == 0) {
            let before = summary.clone();
            assert!(summary.merge(other).is_ok() || summary == before);
        }
        assert!(summary.without_shuffle(&options).is_ok() && summary.with_hash_shuffle(&options).is_ok());
        use_plan(&Plan::build(&summary, &options).unwrap());
        true
    };
    crate::run("summary", 1000, |seed| damaged(seed, Summary::to_bytes), attempt);
}

#[test]
fn a_key_that_is_a_prefix_of_others_is_refused() {
    let error = Summary::from_bytes(include_bytes!("found/key-is-a-prefix.summary")).unwrap_err();
    assert_eq!(error.to_string(), "the summary is damaged: a key does not fit its columns");
}

#[test]
fn plans() {
    let stored = |summary: &Summary| Plan::build(summary, &PlanOptions::tasks(7)).unwrap().to_bytes();
    let attempt = |_, bytes: &[u8]| Plan::from_bytes(bytes).inspect(use_plan).inspect_err(check).is_ok();
    crate::run("plan", 1000, |seed| damaged(seed, stored), attempt);
}
