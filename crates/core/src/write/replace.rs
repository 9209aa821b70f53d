//! Which old files a job replaces, and what goes with them.

use std::{collections::HashSet, io};

use super::{
    guards,
    journal::Journal,
    old_table::{Content, OldFile},
    places::refusal,
    prepare::Prepared,
};
use crate::{Error, ErrorKind, Result, table::hive};

pub(super) enum Replacement {
    Nothing,
    /// The files of the partitions that get rows.
    Partitions,
    /// The job works in place.
    FilesRead {
        /// Among the old table's files.
        numbers: Vec<usize>,
        /// The parts of the input that are files of the table.
        parts: Vec<usize>,
    },
}

/// The old table's ORC files in two groups.
pub(super) struct Division<'a> {
    pub replaced: Vec<&'a OldFile>,
    pub staying: Vec<&'a OldFile>,
}

impl Prepared<'_> {
    /// Divides the old files, given the partitions that get rows. Fails if the new files would not make
    /// one table with those that stay.
    pub(super) fn replaced_files(&self, written: &HashSet<&str>) -> Result<Division<'_>> {
        let table = &self.table;
        let mut is_replaced = vec![false; table.files.len()];
        match &self.replacement {
            Replacement::Nothing => {}
            Replacement::FilesRead { numbers, .. } => {
                numbers.iter().for_each(|number| is_replaced[*number] = true)
            }
            Replacement::Partitions => {
                for (file, is_replaced) in table.files.iter().zip(&mut is_replaced) {
                    if self.partitions.of(file).is_some_and(|partition| written.contains(partition)) {
                        refuse_unless_plain_data(file)?;
                        *is_replaced = true;
                    }
                }
            }
        }
        let mut division = Division { replaced: Vec::new(), staying: Vec::new() };
        for (file, is_replaced) in table.files.iter().zip(is_replaced) {
            if is_replaced {
                division.replaced.push(file);
            } else if !matches!(file.content, Content::Stray) {
                division.staying.push(file);
            }
        }
        guards::check_against_staying_files(table, &division.staying, &self.stored_columns)?;
        Ok(division)
    }

    /// Puts `files` in `journal`, with Hadoop's checksums of them and the links that they would leave broken.
    /// `part_rows` has the rows that each part of the input gave.
    pub(super) fn record_replaced(
        &self,
        files: &[&OldFile],
        part_rows: &[u64],
        journal: &mut Journal,
    ) -> Result<()> {
        journal.replaced = files.iter().map(|file| file.path.clone().into_bytes()).collect();
        journal.stamps = files.iter().map(|file| file.stamp).collect();
        let real_paths: HashSet<&str> = files.iter().map(|file| file.entry.real_path()).collect();
        let checksums: HashSet<String> =
            files.iter().map(|file| format!("{}.{}.crc", file.folder(), file.name())).collect();
        for (path, entry) in &self.table.skipped {
            let is_link_to_one = !hive::is_hidden(entry) && real_paths.contains(entry.real_path());
            if is_link_to_one || checksums.contains(path) {
                journal.replaced.push(path.clone().into_bytes());
            }
        }

        let rewritten_rows = match &self.replacement {
            Replacement::FilesRead { parts, .. } => parts.iter().map(|part| part_rows[*part]).sum(),
            _ => 0,
        };
        let replaced_rows: u64 = files.iter().map(|file| file.rows()).sum();
        journal.removed_rows = replaced_rows.checked_sub(rewritten_rows).ok_or_else(|| {
            Error::new(ErrorKind::Internal, "the job read more of the table's rows than it would replace")
        })?;
        Ok(())
    }
}

/// A job that has not read a file removes it only if it is plainly the partition's data.
fn refuse_unless_plain_data(file: &OldFile) -> Result<()> {
    let what = match file.content {
        Content::Stray => "is not an ORC file",
        _ if file.is_in_plain_folder() => "is in a folder that may be another table",
        _ => return Ok(()),
    };
    let cause = format!("refusing to overwrite a partition that holds this, which {what}");
    Err(refusal(io::ErrorKind::AlreadyExists, cause, file.entry.path()))
}
