//! From the values that a filter wants of a column to the keys that stand for them in a section.

use std::collections::BTreeSet;

use arrow::datatypes::DataType;

use crate::{
    Result, ScanOptions,
    index::format::{MAX_KEY_BYTES, Section, number_key, wide_key},
    orc::time::{NANOS_PER_SECOND, ORC_EPOCH_SECONDS, SECONDS_PER_DAY, Zone},
    predicate::{Domain, Span, Spans, Values},
    schema::{EXACT_TIMESTAMP, can_widen},
};

const SECOND: i128 = NANOS_PER_SECOND as i128;
const DAY: i128 = SECONDS_PER_DAY as i128 * SECOND;

/// Before about 1901 readers disagree about zones, and before 1583 about calendars.
const LONG_AGO: i128 = -25_000 * DAY;

pub(super) enum SectionKeys {
    Numbers(Spans<u64>),
    Bytes(Spans<Vec<u8>>),
}

/// How a scan reads an indexed column.
pub(super) struct Reading<'a> {
    pub data_type: &'a DataType,
    pub options: &'a ScanOptions,
}

impl Reading<'_> {
    /// Whether [`keys`](Self::keys) finds the values of a file that stores the column as `stored`.
    pub fn can_find(&self, stored: &DataType) -> bool {
        match (stored, self.data_type) {
            (DataType::Timestamp(..), DataType::Timestamp(..) | &EXACT_TIMESTAMP) => true,
            (_, wanted) => can_widen(stored, wanted) && !wanted.is_floating(),
        }
    }

    /// The keys in `section` of all stored values that the scan would read as one of `values`.
    pub fn keys(&self, values: &Values, section: Section) -> Result<SectionKeys> {
        let nothing = || SectionKeys::Numbers(Spans::from_iter([]));
        let spans = match values {
            Values::Bytes(spans) => return Ok(text_keys(spans, section).unwrap_or_else(nothing)),
            Values::Keys(spans) => spans,
        };
        let is_time = matches!(section, Section::Date | Section::WallClock | Section::Instant);
        Ok(match (Domain::of(self.data_type), section) {
            (
                Some(Domain::Exact { scale: wanted }),
                Section::Number { scale } | Section::WideNumber { scale },
            ) => {
                let added_places = u32::try_from(i32::from(wanted) - i32::from(scale)).ok();
                let Some(factor) = added_places.and_then(|places| 10i128.checked_pow(places)) else {
                    return Ok(nothing());
                };
                let digits = spans.iter().map(|span| multiples(span, factor));
                match section.has_number_keys() {
                    true => number_keys(digits),
                    false => SectionKeys::Bytes(digits.map(|span| map(&span, wide_key)).collect()),
                }
            }
            (Some(Domain::Time { unit_nanos }), _) if is_time => self.time_keys(
                spans.iter().map(|span| map(span, |units| units.saturating_mul(unit_nanos.into()))),
                section,
            )?,
            _ if is_time && *self.data_type == EXACT_TIMESTAMP => {
                self.time_keys(spans.iter().cloned(), section)?
            }
            _ => nothing(),
        })
    }

    /// `spans` are in nanoseconds, on the clock of the values that the scan gives.
    fn time_keys(&self, spans: impl Iterator<Item = Span<i128>>, section: Section) -> Result<SectionKeys> {
        if section == Section::Date {
            return Ok(number_keys(spans.map(|span| multiples(&span, DAY))));
        }
        let zone_name = match self.data_type {
            _ if section == Section::Instant => None,
            DataType::Timestamp(_, zone) => zone.as_deref(),
            _ => self.options.time_zone.as_deref(),
        };
        // Files from Java and from other writers are read with slightly different rules.
        let zones =
            zone_name.into_iter().flat_map(|name| [true, false].map(|as_java| Zone::named(name, as_java)));
        let zones = zones.collect::<Result<Vec<_>>>()?;
        let mut micros = Vec::new();
        for span in spans.map(|span| with_slack(&span)) {
            for offset in offsets_around(&span, &zones) {
                let Span { start, end } = map(&span, |nanos| nanos.saturating_add(offset));
                micros.push(Span { start: start.div_euclid(1000), end: end.map(|end| divide_up(end, 1000)) });
            }
        }
        Ok(number_keys(micros.into_iter()))
    }
}

