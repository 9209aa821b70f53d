//! A segment: the keys of one column in some files, and a footer that says which files those are.

use std::{collections::HashMap, io::Write, sync::Arc};

use prost::Message;

use super::{
    Body, BodyWriter, Outline, Place, Section, Stamp,
    body::Roots,
    frame::{self, TRAILER_BYTES},
    messages::{self, Footer},
};
use crate::{
    Error, Result,
    sizes::to_usize,
    storage::{Entry, FileEnd, FileSystem, Meter, Storage},
};

pub(in crate::index) const MAX_FILES: usize = 1 << 18;
pub(in crate::index) const MAX_ROW_GROUPS: u64 = 1 << 24;
const MAX_FOOTER_BYTES: u64 = 256 << 20;

/// Enough for the footer of several hundred files.
const END_GUESS_BYTES: u64 = 16 << 10;

/// Where requests have latency, one more block costs less than one more request.
const MAX_GAP_BYTES: u64 = 16 << 10;

/// A file as it was when its keys were read.
#[derive(Clone)]
pub(crate) struct CoveredFile {
    /// Below the table's folder.
    pub(in crate::index) path: String,
    pub(in crate::index) stamp: Stamp,
    pub rows: u64,
    pub outline: Arc<Outline>,
    pub(in crate::index) first_place: Place,
    pub(in crate::index) row_groups: u32,
    /// What reading the column took, and so the most that the index can save a filter on it.
    pub(in crate::index) scan_bytes: u64,
}

/// A segment whose footer has been read. It holds no file open.
#[derive(Clone)]
pub(in crate::index) struct Segment {
    pub entry: Entry,
    /// In the order of their places.
    pub files: Vec<CoveredFile>,
    pub row_groups: u32,
    roots: Arc<Roots>,
    /// What came with the footer. In a small segment that is all.
    end: FileEnd,
}

impl Segment {
    /// `column` is what the segment's name says that it holds.
    pub fn open(
        file_system: &dyn FileSystem,
        entry: &Entry,
        column: &str,
        meter: &Arc<Meter>,
    ) -> Result<Self> {
        let open = || {
            let (footer, end) = read_footer(Storage::new(file_system.open(entry)?, meter.clone()))?;
            if footer.column.to_lowercase() != column.to_lowercase() {
                return Err(Error::corrupt("it holds another column than its name says"));
            }
            let (files, row_groups) = covered_files(footer.files, footer.outlines)?;
            Ok(Self {
                entry: entry.clone(),
                files,
                row_groups,
                roots: Arc::new(roots(footer.sections)?),
                end,
            })
        };
        open().map_err(|error| error.in_file(entry.path()))
    }

    pub fn body(&self, file_system: &dyn FileSystem, meter: &Arc<Meter>) -> Result<Body> {
        let mut storage = Storage::new(file_system.open(&self.entry)?, meter.clone());
        storage.end = self.end.clone();
        if !storage.policy.on_demand {
            storage.policy =
                storage.policy.with_max_gap_bytes(MAX_GAP_BYTES).with_max_waste_ratio(f64::INFINITY);
        }
        Ok(Body { storage, roots: self.roots.clone() })
    }
}

fn read_footer(mut storage: Storage) -> Result<(Footer, FileEnd)> {
    let size_bytes = storage.source.size_bytes();
    let end_start = size_bytes.saturating_sub(END_GUESS_BYTES);
    let end = storage.fetch_one(end_start..size_bytes)?;
    let footer_bytes = frame::parse_trailer(&end)?;
    let start =
        size_bytes.checked_sub(TRAILER_BYTES + footer_bytes).filter(|_| footer_bytes <= MAX_FOOTER_BYTES);
    let start = start.ok_or_else(|| Error::corrupt("it is shorter than its own footer"))?;
    storage.end = FileEnd::new(end_start, &end);

    let footer_end = start + footer_bytes;
    let pieces = storage.fetch(&[start..end_start.max(start), end_start.max(start)..footer_end])?;
    let stored = frame::unseal(&pieces.concat().into(), start)?;
    let plain_bytes = zstd::zstd_safe::get_frame_content_size(&stored).ok().flatten();
    let plain_bytes = plain_bytes.filter(|plain_bytes| *plain_bytes <= MAX_FOOTER_BYTES);
    let plain_bytes =
        plain_bytes.ok_or_else(|| Error::corrupt("its footer has no length, or is too long"))?;
    let plain = bytes::Bytes::from(frame::decompress(&stored, to_usize(plain_bytes))?);
    Ok((Footer::decode(plain).map_err(Error::corrupt)?, storage.end))
}

