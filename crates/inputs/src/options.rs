//! How to find and read the files.

use std::sync::Arc;

use orcsieve::{
    Predicate,
    arrow::datatypes::{Field, Fields, Schema, SchemaRef},
    storage::{FileSystem, LocalFileSystem},
};

type PartitionFilter = dyn Fn(&Schema) -> Predicate + Send + Sync;

/// How to find and read the files. By default they are local, and their values give the types.
#[derive(Clone)]
pub struct InputOptions {
    pub(crate) file_system: Arc<dyn FileSystem>,
    pub(crate) partition_filter: Option<Arc<PartitionFilter>>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) given_columns: Fields,
    table_columns: Fields,
}

impl Default for InputOptions {
    fn default() -> Self {
        Self {
            file_system: Arc::new(LocalFileSystem::default()),
            partition_filter: None,
            delimiter: None,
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

    /// The separator of CSV files. By default each file's first line shows it.
    #[must_use]
    pub fn with_delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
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

    /// The columns whose types do not come from their values.
    pub(crate) fn typed_columns(&self) -> Schema {
        let is_given =
            |name: &str| self.given_columns.iter().any(|field| field.name().eq_ignore_ascii_case(name));
        let from_table = self.table_columns.iter().filter(|field| !is_given(field.name()));
        Schema::new(
            self.given_columns.iter().chain(from_table).map(|field| Field::clone(field)).collect::<Fields>(),
        )
    }
}