fn map<K>(span: &Span<i128>, convert: impl Fn(i128) -> K) -> Span<K> {
    Span { start: convert(span.start), end: span.end.map(convert) }
}

fn divide_up(number: i128, by: i128) -> i128 {
    number.div_euclid(by) + i128::from(number.rem_euclid(by) != 0)
}

/// The numbers whose product with `factor` is in `span`.
fn multiples(span: &Span<i128>, factor: i128) -> Span<i128> {
    map(span, |bound| divide_up(bound, factor))
}

fn number_keys(spans: impl Iterator<Item = Span<i128>>) -> SectionKeys {
    // `None` is past the last key.
    let key = |number: i128| i64::try_from(number.max(i64::MIN.into())).ok().map(number_key);
    SectionKeys::Numbers(
        spans
            .filter_map(|span| Some(Span { start: key(span.start)?, end: span.end.and_then(key) }))
            .collect(),
    )
}

/// Widens a span of old times by as much as scans with different options can disagree about them.
fn with_slack(span: &Span<i128>) -> Span<i128> {
    let slack = |nanos: i128| match nanos {
        ..LONG_AGO => 3 * DAY,
        _ if nanos < 2 * DAY => SECOND,
        _ => 0,
    };
    Span {
        start: span.start.saturating_sub(slack(span.start)),
        end: span.end.map(|end| end.saturating_add(slack(end))),
    }
}

/// By how much a wall clock in one of `zones` can be ahead of the instants at the ends of `span`. A file that names
/// no zone counts from ORC's epoch, so the offset at that time is one too.
fn offsets_around(span: &Span<i128>, zones: &[Zone]) -> BTreeSet<i128> {
    if zones.is_empty() {
        return BTreeSet::from([0]);
    }
    let ends =
        [span.start].into_iter().chain(span.end).filter_map(|nanos| i64::try_from(nanos / SECOND).ok());
    let near = |second: i64| [-2, 0, 2].map(|days| second.saturating_add(days * SECONDS_PER_DAY));
    let seconds: Vec<_> = ends.chain([ORC_EPOCH_SECONDS]).flat_map(near).collect();
    let offsets = zones.iter().flat_map(|zone| seconds.iter().map(|&second| zone.offset_at(second)));
    offsets.map(|offset| i128::from(offset) * SECOND).collect()
}

fn text_keys(spans: &Spans<Vec<u8>>, section: Section) -> Option<SectionKeys> {
    Some(match section {
        // A key that was cut short still sorts before the span's end.
        Section::Bytes => {
            let cut = |span: &Span<Vec<u8>>| Span {
                start: span.start[..span.start.len().min(MAX_KEY_BYTES)].to_vec(),
                end: span.end.clone(),
            };
            SectionKeys::Bytes(spans.iter().map(cut).collect())
        }
        Section::Digits { .. } | Section::Address => {
            SectionKeys::Numbers(spans.iter().filter_map(|span| spelled_keys(span, section)).collect())
        }
        _ => return None,
    })
}

/// The keys of the strings in `span`, in a section that stores strings as numbers.
fn spelled_keys(span: &Span<Vec<u8>>, section: Section) -> Option<Span<u64>> {
    let is_one_value = span.end.as_ref().and_then(|end| end.strip_suffix(&[0])) == Some(&span.start);
    if is_one_value {
        let (_, key) = Section::of_text(&span.start).filter(|(own, _)| *own == section)?;
        return Some(Span { start: key, end: Some(key + 1) });
    }
    Some(Span {
        start: section.first_key_from(&span.start),
        end: span.end.as_ref().map(|end| section.first_key_from(end)),
    })
}
