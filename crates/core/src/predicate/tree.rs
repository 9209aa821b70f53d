//! The filter as a caller states it, before it meets a schema.

use std::{fmt, mem, sync::Arc};

use arrow::array::{ArrayRef, BooleanArray};

use super::AddressRanges;
use crate::Result;

/// A column, or a field inside struct columns: `["address", "city"]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ColumnPath(Vec<String>);

impl ColumnPath {
    /// A path of one name for each level.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }

    /// The names, outermost first.
    pub fn names(&self) -> &[String] {
        &self.0
    }
}

/// A path of one name. If no column has that exact name, its dots are tried as field separators.
impl From<&str> for ColumnPath {
    fn from(name: &str) -> Self {
        Self::new([name])
    }
}

/// As from `&str`.
impl From<String> for ColumnPath {
    fn from(name: String) -> Self {
        Self::new([name])
    }
}

impl fmt::Display for ColumnPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// A literal. Numbers of any kind compare exactly with integer and decimal columns. A `float` or
/// `double` column takes the nearest value of its type, so 19.99 equals the `float` that prints as
/// 19.99. Dates and timestamps compare with each other, a date being its midnight.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// SQL's `NULL`.
    Null,
    /// A boolean; false is less than true.
    Boolean(bool),
    /// An integer.
    Integer(i64),
    /// A double. As in Spark, NaN equals NaN and is above every number, and -0.0 equals 0.0.
    Float(f64),
    /// `unscaled` × 10^-`scale`.
    Decimal {
        /// The digits.
        unscaled: i128,
        /// How many of them follow the point.
        scale: i8,
    },
    /// A string, ordered by its UTF-8 bytes.
    String(String),
    /// Bytes.
    Binary(Vec<u8>),
    /// Days since 1970-01-01 in the proleptic Gregorian calendar.
    Date(i32),
    /// Nanoseconds since 1970-01-01 00:00:00, on the same clock as the column's Arrow values.
    Timestamp(i128),
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Boolean, i32 => Integer, i64 => Integer, f64 => Float, &str => String, String => String);

/// How a column is compared with a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `<=>`, which is never null: two nulls are equal, and a null and a value are not.
    NullSafeEqual,
}

/// The function of an opaque predicate: an array for each of its columns and their length in, a
/// mask of that length out.
pub(crate) type MaskFn = dyn Fn(&[ArrayRef], usize) -> Result<BooleanArray> + Send + Sync;

/// A filter with SQL's three-valued logic; a scan keeps the rows where it is true.
///
/// Names, types and patterns are checked when the scan is built. Clones are cheap.
///
/// ```
/// use orcsieve::{Comparison, Predicate};
///
/// let filter = Predicate::and([
///     Predicate::like("ip", "97.134.%"),
///     !Predicate::compare("port", Comparison::Equal, 443),
/// ]);
/// assert_eq!(filter.to_string(), "(ip LIKE '97.134.%' AND NOT port = 443)");
/// ```
#[derive(Clone)]
pub struct Predicate(pub(crate) Arc<Node>);

pub(crate) enum Node {
    Constant(Option<bool>),
    Leaf(ColumnPath, Condition),
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Not(Predicate),
    Labelled(String, Predicate),
    Opaque { label: String, columns: Vec<ColumnPath>, function: Arc<MaskFn> },
}

/// A filter built one step at a time is as deep as it is long, so dropping it must not recurse.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = self.take_parts();
        while let Some(Predicate(part)) = pending.pop() {
            pending.extend(Arc::into_inner(part).iter_mut().flat_map(Node::take_parts));
        }
    }
}

impl Node {
    fn take_parts(&mut self) -> Vec<Predicate> {
        match self {
            Self::And(parts) | Self::Or(parts) => mem::take(parts),
            Self::Not(inner) | Self::Labelled(_, inner) => {
                vec![mem::replace(inner, Predicate::constant(None))]
            }
            _ => Vec::new(),
        }
    }
}

pub(crate) enum Condition {
    Compare(Comparison, Value),
    InList(Vec<Value>),
    InArray(ArrayRef),
    Like(String),
    Regex(String),
    IsNull,
    /// A test of the column [`Predicate::ELEMENT`], which holds what a map or an array has at a key.
    Element(Value, Predicate),
    ContainsAny(Vec<Value>),
    InAddressRanges(Arc<AddressRanges>),
}

impl Predicate {
    /// The name by which the test of [`Predicate::element`] knows the element.
    #[doc(hidden)]
    pub const ELEMENT: &str = "element";

    fn new(node: Node) -> Self {
        Self(Arc::new(node))
    }

    fn leaf(column: impl Into<ColumnPath>, condition: Condition) -> Self {
        Self::new(Node::Leaf(column.into(), condition))
    }

    /// True, false or (`None`) null for every row.
    pub fn constant(value: Option<bool>) -> Self {
        Self::new(Node::Constant(value))
    }

    /// `column <comparison> value`.
    pub fn compare(column: impl Into<ColumnPath>, comparison: Comparison, value: impl Into<Value>) -> Self {
        Self::leaf(column, Condition::Compare(comparison, value.into()))
    }

