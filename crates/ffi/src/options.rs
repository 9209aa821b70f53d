//! What a scan should read.

use std::{ffi::c_char, mem::MaybeUninit, sync::RwLock};

use orcsieve::{
    Predicate, Result, ScanOptions, SchemaMatch, TableOptions,
    arrow::{datatypes::Schema, ffi::FFI_ArrowSchema},
};

use crate::{
    arguments::{Mutable, required, text, texts, unshared},
    arrow::import_schema,
    predicate::orcsieve_predicate,
    status::{ErrorOut, give_handle, guard, orcsieve_status, release},
};

/// The columns, filters and settings of a scan, which copies them when it opens. Exclusive while it is
/// being changed, and otherwise shareable. A call that fails changes nothing.
pub struct orcsieve_scan_options(RwLock<Options>);

#[derive(Clone)]
enum Filter {
    Tree(Predicate),
    /// It becomes a predicate only once the columns are known.
    #[cfg(feature = "sql")]
    Sql(orcsieve_sql::SqlFilter),
}

impl Filter {
    #[cfg_attr(not(feature = "sql"), expect(unused_variables, reason = "only SQL needs the schema"))]
    fn to_predicate(&self, schema: &Schema) -> Result<Predicate> {
        match self {
            Self::Tree(tree) => Ok(tree.clone()),
            #[cfg(feature = "sql")]
            Self::Sql(sql) => sql.to_predicate(schema),
        }
    }

    /// What can be said of the filter from some of its columns.
    #[cfg_attr(not(feature = "sql"), expect(unused_variables, reason = "only SQL needs the schema"))]
    fn to_partial_predicate(&self, columns: &Schema) -> Predicate {
        match self {
            Self::Tree(tree) => tree.clone(),
            #[cfg(feature = "sql")]
            Self::Sql(sql) => sql.to_partial_predicate(columns),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub scan: ScanOptions,
    filters: Vec<Filter>,
}

impl Options {
    /// The scan's options, with the filters planned for `schema`.
    pub fn bound_to(&self, schema: &Schema) -> Result<ScanOptions> {
        if self.filters.is_empty() {
            return Ok(self.scan.clone());
        }
        let filters =
            self.filters.iter().map(|filter| filter.to_predicate(schema)).collect::<Result<Vec<_>>>()?;
        Ok(self.scan.clone().with_filter(Predicate::and(filters)))
    }

    pub fn for_table(&self) -> TableOptions {
        let options = TableOptions::default().with_scan_options(self.scan.clone());
        if self.filters.is_empty() {
            return options;
        }
        let filters = self.filters.clone();
        options.with_partition_filter(move |columns| {
            Predicate::and(filters.iter().map(|filter| filter.to_partial_predicate(columns)))
        })
    }
}

/// A copy of the options, or the defaults for null.
pub(crate) fn resolve(options: Option<&orcsieve_scan_options>) -> Result<Options> {
    options.map_or_else(|| Ok(Options::default()), |options| Ok(unshared(options.0.try_read())?.clone()))
}

fn change(
    options: Option<&orcsieve_scan_options>,
    error: ErrorOut<'_>,
    changed: impl FnOnce(ScanOptions) -> Result<ScanOptions>,
) -> orcsieve_status {
    guard(error, || {
        let mut options = unshared(required(options, "options")?.0.try_write())?;
        options.scan = changed(options.scan.clone())?;
        Ok(())
    })
}

fn add_filter(
    options: Option<&orcsieve_scan_options>,
    error: ErrorOut<'_>,
    filter: impl FnOnce() -> Result<Filter>,
) -> orcsieve_status {
    guard(error, || {
        unshared(required(options, "options")?.0.try_write())?.filters.push(filter()?);
        Ok(())
    })
}

#[cfg(feature = "sql")]
fn parse_sql(sql: &str) -> Result<Filter> {
    orcsieve_sql::SqlFilter::parse(sql).map(Filter::Sql)
}

#[cfg(not(feature = "sql"))]
fn parse_sql(_: &str) -> Result<Filter> {
    Err(orcsieve::Error::new(orcsieve::ErrorKind::Unsupported, "this library was built without SQL"))
}

/// Makes options that read every row and column on the calling thread.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_options_create(
    out: Option<&mut MaybeUninit<*mut orcsieve_scan_options>>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    give_handle(out, error, || Ok(orcsieve_scan_options(RwLock::default())))
}

/// Sets one setting. An unknown name is an error, and later releases may add names.
///
///   index                   whether a table uses its index; true
///   batch_rows              the most rows in a batch; 16384
///   limit                   the most rows in all
///   threads                 1, the calling thread alone; or that many of the scan's own
///   memory_bytes            a cap on the scan's memory, not counting returned batches
///   split_start, split_end  read only the stripes that start in this byte range
///   schema                  read the file as "a int, b string" or "struct<a:int,b:string>"
///   schema_match            name (the default), position or field_id
///   file_column             add a column of this name, with each row's file
///   position_column         add a column of this name, with each row's number in its file
///   case_sensitive          false (the default) or true
///   timestamp_unit          auto (the default), s, ms, us, ns or exact
///   time_zone               the zone of wall-clock timestamps, which then come as instants
///   io_policy               local (fewest bytes) or remote (fewer requests)
///   max_gap_bytes           the widest gap that is read to join two requests
///   max_waste_ratio         the most gap bytes for each wanted byte
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_options_set(
    options: Option<&Mutable<orcsieve_scan_options>>,
    name: *const c_char,
    value: *const c_char,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    // SAFETY: the header's rules.
    change(options, error, |scan| unsafe { scan.with_setting(text(name, "name")?, text(value, "value")?) })
}

/// Returns only this list of columns, in its order. With an empty list, batches only count rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_options_set_columns(
    options: Option<&Mutable<orcsieve_scan_options>>,
    columns: *const *const c_char,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    change(options, error, |scan| {
        // SAFETY: the header's rules.
        Ok(scan.with_columns(required(unsafe { texts(columns, "columns") }?, "columns")?))
    })
}

