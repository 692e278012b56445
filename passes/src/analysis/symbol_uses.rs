//! Which symbols an op names.

use ptxir_core::{Attr, AttrKind, Ir, Op, SymbolTable};
use rustc_hash::{FxHashMap, FxHashSet};

/// Resolves the symbol references in attributes. It assumes that no symbol is added or renamed while it lives.
#[derive(Default)]
pub(crate) struct SymbolUses {
    tables: FxHashMap<Op, SymbolTable>,
    /// The references inside each attribute that holds others.
    references: FxHashMap<Attr, Vec<Attr>>,
}

impl SymbolUses {
    /// The symbols that the op's own attributes name. For `@a::@b` those are both `a` and `b`.
    pub(crate) fn named_by(&mut self, ir: &Ir, op: Op) -> Vec<Op> {
        let mut references = Vec::new();
        for attr in ir.properties(op).iter().copied().chain([ir.discardable_dictionary(op)]).flatten() {
            match attr.kind(ir) {
                AttrKind::SymbolRef { .. } => references.push(attr),
                AttrKind::Array(_) | AttrKind::Dictionary(_) | AttrKind::Dialect { .. } | AttrKind::Distinct { .. } => {
                    references.extend(&*self.references.entry(attr).or_insert_with(|| references_inside(ir, attr)));
                }
                _ => {}
            }
        }
        references.into_iter().flat_map(|reference| self.path(ir, op, reference)).collect()
    }

    /// The symbol that a flat reference names, seen from `user`.
    pub(crate) fn resolve_flat(&mut self, ir: &Ir, user: Op, reference: Attr) -> Option<Op> {
        self.lookup(ir, ir.enclosing_symbol_table(user)?, reference.as_flat_symbol(ir)?)
    }

    fn path(&mut self, ir: &Ir, user: Op, reference: Attr) -> Vec<Op> {
        let AttrKind::SymbolRef { root, nested } = reference.kind(ir) else { return Vec::new() };
        // The attributes of the outermost table can only mean its own symbols.
        let mut table = ir.enclosing_symbol_table(user).unwrap_or(user);
        let names = std::iter::once(root).chain(nested);
        names.map_while(|name| self.lookup(ir, table, name.as_str(ir)).inspect(|&symbol| table = symbol)).collect()
    }

    fn lookup(&mut self, ir: &Ir, table: Op, name: &str) -> Option<Op> {
        self.tables.entry(table).or_insert_with(|| SymbolTable::new(ir, table)).get(ir, name)
    }
}

fn references_inside(ir: &Ir, attr: Attr) -> Vec<Attr> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![attr], FxHashSet::default());
    while let Some(attr) = pending.pop() {
        match attr.kind(ir) {
            _ if !seen.insert(attr) => {}
            AttrKind::SymbolRef { .. } => found.push(attr),
            AttrKind::Array(items) | AttrKind::Dialect { params: items, .. } => pending.extend(items),
            AttrKind::Dictionary(entries) => pending.extend(entries.iter().map(|&(_, value)| value)),
            AttrKind::Distinct { referenced, .. } => pending.push(*referenced),
            _ => {}
        }
    }
    found
}