/// Also gives the row groups of them all.
fn covered_files(stored: Vec<messages::File>, outlines: Vec<Vec<u8>>) -> Result<(Vec<CoveredFile>, u32)> {
    if stored.len() > MAX_FILES
        || stored.iter().map(|file| u64::from(file.row_groups)).sum::<u64>() > MAX_ROW_GROUPS
    {
        return Err(Error::corrupt("it lists more files or row groups than a segment may hold"));
    }
    let outlines = outlines.into_iter().map(|outline| Outline::parse(outline).map(Arc::new));
    let outlines = outlines.collect::<Result<Vec<_>>>()?;
    let (mut files, mut next_place) = (Vec::with_capacity(stored.len()), 0);
    for file in stored {
        let outline = outlines.get(to_usize(file.outline));
        let messages::File {
            path, size_bytes, tag_hash, changed_seconds, rows, row_groups, scan_bytes, ..
        } = file;
        files.push(CoveredFile {
            path,
            stamp: Stamp { size_bytes, tag_hash, changed_seconds },
            rows,
            outline: outline.ok_or_else(|| Error::corrupt("a file has no outline"))?.clone(),
            first_place: next_place,
            row_groups,
            scan_bytes,
        });
        next_place += row_groups;
    }
    Ok((files, next_place))
}

fn roots(sections: Vec<messages::Section>) -> Result<Roots> {
    let mut roots = Roots::new();
    for stored in sections {
        if roots.insert(Section::from_code(stored.kind, stored.parameter)?, stored.root).is_some() {
            return Err(Error::corrupt("it has a section twice"));
        }
    }
    Ok(roots)
}

/// Ends a segment whose entries count places through `files`, and gives back the sink.
pub(in crate::index) fn write_footer<W: Write>(
    mut body: BodyWriter<W>,
    column: &str,
    files: &[&CoveredFile],
) -> Result<W> {
    let mut footer = Footer { column: column.to_owned(), ..Footer::default() };
    let mut outline_numbers = HashMap::new();
    for file in files {
        let outline = *outline_numbers.entry(&file.outline.stored).or_insert_with(|| {
            footer.outlines.push(file.outline.stored.clone());
            footer.outlines.len() as u64 - 1
        });
        let Stamp { size_bytes, tag_hash, changed_seconds } = file.stamp;
        let CoveredFile { rows, row_groups, scan_bytes, .. } = **file;
        let path = file.path.clone();
        footer.files.push(messages::File {
            path,
            size_bytes,
            tag_hash,
            changed_seconds,
            rows,
            row_groups,
            outline,
            scan_bytes,
        });
    }
    for (section, root) in std::mem::take(&mut body.roots) {
        let (kind, parameter) = section.code();
        footer.sections.push(messages::Section { kind, parameter, root });
    }
    let too_long = || Error::limit("the paths and columns of these files are more than one segment holds");
    if footer.encoded_len() as u64 > MAX_FOOTER_BYTES / 2 {
        return Err(too_long());
    }
    let footer_bytes = body.write_frame(frame::compress(&footer.encode_to_vec())?.into())?;
    body.sink.write_all(&frame::trailer(footer_bytes.try_into().map_err(|_| too_long())?))?;
    Ok(body.sink)
}
