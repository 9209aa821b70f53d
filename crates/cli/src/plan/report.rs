//! A plan as a person reads it: what it gains, the hot keys, and the load of each task.

use std::{cmp::Reverse, ops::Range};

use orcsieve::{
    Error, ErrorKind, Result,
    partition::{Plan, PlanOptions, Summary, Weight},
};
use serde_json::Value;

use crate::{
    sizes::{bytes, count, counted, percent},
    text::grid,
};

const HOT_KEYS: usize = 10;
/// More tasks than this share lines.
const LOAD_LINES: usize = 25;
const BAR_WIDTH: u64 = 20;
const KEY_CHARACTERS: usize = 32;

/// A file key with its weight and the tasks that get it.
struct Key {
    name: String,
    weight: u64,
    tasks: Range<usize>,
}

struct Report {
    unit: Weight,
    total: u64,
    loads: Vec<u64>,
    /// In key order.
    keys: Vec<Key>,
    /// For plain ranges, the least key of each task.
    starts: Option<Vec<Value>>,
}

pub fn render(plan: &Plan, summary: &Summary, options: &PlanOptions, unit: Weight) -> Result<String> {
    let description: Value =
        serde_json::from_str(&plan.to_json()).map_err(|error| Error::new(ErrorKind::Internal, error))?;
    let tasks = description["tasks"].as_array().map_or(&[][..], Vec::as_slice);
    let report = Report {
        unit,
        total: summary.weight(),
        loads: plan.task_weights(),
        keys: keys(tasks, unit),
        starts: (description["plain_ranges"] == true)
            .then(|| tasks.iter().map(|task| task["from"].clone()).collect()),
    };
    if report.total == 0 {
        return Ok("There are no rows, so the plan is one task that takes any key.".to_owned());
    }
    let parts = [
        report.headline(summary),
        report.comparison(plan, summary, options)?,
        report.hot_keys(),
        report.loads(),
    ];
    Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

/// The keys in the description's `tasks`. The tasks that share a key are neighbours.
fn keys(tasks: &[Value], unit: Weight) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    let mut previous_key = None;
    for (number, task) in tasks.iter().enumerate() {
        for part in task["keys"].as_array().into_iter().flatten() {
            let weight = part[unit.name()].as_u64().unwrap_or(0);
            match keys.last_mut() {
                Some(key) if previous_key == Some(&part["key"]) => {
                    key.weight += weight;
                    key.tasks.end += 1;
                }
                _ => keys.push(Key { name: name(&part["key"]), weight, tasks: number..number + 1 }),
            }
            previous_key = Some(&part["key"]);
        }
    }
    keys
}

fn name(key: &Value) -> String {
    let values = key.as_array().into_iter().flatten().map(|value| match value {
        Value::Null => "NULL".to_owned(),
        Value::String(text) if text.chars().count() > KEY_CHARACTERS => {
            text.chars().take(KEY_CHARACTERS - 1).chain(['…']).collect()
        }
        Value::String(text) if !text.is_empty() => text.clone(),
        other => other.to_string(),
    });
    values.collect::<Vec<_>>().join("/")
}

fn span(tasks: &Range<usize>) -> String {
    if tasks.len() == 1 { tasks.start.to_string() } else { format!("{}-{}", tasks.start, tasks.end - 1) }
}

impl Report {
    fn amount(&self, weight: u64) -> String {
        if self.unit == Weight::Bytes { bytes(weight) } else { count(weight) }
    }

    fn times_mean(&self, weight: u64, tasks: u64) -> String {
        format!("{:.2}", weight as f64 * tasks as f64 / self.total as f64)
    }

    fn headline(&self, summary: &Summary) -> String {
        let total = if self.unit == Weight::Bytes { bytes(self.total) } else { counted(self.total, "row") };
        let keys = counted(self.keys.len() as u64, "key");
        match self.starts {
            Some(_) => format!(
                "{total} with too many keys to list: plain ranges from a sample. Files are lower bounds."
            ),
            None if summary.is_exact() => format!("{total}, {keys}"),
            None => format!("{total}, {keys} seen; their weights are estimates"),
        }
    }

    fn comparison(&self, plan: &Plan, summary: &Summary, options: &PlanOptions) -> Result<String> {
        let (in_place, hashed) = (summary.without_shuffle(options)?, summary.with_hash_shuffle(options)?);
        let heaviest = self.loads.iter().copied().max().unwrap_or(0);
        // A plan that leaves tasks unused is still judged by the mean of all that were asked for.
        let ways = [
            ("no shuffle", in_place.tasks, in_place.files, in_place.heaviest, in_place.tasks),
            ("hash shuffle", hashed.tasks, hashed.files, hashed.heaviest, hashed.tasks),
            ("this plan", self.loads.len() as u64, plan.files(), heaviest, hashed.tasks),
        ];
        let rows = ways.into_iter().map(|(way, tasks, files, heaviest, asked)| {
            [
                way.to_owned(),
                count(tasks),
                count(files),
                self.amount(heaviest),
                self.times_mean(heaviest, asked),
            ]
        });
        Ok(grid(["", "tasks", "files", "heaviest task", "x mean"], 1..5, rows))
    }

    fn hot_keys(&self) -> String {
        let mut keys: Vec<_> = self.keys.iter().collect();
        keys.sort_by_key(|key| Reverse(key.weight));
        let Some(hottest) = keys.first().map(|key| key.weight) else { return String::new() };
        let rows = keys.iter().take(HOT_KEYS).map(|key| {
            [
                key.name.clone(),
                self.amount(key.weight),
                percent(key.weight, self.total),
                span(&key.tasks),
                bar(key.weight, hottest),
            ]
        });
        grid(["hot key", self.unit.name(), "of all", "tasks", ""], 1..3, rows)
    }

    fn loads(&self) -> String {
        let per_line = self.loads.len().div_ceil(LOAD_LINES);
        let top = self.loads.iter().copied().max().unwrap_or(0);
        let rows = (0..).step_by(per_line).zip(self.loads.chunks(per_line)).map(|(first, loads)| {
            let least = loads.iter().copied().min().unwrap_or(0);
            let most = loads.iter().copied().max().unwrap_or(0);
            let load = if least == most {
                self.amount(most)
            } else {
                format!("{} - {}", self.amount(least), self.amount(most))
            };
            let tasks = first..first + loads.len();
            [
                span(&tasks),
                load,
                bar(loads.iter().sum::<u64>() / loads.len() as u64, top),
                self.keys_of(&tasks),
            ]
        });
        let per_task = format!("{} a task", self.unit.name());
        grid([if per_line == 1 { "task" } else { "tasks" }, &per_task, "", "keys"], 1..2, rows)
    }

    fn keys_of(&self, tasks: &Range<usize>) -> String {
        if let Some(starts) = &self.starts {
            return if tasks.start == 0 {
                "from the first".to_owned()
            } else {
                format!("from {}", name(&starts[tasks.start]))
            };
        }
        let first = self.keys.partition_point(|key| key.tasks.end <= tasks.start);
        match &self.keys[first..self.keys.partition_point(|key| key.tasks.start < tasks.end)] {
            all @ [first, _, .., last] => {
                format!("{} .. {} ({})", first.name, last.name, count(all.len() as u64))
            }
            few => few.iter().map(|key| key.name.as_str()).collect::<Vec<_>>().join(", "),
        }
    }
}

fn bar(weight: u64, full: u64) -> String {
    (0..(weight as u128 * u128::from(BAR_WIDTH)).div_ceil(full.max(1).into())).map(|_| '#').collect()
}
