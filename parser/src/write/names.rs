//! Gives values and blocks the names that MLIR gives them.
//!
//! A region's values are numbered before those of the regions inside it. In custom forms, sibling regions then start
//! from the same number; in generic form no number repeats, and the last region comes first.

use std::fmt::Write;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use ptxir_core::{Block, Ir, Op, Region, Value};
use rustc_hash::FxBuildHasher;

use crate::{ArgumentNames, ResultNames};

#[derive(Default)]
pub(super) struct Names {
    /// All names, each as a use spells it: `%0`, `%1#2`, `%cst_0`.
    text: String,
    /// Where each value's name is in `text`.
    values: Vec<(u32, u32)>,
    blocks: Vec<Option<u32>>,
}

impl Names {
    pub(super) fn new(ir: &Ir, root: Op, generic: bool) -> Self {
        let names = Self { values: vec![(0, 0); ir.value_capacity()], ..Self::default() };
        let mut namer = Namer {
            ir,
            generic,
            names,
            next: Counters::default(),
            taken: HashTable::new(),
            order: Vec::new(),
            hint: String::new(),
        };
        namer.results(root);
        let mut pending: Vec<_> =
            ir.regions(root).iter().map(|&region| (region, namer.next, namer.order.len())).collect();
        let mut inner = Vec::new();
        while let Some((region, counters, visible)) = pending.pop() {
            if !generic {
                namer.next = counters;
                namer.forget_from(visible);
            }
            namer.region(region, &mut inner);
            pending.extend(inner.drain(..).map(|region| (region, namer.next, namer.order.len())));
        }
        namer.names
    }

    #[inline]
    pub(super) fn value(&self, value: Value) -> &str {
        match self.values.get(value.index()) {
            Some(&(start, end)) if end > 0 => &self.text[start as usize..end as usize],
            _ => "<<UNKNOWN SSA VALUE>>",
        }
    }

    /// The block's position in its region.
    pub(super) fn block(&self, block: Block) -> Option<u32> {
        *self.blocks.get(block.index())?
    }
}

#[derive(Clone, Copy, Default)]
struct Counters {
    value: u32,
    argument: u32,
    conflict: u32,
}

struct Namer<'a> {
    ir: &'a Ir,
    generic: bool,
    names: Names,
    next: Counters,
    /// The chosen names that are visible, as places in the text, and the order in which they were taken.
    taken: HashTable<Range<usize>>,
    order: Vec<Range<usize>>,
    hint: String,
}

impl Namer<'_> {
    fn region(&mut self, region: Region, inner: &mut Vec<Region>) {
        let ir = self.ir;
        let owner = ir.region_owner(region).filter(|_| !self.generic);
        let hints = owner.and_then(|owner| Some((owner, ir.interface::<ArgumentNames>(owner)?)));
        for (position, block) in ir.blocks(region).enumerate() {
            if self.names.blocks.len() <= block.index() {
                self.names.blocks.resize(block.index() + 1, None);
            }
            self.names.blocks[block.index()] = Some(position as u32);
            for (index, &argument) in ir.arguments(block).iter().enumerate() {
                self.hint.clear();
                if let Some((owner, hints)) = hints.filter(|_| position == 0) {
                    hints.0(owner, ir, argument, index, &mut self.hint);
                }
                let start = self.new_name(position == 0);
                self.assign(argument, start);
            }
            for op in ir.ops(block) {
                self.results(op);
                inner.extend_from_slice(ir.regions(op));
            }
        }
    }

    /// A result with a name of its own starts a group, which the results without one join.
    fn results(&mut self, op: Op) {
        let (ir, results) = (self.ir, self.ir.results(op));
        let hints = if self.generic || results.is_empty() { None } else { ir.interface::<ResultNames>(op) };
        let mut group = (0, 0..0);
        for (index, result) in results.enumerate() {
            self.hint.clear();
            if let Some(hints) = hints {
                hints.0(op, ir, index, &mut self.hint);
            }
            if index == 0 || !self.hint.is_empty() {
                let start = self.new_name(false);
                self.assign(result, start);
                group = (index, start..self.names.text.len());
                continue;
            }
            let (first, name) = group.clone();
            if index == first + 1 {
                self.names.text.push_str("#0");
                self.assign(ir.result(op, first), name.start);
            }
            let start = self.names.text.len();
            self.names.text.extend_from_within(name);
            self.push_numbered("#", (index - first) as u32);
            self.assign(result, start);
        }
    }

    /// Gives a value the text from `start` on.
    fn assign(&mut self, value: Value, start: usize) {
        self.names.values[value.index()] = (start as u32, self.names.text.len() as u32);
    }

    fn push_numbered(&mut self, prefix: &str, number: u32) {
        self.names.text.push_str(prefix);
        self.names.text.push_str(itoa::Buffer::new().format(number));
    }

    /// Appends a name made from the hint, or else the next number, and returns where it starts.
    fn new_name(&mut self, is_entry_argument: bool) -> usize {
        let start = self.names.text.len();
        if !self.hint.is_empty() {
            self.push_hint();
            self.make_unique(start);
        } else if is_entry_argument {
            self.push_numbered("%arg", self.next.argument);
            self.next.argument += 1;
        } else {
            self.push_numbered("%", self.next.value);
            self.next.value += 1;
        }
        start
    }

    fn push_hint(&mut self) {
        let text = &mut self.names.text;
        let is_number = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
        // A hint must not look like a name that the counters give.
        text.push_str(if is_number(&self.hint) || self.hint.strip_prefix("arg").is_some_and(is_number) {
            "%_"
        } else {
            "%"
        });
        for byte in self.hint.bytes() {
            match byte {
                b' ' => text.push('_'),
                _ if byte.is_ascii_alphanumeric() || b"$._-".contains(&byte) => text.push(byte.into()),
                _ => write!(text, "{byte:X}").expect("a string takes any text"),
            }
        }
    }

    fn make_unique(&mut self, start: usize) {
        let stem_end = self.names.text.len();
        loop {
            let text = &self.names.text;
            let hash = |place: &Range<usize>| FxBuildHasher.hash_one(&text[place.clone()]);
            let place = start..text.len();
            if self.taken.find(hash(&place), |other| text[other.clone()] == text[start..]).is_none() {
                self.taken.insert_unique(hash(&place), place.clone(), hash);
                self.order.push(place);
                return;
            }
            self.names.text.truncate(stem_end);
            self.push_numbered("_", self.next.conflict);
            self.next.conflict += 1;
        }
    }

    fn forget_from(&mut self, visible: usize) {
        for place in self.order.drain(visible..) {
            let hash = FxBuildHasher.hash_one(&self.names.text[place.clone()]);
            if let Ok(entry) = self.taken.find_entry(hash, |other| *other == place) {
                entry.remove();
            }
        }
    }
}
