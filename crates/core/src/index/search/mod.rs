//! Narrowing file tasks to the row groups in which an index finds a filter's keys.

mod keys;
mod lookup;
mod segment;
mod tally;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use self::{keys::Reading, lookup::Lookup, tally::Tally};
use super::{
    catalog::{Catalog, Column},
    format::CoveredFile,
};
use crate::{
    Error, ErrorKind, FileTask, SchemaMatch,
    orc::reader::Slot,
    predicate::Values,
    scan::{BoundFilter, IndexUse, Mapping, TopColumn},
    storage::{Meter, concurrent},
};

/// What opening a file costs besides its column, in bytes: its tail, a stripe's footer and their round trips.
const OPENING_BYTES: u64 = 32 << 10;

/// Reading a segment's footer costs as much as opening a file, so few files do not repay many segments.
const SPARE_SEGMENTS: usize = 4;

/// Several segments are searched at once, and each makes many requests.
const MAX_SEARCHES_AT_ONCE: usize = 16;

/// For each task, the row groups that can match, ascending; `None` where the index cannot tell.
type Matches = Vec<Option<Vec<u32>>>;

impl Catalog {
    /// Narrows those of `tasks` that the index covers. It cannot fail: what cannot be looked up is scanned.
    pub(crate) fn narrow(&self, filter: BoundFilter, tasks: &mut [FileTask]) -> IndexUse {
        let mut search = Search::new(self, filter, tasks);
        let matches = search.run();
        // A builder may have replaced a segment since the folder was listed.
        if search.fault.as_ref().is_some_and(|fault| fault.kind() == ErrorKind::Io)
            && let Ok(now) = self.list_again()
            && self.differs_from(&now)
        {
            let mut again = Search { meter: search.meter, ..Search::new(&now, filter, tasks) };
            let matches = again.run();
            return again.finish().apply(matches, tasks);
        }
        search.finish().apply(matches, tasks)
    }
}

/// What a scan says of a part of the index that cannot be read.
pub(super) fn passed_over(fault: &Error) -> IndexUse {
    // Someone who may read only some of the files may not read their index, and nothing is wrong with that.
    let is_refusal = fault.io_error().is_some_and(|error| error.kind() == io::ErrorKind::PermissionDenied);
    let remedy =
        if fault.kind() == ErrorKind::Corrupt { "; `orcsieve index --verify` builds it again" } else { "" };
    let warning = format!("a part of the index is passed over, so its files are scanned: {fault}{remedy}");
    IndexUse {
        notes: vec![format!("passed over: {fault}")],
        warning: (!is_refusal).then_some(warning),
        ..IndexUse::default()
    }
}

struct Search<'a, 't> {
    catalog: &'a Catalog,
    filter: BoundFilter<'a>,
    tasks: &'t [FileTask],
    meter: Arc<Meter>,
    /// For each task, its rows and row groups, if a search has covered it.
    sizes: Vec<Option<(u64, u32)>>,
    notes: Vec<String>,
    /// The first thing that could not be read.
    fault: Option<Error>,
}

/// A task whose file a segment covers.
struct Covered<'a> {
    task: usize,
    file: &'a CoveredFile,
}

impl<'a, 't> Search<'a, 't> {
    fn new(catalog: &'a Catalog, filter: BoundFilter<'a>, tasks: &'t [FileTask]) -> Self {
        let sizes = vec![None; tasks.len()];
        Self { catalog, filter, tasks, meter: Meter::new(None), sizes, notes: Vec::new(), fault: None }
    }

    fn run(&mut self) -> Matches {
        let is_indexed = |slot: usize| !self.columns_for(&self.filter.slots[slot]).is_empty();
        let matches = match Lookup::of(self.filter.conjuncts, &is_indexed)
            .filter(|lookup| !lookup.slots().is_empty())
        {
            Some(lookup) => self.matches(&lookup),
            None => {
                let names: Vec<_> = self.catalog.columns().map(|column| column.name.as_str()).collect();
                if !names.is_empty() {
                    self.notes.push(format!(
                        "not used: the filter does not limit the values of {}",
                        names.join(" or ")
                    ));
                }
                Vec::new()
            }
        };
        let unopened = self.catalog.columns().flat_map(Column::known_faults).next();
        self.fault = self.fault.take().or(unopened.map(Error::duplicate));
        matches
    }

