//! The table that a job finds in its target: its files, their columns and how they were written.

use std::{
    collections::HashSet,
    fmt,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Mutex,
    time::SystemTime,
};

use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use super::{
    attributes::with_attributes_of,
    journal::Stamp,
    permissions::Access,
    places::{at, if_present, refusal},
};
use crate::{
    Error, ListedFile, Listing, OrcFile, Result, TableOptions,
    orc::format::proto::CompressionKind,
    schema::children,
    storage::{
        Entry,
        concurrent::{self, lock},
    },
    table::{hive::PartitionName, merge::MergedColumns, recorded},
};

/// What was in the target when the job began. A file that arrives later is never touched.
#[derive(Default)]
pub(super) struct OldTable {
    pub folder: PathBuf,
    pub files: Vec<OldFile>,
    /// The partition columns, typed by their folders' names. `None` where nothing shows a layout.
    pub partition_columns: Option<Fields>,
    /// Those whose types the files record, with these types.
    pub typed_partition_columns: Fields,
    /// The others, typed by their folders' names. One with only nulls has no type yet, and is in neither.
    pub spelled_partition_columns: Fields,
    /// The paths within the target of all the folders that were listed.
    pub folders: Vec<String>,
    /// Hidden files, empty ones and further paths to a file, each with its path within the target.
    pub skipped: Vec<(String, Entry)>,
}

/// A file that readers take for part of the table.
pub(super) struct OldFile {
    pub entry: Entry,
    /// Within the target.
    pub path: String,
    /// The `key=value` folders on that path.
    pub names: Vec<PartitionName>,
    pub stamp: Stamp,
    pub modified: SystemTime,
    pub access: Access,
    pub content: Content,
}

pub(super) enum Content {
    Orc {
        rows: u64,
        columns: Fields,
        /// The partition columns, where a job of ours has recorded their types.
        recorded: Fields,
        codec: CompressionKind,
    },
    /// It starts as ORC, and is damaged or still being written.
    Unreadable,
    /// Something else, such as a note.
    Stray,
}

impl OldTable {
    /// Lists `folder` as a reader would, and reads every file's tail.
    pub(super) fn survey(folder: &Path, threads: usize) -> Result<Self> {
        if !folder.is_dir() {
            return Ok(Self::default());
        }
        let name = folder.to_str();
        let name = name.ok_or_else(|| Error::unsupported("the name is not UTF-8").at(folder.display()))?;
        let listing = Listing::open([name], &TableOptions::default())?;

        // Most files have the same columns, which are then kept once.
        let schemas = Mutex::default();
        let files = concurrent::map(threads, listing.files(), |file| OldFile::read(file, folder, &schemas))?;
        let skipped = listing.skipped().iter().map(|entry| (within(folder, entry), entry.clone()));
        let mut table = Self {
            folder: folder.into(),
            files: files.into_iter().flatten().collect(),
            partition_columns: None,
            typed_partition_columns: Fields::empty(),
            spelled_partition_columns: Fields::empty(),
            folders: listing.folders().iter().map(|entry| within(folder, entry)).collect(),
            skipped: skipped.collect(),
        };
        table.partition_columns = table.deepest_names().map(|names| {
            let column = |name: &PartitionName| {
                listing.partition_columns().iter().find(|column| is_same_name(column.name(), &name.key))
            };
            names.iter().filter_map(column).cloned().collect()
        });
        let keys = table.partition_columns.iter().flatten();
        table.typed_partition_columns =
            keys.filter_map(|column| table.recorded_column(column.name())).collect();
        let is_spelled = |column: &&FieldRef| {
            table.typed_partition_columns.find(column.name()).is_none()
                && table.names_of(column.name()).any(|name| name.value.is_some())
        };
        table.spelled_partition_columns =
            table.partition_columns.iter().flatten().filter(is_spelled).cloned().collect();
        Ok(table)
    }

    /// The name of each folder of the partition column `key`.
    pub(super) fn names_of(&self, key: &str) -> impl Iterator<Item = PartitionName> {
        let names = self.folders.iter().filter_map(|folder| partition_names(folder).pop());
        names.filter(move |name| is_same_name(&name.key, key))
    }

    /// A partition column with the type that a reader takes from the files' records, if it takes one.
    fn recorded_column(&self, key: &str) -> Option<Field> {
        let records = self.files.iter().filter_map(|file| match &file.content {
            Content::Orc { recorded, .. } => recorded.iter().find(|field| is_same_name(field.name(), key)),
            _ => None,
        });
        let types: Vec<&DataType> = records.map(|field| field.data_type()).collect();
        let fits_every_folder =
            |data_type: &DataType| self.names_of(key).all(|name| name.is_spelled_as(data_type));
        let data_type = recorded::types_to_try(&types).into_iter().find(fits_every_folder)?;
        Some(Field::new(key, data_type, true))
    }

    /// The longest run of partition folders on the way to a file, or without files to a folder.
    fn deepest_names(&self) -> Option<Vec<PartitionName>> {
        let of_files = self.orc_files().map(|file| &file.names).max_by_key(|names| names.len());
        of_files.cloned().or_else(|| {
            let of_folders = self.folders.iter().map(|folder| partition_names(folder));
            of_folders.filter(|names| !names.is_empty()).max_by_key(Vec::len)
        })
    }

