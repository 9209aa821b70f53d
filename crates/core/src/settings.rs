//! Options by name, as text, for the bindings. Their names are promised through C and Java.

use std::str::FromStr;

use crate::{
    Error, Result, ScanOptions, WriterOptions, parse_schema,
    partition::{PlanOptions, Sampler, Weight},
    storage::IoPolicy,
};

/// A setting's name, and what its value does to the options.
type Setting<T> = (&'static str, fn(T, &str) -> Result<T>);

const SCAN: &[Setting<ScanOptions>] = &[
    ("batch_rows", |options, value| Ok(options.with_batch_rows(whole(value)?))),
    ("limit", |options, value| Ok(options.with_limit(whole(value)?))),
    ("threads", |options, value| Ok(options.with_threads(whole(value)?))),
    ("case_sensitive", |options, value| {
        Ok(options.with_case_sensitive(one_of(value, [("true", true), ("false", false)])?))
    }),
    ("timestamp_unit", |options, value| Ok(options.with_timestamp_unit(value.parse()?))),
    ("time_zone", |options, value| Ok(options.with_time_zone(value))),
    ("like_apache_orc", |options, value| {
        Ok(ScanOptions { like_apache_orc: one_of(value, [("true", true), ("false", false)])?, ..options })
    }),
    ("index", |options, value| Ok(options.with_index(one_of(value, [("true", true), ("false", false)])?))),
    ("memory_bytes", |options, value| Ok(options.with_memory_bytes(whole(value)?))),
    ("schema", |options, value| Ok(ScanOptions { schema: Some(parse_schema(value)?), ..options })),
    ("schema_match", |options, value| Ok(ScanOptions { schema_match: value.parse()?, ..options })),
    ("file_column", |options, value| Ok(options.with_file_column(value))),
    ("position_column", |options, value| Ok(options.with_position_column(value))),
    ("split_start", |options, value| {
        let end = options.split.as_ref().map_or(u64::MAX, |split| split.end);
        Ok(options.with_split(whole(value)?..end))
    }),
    ("split_end", |options, value| {
        let start = options.split.as_ref().map_or(0, |split| split.start);
        Ok(options.with_split(start..whole(value)?))
    }),
    ("io_policy", |options, value| {
        let choices = [("local", IoPolicy::local()), ("remote", IoPolicy::remote())];
        Ok(options.with_io_policy(one_of(value, choices)?))
    }),
    ("max_gap_bytes", |options, value| Ok(ScanOptions { max_gap_bytes: Some(whole(value)?), ..options })),
    ("max_waste_ratio", |options, value| Ok(ScanOptions { max_waste_ratio: Some(ratio(value)?), ..options })),
];

const WRITER: &[Setting<WriterOptions>] = &[
    ("compression", |options, value| Ok(options.with_compression(value.parse()?))),
    ("compression_level", |options, value| Ok(options.with_compression_level(whole(value)?))),
    ("chunk_bytes", |options, value| Ok(options.with_chunk_bytes(whole(value)?))),
    ("row_group_rows", |options, value| Ok(options.with_row_group_rows(whole(value)?))),
    ("stripe_bytes", |options, value| Ok(options.with_stripe_bytes(whole(value)?))),
    ("stripe_rows", |options, value| Ok(options.with_stripe_rows(whole(value)?))),
    ("bloom_columns", |options, value| {
        Ok(options.with_bloom_filters(value.split(',').map(str::trim).filter(|name| !name.is_empty())))
    }),
    ("bloom_fpp", |options, value| Ok(options.with_bloom_false_positive_rate(ratio(value)?))),
];

const SAMPLER: &[Setting<Sampler>] = &[
    ("weight", |sampler, value| {
        let choices = [Weight::Rows, Weight::Bytes].map(|weight| (weight.name(), weight));
        Ok(sampler.with_weight(one_of(value, choices)?))
    }),
    ("max_bytes", |sampler, value| Ok(sampler.with_max_bytes(whole(value)?))),
    ("stride", |sampler, value| Ok(sampler.with_stride(whole(value)?))),
];

const PLAN: &[Setting<PlanOptions>] = &[
    ("tasks", |options, value| Ok(PlanOptions::tasks(whole(value)?).with_tolerance(options.tolerance))),
    ("target_weight", |options, value| {
        Ok(PlanOptions::target_weight(whole(value)?).with_tolerance(options.tolerance))
    }),
    ("tolerance", |options, value| Ok(options.with_tolerance(ratio(value)?))),
];

impl ScanOptions {
    /// Sets one option by name. The order of different names does not matter; an unknown name or a
    /// bad value is an error.
    ///
    /// | Name | Value |
    /// | --- | --- |
    /// | `batch_rows`, `limit`, `threads`, `memory_bytes` | a whole number |
    /// | `case_sensitive` | `true` or `false` |
    /// | `timestamp_unit` | `auto`, `s`, `ms`, `us`, `ns` or `exact` |
    /// | `time_zone` | a zone's name |
    /// | `like_apache_orc` | `true` reads times before 1970 as Apache ORC does, and refuses a null map key |
    /// | `schema` | text for [`parse_schema`] |
    /// | `schema_match` | `name`, `position` or `field_id` |
    /// | `file_column`, `position_column` | the name of a column to add |
    /// | `split_start`, `split_end` | a byte offset; by default the file's start and end |
    /// | `io_policy` | `local` or `remote` |
    /// | `max_gap_bytes`, `max_waste_ratio` | a number, which replaces that of the [`IoPolicy`] in force |
    ///
    /// Not promised: it is public only for orcsieve's C and Java bindings.
    #[doc(hidden)]
    pub fn with_setting(self, name: &str, value: &str) -> Result<Self> {
        apply("scan", SCAN, self, name, value)
    }
}

impl WriterOptions {
    /// Sets one option by name: `compression`, `compression_level`, `chunk_bytes`, `row_group_rows`,
    /// `stripe_bytes`, `stripe_rows`, `bloom_columns` (names between commas) or `bloom_fpp`. An unknown name or
    /// a bad value is an error.
    ///
    /// Not promised: it is public only for orcsieve's C and Java bindings.
    #[doc(hidden)]
    pub fn with_setting(self, name: &str, value: &str) -> Result<Self> {
        apply("writer", WRITER, self, name, value)
    }
}

impl Sampler {
    /// Sets one option by name, before the first update: `weight` (`rows` or `bytes`), `max_bytes` or
    /// `stride`. An unknown name or a bad value is an error.
    ///
    /// Not promised: it is public only for orcsieve's C and Java bindings.
    #[doc(hidden)]
    pub fn with_setting(self, name: &str, value: &str) -> Result<Self> {
        apply("sampler", SAMPLER, self, name, value)
    }
}

impl PlanOptions {
    /// Valid options from settings by name: `tasks` or `target_weight` and not both, and `tolerance`.
    /// An unknown name or a bad value is an error.
    ///
    /// Not promised: it is public only for orcsieve's C and Java bindings.
    #[doc(hidden)]
    pub fn from_settings<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let (mut options, mut has_tasks, mut has_target) = (Self::tasks(1), false, false);
        for (name, value) in settings {
            options = apply("plan", PLAN, options, name, value)?;
            has_tasks |= name == "tasks";
            has_target |= name == "target_weight";
        }
        if has_tasks == has_target {
            return Err(Error::invalid("a plan needs one of the settings `tasks` and `target_weight`"));
        }
        options.validate().map(|()| options)
    }
}