    /// The indexed columns that can be `slot` in some file: by its name, or as Hive's placeholder for its position.
    fn columns_for(&self, slot: &Slot) -> Vec<&'a Column> {
        let mut columns = Vec::from_iter(self.catalog.column(slot.field.name()));
        let placeholder = format!("_col{}", slot.position);
        if slot.path.len() == 1 && *slot.field.name() != placeholder {
            columns.extend(self.catalog.column(&placeholder));
        }
        columns
    }

    fn matches(&mut self, lookup: &Lookup) -> Matches {
        match lookup {
            Lookup::Search(slot, values) => {
                let (slot, mut matches) = (&self.filter.slots[*slot], vec![None; self.tasks.len()]);
                for column in self.columns_for(slot) {
                    self.search(column, slot, values, &mut matches);
                }
                matches
            }
            Lookup::All(parts) => {
                let mut all: Matches = vec![None; self.tasks.len()];
                for part in parts {
                    for (all, part) in all.iter_mut().zip(self.matches(part)) {
                        match (all.as_mut(), part) {
                            (Some(all), Some(part)) => all.retain(|group| part.binary_search(group).is_ok()),
                            (Some(_), None) => {}
                            (None, part) => *all = part,
                        }
                    }
                }
                all
            }
            Lookup::Any(parts) => {
                let mut any: Matches = vec![Some(Vec::new()); self.tasks.len()];
                for part in parts {
                    for (any, part) in any.iter_mut().zip(self.matches(part)) {
                        let both =
                            any.take().zip(part).map(|(a, b)| BTreeSet::from_iter(a.into_iter().chain(b)));
                        *any = both.map(Vec::from_iter);
                    }
                }
                any
            }
        }
    }

    /// Fills in `matches` for the tasks whose `slot` is `column`.
    fn search(&mut self, column: &'a Column, slot: &Slot, values: &Values, matches: &mut Matches) {
        if !column.is_opened() && column.entries.len() > self.tasks.len() + SPARE_SEGMENTS {
            return self
                .notes
                .push(format!("{}: not used, as these few files are cheaper to scan", column.name));
        }
        let reading = Reading { data_type: slot.field.data_type(), options: self.filter.options };
        let by_segment = self.covered(column, slot, &reading);
        let (catalog, segments) = (self.catalog, &self.catalog.segments(column).whole);
        let search = |(&number, covered): (&usize, &Vec<Covered>)| {
            let segment = &segments[number];
            let costs = covered.iter().map(|covered| covered.file.scan_bytes.saturating_add(OPENING_BYTES));
            let scan_bytes = costs.fold(0, u64::saturating_add);
            let body = segment.body(&*catalog.file_system, &self.meter);
            let found = body
                .and_then(|body| segment::search(&body, segment.row_groups, &reading, values, scan_bytes));
            Ok(found.map_err(|error| error.in_file(segment.entry.path())))
        };
        let threads = catalog.file_system.concurrency().min(MAX_SEARCHES_AT_ONCE);
        let outcomes = concurrent::map(threads, &by_segment, search).unwrap_or_else(|fault| vec![Err(fault)]);

        let mut tally = Tally::of(self.tasks.len());
        for (covered, outcome) in by_segment.values().zip(outcomes) {
            match outcome {
                Ok(Some(found)) => {
                    for &Covered { task, file } in covered {
                        let in_file = found.slice(file.first_place as usize, file.row_groups as usize);
                        let groups: Vec<_> = in_file.set_indices_u32().collect();
                        tally.count(groups.len(), file.row_groups);
                        matches[task] = Some(groups);
                        self.sizes[task] = Some((file.rows, file.row_groups));
                    }
                }
                Ok(None) => tally.too_dear += covered.len(),
                Err(error) => self.fault = self.fault.take().or(Some(error)),
            }
        }
        self.notes.push(format!("{}: {tally}", column.name));
    }

    /// The tasks that the index of `column` can answer for, by segment.
    fn covered(
        &self,
        column: &'a Column,
        slot: &Slot,
        reading: &Reading,
    ) -> BTreeMap<usize, Vec<Covered<'a>>> {
        let mut by_segment = BTreeMap::<_, Vec<_>>::new();
        for (number, task) in self.tasks.iter().enumerate() {
            if let Some((segment, file)) = self.catalog.covering(column, task.file())
                && self.is_slot(&column.name, file, task, slot, reading)
            {
                by_segment.entry(segment).or_default().push(Covered { task: number, file });
            }
        }
        by_segment
    }

    /// Whether the scan would read for `slot` what was indexed of `file` as `column`, or else only nulls.
    fn is_slot(
        &self,
        column: &str,
        file: &CoveredFile,
        task: &FileTask,
        slot: &Slot,
        reading: &Reading,
    ) -> bool {
        let BoundFilter { schema, options, .. } = self.filter;
        let outline = &file.outline;
        let top =
            Mapping::new(schema, options, task, &outline.columns).and_then(|mapping| mapping.find(slot));
        match (top, outline.find(column)) {
            (Ok(TopColumn::Missing), Ok(None)) => true,
            (Ok(TopColumn::Stored(position)), Ok(indexed)) => {
                let members = slot.path[1..].iter().map(|field| field.name().as_str());
                let read =
                    outline.find_path([outline.columns[position].name().as_str()].into_iter().chain(members));
                // Fields that match by id may have changed their names.
                let by_name = slot.path.len() == 1 || task.schema_match(options) != SchemaMatch::ByFieldId;
                by_name
                    && read.is_ok_and(|read| read == indexed)
                    && indexed.is_none_or(|indexed| reading.can_find(indexed.data_type))
            }
            _ => false,
        }
    }

    fn finish(self) -> Outcome {
        let meters = [&self.meter, &self.catalog.meter];
        let mut used = IndexUse {
            bytes_read: meters.iter().map(|meter| meter.bytes_read.load(Relaxed)).sum(),
            requests: meters.iter().map(|meter| meter.requests.load(Relaxed)).sum(),
            notes: self.notes,
            ..IndexUse::default()
        };
        self.fault.iter().for_each(|fault| used.add(passed_over(fault)));
        Outcome { used, sizes: self.sizes }
    }
}

struct Outcome {
    used: IndexUse,
    sizes: Vec<Option<(u64, u32)>>,
}

impl Outcome {
    fn apply(self, matches: Matches, tasks: &mut [FileTask]) -> IndexUse {
        let mut used = self.used;
        for ((task, groups), size) in tasks.iter_mut().zip(matches).zip(self.sizes) {
            let Some((groups, (rows, row_groups))) = groups.zip(size) else { continue };
            used.files_indexed += 1;
            used.row_groups_pruned += u64::from(row_groups).saturating_sub(groups.len() as u64);
            if groups.is_empty() {
                used.files_pruned += 1;
                used.rows_pruned = used.rows_pruned.saturating_add(rows);
            }
            if groups.is_empty() || groups.len() < row_groups as usize {
                task.keep_row_groups(groups.into_iter().map(u64::from));
            }
        }
        used
    }
}
