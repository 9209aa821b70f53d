//! How to find and read the files.

use std::sync::Arc;

use orcsieve::{
    Error, Predicate, Result,
    arrow::datatypes::{Fields, Schema, SchemaRef},
    storage::{FileSystem, LocalFileSystem},
};

use crate::{Files, Format, schema::Names, text::Rounding};

type PartitionFilter = dyn Fn(&Schema) -> Predicate + Send + Sync;

/// How to find and read the files. By default they are local, and their values give the types.
#[derive(Clone)]
pub struct InputOptions {
    pub(crate) file_system: Arc<dyn FileSystem>,
    pub(crate) partition_filter: Option<Arc<PartitionFilter>>,
    format: Option<Format>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) null_words: Vec<String>,
    pub(crate) date_formats: Vec<String>,
    pub(crate) keeps_blank_rows: Option<bool>,
    pub(crate) unescapes_formulas: Option<bool>,
    pub(crate) rounding: Rounding,
    pub(crate) given_columns: Fields,
    table_columns: Fields,
}

impl Default for InputOptions {
    fn default() -> Self {
        Self {
            file_system: Arc::new(LocalFileSystem::default()),
            partition_filter: None,
            format: None,
            delimiter: None,
            null_words: Vec::new(),
            date_formats: Vec::new(),
            keeps_blank_rows: None,
            unescapes_formulas: None,
            rounding: Rounding::Refused,
            given_columns: Fields::empty(),
            table_columns: Fields::empty(),
        }
    }
}

impl InputOptions {
    /// Where the paths are looked up.
    #[must_use]
    pub fn with_file_system(self, file_system: Arc<dyn FileSystem>) -> Self {
        Self { file_system, ..self }
    }

    /// Leaves out partition folders, as [`orcsieve::TableOptions::with_partition_filter`] does.
    #[must_use]
    pub fn with_partition_filter(self, plan: impl Fn(&Schema) -> Predicate + Send + Sync + 'static) -> Self {
        Self { partition_filter: Some(Arc::new(plan)), ..self }
    }

    /// The files' format, for [`format_of`](Self::format_of). By default it is [detected](Format::detect).
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// The separator of CSV files. By default each file's first line shows it.
    #[must_use]
    pub fn with_delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Words such as `NA` that mean null in CSV, as an empty cell does. By default there are none.
    #[must_use]
    pub fn with_null_words(self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { null_words: words.into_iter().map(Into::into).collect(), ..self }
    }

    /// The forms besides ISO 8601's that dates and times have in CSV and JSON: Java's patterns, such as
    /// `dd/MM/yyyy HH:mm`, or `strftime`'s. A plain number is read so only in a column with a given type.
    #[must_use]
    pub fn with_date_formats(self, formats: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { date_formats: formats.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether a CSV row such as `,,` is a row of nulls, or is skipped. By default it is skipped in a
    /// file that `orcsieve scan` cannot have written. In any other it is kept if
    /// [`with_schema`](Self::with_schema) names every column, and is otherwise an error.
    #[must_use]
    pub fn with_blank_rows_kept(self, keep: bool) -> Self {
        Self { keeps_blank_rows: Some(keep), ..self }
    }

    /// Whether to take the `'` off a CSV cell such as `'=1+1`, where it guards against a formula. By
    /// default such a cell is an error.
    #[must_use]
    pub fn with_formulas_unescaped(self, unescape: bool) -> Self {
        Self { unescapes_formulas: Some(unescape), ..self }
    }

    /// Whether digits that a type has no room for may be rounded or dropped. By default they are an error.
    #[must_use]
    pub fn with_rounding_allowed(self, allow: bool) -> Self {
        Self { rounding: if allow { Rounding::Allowed } else { Rounding::Refused }, ..self }
    }

    /// The types of some columns, each of which the input must have. A value that does not fit its
    /// type is an error.
    #[must_use]
    pub fn with_schema(self, schema: SchemaRef) -> Self {
        Self { given_columns: schema.fields().clone(), ..self }
    }

    /// The columns of the table that the rows will join. Those that the input has take these types,
    /// unless [`with_schema`](Self::with_schema) names them. A value that does not fit is an error.
    #[must_use]
    pub fn with_table_schema(self, schema: SchemaRef) -> Self {
        Self { table_columns: schema.fields().clone(), ..self }
    }

    /// The format of `files`. Options that are for another format are refused.
    pub fn format_of(&self, files: &Files) -> Result<Format> {
        let format = self.format.map_or_else(|| Format::detect(files), Ok)?;
        let csv_flags = [
            ("--delimiter", self.delimiter.is_some()),
            ("--null", !self.null_words.is_empty()),
            ("--blank-rows", self.keeps_blank_rows.is_some()),
            ("--unescape-formulas", self.unescapes_formulas == Some(true)),
        ];
        for (flag, is_given) in csv_flags {
            if is_given && format != Format::Csv {
                return Err(Error::invalid(format!("{flag} is only for CSV input")));
            }
        }
        if !self.date_formats.is_empty() && matches!(format, Format::Orc | Format::Parquet) {
            return Err(Error::invalid(
                "--date-format is only for CSV and JSON input; use to_date in --select",
            ));
        }
        Ok(format)
    }

    /// The columns whose types do not come from their values.
    pub(crate) fn typed_columns(&self) -> Fields {
        let given = Names::of(&self.given_columns);
        let from_table = self.table_columns.iter().filter(|field| given.find(field.name()).is_none());
        self.given_columns.iter().chain(from_table).cloned().collect()
    }
}
