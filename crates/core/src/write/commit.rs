//! The commit: a list of renames that is made durable first, so that it can be finished after a crash.
//!
//! Every step can be repeated, and undoing takes the same steps backwards, so any state that a crash
//! leaves can be carried either way. No replaced file is deleted while the journal exists.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    journal::{Journal, Stamp},
    partitions::same_folder,
    permissions,
    places::{Places, at, if_present, is_present, refusal, sync},
};
use crate::{Error, Result};

/// What became of a commit that was found unfinished.
///
/// Not promised: it is public only for orcsieve's own crates.
#[doc(hidden)]
#[derive(Debug)]
pub enum Recovery {
    /// Its files are in place.
    Finished,
    /// This kept it from being finished, and the table is as it was before.
    Undone(Error),
}

impl std::fmt::Display for Recovery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Finished => {
                write!(f, "first finished the commit of an earlier write, which had been interrupted")
            }
            Self::Undone(cause) => write!(
                f,
                "first undid an earlier write, which had been interrupted and cannot be finished: {cause}"
            ),
        }
    }
}

/// The error for a file that is not what the job read.
pub(super) fn changed(path: impl AsRef<Path>) -> Error {
    let cause = "this file changed or was removed after the job saw it, so nothing was replaced";
    refusal(io::ErrorKind::Other, cause, path)
}

pub(super) struct Commit<'a> {
    pub journal: &'a Journal,
    pub places: &'a Places,
}

impl Commit<'_> {
    /// Makes the staged files visible. After an error the target is as it was, or the error says what
    /// is left for the next writer.
    pub(super) fn run(&self) -> Result<()> {
        let places = self.places;
        let staged = (0..self.journal.files.len()).map(|number| places.staged(number));
        sync(staged.chain(places.staging_folders()).collect())?;
        self.journal.save(&places.journal())?;
        match sync(vec![places.staging.clone()]).and_then(|()| self.publish()) {
            Ok(()) => self.conclude(),
            Err(error) if self.undo().is_ok() => Err(error),
            Err(error) => {
                Err(error.at("the next write to this folder will finish the commit, which stopped"))
            }
        }
    }

    /// Finishes a commit that was interrupted, or undoes it if that cannot be done.
    pub(super) fn recover(&self) -> Result<Recovery> {
        self.places.create_staging(None)?;
        self.check_new_files_exist()?;
        match self.publish() {
            Ok(()) => self.conclude().map(|()| Recovery::Finished),
            Err(error) if self.journal.can_be_undone() && self.undo().is_ok() => {
                self.places.clear_staging()?;
                Ok(Recovery::Undone(error))
            }
            Err(error) => Err(error),
        }
    }

    /// Another program may have taken a new file's rows elsewhere, so neither way is safe without it.
    fn check_new_files_exist(&self) -> Result<()> {
        for (number, file) in self.journal.new_paths().enumerate() {
            if !is_present(&self.places.staged(number))? && !is_present(&self.places.target.join(file))? {
                let cause = format!(
                    "the new file {} is gone; those it replaces are in place or in `old`",
                    file.display()
                );
                return Err(Error::corrupt(cause).at(self.places.staging.display()));
            }
        }
        Ok(())
    }

    fn publish(&self) -> Result<()> {
        let places = self.places;
        move_once(&places.success(), &places.success_set_aside())?;
        sync(vec![places.target.clone()])?;
        self.create_folders()?;
        for (number, file) in self.journal.old_paths().enumerate() {
            self.set_aside(number, &places.target.join(file))?;
        }
        for (number, file) in self.journal.new_paths().enumerate() {
            move_once(&places.staged(number), &places.target.join(file))?;
        }
        self.sync_folders()
    }

    fn create_folders(&self) -> Result<()> {
        // The files of one task have one name, so in one folder each would replace the last.
        let mut seen = HashMap::new();
        for folder in self.folders() {
            permissions::create_folder(&folder, self.journal.folder_mode)?;
            let made = at(&folder, fs::metadata(&folder))?;
            if let Some(other) = seen.insert((made.dev(), made.ino()), folder.clone()) {
                return Err(same_folder(&folder, &other));
            }
        }
        Ok(())
    }

    fn set_aside(&self, number: usize, file: &Path) -> Result<()> {
        let aside = self.places.set_aside(number);
        // What has the file's name by now has arrived since, and stays.
        if is_present(&aside)? {
            return Ok(());
        }
        if let Some(stamp) = self.journal.stamps.get(number) {
            let metadata = if_present(file, fs::metadata(file))?;
            if metadata.as_ref().map(Stamp::of) != Some(*stamp) {
                return Err(changed(file));
            }
        }
        move_once(file, &aside)
    }

    fn undo(&self) -> Result<()> {
        let places = self.places;
        for (number, file) in self.journal.new_paths().enumerate() {
            if !is_present(&places.staged(number))? {
                move_once(&places.target.join(file), &places.staged(number))?;
            }
        }
        for (number, file) in self.journal.old_paths().enumerate() {
            if is_present(&places.set_aside(number))? {
                move_once(&places.set_aside(number), &free_name(places.target.join(file))?)?;
            }
        }
        for folder in self.folders().iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        if is_present(&places.success_set_aside())? {
            self.mark_success()?;
        }
        self.sync_folders()?;
        at(&places.journal(), fs::remove_file(places.journal()))?;
        sync(vec![places.staging.clone()])
    }

    fn conclude(&self) -> Result<()> {
        self.mark_success().and_then(|()| self.retire_journal()).map_err(|error| {
            error.at("the new files are in place, and the next write to this folder will tidy up")
        })
    }

    /// A reader knows by the marker's new time that files moved while it listed them.
    fn mark_success(&self) -> Result<()> {
        let path = self.places.success();
        at(&path, File::create(&path).and_then(|marker| marker.set_modified(SystemTime::now())))?;
        sync(vec![self.places.target.clone()])
    }

    /// One rename ends the commit and makes the receipt, so there is no moment with neither.
    fn retire_journal(&self) -> Result<()> {
        let (places, journal) = (self.places, self.places.journal());
        match self.journal.receipt_name() {
            Some(name) => at(&journal, fs::rename(&journal, places.target.join(name)))?,
            None => at(&journal, fs::remove_file(&journal))?,
        }
        sync(vec![places.target.clone(), places.staging.clone()])?;
        places.clear_staging()
    }

    fn folders(&self) -> Vec<PathBuf> {
        self.journal.folders().into_iter().map(|folder| self.places.target.join(folder)).collect()
    }

    fn sync_folders(&self) -> Result<()> {
        sync([self.folders(), self.places.staging_folders()].concat())
    }
}

/// Moves `from` to `to`, unless that has been done.
fn move_once(from: &Path, to: &Path) -> Result<()> {
    if is_present(from)? {
        at(to, fs::rename(from, to))?;
    }
    Ok(())
}

/// `path`, or if a file has arrived there, a name beside it as Hive would choose one.
fn free_name(mut path: PathBuf) -> Result<PathBuf> {
    while is_present(&path)? {
        path.as_mut_os_string().push("_copy_1");
    }
    Ok(path)
}
