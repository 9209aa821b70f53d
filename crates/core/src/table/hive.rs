//! Hive's layout, parsed and spelled: partition folders, and the names of hidden files, buckets and
//! the folders of ACID tables. Values are spelled as Spark spells them.

use std::{
    fmt::{LowerExp, Write},
    sync::{Arc, LazyLock},
};

use arrow::{
    array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, StringArray, new_null_array},
    compute::{CastOptions, cast, cast_with_options, nullif},
    datatypes::{DataType, Float32Type, Float64Type, TimeUnit},
    util::display::{ArrayFormatter, FormatOptions},
};
use jiff::civil::{Date, DateTime};
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::Entry;
use crate::{Error, Result, SqlType};

pub(crate) const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// The limit of Linux's and macOS's file systems, and HDFS's default.
const MAX_NAME_BYTES: usize = 255;

/// The name of a `key=value` folder, unescaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartitionName {
    /// The name of the partition column.
    pub key: String,
    /// `None` for a null.
    pub value: Option<String>,
}

impl PartitionName {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (key, value) = name.split_once('=').filter(|(key, _)| !key.is_empty())?;
        Some(Self { key: unescape(key), value: (value != NULL_VALUE).then(|| unescape(value)) })
    }

    /// The type that the value is written as, or `None` for a null. A number counts only in its
    /// plain spelling, so that the text `007` is not turned into 7.
    pub(crate) fn inferred_type(&self) -> Option<DataType> {
        let text = self.value.as_deref()?;
        let is_time = |time: DateTime| {
            let seconds = time.strftime("%Y-%m-%d %H:%M:%S").to_string();
            let fraction = text.strip_prefix(&seconds);
            fraction
                .is_some_and(|rest| rest.len() <= 7 && rest.bytes().all(|c| c == b'.' || c.is_ascii_digit()))
        };
        let is_double = |number: f64| {
            as_java_prints(number) == text || (text.contains('.') && format!("{number:?}") == text)
        };
        Some(if text.parse::<i64>().is_ok_and(|number| number.to_string() == text) {
            DataType::Int64
        } else if text.parse().is_ok_and(is_double) {
            DataType::Float64
        } else if text.parse::<bool>().is_ok() {
            DataType::Boolean
        } else if text.len() == 10 && text.parse::<Date>().is_ok_and(|date| date.to_string() == text) {
            DataType::Date32
        } else if text.parse().is_ok_and(is_time) {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        } else {
            DataType::Utf8
        })
    }

    /// The value as an array of one row. A type that would lose some of its digits is an error.
    pub(crate) fn to_array(&self, data_type: &DataType) -> Result<ArrayRef> {
        let Some(text) = self.value.as_deref() else { return Ok(new_null_array(data_type, 1)) };
        parse_value(text, data_type).ok_or_else(|| {
            Error::invalid(format!(
                "`{text}` is no value of partition column `{}`, a {}",
                self.key,
                SqlType(data_type)
            ))
        })
    }

    /// Whether a column of this type could have named the folder. `007` is no integer's name.
    pub(crate) fn is_spelled_as(&self, data_type: &DataType) -> bool {
        let Some(text) = self.value.as_deref() else { return true };
        let Some(value) = parse_value(text, data_type) else { return false };
        // Decimals keep their folders when the column's scale grows.
        matches!(data_type, DataType::Decimal128(..)) || spell(&value, 0).is_ok_and(|spelled| spelled == text)
    }
}

fn parse_value(text: &str, data_type: &DataType) -> Option<ArrayRef> {
    if loses_digits(text, data_type) {
        return None;
    }
    let strict = CastOptions { safe: false, ..Default::default() };
    let parse_as = |data_type| cast_with_options(&StringArray::from(vec![text]), data_type, &strict).ok();
    match data_type {
        // Arrow knows a zone by its name only with a feature that we leave out.
        DataType::Timestamp(unit, Some(zone)) if &**zone == "UTC" => {
            cast(&parse_as(&DataType::Timestamp(*unit, Some("+00:00".into())))?, data_type).ok()
        }
        _ => parse_as(data_type),
    }
}

/// Whether Arrow's cast would round the value, or cut the time off a date.
fn loses_digits(text: &str, data_type: &DataType) -> bool {
    let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
    let fraction = fraction.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    let places = fraction.trim_end_matches('0').len();
    match data_type {
        DataType::Decimal128(_, scale) => places > usize::try_from(*scale).unwrap_or(0),
        DataType::Timestamp(TimeUnit::Second, _) => places > 0,
        DataType::Timestamp(TimeUnit::Millisecond, _) => places > 3,
        DataType::Timestamp(TimeUnit::Microsecond, _) => places > 6,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => places > 9,
        DataType::Date32 => {
            let time = text.split_once([' ', 'T']).map_or("", |(_, time)| time);
            time.contains(|c| matches!(c, '1'..='9'))
        }
        _ => false,
    }
}

/// Hive writes `%XX` for some ASCII characters, other tools for every byte outside a small set. A
/// `%` that starts no escape is itself.
fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), String::from)
}

