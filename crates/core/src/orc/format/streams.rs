//! From wanted row groups, through the row index, to the byte ranges of a column's streams.

use std::{ops::Range, sync::Arc};

use super::{
    Stripe,
    proto::{StreamKind, TypeKind},
};
use crate::{
    Result,
    orc::{
        compression::{Demand, HEADER_BYTES, StoredStream, Stream, StreamPosition},
        encoding::Mark,
        trust,
    },
    sizes::{length, to_usize},
    storage::join,
};

/// The rows of a stripe that will be read.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    /// Ascending runs of row groups.
    pub groups: Vec<Range<usize>>,
    pub rows: usize,
}

/// So few rows are unlikely to need the end of a dictionary.
const FEW_ROWS: usize = 8;

/// What a stream's index positions hold after the place in the stream.
#[derive(Clone, Copy)]
enum Units {
    Bytes = 0,
    Runs = 1,
    Bits = 2,
}

/// A stream with its marks, one for each row group; none if it can only be read from its start.
pub(crate) struct OpenStream {
    pub stream: Stream,
    pub marks: Arc<[Mark]>,
}

#[derive(Clone)]
struct Planned {
    column: usize,
    kind: StreamKind,
    input: StoredStream,
    demand: Demand,
    marks: Arc<[Mark]>,
}

/// The streams of some columns that are read in step: a column and those nested in it.
#[derive(Clone)]
pub(crate) struct ColumnStreams {
    /// Ascending by column.
    planned: Vec<Planned>,
    pub seekable: bool,
}

impl ColumnStreams {
    /// Whether seeking in `columns` can save more than their indexes cost.
    pub fn index_pays(stripe: &Stripe, columns: &[usize], wanted: &Wanted) -> bool {
        if !columns.iter().all(|&id| trust::positions(stripe, id)) {
            return false;
        }
        let index_bytes: u64 =
            columns.iter().map(|&id| length(&stripe.stream(id, StreamKind::RowIndex))).sum();
        let data_bytes: u64 = columns.iter().map(|&id| stripe.data_bytes(id)).sum();
        wanted.groups.iter().map(Range::len).sum::<usize>() < stripe.row_groups() && index_bytes < data_bytes
    }

    /// Plans to read `wanted` of `columns`, by seeking if their row indexes have been fetched.
    pub fn plan(stripe: &Stripe, columns: &[usize], wanted: &Wanted) -> Result<Self> {
        let marks =
            columns.iter().map(|&column| marks(stripe, column)).collect::<Result<Option<Vec<_>>>>()?;
        let seekable = marks.is_some();
        let mut marks = marks.into_iter().flatten().flatten();
        let mut planned = Vec::new();
        for &column in columns {
            for (kind, units) in layout(stripe, column) {
                planned.push(match marks.next() {
                    Some(marks) => Planned::by_marks(stripe, column, kind, units, marks, wanted),
                    None => Planned::whole(stripe, column, kind, Demand::All),
                });
            }
        }
        Ok(Self { planned, seekable })
    }

    /// No streams yet.
    pub fn empty() -> Self {
        Self { planned: Vec::new(), seekable: true }
    }

    /// Adds the dictionaries of those of `columns` that have one, to look up `rows` rows.
    pub fn with_dictionaries(mut self, stripe: &Stripe, columns: &[usize], rows: usize) -> Self {
        let demand = if rows <= FEW_ROWS { Demand::Spans(Vec::new()) } else { Demand::All };
        for &column in columns.iter().filter(|&&column| stripe.dictionary_size(column).is_some()) {
            let kinds = [StreamKind::Length, StreamKind::DictionaryData];
            self.planned.extend(kinds.map(|kind| Planned::whole(stripe, column, kind, demand.clone())));
        }
        self.planned.sort_by_key(|planned| planned.column);
        self
    }

    /// Only the streams for whose column and kind `keep` is true.
    pub fn keeping(mut self, keep: impl Fn(usize, StreamKind) -> bool) -> Self {
        self.planned.retain(|planned| keep(planned.column, planned.kind));
        self
    }

    /// Where requests are slow, fetches in one call what `all` will read, up to `budget_bytes`.
    pub fn fetch_ahead(stripe: &Stripe, all: &mut [Self], budget_bytes: u64) -> Result<()> {
        if stripe.storage.policy.on_demand {
            return Ok(());
        }
        let planned = all.iter_mut().flat_map(|streams| &mut streams.planned);
        let mut inputs: Vec<_> = planned.map(|planned| &mut planned.input).collect();
        StoredStream::fetch_ahead(&stripe.storage, &mut inputs, budget_bytes)
    }

    /// `None` if the stream was not planned, as an absent PRESENT stream is not.
    pub fn open(&self, stripe: &Stripe, column: usize, kind: StreamKind) -> Option<OpenStream> {
        let first = self.planned.partition_point(|planned| planned.column < column);
        let mut of_column = self.planned[first..].iter().take_while(|planned| planned.column == column);
        let planned = of_column.find(|planned| planned.kind == kind)?;
        let stream = Stream::new(
            planned.input.clone(),
            stripe.tail.codec,
            planned.demand.clone(),
            stripe.pool.clone(),
        );
        Some(OpenStream { stream, marks: planned.marks.clone() })
    }
}

impl Planned {
    fn whole(stripe: &Stripe, column: usize, kind: StreamKind, demand: Demand) -> Self {
        let extent = stripe.stream(column, kind);
        let forecast = Some(0..length(&extent)).into_iter().filter(|range| !range.is_empty()).collect();
        Self {
            column,
            kind,
            input: StoredStream::new(stripe.storage.clone(), extent, forecast),
            demand,
            marks: Arc::new([]),
        }
    }

