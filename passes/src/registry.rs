//! Passes by name.

use std::collections::BTreeMap;

use crate::pass::AnyPass;
use crate::{DeclaredPass, Pass};

/// The passes that pipeline text and command lines can name.
#[derive(Default)]
pub struct PassRegistry {
    constructors: BTreeMap<&'static str, fn() -> Box<dyn AnyPass>>,
}

impl PassRegistry {
    /// A registry without passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pass, in place of any other with its name.
    pub fn add<P: Pass + DeclaredPass + Default>(&mut self) -> &mut Self {
        self.constructors.insert(P::default().info().name, || Box::new(P::default()));
        self
    }

    /// Whether a pass has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.constructors.contains_key(name)
    }

    /// The passes' names, sorted.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.constructors.keys().copied()
    }

    /// Each pass with its default options, sorted by name.
    pub fn passes(&self) -> impl Iterator<Item = Box<dyn DeclaredPass>> {
        self.constructors.values().map(|construct| construct() as Box<dyn DeclaredPass>)
    }

    pub(crate) fn create(&self, name: &str) -> Option<Box<dyn AnyPass>> {
        self.constructors.get(name).map(|construct| construct())
    }
}
