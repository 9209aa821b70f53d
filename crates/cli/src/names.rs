//! The names of columns as people type them.

/// `typed` without the spaces and SQL quotes around it, unless a column has those.
pub fn bare(typed: &str, is_column: impl FnOnce(&str) -> bool) -> &str {
    let name = typed.trim().trim_matches(['`', '"']);
    if name != typed && is_column(typed) { typed } else { name }
}