/// Lets the caller filter too. It is offered this list of columns of the rows that passed the filters,
/// as probes, before any other columns are fetched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_options_set_mask_columns(
    options: Option<&Mutable<orcsieve_scan_options>>,
    columns: *const *const c_char,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    change(options, error, |scan| {
        // SAFETY: the header's rules.
        Ok(scan.with_mask_columns(required(unsafe { texts(columns, "columns") }?, "columns")?))
    })
}

/// Sets the settings schema and schema_match from an Arrow schema. A column that a file lacks is null,
/// a narrower one is widened, and any other difference of type fails the scan.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_options_set_schema(
    options: Option<&Mutable<orcsieve_scan_options>>,
    schema: Option<&FFI_ArrowSchema>,
    by_position: bool,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    let schema_match = if by_position { SchemaMatch::ByPosition } else { SchemaMatch::ByName };
    change(options, error, |scan| Ok(scan.with_schema(import_schema(schema)?.into(), schema_match)))
}

/// Adds a filter. A scan keeps the rows for which all its filters are true.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_options_add_predicate(
    options: Option<&Mutable<orcsieve_scan_options>>,
    predicate: Option<&orcsieve_predicate>,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    add_filter(options, error, || Ok(Filter::Tree(required(predicate, "predicate")?.tree.clone())))
}

/// Adds a filter as the text of a WHERE clause. Its syntax is checked now, and its names and types when
/// a scan opens. A library built without SQL returns ORCSIEVE_ERROR_UNSUPPORTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcsieve_scan_options_add_sql(
    options: Option<&Mutable<orcsieve_scan_options>>,
    sql: *const c_char,
    error: ErrorOut<'_>,
) -> orcsieve_status {
    // SAFETY: the header's rules.
    add_filter(options, error, || parse_sql(unsafe { text(sql, "sql") }?))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn orcsieve_scan_options_release(options: Option<Box<orcsieve_scan_options>>) {
    release(options);
}
