//! The partition columns of a table: their types, the values that each folder gives them, and the
//! folders that the filter rules out.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, RecordBatch, RecordBatchOptions},
    datatypes::{DataType, Field, FieldRef, Fields, Schema},
};

use super::{Entry, TableOptions, hive::PartitionName, recorded};
use crate::{Error, Predicate, Result, names, predicate::may_match};

/// The values on the way to a folder: each one's position among the partition columns, and an
/// array of one row. The files of a folder share them.
pub(super) type Values = Arc<[(usize, ArrayRef)]>;

/// A partition's number, in the order in which they were added; `None` outside all of them.
pub(super) type PartitionId = Option<usize>;

/// A `key=value` folder, or a named path that lies in some.
pub(super) struct Partition {
    pub entry: Entry,
    pub outer: PartitionId,
    /// Outermost first, from the start of the table.
    pub names: Arc<[PartitionName]>,
}

struct Column {
    field: Field,
    /// A schema has it, so values do not change its type.
    is_given: bool,
    has_value: bool,
}

/// What a partition comes to under the columns' types.
struct Verdict {
    values: Values,
    is_ruled_out: bool,
}

/// The partitions met so far.
pub(super) struct Partitions<'a> {
    options: &'a TableOptions,
    given: Fields,
    columns: Vec<Column>,
    partitions: Vec<Partition>,
    /// One for each partition that has been judged.
    verdicts: Vec<Verdict>,
    /// The columns that `verdicts` and `filter` were made for.
    judged_as: Fields,
    filter: Option<Predicate>,
}

impl<'a> Partitions<'a> {
    pub fn new(options: &'a TableOptions) -> Self {
        Self {
            options,
            given: options.scan.schema.as_ref().map(|schema| schema.fields().clone()).unwrap_or_default(),
            columns: Vec::new(),
            partitions: Vec::new(),
            verdicts: Vec::new(),
            judged_as: Fields::empty(),
            filter: None,
        }
    }

