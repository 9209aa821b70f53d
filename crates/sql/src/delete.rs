//! Deleting the rows that a filter finds.

use std::sync::Arc;

use datafusion_sql::sqlparser::ast::Expr;
use orcsieve::{Error, Result, ScanOptions, Table, TableOptions, write::TableInput};

use crate::SqlFilter;

impl SqlFilter {
    /// The rows for which this is not true, in the partitions of the local table `folder` in which it may be.
    /// A job that overwrites that table's partitions with them deletes the others.
    ///
    /// Not promised: it is public only for orcsieve's own crates.
    #[doc(hidden)]
    pub fn rows_to_keep(&self, folder: &str, options: &ScanOptions) -> Result<TableInput> {
        let finds = self.clone();
        let table_options = TableOptions::default()
            .with_scan_options(options.clone())
            .with_partition_filter(move |columns| finds.to_partial_predicate(columns));
        let table = Table::open([folder], &table_options)?;
        if table.columns_unknown() {
            return Err(Error::invalid("there is no table here").at(folder));
        }
        let whole = Expr::Nested(Box::new(Expr::clone(&self.syntax)));
        let keeps = Self { syntax: Arc::new(Expr::IsNotTrue(Box::new(whole))), ..self.clone() };
        let options = options.clone().with_filter(keeps.to_predicate(&table.schema())?);
        Ok(TableInput::new(table, &options).with_every_file_replaced())
    }
}
