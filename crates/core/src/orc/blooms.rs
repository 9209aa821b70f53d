//! Which columns a file's writer was told to make bloom filters for.

use crate::{
    ColumnPath, OrcFile, Result,
    orc::format::{
        Tail,
        proto::{StreamKind, TypeKind},
    },
    schema::top_columns,
};

/// The bloom filters of a file.
#[derive(Default)]
pub(crate) struct BloomSettings {
    /// Top-level columns and fields of structs.
    pub columns: Vec<ColumnPath>,
    /// How many hash functions the filters use, if that can be read.
    pub hash_functions: Option<u32>,
}

impl OrcFile {
    /// The bloom filters of the first stripe. A writer makes the same ones for all.
    pub(crate) fn bloom_settings(&self) -> Result<BloomSettings> {
        let mut settings = BloomSettings::default();
        let Some(stripe) = self.stripes().next().transpose()? else { return Ok(settings) };
        let mut named = Vec::new();
        for (name, id) in top_columns(&self.tail) {
            collect_named(&self.tail, vec![name], id, &mut named);
        }
        for (path, id) in named {
            let kinds = [StreamKind::BloomFilter, StreamKind::BloomFilterUtf8];
            if kinds.into_iter().all(|kind| stripe.stream(id, kind).is_empty()) {
                continue;
            }
            settings.columns.push(path);
            if settings.hash_functions.is_none() && stripe.has_bloom_filters(id) {
                let filters = stripe.fetch_bloom_filters(&[id])?.into_iter().flatten().flatten();
                settings.hash_functions = filters.filter_map(|filter| filter.num_hash_functions).max();
            }
        }
        Ok(settings)
    }
}

/// Adds column `id`, or if it is a struct the fields inside it, to `named`.
fn collect_named(tail: &Tail, path: Vec<&str>, id: usize, named: &mut Vec<(ColumnPath, usize)>) {
    let column = &tail.columns[id];
    if column.kind != TypeKind::Struct {
        named.push((ColumnPath::new(path), id));
        return;
    }
    for (name, child) in column.names.iter().zip(&column.children) {
        collect_named(tail, [&path[..], &[name.as_str()]].concat(), *child, named);
    }
}
