//! What a kernel does, as a key, so that equal kernels are compiled once.

use ptxir_core::{Attr, Block, Ident, Ir, Location, Trait, Type, Value, View};
use ptxir_dialects::func::Func;
use rustc_hash::FxHashMap;

/// A kernel but for its name. Values and blocks are numbered in the order in which they turn up.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Likeness(Vec<Token>);

#[derive(PartialEq, Eq, Hash)]
enum Token {
    Op(Ident),
    Attr(Option<Attr>),
    Place(Location),
    Operand(usize),
    Successor(usize),
    Definition(usize, Type),
    Region,
    /// Its number, and how many ops it has.
    Block(usize, usize),
}

impl Likeness {
    pub(super) fn of(ir: &Ir, kernel: Func) -> Self {
        let (mut values, mut blocks) = (FxHashMap::<Value, usize>::default(), FxHashMap::<Block, usize>::default());
        let mut tokens = Vec::new();
        for op in ir.walk(kernel) {
            tokens.push(Token::Op(ir.name_id(op)));
            if op != kernel.op() {
                tokens.extend(ir.properties(op).iter().map(|&attr| Token::Attr(attr)));
                tokens.push(Token::Attr(ir.discardable_dictionary(op)));
            }
            // A failed assertion reports its location, so that is part of what its kernel does.
            if ir.regions(op).is_empty() && !ir.is_effect_free(op) && !ir.has_trait(op, Trait::Terminator) {
                tokens.push(Token::Place(ir.location(op)));
            }
            tokens.extend(ir.operands(op).iter().map(|&operand| Token::Operand(number(&mut values, operand))));
            tokens.extend(ir.successors(op).iter().map(|&block| Token::Successor(number(&mut blocks, block))));
            let mut define = |value: Value| Token::Definition(number(&mut values, value), ir.ty(value));
            tokens.extend(ir.results(op).map(&mut define));
            for &region in ir.regions(op) {
                tokens.push(Token::Region);
                for block in ir.blocks(region) {
                    tokens.push(Token::Block(number(&mut blocks, block), ir.ops(block).count()));
                    tokens.extend(ir.arguments(block).iter().copied().map(&mut define));
                }
            }
        }
        Self(tokens)
    }
}

fn number<T: Eq + std::hash::Hash>(numbers: &mut FxHashMap<T, usize>, item: T) -> usize {
    let next = numbers.len();
    *numbers.entry(item).or_insert(next)
}
