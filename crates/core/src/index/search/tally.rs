//! What one search found, for a person.

use std::fmt;

#[derive(Default)]
pub(super) struct Tally {
    files: usize,
    searched: usize,
    pub too_dear: usize,
    files_with_keys: usize,
    row_groups: u64,
    row_groups_with_keys: usize,
}

impl Tally {
    pub fn of(files: usize) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn count(&mut self, row_groups_with_keys: usize, row_groups: u32) {
        self.searched += 1;
        self.files_with_keys += usize::from(row_groups_with_keys > 0);
        self.row_groups += u64::from(row_groups);
        self.row_groups_with_keys += row_groups_with_keys;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { files, searched, too_dear, files_with_keys, row_groups, row_groups_with_keys } = self;
        let uncovered = files - searched - too_dear;
        let parts = [
            (
                *searched,
                format!(
                    "keys in {row_groups_with_keys} of {row_groups} row groups, in {files_with_keys} of {searched} files"
                ),
            ),
            (
                *too_dear,
                format!("not used for {too_dear} of {files} files, as it would cost more than it saves"),
            ),
            (uncovered, format!("{uncovered} of {files} files not covered")),
        ];
        let said: Vec<_> = parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| text).collect();
        f.write_str(&if said.is_empty() { "no files".to_owned() } else { said.join("; ") })
    }
}
