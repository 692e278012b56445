//! Names, which are local to the braces that they are declared in.

use rustc_hash::FxHashMap;

use crate::syntax::{Result, problem};
use crate::types::{Space, Type};

const MAX_NESTING: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    /// A register, identified by the offset of its declaration and its number within `%r<N>`.
    Register {
        declared_at: usize,
        number: u64,
        ty: Type,
    },
    Variable(usize, Space),
    Frame {
        offset: usize,
        size: usize,
    },
    Function(usize),
}

#[derive(Default)]
struct Scope<'a> {
    symbols: FxHashMap<&'a str, Symbol>,
    /// Declarations of the form `%r<N>` by prefix: their offset, `N` and type.
    ranges: FxHashMap<&'a str, (usize, u64, Type)>,
}

pub(super) struct Scopes<'a> {
    module: Scope<'a>,
    nested: Vec<Scope<'a>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new() -> Self {
        Self { module: Scope::default(), nested: Vec::new() }
    }

    pub(super) fn open(&mut self, at: usize) -> Result<()> {
        if self.nested.len() == MAX_NESTING {
            return problem(at, format!("braces nest more than {MAX_NESTING} deep"));
        }
        self.nested.push(Scope::default());
        Ok(())
    }

    pub(super) fn close(&mut self) {
        self.nested.pop();
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.nested.last_mut().unwrap_or(&mut self.module)
    }

    pub(super) fn declare(&mut self, at: usize, name: &'a str, symbol: Symbol) -> Result<()> {
        match self.innermost().symbols.insert(name, symbol) {
            Some(_) => problem(at, format!("`{name}` is declared twice")),
            None => Ok(()),
        }
    }

    pub(super) fn declare_range(&mut self, at: usize, prefix: &'a str, count: u64, ty: Type) -> Result<()> {
        match self.innermost().ranges.insert(prefix, (at, count, ty)) {
            Some(_) => problem(at, format!("`{prefix}<N>` is declared twice")),
            None => Ok(()),
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<Symbol> {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = name[prefix.len()..].parse::<u64>().ok();
        self.nested.iter().rev().chain([&self.module]).find_map(|scope| {
            scope.symbols.get(name).copied().or_else(|| {
                let &(declared_at, count, ty) = scope.ranges.get(prefix)?;
                Some(Symbol::Register { declared_at, number: number.filter(|&number| number < count)?, ty })
            })
        })
    }
}