    fn by_marks(
        stripe: &Stripe,
        column: usize,
        kind: StreamKind,
        units: Units,
        marks: Arc<[Mark]>,
        wanted: &Wanted,
    ) -> Self {
        let extent = stripe.stream(column, kind);
        let size = length(&extent);
        // Only the start of a run's last group is sure to be reached: its last wanted row may come early.
        let spans = wanted.groups.iter().map(|run| marks[run.start].position..marks[run.end - 1].position);
        let demand = match &wanted.groups[..] {
            [run] if run.len() == marks.len() => Demand::All,
            _ => Demand::Spans(spans.collect()),
        };
        let range = |run: &Range<usize>| {
            let start = marks[run.start].position;
            let start = if stripe.tail.codec.has_chunks() { start.chunk } else { start.offset };
            start..stored_end(stripe, &marks[run.end..], units).min(size)
        };
        let forecast =
            join(wanted.groups.iter().map(range).filter(|range| !range.is_empty()).collect(), |_, gap| {
                gap == 0
            });
        Self {
            column,
            kind,
            input: StoredStream::new(stripe.storage.clone(), extent, forecast),
            demand,
            marks,
        }
    }
}

/// The stored offset by which the rows before the first of `later` have surely ended.
fn stored_end(stripe: &Stripe, later: &[Mark], units: Units) -> u64 {
    let Some(next) = later.first() else { return u64::MAX };
    // The last rows lie in the run that the mark points at. These are the longest runs' sizes.
    let run_bytes = match units {
        Units::Runs | Units::Bits if next.run_values == 0 && next.bits == 0 => 0,
        Units::Bytes => 0,
        Units::Runs => 4400,
        Units::Bits => 130,
    };
    let (codec, end) = (stripe.tail.codec, next.position.offset.saturating_add(run_bytes));
    if !codec.has_chunks() {
        return end;
    }
    let mut stored = next.position.chunk;
    for _ in 0..end.div_ceil(codec.block_bytes as u64).min(8) {
        let at_most = stored.saturating_add((codec.block_bytes + HEADER_BYTES) as u64);
        let known = later.get(later.partition_point(|mark| mark.position.chunk <= stored));
        stored = known.map_or(at_most, |mark| mark.position.chunk.min(at_most));
    }
    stored
}

/// A column's seekable streams, in the order of their index positions.
fn layout(stripe: &Stripe, column: usize) -> Vec<(StreamKind, Units)> {
    use {StreamKind::*, TypeKind as T, Units::*};
    let stored = &stripe.tail.columns[column];
    let values: &[_] = match stored.kind {
        T::Boolean => &[(Data, Bits)],
        T::Byte | T::Short | T::Int | T::Long | T::Date | T::Union => &[(Data, Runs)],
        T::Float | T::Double => &[(Data, Bytes)],
        T::String | T::Varchar | T::Char | T::Binary if stripe.dictionary_size(column).is_some() => {
            &[(Data, Runs)]
        }
        T::String | T::Varchar | T::Char | T::Binary => &[(Data, Bytes), (Length, Runs)],
        T::Decimal if stripe.tail.has_integer_decimals() && stored.precision <= 18 => &[(Data, Runs)],
        T::Decimal => &[(Data, Bytes), (Secondary, Runs)],
        T::Timestamp | T::TimestampInstant => &[(Data, Runs), (Secondary, Runs)],
        T::List | T::Map => &[(Length, Runs)],
        T::Struct => &[],
    };
    let present = (!stripe.stream(column, Present).is_empty()).then_some((Present, Bits));
    present.into_iter().chain(values.iter().copied()).collect()
}

/// The marks of each stream in [`layout`]; `None` if the index is missing, is not trusted or
/// does not fit it.
fn marks(stripe: &Stripe, column: usize) -> Result<Option<Vec<Arc<[Mark]>>>> {
    let layout = layout(stripe, column);
    if layout.is_empty() {
        return Ok(Some(Vec::new()));
    }
    if !trust::positions(stripe, column) {
        return Ok(None);
    }
    let place = 1 + usize::from(stripe.tail.codec.has_chunks());
    let expected: usize = layout.iter().map(|(_, units)| place + *units as usize).sum();
    let entries = stripe.row_index(column)?;
    let Some(entries) = entries.filter(|all| all.iter().all(|entry| entry.positions.len() == expected))
    else {
        return Ok(None);
    };
    let mut all = Vec::new();
    let mut first = 0;
    for (_, units) in layout {
        let numbers = first..first + place + units as usize;
        first = numbers.end;
        let marks: Arc<[Mark]> =
            entries.iter().map(|entry| mark(&entry.positions[numbers.clone()], place)).collect();
        if !marks.is_sorted_by_key(|mark| mark.position) {
            return Ok(None);
        }
        all.push(marks);
    }
    Ok(Some(all))
}

/// One stream's part of an index entry. The first `place` numbers are a chunk and an offset in it,
/// or an offset alone.
fn mark(numbers: &[u64], place: usize) -> Mark {
    Mark {
        position: StreamPosition {
            chunk: if place == 2 { numbers[0] } else { 0 },
            offset: numbers[place - 1],
        },
        run_values: numbers.get(place).copied().map_or(0, to_usize),
        bits: numbers.get(place + 1).copied().map_or(0, to_usize),
    }
}
