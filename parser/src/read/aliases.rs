//! Aliases, and the limits on nesting and size that they could otherwise get around.

use ptxir_core::{Attr, Diagnostic, NESTING_LIMIT, Result, Type};
use rustc_hash::FxHashMap;

use super::OpParser;

/// How many bytes of text the aliases inside one alias may stand for, beyond the length of the file.
const EXPANSION_LIMIT: usize = 64 << 20;

#[derive(Clone, Copy)]
pub(super) enum Aliased {
    Attr(Attr),
    Type(Type),
}

#[derive(Clone, Copy)]
struct Alias {
    meaning: Aliased,
    depth: usize,
    /// The length of its text with all aliases written out.
    size: usize,
}

#[derive(Default)]
pub(super) struct Aliases<'a> {
    /// By name, with the `#` or `!`.
    defined: FxHashMap<&'a str, Alias>,
    /// The names and offsets of the location aliases that were used before their definitions.
    pub(super) deferred: Vec<(&'a str, usize)>,
    /// How many types, attributes and locations are open.
    depth: usize,
    /// The greatest depth reached, and the size of the aliases used, since the last definition began.
    deepest: usize,
    expansion: usize,
}

impl Aliases<'_> {
    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }
}

impl<'a> OpParser<'a> {
    /// Reads something that may hold more of its kind.
    #[inline]
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.aliases.depth > NESTING_LIMIT {
            return Err(self.too_deep(self.start));
        }
        self.aliases.depth += 1;
        self.aliases.deepest = self.aliases.deepest.max(self.aliases.depth);
        let outcome = read(self);
        self.aliases.depth -= 1;
        outcome
    }

    #[cold]
    pub(super) fn too_deep(&self, offset: usize) -> Diagnostic {
        self.fail_at(offset, format_args!("nesting is deeper than the limit of {NESTING_LIMIT}"))
    }

    /// `#name = attribute` or `!name = type`
    pub(super) fn alias_definition(&mut self) -> Result<()> {
        let (start, name) = (self.start, self.advance());
        let kind = if name.starts_with('#') { "attribute" } else { "type" };
        if self.aliases.is_defined(name) {
            return Err(self.fail_at(start, format_args!("redefinition of {kind} alias id '{}'", &name[1..])));
        }
        if name.contains('.') {
            return Err(
                self.fail_at(start, format_args!("{kind} names with a '.' are reserved for dialect-defined names"))
            );
        }
        self.expect_in("=", " in alias definition")?;
        (self.aliases.deepest, self.aliases.expansion) = (0, 0);
        let meaning = if name.starts_with('#') { Aliased::Attr(self.attribute()?) } else { Aliased::Type(self.ty()?) };
        if self.aliases.expansion > EXPANSION_LIMIT + self.source.len() {
            let limit = EXPANSION_LIMIT >> 20;
            return Err(self.fail_at(start, format_args!("'{name}' expands past the limit of {limit} MiB of text")));
        }
        let size = self.aliases.expansion + (self.previous_end - start);
        self.aliases.defined.insert(name, Alias { meaning, depth: self.aliases.deepest.saturating_sub(1), size });
        Ok(())
    }

    /// What the alias used at an offset stands for.
    pub(super) fn alias(&mut self, name: &str, offset: usize) -> Result<Aliased> {
        let Some(&Alias { meaning, depth, size }) = self.aliases.defined.get(name) else {
            return Err(self.fail_at(offset, format_args!("undefined symbol alias id '{}'", &name[1..])));
        };
        let depth = self.aliases.depth + depth;
        if depth > NESTING_LIMIT + 1 {
            return Err(self.too_deep(offset));
        }
        self.aliases.deepest = self.aliases.deepest.max(depth);
        self.aliases.expansion = self.aliases.expansion.saturating_add(size);
        Ok(meaning)
    }
}