    /// `column IN (values)`. A null among the values makes every other row null, as in SQL.
    pub fn in_list(
        column: impl Into<ColumnPath>,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        Self::leaf(column, Condition::InList(values.into_iter().map(Into::into).collect()))
    }

    /// [`Predicate::in_list`] for long lists, with the values in an Arrow array of any primitive
    /// type. They are never shown in plans or errors.
    pub fn in_array(column: impl Into<ColumnPath>, values: ArrayRef) -> Self {
        Self::leaf(column, Condition::InArray(values))
    }

    /// `column LIKE pattern`: `%` is any text, `_` any one character, and a backslash makes the
    /// next character literal. A binary value that is not UTF-8 is matched byte by byte, and only
    /// by a pattern without `_`.
    pub fn like(column: impl Into<ColumnPath>, pattern: impl Into<String>) -> Self {
        Self::leaf(column, Condition::Like(pattern.into()))
    }

    /// True where `pattern`, in the `regex` crate's syntax, matches anywhere in the string.
    pub fn regex(column: impl Into<ColumnPath>, pattern: impl Into<String>) -> Self {
        Self::leaf(column, Condition::Regex(pattern.into()))
    }

    /// `column IS NULL`, for a column of any type.
    pub fn is_null(column: impl Into<ColumnPath>) -> Self {
        Self::leaf(column, Condition::IsNull)
    }

    /// `test` of `column[key]`: a map's value, or an array's element counted from 1 or back from -1.
    /// It is null where there is none.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn element(column: impl Into<ColumnPath>, key: Value, test: Predicate) -> Self {
        Self::leaf(column, Condition::Element(key, test))
    }

    /// Whether an array holds one of `values`. Only a null array gives null.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn contains_any(column: impl Into<ColumnPath>, values: Vec<Value>) -> Self {
        Self::leaf(column, Condition::ContainsAny(values))
    }

    /// Whether a string, or a binary of 4 or 16 bytes, is an IP address in one of `ranges`.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn in_address_ranges(column: impl Into<ColumnPath>, ranges: Arc<AddressRanges>) -> Self {
        Self::leaf(column, Condition::InAddressRanges(ranges))
    }

    /// The same filter as one conjunct, which plans show as `label`.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    #[must_use]
    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self::new(Node::Labelled(label.into(), self))
    }

    /// All of `parts`; true if there are none.
    pub fn and(parts: impl IntoIterator<Item = Predicate>) -> Self {
        Self::new(Node::And(parts.into_iter().collect()))
    }

    /// Any of `parts`; false if there are none.
    pub fn or(parts: impl IntoIterator<Item = Predicate>) -> Self {
        Self::new(Node::Or(parts.into_iter().collect()))
    }

    /// A filter that only `function` understands. It gets one array for each of `columns` and the
    /// number of rows, and returns a mask of that length. `label` stands for it in plans.
    ///
    /// Opaque conjuncts run after all others, in the order given, and see only the rows that are
    /// still undecided, so an earlier conjunct can guard one that would fail. Each result must
    /// depend on its row's values alone: rows that have the same string may be asked about only once.
    /// The function runs on the scan's threads; [`Scan::step`](crate::Scan::step) is the way to filter
    /// on the caller's.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use orcsieve::{OrcWriter, WriterOptions, arrow::array::{ArrayRef, RecordBatch, StringArray}};
    /// # let addresses: ArrayRef = Arc::new(StringArray::from(vec!["97.134.0.1", "10.0.0.1"]));
    /// # let rows = RecordBatch::try_from_iter([("ip", addresses)])?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("flows.orc");
    /// # let mut writer = OrcWriter::new(std::fs::File::create(&path)?, rows.schema(), &WriterOptions::default())?;
    /// # writer.write(&rows)?;
    /// # writer.finish()?;
    /// use orcsieve::arrow::array::{AsArray, BooleanArray};
    /// use orcsieve::{OrcFile, Predicate, ScanOptions};
    ///
    /// let is_private = Predicate::opaque("is_private(ip)", ["ip"], |columns, _| {
    ///     let test = |ip: &str| ip.parse().is_ok_and(|ip: std::net::Ipv4Addr| ip.is_private());
    ///     Ok(BooleanArray::from_unary(columns[0].as_string::<i32>(), test))
    /// });
    /// let scan = OrcFile::open_path(&path)?.scan(&ScanOptions::default().with_filter(is_private))?;
    /// let batches = scan.collect::<Result<Vec<_>, _>>()?;
    /// assert_eq!(batches[0]["ip"].as_string::<i32>().value(0), "10.0.0.1");
    /// # Ok::<(), orcsieve::Error>(())
    /// ```
    pub fn opaque(
        label: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<ColumnPath>>,
        function: impl Fn(&[ArrayRef], usize) -> Result<BooleanArray> + Send + Sync + 'static,
    ) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self::new(Node::Opaque { label: label.into(), columns, function: Arc::new(function) })
    }
}

impl std::ops::Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(Node::Not(self))
    }
}
