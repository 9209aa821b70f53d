//! Many patterns on one column, of which any may match.
//!
//! Each `LIKE` pattern is filed under one of its literals. An automaton finds the literals in a value,
//! and only the patterns under those are tried.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use aho_corasick::{Anchored, automaton::Automaton, nfa::contiguous::NFA};
use arrow::{
    array::{Array, BinaryArray},
    buffer::BooleanBuffer,
};
use regex::bytes::{RegexSet, RegexSetBuilder};

use super::pattern::{Pattern, Place};
use crate::{Error, Result};

/// Each state of a set's automaton lists its live expressions, so a larger set outgrows its cache.
const MAX_REGEXES_PER_SET: usize = 256;
const REGEX_CACHE_BYTES: usize = 16 << 20;

pub(crate) struct PatternSet {
    pub(super) patterns: Vec<Pattern>,
    /// Each pattern is in one of these.
    searches: Vec<Search>,
}

enum Search {
    /// The pattern at this position.
    Alone(usize),
    Literals(Box<Literals>),
    Regexes(RegexSet),
}

/// For each literal, the positions of the patterns that are filed under it.
type Filed<'a> = BTreeMap<&'a [u8], Vec<usize>>;

impl PatternSet {
    pub(super) fn new(patterns: Vec<Pattern>) -> Result<Self> {
        let mut sharers: HashMap<_, usize> = HashMap::new();
        for literal in patterns.iter().flat_map(Pattern::literals) {
            *sharers.entry(literal).or_default() += 1;
        }
        let mut places: BTreeMap<Place, Filed> = BTreeMap::new();
        let (mut regexes, mut searches) = (Vec::new(), Vec::new());
        for (at, pattern) in patterns.iter().enumerate() {
            let rarest =
                pattern.literals().min_by_key(|literal| (sharers[literal], Reverse(literal.1.len())));
            match (rarest, pattern.regex_text()) {
                (Some((place, literal)), _) => {
                    places.entry(place).or_default().entry(literal).or_default().push(at);
                }
                (None, Some(regex)) => regexes.push((at, regex)),
                (None, None) => searches.push(Search::Alone(at)),
            }
        }
        for (place, filed) in places {
            if filed.len() >= min_literals(place) {
                searches.push(Search::Literals(Box::new(Literals::new(place, filed)?)));
            } else {
                searches.extend(filed.into_values().flatten().map(Search::Alone));
            }
        }
        for regexes in regexes.chunks(MAX_REGEXES_PER_SET) {
            add_regexes(regexes, &mut searches);
        }
        Ok(Self { patterns, searches })
    }

    /// The result for each row; that of a null row means nothing.
    pub(super) fn run(&self, array: &BinaryArray) -> BooleanBuffer {
        let mut matched = BooleanBuffer::new_unset(array.len());
        for search in &self.searches {
            let found = match search {
                Search::Alone(at) => self.patterns[*at].run(array),
                Search::Literals(literals) => literals.run(array, &self.patterns),
                Search::Regexes(set) => {
                    BooleanBuffer::collect_bool(array.len(), |row| set.is_match(array.value(row)))
                }
            };
            matched = &matched | &found;
        }
        matched
    }
}

/// Fewer are found sooner one by one: a prefix is one word to compare, and `memmem` takes many bytes a step.
fn min_literals(place: Place) -> usize {
    match place {
        Place::Start => 8,
        Place::Inside => 16,
        Place::End => 4,
    }
}

/// Adds the expressions, which come with their positions, in as few sets as compile.
fn add_regexes(regexes: &[(usize, &str)], searches: &mut Vec<Search>) {
    if let [(only, _)] = regexes {
        return searches.push(Search::Alone(*only));
    }
    let texts = regexes.iter().map(|(_, text)| text);
    match RegexSetBuilder::new(texts).dfa_size_limit(REGEX_CACHE_BYTES).build() {
        Ok(set) => searches.push(Search::Regexes(set)),
        // Each has compiled alone, so together they are only too large.
        Err(_) => {
            let (first, second) = regexes.split_at(regexes.len() / 2);
            add_regexes(first, searches);
            add_regexes(second, searches);
        }
    }
}

/// Literals that all have the same place in their patterns.
struct Literals {
    place: Place,
    /// Those at the end are spelled backwards.
    automaton: NFA,
    /// For each literal, the positions of its patterns.
    patterns: Vec<Vec<usize>>,
}

impl Literals {
    fn new(place: Place, filed: Filed) -> Result<Self> {
        let spelled = filed.keys().map(|literal| match place {
            Place::End => literal.iter().rev().copied().collect(),
            _ => literal.to_vec(),
        });
        let automaton = NFA::builder().prefilter(false).build(spelled).map_err(Error::limit)?;
        Ok(Self { place, automaton, patterns: filed.into_values().collect() })
    }

    fn run(&self, array: &BinaryArray, patterns: &[Pattern]) -> BooleanBuffer {
        // A long value may hold a literal many times, and its patterns are tried only once.
        let mut last_tried_rows = vec![usize::MAX; self.patterns.len()];
        BooleanBuffer::collect_bool(array.len(), |row| {
            let value = array.value(row);
            let matches = |literal: usize| {
                std::mem::replace(&mut last_tried_rows[literal], row) != row
                    && self.patterns[literal].iter().any(|&at| patterns[at].matches(value))
            };
            match self.place {
                Place::Start => self.any_found(value.iter(), Anchored::Yes, matches),
                Place::Inside => self.any_found(value.iter(), Anchored::No, matches),
                Place::End => self.any_found(value.iter().rev(), Anchored::Yes, matches),
            }
        })
    }

    /// Whether `accept` takes one of the literals in `bytes`, given its number.
    #[inline]
    fn any_found<'a>(
        &self,
        bytes: impl Iterator<Item = &'a u8>,
        anchored: Anchored,
        mut accept: impl FnMut(usize) -> bool,
    ) -> bool {
        let automaton = &self.automaton;
        // This kind of automaton has both starts.
        let Ok(mut state) = automaton.start_state(anchored) else { return false };
        for &byte in bytes {
            state = automaton.next_state(anchored, state, byte);
            if automaton.is_dead(state) {
                return false;
            }
            if automaton.is_match(state) {
                let mut found = (0..automaton.match_len(state)).map(|at| automaton.match_pattern(state, at));
                if found.any(|literal| accept(literal.as_usize())) {
                    return true;
                }
            }
        }
        false
    }
}