    pub fn fields(&self) -> Fields {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    pub fn position(&self, name: &str) -> Result<Option<usize>> {
        let names = self.columns.iter().map(|column| column.field.name().as_str());
        names::find(names, name, self.options.scan.case_sensitive)
    }

    /// Adds a partition, and widens the columns to hold its values.
    pub fn add(&mut self, partition: Partition) -> Result<PartitionId> {
        for name in self.new_names(&partition) {
            self.admit(name).map_err(|error| error.at(partition.entry.path()))?;
        }
        self.partitions.push(partition);
        Ok(Some(self.partitions.len() - 1))
    }

    fn new_names<'p>(&self, partition: &'p Partition) -> &'p [PartitionName] {
        &partition.names[partition.outer.map_or(0, |outer| self.partitions[outer].names.len())..]
    }

    /// A column whose values are of different types is a string.
    fn admit(&mut self, name: &PartitionName) -> Result<()> {
        let position = match self.position(&name.key)? {
            Some(position) => position,
            None => self.add_column(&name.key)?,
        };
        let column = &mut self.columns[position];
        if let Some(spelled_as) = name.inferred_type().filter(|_| !column.is_given) {
            let agrees = !column.has_value || *column.field.data_type() == spelled_as;
            column.field.set_data_type(if agrees { spelled_as } else { DataType::Utf8 });
            column.has_value = true;
        }
        Ok(())
    }

    fn add_column(&mut self, key: &str) -> Result<usize> {
        let given_names = self.given.iter().map(|field| field.name().as_str());
        let given = names::find(given_names, key, self.options.scan.case_sensitive)?;
        let field = match given {
            Some(position) => self.given[position].as_ref().clone().with_nullable(true),
            None => Field::new(key, DataType::Utf8, true),
        };
        self.columns.push(Column { field, is_given: given.is_some(), has_value: false });
        Ok(self.columns.len() - 1)
    }

    /// Gives each column the type that the files' `records` have for it, unless some folder's name
    /// cannot have come from that type.
    pub fn take_recorded_types(&mut self, records: &[Fields]) -> Result<()> {
        let mut recorded_types = vec![Vec::new(); self.columns.len()];
        for field in records.iter().flatten() {
            if let Some(position) = self.position(field.name())? {
                recorded_types[position].push(field.data_type());
            }
        }
        let mut names = vec![Vec::new(); self.columns.len()];
        for name in self.partitions.iter().flat_map(|partition| self.new_names(partition)) {
            if let Some(position) = self.position(&name.key)? {
                names[position].push(name);
            }
        }
        for (position, column) in self.columns.iter_mut().enumerate() {
            let fits =
                |data_type: &DataType| names[position].iter().all(|name| name.is_spelled_as(data_type));
            if let Some(data_type) = recorded::types_to_try(&recorded_types[position]).into_iter().find(fits)
            {
                column.field.set_data_type(data_type);
            }
        }
        self.judge()
    }

    /// Gives every partition its values, and tries the filter on them. Call it after the last
    /// [`add`](Self::add), and before asking about a partition.
    pub fn judge(&mut self) -> Result<()> {
        let fields = self.fields();
        if fields != self.judged_as {
            if !fields.starts_with(&self.judged_as) {
                self.verdicts.clear();
            }
            let plan = self.options.partition_filter.as_ref();
            self.filter = plan.map(|plan| plan(&Schema::new(fields.clone())));
            self.judged_as = fields;
        }
        while let Some(partition) = self.partitions.get(self.verdicts.len()) {
            let verdict = self.verdict(partition).map_err(|error| error.at(partition.entry.path()))?;
            self.verdicts.push(verdict);
        }
        Ok(())
    }

    fn verdict(&self, partition: &Partition) -> Result<Verdict> {
        let mut values = self.values(partition.outer).to_vec();
        for name in self.new_names(partition) {
            let Some(position) = self.position(&name.key)? else { continue };
            if values.iter().any(|(other, _)| *other == position) {
                return Err(Error::unsupported(format!("the path has two `{}=` folders", name.key)));
            }
            values.push((position, name.to_array(self.columns[position].field.data_type())?));
        }
        let values = Values::from(values);
        let is_ruled_out = match &self.filter {
            Some(_) if self.is_ruled_out(partition.outer) => true,
            Some(filter) => {
                !may_match(filter, &row(&self.judged_as, &values)?, self.options.scan.case_sensitive)
            }
            None => false,
        };
        Ok(Verdict { values, is_ruled_out })
    }

    pub fn values(&self, partition: PartitionId) -> Values {
        partition.map(|number| self.verdicts[number].values.clone()).unwrap_or_default()
    }

    pub fn is_ruled_out(&self, partition: PartitionId) -> bool {
        partition.is_some_and(|number| self.verdicts[number].is_ruled_out)
    }

    /// The folders that are ruled out, not counting those inside them.
    pub fn folders_pruned(&self) -> u64 {
        let is_pruned = |(partition, verdict): &(&Partition, &Verdict)| {
            verdict.is_ruled_out && partition.entry.is_folder() && !self.is_ruled_out(partition.outer)
        };
        self.partitions.iter().zip(&self.verdicts).filter(is_pruned).count() as u64
    }

    /// Whether a schema gives every column its type.
    pub fn are_all_given(&self) -> bool {
        self.columns.iter().all(|column| column.is_given)
    }

    /// Whether a folder inside `partition` could change the type of a column. A path has each key once.
    pub fn could_change_inside(&self, partition: PartitionId) -> bool {
        let values = self.values(partition);
        let is_open = |position| values.iter().all(|(other, _)| *other != position);
        self.columns.iter().enumerate().any(|(position, column)| !column.is_given && is_open(position))
    }
}

/// `values` as one row, without those of `columns` that they leave open.
pub(super) fn row(columns: &[FieldRef], values: &Values) -> Result<RecordBatch> {
    let fields: Fields = values.iter().map(|(position, _)| columns[*position].clone()).collect();
    let arrays = values.iter().map(|(_, array)| array.clone()).collect();
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &one_row)?)
}
