//! Making one segment of sorted entries, and putting it in the index's folder.

use std::io::{self, BufWriter};

use super::merge::{lacking_place, merge};
use crate::{
    Error, Result,
    index::{
        catalog::Catalog,
        format::{Body, BodyWriter, CoveredFile, Place, write_footer},
        names,
    },
    storage::Entry,
};

/// Bodies that number their row groups alike: one segment, or the runs of one reading of files.
pub(in crate::index) struct Part {
    pub bodies: Vec<Body>,
    pub row_groups: u32,
    /// The files to keep. Entries in other row groups are left out.
    pub files: Vec<CoveredFile>,
}

/// Writes a new segment of `column`, which appears whole or not at all.
pub(in crate::index) fn publish(catalog: &Catalog, column: &str, mut parts: Vec<Part>) -> Result<Entry> {
    let (mut bodies, mut part_of_body) = (Vec::new(), Vec::new());
    for (number, part) in parts.iter_mut().enumerate() {
        bodies.append(&mut part.bodies);
        part_of_body.resize(bodies.len(), number);
    }
    let (files, new_places) = renumber(&parts);
    let new_place = |body: usize, place: Place| {
        let known = new_places[part_of_body[body]].get(place as usize).copied();
        known.ok_or_else(|| lacking_place(bodies[body].storage.source.name()))
    };

    let (file_system, path) =
        (&catalog.file_system, format!("{}/{}", catalog.folder(), names::new_segment(column)));
    let named = |error: Error| if error.place().file.is_some() { error } else { error.in_file(&path) };
    let write = || {
        let mut body = BodyWriter::new(BufWriter::with_capacity(1 << 20, file_system.create(&path)?));
        merge(&bodies, new_place, &mut body)?;
        write_footer(body, column, &files)?.into_inner().map_err(|error| error.into_error())?.commit()?;
        let gone =
            || io::Error::new(io::ErrorKind::NotFound, "another builder has replaced it already").into();
        file_system.file(&path)?.ok_or_else(gone)
    };
    write().map_err(named)
}

/// The files of all parts by path, and for each part the new place of each of its row groups.
fn renumber(parts: &[Part]) -> (Vec<&CoveredFile>, Vec<Vec<Option<Place>>>) {
    let mut files = Vec::new();
    for (number, part) in parts.iter().enumerate() {
        files.extend(part.files.iter().map(|file| (number, file)));
    }
    files.sort_by_key(|(_, file)| &file.path);
    let mut new_places: Vec<_> = parts.iter().map(|part| vec![None; part.row_groups as usize]).collect();
    let mut next_places = 0..;
    for &(part, file) in &files {
        for place in &mut new_places[part][file.first_place as usize..][..file.row_groups as usize] {
            *place = next_places.next();
        }
    }
    (files.into_iter().map(|(_, file)| file).collect(), new_places)
}
