//! Finding columns by name.

use std::{cell::OnceCell, collections::HashMap};

use arrow::datatypes::Fields;

use crate::{Error, Result};

/// The position of the field called `name`: the exact spelling, or else, unless `case_sensitive`,
/// the only field that differs from it in letter case. Several such fields are an error.
pub(crate) fn find<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    name: &str,
    case_sensitive: bool,
) -> Result<Option<usize>> {
    let exact = names.clone().position(|candidate| candidate == name);
    if exact.is_some() || case_sensitive {
        return Ok(exact);
    }
    let lower = name.to_lowercase();
    let is_alike = |candidate: &str| match candidate.is_ascii() {
        true => candidate.eq_ignore_ascii_case(&lower),
        false => candidate.to_lowercase() == lower,
    };
    only(names.enumerate().filter(|(_, candidate)| is_alike(candidate)), name)
}

fn only<'a>(mut alike: impl Iterator<Item = (usize, &'a str)>, name: &str) -> Result<Option<usize>> {
    match (alike.next(), alike.next()) {
        (Some((_, first)), Some((_, second))) => {
            Err(Error::invalid(format!("column `{name}` is ambiguous: it could be `{first}` or `{second}`")))
        }
        (found, _) => Ok(found.map(|(position, _)| position)),
    }
}

/// [`find`] for many names among the same fields, which it indexes when first asked.
pub(crate) struct Names<'a> {
    all: Vec<&'a str>,
    exact: OnceCell<HashMap<&'a str, usize>>,
    by_lower_case: OnceCell<HashMap<String, Vec<usize>>>,
}

impl<'a> Names<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { all: names.into_iter().collect(), exact: OnceCell::new(), by_lower_case: OnceCell::new() }
    }

    pub fn of(fields: &'a Fields) -> Self {
        Self::new(fields.iter().map(|field| field.name().as_str()))
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        let index = || self.all.iter().enumerate().rev().map(|(at, candidate)| (*candidate, at)).collect();
        self.exact.get_or_init(index).get(name).copied()
    }

    /// The positions of `name` in any letter case.
    pub fn alike(&self, name: &str) -> &[usize] {
        let index = self.by_lower_case.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (at, candidate) in self.all.iter().enumerate() {
                index.entry(candidate.to_lowercase()).or_default().push(at);
            }
            index
        });
        index.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, name: &str, case_sensitive: bool) -> Result<Option<usize>> {
        match self.exact(name) {
            None if !case_sensitive => only(self.alike(name).iter().map(|&at| (at, self.all[at])), name),
            exact => Ok(exact),
        }
    }
}

/// The position among `fields` of the column called `name`, in any letter case when that is
/// unambiguous. The error for an unknown name suggests the nearest one.
///
/// Not promised: it is public only for orcsieve's own crates.
#[doc(hidden)]
pub fn find_column(fields: &Fields, name: &str) -> Result<usize> {
    find(fields.iter().map(|field| field.name().as_str()), name, false)?.ok_or_else(|| unknown(fields, name))
}

/// [`find_column`] for each of `wanted`, in time that grows with their sum and not their product.
///
/// Not promised: it is public only for orcsieve's own crates.
#[doc(hidden)]
pub fn find_columns<'a>(fields: &Fields, wanted: impl IntoIterator<Item = &'a str>) -> Result<Vec<usize>> {
    let names = Names::of(fields);
    wanted.into_iter().map(|name| names.find(name, false)?.ok_or_else(|| unknown(fields, name))).collect()
}

pub(crate) fn unknown(fields: &Fields, name: &str) -> Error {
    let lower = name.to_lowercase();
    let distance = |candidate: &str| strsim::damerau_levenshtein(&candidate.to_lowercase(), &lower);
    let is_part_of = |candidate: &str| name.len() > 2 && candidate.to_lowercase().contains(&lower);
    let near = |candidate: &&String| distance(candidate) <= name.len().div_ceil(3) || is_part_of(candidate);
    match fields.iter().map(|field| field.name()).filter(near).min_by_key(|candidate| distance(candidate)) {
        Some(candidate) => Error::invalid(format!("unknown column `{name}`; did you mean `{candidate}`?")),
        None => Error::invalid(format!("unknown column `{name}`")),
    }
}

/// Hive long wrote `_col0`, `_col1` and so on in place of a table's column names.
pub(crate) fn is_placeholder(name: &str) -> bool {
    name.strip_prefix("_col").is_some_and(|number| number.parse::<u32>().is_ok())
}
