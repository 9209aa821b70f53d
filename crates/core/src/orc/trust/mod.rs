//! Whose statistics, bloom filters and row-index positions are used.
//!
//! A file can read rightly from its start and still have a wrong index. So each function here lists
//! what was checked against the writer's source, and answers `false` for everything else. Such rows
//! are not pruned, and are read from the start of their stripe.

#[cfg(test)]
mod tests;

use super::format::{Program, Provenance, Stripe, Tail, proto::TypeKind};

/// The versions of the Java writer that fixed a fault.
mod java_fix {
    pub const DECIMAL_NULLS: u32 = 4;
    /// Timestamp statistics are independent of the writer's zone. This version alone has wrong
    /// bounds for decimals of up to 18 digits.
    pub const UTC_TIMESTAMPS: u32 = 6;
}

/// The rows that some statistics describe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    RowGroup,
    /// A stripe or a file.
    Merged,
}

/// The file's writer, if its version is one that was checked.
fn checked_program(tail: &Tail) -> Option<Program> {
    let Provenance { program, version, .. } = tail.provenance;
    let is_checked = match program {
        Program::Java => (1..=9).contains(&version),
        Program::Cpp | Program::Presto | Program::Orcsieve => version == 6,
        Program::Trino => matches!(version, 4 | 6),
        Program::Cudf => matches!(version, 6 | 7),
        Program::Anonymous => true,
        // Its timestamp bounds are in seconds, it does not merge `hasNull`, and its offsets are short.
        Program::Go => false,
        Program::Unknown => false,
    };
    is_checked.then_some(program)
}

/// cuDF moves a nested column's row groups by up to seven values, so that each ends on a whole byte
/// of its PRESENT stream. An anonymous file may be cuDF's.
fn has_true_row_groups(tail: &Tail, column: usize) -> bool {
    match checked_program(tail) {
        Some(Program::Java | Program::Cpp | Program::Presto | Program::Trino | Program::Orcsieve) => true,
        Some(Program::Cudf | Program::Anonymous) => tail.is_top_level(column),
        _ => false,
    }
}

/// Whether the statistics of stripes and of the file are used. Hive up to 0.13 merged maxima wrongly,
/// and cuDF has had several faults in files that it wrote in chunks.
pub(crate) fn merged_statistics(tail: &Tail) -> bool {
    matches!(
        checked_program(tail),
        Some(Program::Java | Program::Cpp | Program::Presto | Program::Trino | Program::Orcsieve)
    )
}

/// Whether the column's count of values and `hasNull` are used. If not, neither are its [`bounds`].
pub(crate) fn statistics(tail: &Tail, column: usize, level: Level) -> bool {
    match level {
        Level::RowGroup => has_true_row_groups(tail, column),
        Level::Merged => merged_statistics(tail),
    }
}

/// Whether the column's minima and maxima are used, where its [`statistics`] are.
pub(crate) fn bounds(tail: &Tail, column: usize) -> bool {
    use TypeKind::*;
    let (column, version) = (&tail.columns[column], tail.provenance.version);
    match (checked_program(tail), column.kind) {
        (Some(Program::Java), Decimal) => {
            version >= java_fix::DECIMAL_NULLS
                && (version != java_fix::UTC_TIMESTAMPS || column.precision > 18)
        }
        (Some(Program::Java), Timestamp | TimestampInstant) => version >= java_fix::UTC_TIMESTAMPS,
        // Presto writes none. Those under its id are from a fork.
        (Some(Program::Presto), Timestamp | TimestampInstant) => false,
        (Some(Program::Java | Program::Cpp | Program::Presto | Program::Trino | Program::Orcsieve), _) => {
            true
        }
        (Some(Program::Cudf | Program::Anonymous), Byte | Short | Int | Long | Float | Double | Date) => true,
        _ => false,
    }
}

/// Whether timestamp bounds are on the writer's wall clock. The first C++ releases that could write
/// in a zone left its offset out of them.
pub(crate) fn zone_of_bounds(tail: &Tail) -> bool {
    match checked_program(tail) {
        Some(Program::Java | Program::Orcsieve) => true,
        Some(Program::Cpp) => !matches!(tail.provenance.release(), Some([1, 7, 0..=4])),
        _ => false,
    }
}

/// Whether the column's bloom filters hold every one of its values, hashed as the specification says.
///
/// Writers spell decimals and timestamps in several ways, and some pad `char`.
pub(crate) fn bloom_filters(tail: &Tail, column: usize) -> bool {
    use TypeKind::*;
    match (checked_program(tail), tail.columns[column].kind) {
        (
            Some(Program::Java | Program::Orcsieve),
            Byte | Short | Int | Long | Float | Double | Date | String | Varchar | Binary,
        ) => true,
        // It hashed integers unlike Java up to 1.6.11 and in 1.7.0, and left binary values out in
        // all of 1.6. Before 1.6.11 it did not record its release.
        (Some(Program::Cpp), kind @ (Short | Int | Long | Double | Date | String | Varchar | Binary)) => {
            match tail.provenance.release() {
                Some([1, 6, patch]) => patch > 11 && kind != Binary,
                Some(release) => release >= [1, 7, 1],
                None => false,
            }
        }
        _ => false,
    }
}

/// Whether the column's row index says where its row groups start in this stripe.
pub(crate) fn positions(stripe: &Stripe, column: usize) -> bool {
    use TypeKind::*;
    let tail = &stripe.tail;
    let is_compressed = tail.codec.has_chunks();
    let has_known_fault = match tail.provenance.program {
        // Its offsets leave out the part of a long value that bypassed the write buffer.
        Program::Presto if !is_compressed => {
            matches!(tail.columns[column].kind, String | Varchar | Char | Binary)
                && stripe.dictionary_size(column).is_none()
        }
        // For five months of this version, which ClickHouse built from, an offset in a chunk was the
        // capacity of a buffer.
        Program::Cpp if is_compressed => tail.provenance.software.as_deref() == Some("2.1.0-SNAPSHOT"),
        _ => false,
    };
    has_true_row_groups(tail, column) && !has_known_fault
}