/// A partition column with null for the strings that name the same folder as null, so that they are
/// one key from the sample on. The two zeros and all NaNs are one key already.
pub(crate) fn merge_nulls(column: &ArrayRef) -> Result<ArrayRef> {
    let values: BinaryArray = match column.data_type() {
        DataType::Utf8 => column.as_string::<i32>().clone().into(),
        DataType::Binary => column.as_binary().clone(),
        _ => return Ok(Arc::clone(column)),
    };
    let is_null =
        BooleanArray::from_unary(&values, |value| value.is_empty() || value == NULL_VALUE.as_bytes());
    Ok(if is_null.true_count() == 0 { Arc::clone(column) } else { nullif(column, &is_null)? })
}

/// Percent-encodes what Hive does. That covers `/`, so no value can leave its folder.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character) {
            let _ = write!(escaped, "%{:02X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Appends `name=value/` to the path of each of `rows`.
pub(crate) fn append_level(
    name: &str,
    column: &ArrayRef,
    rows: &[usize],
    paths: &mut [String],
) -> Result<()> {
    let key = escape(name);
    for (&row, path) in rows.iter().zip(paths) {
        let value = escape(&spell(column, row)?);
        if key.len() + 1 + value.len() > MAX_NAME_BYTES {
            let start: String = value.chars().take(30).collect();
            return Err(Error::limit(format!(
                "`{start}...` makes a folder name of over {MAX_NAME_BYTES} bytes"
            )));
        }
        path.extend([&key, "=", &value, "/"]);
    }
    Ok(())
}

/// One value of `column` as a folder's name has it, before escaping. Instants are times in UTC.
pub(crate) fn spell(column: &ArrayRef, row: usize) -> Result<String> {
    let formatted = |value: &ArrayRef| {
        let options = FormatOptions::new().with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.9f"));
        ArrayFormatter::try_new(value, &options)?.value(0).try_to_string()
    };
    let value = column.slice(row, 1);
    Ok(match value.data_type() {
        _ if value.is_null(0) => NULL_VALUE.into(),
        DataType::Float32 => as_java_prints(value.as_primitive::<Float32Type>().value(0) + 0.0),
        DataType::Float64 => as_java_prints(value.as_primitive::<Float64Type>().value(0) + 0.0),
        DataType::Binary => String::from_utf8(value.as_binary::<i32>().value(0).into())
            .map_err(|_| Error::unsupported("bytes that are not UTF-8 cannot name a folder"))?,
        DataType::Timestamp(unit, _) => {
            let text = formatted(&cast(&value, &DataType::Timestamp(*unit, None))?)?;
            if text.starts_with(['+', '-']) {
                return Err(Error::unsupported("a time outside the years 0 to 9999 cannot name a folder"));
            }
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => formatted(&value)?,
    })
}

fn as_java_prints<T: Copy + Into<f64> + LowerExp + std::fmt::Debug>(value: T) -> String {
    let magnitude = value.into().abs();
    if magnitude == 0.0 || (1e-3..1e7).contains(&magnitude) {
        return format!("{value:?}");
    }
    let text = format!("{value:e}");
    match text.split_once('e') {
        Some((digits, power)) => format!("{digits}{}E{power}", if digits.contains('.') { "" } else { ".0" }),
        None => text.replace("inf", "Infinity"),
    }
}

/// Markers, checksums, staging folders and unfinished copies. A partition's name may look like these.
pub(crate) fn is_hidden(entry: &Entry) -> bool {
    let name = entry.name();
    let is_partition = entry.is_folder() && name.contains('=');
    name.starts_with('.') || (!is_partition && (name.starts_with('_') || name.ends_with("._COPYING_")))
}

/// Whether only a bucketed table has a file of this name. Hive's own `000003_0` proves nothing, as
/// Hive names the files of other tables in the same way.
pub(crate) fn is_bucket_file(name: &str) -> bool {
    const PATTERNS: [&str; 4] = [
        // Spark puts the bucket after the job's UUID, which a committer may follow with its own.
        r"(\d+_0_)?part-.*-[0-9a-f]{12}.*_\d{5,}(\..*)?",
        // Trino and Presto: the bucket, `_0_`, perhaps a UUID, and the query's id.
        r"\d{6,}_0_([0-9a-f-]{36}_)?\d{8}_\d{6}_\d{5}_[a-z0-9]{5}.*",
        // Older Presto.
        r"\d{8}_\d{6}_\d{5}_[a-z0-9]{5}_bucket-\d+.*",
        // Hive's transactional tables.
        r"bucket_\d{5,}(_\d+)?",
    ];
    static BUCKET: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!("^({})$", PATTERNS.join("|"))).ok());
    BUCKET.as_ref().is_some_and(|bucket| bucket.is_match(name))
}

