//! Names for what passes make. A name is for readers, and never carries meaning.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

/// Gives each hint a name of its own. A hint that occurs once keeps its spelling; the others take, in order, the first
/// free of `x`, `x_1`, `x_2`, ...
///
/// ```
/// assert_eq!(ptxir_passes::utils::unique_names(&["x", "x", "x_1"]), ["x", "x_2", "x_1"]);
/// ```
pub fn unique_names(hints: &[impl AsRef<str>]) -> Vec<String> {
    let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
    hints.iter().for_each(|hint| *counts.entry(hint.as_ref()).or_default() += 1);
    let mut taken: FxHashSet<String> =
        counts.iter().filter(|(_, count)| **count == 1).map(|(&hint, _)| hint.to_owned()).collect();
    let mut next_suffix: FxHashMap<&str, usize> = FxHashMap::default();
    let mut names = Vec::with_capacity(hints.len());
    for hint in hints.iter().map(AsRef::as_ref) {
        let mut name = hint.to_owned();
        while counts[hint] > 1 && !taken.insert(name.clone()) {
            let suffix = next_suffix.entry(hint).or_default();
            *suffix += 1;
            name = format!("{hint}_{suffix}");
        }
        names.push(name);
    }
    names
}

/// A name of the form `base__qualifier_role_vN`. Its base has no `__`, so a name made from a made name does not grow.
///
/// ```
/// # use ptxir_passes::utils::GeneratedName;
/// let first = GeneratedName::new("main", "scope", 0).to_string();
/// assert_eq!(first, "main__scope_v0");
/// assert_eq!(GeneratedName::new(&first, "body", 2).qualified("tiled").to_string(), "main__tiled_body_v2");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeneratedName<'a> {
    base: &'a str,
    qualifier: Option<&'a str>,
    role: &'a str,
    version: usize,
}

impl<'a> GeneratedName<'a> {
    /// A name for what is made from `source`. The base is the part of `source` before any `__`, without underscores at its
    /// ends.
    pub fn new(source: &'a str, role: &'a str, version: usize) -> Self {
        let source = source.trim_start_matches('_');
        let base = source.split_once("__").map_or(source, |(base, _)| base).trim_end_matches('_');
        Self { base, qualifier: None, role, version }
    }

    /// The same name, with a word before its role.
    #[must_use]
    pub fn qualified(self, qualifier: &'a str) -> Self {
        Self { qualifier: Some(qualifier), ..self }
    }
}

impl fmt::Display for GeneratedName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}__", self.base)?;
        self.qualifier.iter().try_for_each(|qualifier| write!(f, "{qualifier}_"))?;
        write!(f, "{}_v{}", self.role, self.version)
    }
}
