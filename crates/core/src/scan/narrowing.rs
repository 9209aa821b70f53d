//! Narrowing a scan's tasks once its filter is bound, and what that did.

use arrow::datatypes::Schema;

use super::{FileTask, ScanOptions};
use crate::{
    Result,
    orc::reader::Slot,
    predicate::{Binder, Conjunct},
};

/// A filter in terms of a scan's schema.
#[derive(Clone, Copy)]
pub(crate) struct BoundFilter<'a> {
    pub schema: &'a Schema,
    pub options: &'a ScanOptions,
    pub slots: &'a [Slot],
    pub conjuncts: &'a [Conjunct],
}

/// Takes from tasks the row groups that hold no match. The tasks keep their number and order.
pub(crate) type Narrow<'a> = &'a dyn Fn(BoundFilter, &mut [FileTask]) -> IndexUse;

/// Narrows `tasks` without scanning them.
pub(crate) fn narrow_tasks(
    schema: &Schema,
    tasks: &mut [FileTask],
    options: &ScanOptions,
    narrow: Narrow,
) -> Result<IndexUse> {
    let mut binder = Binder::new(schema.fields(), options.case_sensitive);
    let conjuncts =
        options.filter.as_ref().map(|filter| binder.conjuncts(filter)).transpose()?.unwrap_or_default();
    Ok(narrow(BoundFilter { schema, options, slots: &binder.slots, conjuncts: &conjuncts }, tasks))
}

/// What a table's [index](crate::index) did for a filter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexUse {
    /// Files for which it knew the row groups that can match.
    pub files_indexed: u64,
    /// Those of them in which none can, and which are never opened.
    pub files_pruned: u64,
    /// The rows in those.
    pub rows_pruned: u64,
    /// The row groups that it ruled out, in any file.
    pub row_groups_pruned: u64,
    /// Bytes read of the index.
    pub bytes_read: u64,
    /// Byte ranges requested of it.
    pub requests: u64,
    /// What it looked up or passed over, as lines of text for a person. Empty if there is no index.
    pub notes: Vec<String>,
    /// Why a part of it could not be read. The files of that part are scanned.
    pub warning: Option<String>,
}

impl IndexUse {
    /// Adds what the index of other files did.
    pub(crate) fn add(&mut self, other: Self) {
        self.files_indexed += other.files_indexed;
        self.files_pruned += other.files_pruned;
        self.rows_pruned = self.rows_pruned.saturating_add(other.rows_pruned);
        self.row_groups_pruned += other.row_groups_pruned;
        self.bytes_read += other.bytes_read;
        self.requests += other.requests;
        self.notes.extend(other.notes);
        self.warning = self.warning.take().or(other.warning);
    }
}