/// Fails for `base_N`, `delta_N_M` and `delete_delta_N_M`, with or without further suffixes. Which of
/// their rows count is known only to the metastore, even in a table that takes only inserts.
pub(super) fn refuse_acid(folder: &Entry) -> Result<()> {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
    let starts = |prefix, numbers| {
        let rest = folder.name().strip_prefix(prefix).unwrap_or_default();
        rest.split('_').take_while(|part| is_number(part)).count() >= numbers
    };
    let is_partition = folder.name().contains('=');
    if !is_partition && (starts("base_", 1) || starts("delta_", 2) || starts("delete_delta_", 2)) {
        let cause =
            "this folder belongs to a Hive ACID (transactional) table, whose rows only Hive can resolve";
        return Err(Error::unsupported(cause).at(folder.path()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_unescaped() {
        let value = |name| PartitionName::parse(name).unwrap().value;
        assert_eq!(value("k=a%2Fb%3Dc%25%3a+ é").as_deref(), Some("a/b=c%:+ é"));
        assert_eq!(value("k=%C3%A9").as_deref(), Some("é"));
        assert_eq!(value("k=%2541").as_deref(), Some("%41"));
        assert_eq!(value("k=100%").as_deref(), Some("100%"));
        assert_eq!(value("k=").as_deref(), Some(""));
        assert_eq!(value("k=__HIVE_DEFAULT_PARTITION__"), None);
        assert_eq!(PartitionName::parse("a%3Db=1").unwrap().key, "a=b");
        assert_eq!(PartitionName::parse("=1"), None);
    }

    #[test]
    fn a_type_is_inferred_only_from_its_plain_spelling() {
        let time = DataType::Timestamp(TimeUnit::Microsecond, None);
        let cases = [
            (DataType::Int64, &["0", "-12", "9223372036854775807"][..]),
            (DataType::Float64, &["1.5", "-0.25", "2.0", "2.00000005E7", "1.0E-5", "-Infinity", "NaN"]),
            (DataType::Boolean, &["true", "false"]),
            (DataType::Date32, &["2019-01-24", "0001-01-01", "9999-12-31"]),
            (time, &["2019-01-24 10%3A00%3A00", "0001-01-01 00:00:00.5"]),
            (
                DataType::Utf8,
                &["", "007", "+1", "1e3", "1.10", "nan", "1E7", "9223372036854775808", "2019-02-30"],
            ),
            (DataType::Utf8, &["2019-1-2", "2019-01-24 10", "2019-01-24 10:00:00+01", "TRUE"]),
        ];
        for (expected, values) in cases {
            for value in values {
                let name = PartitionName::parse(&format!("k={value}")).unwrap();
                assert_eq!(name.inferred_type().as_ref(), Some(&expected), "{value}");
                assert_eq!(name.to_array(&expected).unwrap().null_count(), 0, "{value}");
            }
        }
    }

    #[test]
    fn a_type_that_would_lose_digits_is_refused() {
        let micros = DataType::Timestamp(TimeUnit::Microsecond, None);
        for (data_type, fitting, too_long) in [
            (DataType::Decimal128(5, 2), "1.250", "1.255"),
            (DataType::Date32, "2019-01-24 00:00:00", "2019-01-24 10:00:00"),
            (micros, "2019-01-24 10:00:00.000001000", "2019-01-24 10:00:00.0000001"),
        ] {
            let parse = |value| PartitionName::parse(&format!("k={value}")).unwrap().to_array(&data_type);
            assert!(parse(fitting).is_ok() && parse(too_long).is_err(), "{data_type}");
        }
    }

    #[test]
    fn bucket_files_are_told_from_ordinary_ones() {
        let (uuid, query) = ("2dd664f9-d2c4-4ffe-878f-431234567891", "20240102_030405_00006_abc7d");
        for name in [
            format!("part-00001-{uuid}_00003.c000.snappy.orc"),
            format!("00003_0_part-00001-{uuid}_00003.c000"),
            format!("part-r-00001-{uuid}_00003.zlib.orc"),
            format!("000003_0_{uuid}_{query}"),
            format!("000003_0_{query}"),
            format!("{query}_bucket-00003"),
            "bucket_00003_0".to_owned(),
        ] {
            assert!(is_bucket_file(&name), "{name}");
        }
        for name in [
            &format!("part-00001-{uuid}.c000.snappy.orc"),
            &format!("{query}_{uuid}"),
            "part-00001-0123456789abcdef.zstd.orc",
            "flows_20240102.orc",
            "000003_0",
            "000003_0_copy_1",
        ] {
            assert!(!is_bucket_file(name), "{name}");
        }
    }

    #[test]
    fn acid_folders_are_told_from_ordinary_ones() {
        let refused = |name: &&str| refuse_acid(&Entry::folder(format!("t/{name}/"))).is_err();
        let acid =
            ["base_0000005", "base_0000005_v0000012", "delta_0000001_0000001_0000", "delete_delta_2_2"];
        assert!(acid.iter().all(refused));
        assert!(
            !["base_", "base_station", "delta_2019", "delta_a_b", "base_1_id=2", "data"].iter().any(refused)
        );
    }
}