fn apply<T>(subject: &str, settings: &[Setting<T>], options: T, name: &str, value: &str) -> Result<T> {
    let Some((_, set)) = settings.iter().find(|(known, _)| *known == name) else {
        let known: Vec<_> = settings.iter().map(|(known, _)| *known).collect();
        let (name, known) = (name.escape_debug(), known.join(", "));
        return Err(Error::invalid(format!("unknown {subject} setting `{name}`; there are {known}")));
    };
    set(options, value.trim()).map_err(|error| error.at(format!("setting `{name}`")))
}

fn not_a(value: &str, wanted: &str) -> Error {
    Error::invalid(format!("`{}` is not {wanted}", value.escape_debug()))
}

fn whole<T: FromStr>(value: &str) -> Result<T> {
    value.parse().map_err(|_| not_a(value, "a whole number from 0 to 2^64 - 1"))
}

fn ratio(value: &str) -> Result<f64> {
    let number = value.parse().ok().filter(|number: &f64| *number >= 0.0);
    number.ok_or_else(|| not_a(value, "a number from 0 up"))
}

fn one_of<T: Copy, const N: usize>(value: &str, choices: [(&str, T); N]) -> Result<T> {
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
    found.map(|(_, choice)| *choice).ok_or_else(|| not_a(value, &choices.map(|(word, _)| word).join(" or ")))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{RecordBatch, StringArray};

    use super::*;
    use crate::{Compression, SchemaMatch, TimestampUnit, partition::KeySpec};

    fn scan<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<ScanOptions> {
        settings
            .into_iter()
            .try_fold(ScanOptions::default(), |all, (name, value)| all.with_setting(name, value))
    }

    #[test]
    fn scan_settings_equal_the_typed_calls_in_any_order() -> Result<()> {
        let settings = [
            ("batch_rows", "7"),
            ("limit", " 8 "),
            ("threads", "2"),
            ("case_sensitive", "True"),
            ("timestamp_unit", "us"),
            ("time_zone", "Asia/Tokyo"),
            ("memory_bytes", "9"),
            ("schema", "a int"),
            ("schema_match", "position"),
            ("split_start", "3"),
            ("split_end", "4"),
            ("io_policy", "remote"),
        ];
        let typed = ScanOptions::default()
            .with_batch_rows(7)
            .with_limit(8)
            .with_threads(2)
            .with_case_sensitive(true)
            .with_timestamp_unit(TimestampUnit::Microsecond)
            .with_time_zone("Asia/Tokyo")
            .with_memory_bytes(9)
            .with_schema(parse_schema("a int")?, SchemaMatch::ByPosition)
            .with_split(3..4)
            .with_io_policy(IoPolicy::remote());
        assert_eq!(format!("{:?}", scan(settings)?), format!("{typed:?}"));
        assert_eq!(format!("{:?}", scan(settings.into_iter().rev())?), format!("{typed:?}"));
        Ok(())
    }

    #[test]
    fn writer_settings_equal_the_typed_calls() -> Result<()> {
        let settings = [
            ("compression", "ZLIB"),
            ("compression_level", "9"),
            ("chunk_bytes", "100"),
            ("row_group_rows", "200"),
            ("stripe_bytes", "300"),
            ("stripe_rows", "400"),
            ("bloom_columns", "a, b.c"),
            ("bloom_fpp", "0.5"),
        ];
        let set = |options: WriterOptions, (name, value)| options.with_setting(name, value);
        let named = settings.into_iter().try_fold(WriterOptions::default(), set)?;
        let typed = WriterOptions::default()
            .with_compression(Compression::Zlib)
            .with_compression_level(9)
            .with_chunk_bytes(100)
            .with_row_group_rows(200)
            .with_stripe_bytes(300)
            .with_stripe_rows(400)
            .with_bloom_filters(["a", "b.c"])
            .with_bloom_false_positive_rate(0.5);
        assert_eq!(format!("{named:?}"), format!("{typed:?}"));
        Ok(())
    }

    #[test]
    fn gap_settings_change_whichever_policy_is_in_force() -> Result<()> {
        let gaps = [("max_gap_bytes", "5"), ("max_waste_ratio", "0.5")];
        let tuned = |policy: IoPolicy| policy.with_max_gap_bytes(5).with_max_waste_ratio(0.5);
        assert_eq!(scan(gaps)?.io_policy_over(IoPolicy::local()), tuned(IoPolicy::local()));
        let then_remote = scan(gaps)?.with_setting("io_policy", "remote")?;
        assert_eq!(then_remote.io_policy_over(IoPolicy::local()), tuned(IoPolicy::remote()));
        let fewest = scan([("max_waste_ratio", "inf")])?.io_policy_over(IoPolicy::remote());
        assert_eq!(fewest, IoPolicy::remote().with_max_waste_ratio(f64::INFINITY));
        Ok(())
    }

    #[test]
    fn errors_name_the_setting_and_the_cause() {
        for (setting, expected) in [
            (("limit", "-1"), "setting `limit`: `-1` is not a whole number"),
            (("io_policy", "s3"), "setting `io_policy`: `s3` is not local or remote"),
            (("max_waste_ratio", "NaN"), "setting `max_waste_ratio`: `NaN` is not a number from 0 up"),
            (("rows", "1"), "unknown scan setting `rows`; there are batch_rows, limit,"),
        ] {
            let message = scan([setting]).err().map(|error| error.to_string()).unwrap_or_default();
            assert!(message.starts_with(expected), "{message}");
        }
    }

    #[test]
    fn sampler_settings_equal_the_typed_calls() -> Result<()> {
        let batch = RecordBatch::try_from_iter([(
            "k",
            Arc::new(StringArray::from(vec!["a", "bb", "ccc", "d"])) as _,
        )])?;
        let new = || KeySpec::parse(&batch.schema(), &["k"], &[]).map(Sampler::new);
        let mut named = new()?
            .with_setting("weight", "bytes")?
            .with_setting("max_bytes", "5000")?
            .with_setting("stride", "2")?;
        let mut typed = new()?.with_weight(Weight::Bytes).with_max_bytes(5000).with_stride(2);
        named.update(&batch)?;
        typed.update(&batch)?;
        assert_eq!(named.finish(), typed.finish());
        Ok(())
    }

    #[test]
    fn a_plan_needs_exactly_one_size() -> Result<()> {
        let named = PlanOptions::from_settings([("tolerance", "0.1"), ("target_weight", "9")])?;
        assert_eq!(format!("{named:?}"), format!("{:?}", PlanOptions::target_weight(9).with_tolerance(0.1)));
        assert!(PlanOptions::from_settings([("tolerance", "0.1")]).is_err());
        assert!(PlanOptions::from_settings([("tasks", "2"), ("target_weight", "9")]).is_err());
        assert!(PlanOptions::from_settings([("tasks", "0")]).is_err());
        Ok(())
    }
}
