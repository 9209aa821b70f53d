//! Damaged bytes give a result or an error that names the place; never a panic, a hang or a huge
//! allocation. docs/testing.md says how to run many more cases.
#![cfg(test)]

mod harm;
mod index;
mod layout;
mod orc;
mod stored;

use std::{
    env, fs,
    io::{self, Write},
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    time::{Duration, Instant},
};

use peak_alloc::PeakAlloc;

#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;

/// What all the tests together may allocate at a time, untouched pages included.
const MAX_MEMORY_BYTES: usize = 1 << 30;

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|number| number.parse().unwrap())
}

/// Tries `quick_cases` seeds, or as many as fit in `ORCSIEVE_DAMAGE_SECONDS`. `damage` makes a
/// seed's input, and `attempt` says whether that was accepted. A failing input is saved.
fn run(name: &str, quick_cases: u64, damage: impl Fn(u64) -> Vec<u8>, attempt: impl Fn(u64, &[u8]) -> bool) {
    let (first, seconds) = (setting("ORCSIEVE_SEED").unwrap_or(0), setting("ORCSIEVE_DAMAGE_SECONDS"));
    let seeds: Range<u64> = first..if seconds.is_some() { u64::MAX } else { first + quick_cases };
    let (started, mut slowest) = (Instant::now(), (Duration::ZERO, first));
    let (mut accepted, mut refused, mut failed) = (0, 0, Vec::new());
    for seed in seeds.take_while(|_| seconds.is_none_or(|seconds| started.elapsed().as_secs() < seconds)) {
        let (input, start) = (damage(seed), Instant::now());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let is_accepted = attempt(seed, &input);
            let peak = MEMORY.peak_usage();
            assert!(peak < MAX_MEMORY_BYTES, "{peak} bytes were allocated");
            is_accepted
        }));
        slowest = slowest.max((start.elapsed(), seed));
        match outcome {
            Ok(true) => accepted += 1,
            Ok(false) => refused += 1,
            Err(_) => {
                let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{seed}.{name}"));
                fs::write(&path, input).unwrap();
                failed.push(path);
                MEMORY.reset_peak_usage();
            }
        }
        if failed.len() == 20 {
            break;
        }
    }
    if seconds.is_some() {
        let (peak, (longest, seed)) = (MEMORY.peak_usage() >> 20, slowest);
        let line =
            format!("{accepted} accepted, {refused} refused; seed {seed} took {longest:.2?}; {peak} MiB");
        writeln!(io::stderr(), "{name}: {line}").unwrap();
    }
    assert!(failed.is_empty(), "these inputs fail: {failed:#?}");
    assert!(accepted > refused / 50 && refused > accepted / 50, "{accepted} accepted, {refused} refused");
}
