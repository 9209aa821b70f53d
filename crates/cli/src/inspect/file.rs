//! One file's layout, for a person.

use orcsieve::{FileDescription, OrcFile};

use super::{facts, value_cells};
use crate::{
    sizes::{bytes, count, percent},
    text::grid,
};

pub fn as_text(file: &OrcFile, layout: &FileDescription) -> String {
    let compression = match layout.compression.as_str() {
        "none" => "none".to_owned(),
        codec => format!("{codec}, in chunks of up to {} bytes", count(layout.compression_block_bytes)),
    };
    let row_groups = match layout.row_index_stride {
        0 => "no row index".to_owned(),
        stride => format!("{} rows each", count(stride)),
    };
    let facts = facts([
        ("file", file.name().to_owned()),
        ("size", bytes(file.size_bytes())),
        ("rows", count(file.rows())),
        ("writer", format!("{} (writer version {})", layout.writer, layout.writer_version)),
        ("format", layout.format_version.clone()),
        ("compression", compression),
        ("row groups", row_groups),
        (
            "calendar",
            if layout.hybrid_calendar { "Julian and Gregorian" } else { "proleptic Gregorian" }.to_owned(),
        ),
    ]);

    let columns = layout.columns.iter().map(|column| {
        let dictionary = match (column.dictionary_stripes, layout.stripes.len() as u64) {
            (0, _) => String::new(),
            (some, all) if some == all => "yes".to_owned(),
            (some, all) => format!("{some} of {all} stripes"),
        };
        [
            column.name.clone(),
            bytes(column.size_bytes()),
            percent(column.size_bytes(), file.size_bytes()),
            if column.bloom_filter_bytes > 0 { bytes(column.bloom_filter_bytes) } else { String::new() },
            dictionary,
            format!("{}{}", column.type_name, if column.encrypted { ", encrypted" } else { "" }),
        ]
    });
    let columns = grid(["column", "size", "share", "bloom filter", "dictionary", "type"], 1..4, columns);
    let values = layout.columns.iter().map(|column| {
        let [nulls, min, max] = value_cells(&column.values);
        [column.name.clone(), nulls, min, max]
    });
    let values = grid(["column", "nulls", "min", "max"], 1..2, values);
    let stripes = layout.stripes.iter().enumerate().map(|(number, stripe)| {
        let zone = stripe.writer_time_zone.clone().unwrap_or_default();
        [number.to_string(), count(stripe.offset), bytes(stripe.size_bytes), count(stripe.rows), zone]
    });
    let stripes = grid(["stripe", "offset", "size", "rows", "time zone"], 0..4, stripes);
    [facts, columns, values, stripes].join("\n\n")
}
