//! The journal: what a commit is going to do, in the form that is stored.
//!
//! A file holds a first line, a protobuf message and the message's XXH3. Every later release must be
//! able to finish a journal, so fields are only ever added. Those of 0.1.0 have tags 1 to 3.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::{self, File, Metadata},
    io::Write,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Component, Path},
};

use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    places::{at, if_present},
    report::{Report, WrittenFile},
};
use crate::{Error, Result};

const MAGIC: &[u8] = b"orcsieve journal 1\n";

/// How the name of a receipt starts. It hides the file from readers.
pub(super) const RECEIPT_PREFIX: &str = "_orcsieve-receipt-";

#[derive(Message)]
pub(super) struct Journal {
    /// The same for a job and its retry, if that can be told without reading the rows.
    #[prost(bytes, optional, tag = "1")]
    pub job: Option<Vec<u8>>,
    #[prost(message, repeated, tag = "2")]
    pub files: Vec<NewFile>,
    /// Paths within the target: files of rows, and after them their checksums and the links to them.
    #[prost(bytes, repeated, tag = "3")]
    pub replaced: Vec<Vec<u8>>,
    /// What each replaced file of rows was like when the job saw it.
    #[prost(message, repeated, tag = "4")]
    pub stamps: Vec<Stamp>,
    /// The name in the target that the journal takes when the commit is done. It is empty if the job
    /// can safely run twice, and absent in 0.1.0.
    #[prost(string, optional, tag = "5")]
    pub receipt: Option<String>,
    /// A hash of each file whose rows the job adds to the table.
    #[prost(fixed64, repeated, tag = "6")]
    pub sources: Vec<u64>,
    /// The permissions of new partition folders.
    #[prost(uint32, optional, tag = "7")]
    pub folder_mode: Option<u32>,
    #[prost(uint64, tag = "8")]
    pub removed_rows: u64,
    /// A hash of the path alone of each of the `sources`.
    #[prost(fixed64, repeated, tag = "9")]
    pub source_paths: Vec<u64>,
}

#[derive(Message)]
pub(super) struct NewFile {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(uint32, tag = "2")]
    pub task: u32,
    #[prost(uint64, tag = "3")]
    pub rows: u64,
    #[prost(uint64, tag = "4")]
    pub size_bytes: u64,
}

/// What tells a file from a later one at its path.
#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct Stamp {
    #[prost(uint64, tag = "1")]
    size_bytes: u64,
    #[prost(int64, tag = "2")]
    modified_seconds: i64,
    #[prost(int64, tag = "3")]
    modified_nanos: i64,
}

impl Stamp {
    pub(super) fn of(file: &Metadata) -> Self {
        Self { size_bytes: file.len(), modified_seconds: file.mtime(), modified_nanos: file.mtime_nsec() }
    }
}

impl Journal {
    /// The journal at `path`, if there is one.
    pub(super) fn load(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = if_present(path, fs::read(path))? else { return Ok(None) };
        let journal = bytes
            .strip_prefix(MAGIC)
            .and_then(|rest| rest.split_last_chunk())
            .filter(|(body, checksum)| xxh3_64(body).to_le_bytes() == **checksum)
            .and_then(|(body, _)| Self::decode(body).ok())
            .filter(Self::stays_inside_the_target);
        let cause = "the journal of an unfinished commit is damaged or from a later release; \
                     the files that it replaces are in `old` beside it, and the new ones in `new`";
        journal.map(Some).ok_or_else(|| Error::corrupt(cause).at(path.display()))
    }

    /// Writes it so that `path` holds all of it or nothing.
    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let body = self.encode_to_vec();
        let bytes = [MAGIC, &body, &xxh3_64(&body).to_le_bytes()].concat();
        let draft = path.with_file_name("draft");
        let mut file = at(&draft, File::create(&draft))?;
        at(&draft, file.write_all(&bytes).and_then(|()| file.sync_all()))?;
        at(&draft, fs::rename(&draft, path))
    }

    fn stays_inside_the_target(&self) -> bool {
        let paths = self.new_paths().chain(self.old_paths()).chain(self.receipt.iter().map(Path::new));
        paths.flat_map(Path::components).all(|part| matches!(part, Component::Normal(_)))
    }

    pub(super) fn new_paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| Path::new(&file.path))
    }

    pub(super) fn old_paths(&self) -> impl Iterator<Item = &Path> {
        self.replaced.iter().map(|path| Path::new(OsStr::from_bytes(path)))
    }

    /// Every folder below the target that the commit changes, parents first.
    pub(super) fn folders(&self) -> BTreeSet<&Path> {
        let folders = self.new_paths().chain(self.old_paths()).flat_map(|path| path.ancestors().skip(1));
        folders.filter(|folder| !folder.as_os_str().is_empty()).collect()
    }

    /// 0.1.0 deleted the replaced files before its journal, so that its commits can only go forward.
    pub(super) fn can_be_undone(&self) -> bool {
        self.receipt.is_some()
    }

    /// The name of the receipt that the commit leaves, if it leaves one.
    pub(super) fn receipt_name(&self) -> Option<String> {
        match self.receipt.as_deref() {
            Some("") => None,
            Some(name) => Some(name.to_owned()),
            None if self.replaced.is_empty() => {
                Some(format!("{RECEIPT_PREFIX}{:016x}", xxh3_64(&self.encode_to_vec())))
            }
            None => None,
        }
    }

    pub(super) fn report(&self) -> Report {
        let written = |file: &NewFile| WrittenFile {
            path: file.path.clone(),
            task: file.task,
            rows: file.rows,
            size_bytes: file.size_bytes,
        };
        Report {
            files: self.files.iter().map(written).collect(),
            replaced_files: self.stamps.len(),
            removed_rows: self.removed_rows,
            added_columns: Vec::new(),
            spilled_bytes: 0,
            resumed: false,
            indexes_updated: 0,
            index_warning: None,
        }
    }
}
