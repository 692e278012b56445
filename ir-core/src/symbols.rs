//! Ops that have names, and finding them.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Attr, AttrKind, Ident, Ir, Op, Trait, View};

/// Who may refer to a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Anyone, even from outside the IR.
    Public,
    /// Only ops in its own symbol table.
    Private,
    /// Only ops in the IR.
    Nested,
}

impl Ir {
    /// The op's `sym_name`.
    pub fn symbol_name(&self, op: impl View) -> Option<&str> {
        self.attr(op, "sym_name")?.as_str(self)
    }

    /// The op's `sym_visibility`.
    pub fn visibility(&self, op: impl View) -> Visibility {
        match self.attr(op, "sym_visibility").and_then(|attr| attr.as_str(self)) {
            Some("private") => Visibility::Private,
            Some("nested") => Visibility::Nested,
            _ => Visibility::Public,
        }
    }

    /// The closest op around this one that is a symbol table.
    pub fn enclosing_symbol_table(&self, op: Op) -> Option<Op> {
        self.ancestors(op).skip(1).find(|&outer| self.has_trait(outer, Trait::SymbolTable))
    }
}

/// The symbols directly inside one op, as they were when it was built.
#[derive(Debug, Default)]
pub struct SymbolTable {
    /// Each with the hash of its name, and its name. The context's table of names is locked and large, so it is not asked.
    symbols: HashTable<(u64, Attr, Op)>,
    /// The last suffix given to each base name, so that many clashes stay cheap.
    suffixes: FxHashMap<Ident, usize>,
}

impl SymbolTable {
    /// Indexes the symbols in `table`.
    pub fn new(ir: &Ir, table: impl View) -> Self {
        let mut symbols = Self::default();
        ir.children(table).for_each(|op| symbols.list(ir, op));
        symbols
    }

    fn list(&mut self, ir: &Ir, op: Op) {
        let Some((attr, name)) = ir.attr(op, "sym_name").and_then(|attr| Some((attr, attr.as_str(ir)?))) else {
            return;
        };
        let hash = FxBuildHasher.hash_one(name);
        let is_same = |entry: &(u64, Attr, Op)| entry.0 == hash && entry.1.as_str(ir) == Some(name);
        self.symbols.entry(hash, is_same, |entry| entry.0).insert((hash, attr, op));
    }

    /// The symbol with this name, unless it was erased since.
    pub fn get(&self, ir: &Ir, name: &str) -> Option<Op> {
        let hash = FxBuildHasher.hash_one(name);
        let &(.., op) = self.symbols.find(hash, |entry| entry.0 == hash && entry.1.as_str(ir) == Some(name))?;
        ir.is_live(op).then_some(op)
    }

    /// Lists a new symbol, after renaming it to the first free of `name`, `name_1`, ... Returns that name.
    pub fn insert(&mut self, ir: &mut Ir, symbol: impl View) -> String {
        let base = ir.symbol_name(symbol).expect("only an op with a sym_name is a symbol").to_owned();
        let mut name = base.clone();
        while self.get(ir, &name).is_some_and(|other| other != symbol.op()) {
            let suffix = self.suffixes.entry(ir.ident(&base)).or_default();
            *suffix += 1;
            name = format!("{base}_{suffix}");
        }
        ir.set_attr(symbol, "sym_name", Some(ir.string_attr(&name)));
        self.list(ir, symbol.op());
        name
    }
}

/// Symbol tables, each built when it is first needed.
#[derive(Debug, Default)]
pub struct SymbolTables(FxHashMap<Op, SymbolTable>);

impl SymbolTables {
    /// The symbol with this name in the closest table around `user`.
    pub fn lookup(&mut self, ir: &Ir, user: Op, name: &str) -> Option<Op> {
        self.lookup_in(ir, ir.enclosing_symbol_table(user)?, name)
    }

    /// The symbol that a reference such as `@a::@b` names, seen from `user`.
    pub fn resolve(&mut self, ir: &Ir, user: Op, reference: Attr) -> Option<Op> {
        let AttrKind::SymbolRef { root, nested } = reference.kind(ir) else { return None };
        let root = self.lookup(ir, user, root.as_str(ir))?;
        nested.iter().try_fold(root, |table, name| self.lookup_in(ir, table, name.as_str(ir)))
    }

    fn lookup_in(&mut self, ir: &Ir, table: Op, name: &str) -> Option<Op> {
        self.0.entry(table).or_insert_with(|| SymbolTable::new(ir, table)).get(ir, name)
    }
}