    pub(super) fn orc_files(&self) -> impl Iterator<Item = &OldFile> {
        self.files.iter().filter(|file| !matches!(file.content, Content::Stray))
    }

    /// The columns that `files` store, merged as a reader merges them. A partition column counts only
    /// where a file has it in both ways, as some writers leave it.
    pub(super) fn columns_of<'a>(&self, files: impl Iterator<Item = &'a OldFile>) -> Result<Fields> {
        let mut each = Vec::new();
        for file in files {
            let Content::Orc { columns, .. } = &file.content else { continue };
            let mut columns = columns.clone();
            for key in self.partition_columns.iter().flatten().map(|column| column.name()) {
                if !file.names.iter().any(|name| is_same_name(&name.key, key)) {
                    columns =
                        columns.iter().filter(|column| !is_same_name(column.name(), key)).cloned().collect();
                }
            }
            each.push((columns, file.entry.path()));
        }
        merge_columns(each)
    }
}

impl fmt::Debug for OldTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OldTable").field(&self.folder).finish()
    }
}

impl OldFile {
    /// `None` if the file has gone since it was listed.
    fn read(listed: &ListedFile, folder: &Path, schemas: &Mutex<HashSet<Fields>>) -> Result<Option<Self>> {
        let location = Path::new(listed.path());
        let metadata = fs::metadata(location).or_else(|_| fs::symlink_metadata(location));
        let Some(metadata) = if_present(location, metadata)? else { return Ok(None) };
        let path = within(folder, listed.entry());
        Ok(Some(Self {
            entry: listed.entry().clone(),
            names: partition_names(folder_of(&path)),
            path,
            stamp: Stamp::of(&metadata),
            modified: at(location, metadata.modified())?,
            access: Access::of(location, &metadata),
            content: if metadata.is_file() { Content::read(location, schemas)? } else { Content::Stray },
        }))
    }

    /// The folder within the target: empty, or ending in `/`.
    pub(super) fn folder(&self) -> &str {
        folder_of(&self.path)
    }

    pub(super) fn name(&self) -> &str {
        &self.path[self.folder().len()..]
    }

    pub(super) fn rows(&self) -> u64 {
        if let Content::Orc { rows, .. } = self.content { rows } else { 0 }
    }

    /// Whether it lies in a folder that gives no partition value. Those that Hive makes for the
    /// branches of a union do not count.
    pub(super) fn is_in_plain_folder(&self) -> bool {
        let is_plain =
            |name: &str| PartitionName::parse(name).is_none() && !name.starts_with("HIVE_UNION_SUBDIR_");
        self.folder().split_terminator('/').any(is_plain)
    }
}

impl Content {
    fn read(path: &Path, schemas: &Mutex<HashSet<Fields>>) -> Result<Self> {
        let Ok(file) = OrcFile::open_path(path) else { return Self::by_first_bytes(path) };
        file.refuse_acid().map_err(|error| error.at(path.display()))?;
        let share = |columns: &Fields| {
            let mut schemas = lock(schemas);
            schemas.insert(columns.clone());
            schemas.get(columns).unwrap_or(columns).clone()
        };
        Ok(Self::Orc {
            rows: file.rows(),
            columns: share(file.stored_schema.fields()),
            recorded: share(&recorded::columns_in(&file.tail)),
            codec: file.tail.codec.kind,
        })
    }

    fn by_first_bytes(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        match File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(Self::Stray),
            Err(error) => if_present(path, Err::<(), _>(error)).map(|_| Self::Stray),
            Ok(_) if start == b"PAR1" => {
                Err(refusal(io::ErrorKind::AlreadyExists, "the table here is Parquet", path))
            }
            Ok(_) if start.starts_with(b"ORC") => Ok(Self::Unreadable),
            Ok(_) => Ok(Self::Stray),
        }
    }
}

/// The columns of several files, each with a name for errors, merged as a reader merges them. They have
/// the attributes of any of the files.
pub(super) fn merge_columns<'a>(files: impl IntoIterator<Item = (Fields, &'a str)>) -> Result<Fields> {
    let mut files: Vec<_> = files.into_iter().collect();
    files.dedup_by(|a, b| a.0 == b.0);
    let no_partition_columns = Fields::empty();
    let mut merged = MergedColumns::new(&no_partition_columns, false);
    for (columns, name) in &files {
        merged.add(columns, name)?;
    }
    let mut row = Field::new_struct("", merged.into_fields()?, false);
    for (columns, name) in files {
        row = with_attributes_of(&row, &Field::new_struct("", columns, false))
            .map_err(|error| error.at(name))?;
    }
    Ok(children(row.data_type()).into())
}

pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    a == b || a.to_lowercase() == b.to_lowercase()
}

/// The `key=value` folders of a path.
pub(super) fn partition_names(folder: &str) -> Vec<PartitionName> {
    folder.split('/').filter_map(PartitionName::parse).collect()
}

fn folder_of(path: &str) -> &str {
    path.rfind('/').map_or("", |slash| &path[..=slash])
}

/// The path of `entry` below `folder`, from whose listing it comes. That of a folder ends in `/`.
fn within(folder: &Path, entry: &Entry) -> String {
    let inner = Path::new(entry.path()).strip_prefix(folder).unwrap_or(Path::new("")).to_string_lossy();
    if entry.is_folder() && !inner.is_empty() { format!("{inner}/") } else { inner.into_owned() }
}
