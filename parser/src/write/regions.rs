//! Regions, blocks and their arguments.

use ptxir_core::{Attr, Block, Region, Value};
use smallvec::SmallVec;

use super::OpPrinter;

/// What [`OpPrinter::region`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegionStyle {
    /// Whether the entry block's label is printed when it has arguments.
    pub entry_arguments: bool,
    /// Whether the entry block's terminator is printed.
    pub terminators: bool,
}

impl RegionStyle {
    /// Everything.
    pub const FULL: Self = Self { entry_arguments: true, terminators: true };
    /// Without the entry block's label.
    pub const BODY: Self = Self { entry_arguments: false, terminators: true };
    /// Without the entry block's label and terminator.
    pub const BARE: Self = Self { entry_arguments: false, terminators: false };
}

impl OpPrinter<'_> {
    /// `{ ... }`
    pub fn region(&mut self, region: Region, style: RegionStyle) -> &mut Self {
        self.blocks(region, style, false)
    }

    /// `label_if_empty` keeps an empty entry block apart from no block at all.
    pub(super) fn blocks(&mut self, region: Region, style: RegionStyle, label_if_empty: bool) -> &mut Self {
        let ir = self.ir;
        let dialect = ir.region_owner(region).and_then(|owner| ir.def(owner).default_dialect);
        let outer_dialect = std::mem::replace(&mut self.default_dialect, dialect.unwrap_or(""));
        self.text("{");
        for (position, block) in ir.blocks(region).enumerate() {
            let shows_arguments = style.entry_arguments && !ir.arguments(block).is_empty();
            if position > 0 || shows_arguments || (label_if_empty && ir.first_op(block).is_none()) {
                self.newline().label(block, position == 0);
            }
            let hidden = if position == 0 && !style.terminators { ir.terminator(block) } else { None };
            self.indent();
            for op in ir.ops(block).filter(|&op| Some(op) != hidden) {
                self.newline().operation(op);
            }
            self.dedent();
        }
        self.default_dialect = outer_dialect;
        self.newline().text("}")
    }

    fn label(&mut self, block: Block, is_entry: bool) {
        let ir = self.ir;
        self.successor(block);
        if !ir.arguments(block).is_empty() {
            self.text("(").list(ir.arguments(block), |printer, &value| printer.argument(value, None)).text(")");
        }
        let sources =
            ir.predecessors(block).map(|edge| ir.parent_block(edge.user).and_then(|from| self.names.block(from)));
        let mut sources: SmallVec<[_; 8]> = sources.collect();
        sources.sort_unstable();
        match sources.len() {
            0 if is_entry => self.text(":"),
            0 => self.text(":  // no predecessors"),
            1 => self.text(":  // pred: "),
            count => self.text(":  // ").number(count).text(" preds: "),
        };
        self.list(sources, Self::block_name);
    }

    fn block_name(&mut self, position: Option<u32>) -> &mut Self {
        match position {
            Some(position) => self.text("^bb").number(position),
            None => self.text("^INVALIDBLOCK"),
        }
    }

    /// `^bb1`
    pub fn successor(&mut self, block: Block) -> &mut Self {
        self.block_name(self.names.block(block))
    }

    /// `^bb1` or `^bb1(%a : i32)`
    pub fn successor_with_operands(&mut self, block: Block, values: &[Value]) -> &mut Self {
        self.successor(block);
        if values.is_empty() { self } else { self.text("(").operands_with_types(values).text(")") }
    }

    /// `%a: i32 {attrs} loc(...)`; `attrs` is a dictionary.
    pub fn argument(&mut self, value: Value, attrs: Option<Attr>) -> &mut Self {
        let ir = self.ir;
        self.operand(value).text(": ").type_of(value);
        // As in MLIR, these use the aliases that there are, and make none.
        if let Some(entries @ [_, ..]) = attrs.and_then(|attrs| attrs.as_dictionary(ir)) {
            self.text(" ").entries(entries.iter().map(|&(name, attr)| (name.as_str(ir), attr)));
        }
        self.argument_location(ir.value_location(value))
    }

    /// `%i loc(...)`
    pub fn argument_without_type(&mut self, value: Value) -> &mut Self {
        let location = self.ir.value_location(value);
        self.operand(value).argument_location(location)
    }

    /// `(%a = %x, %b = %y)`
    pub fn assignments(&mut self, arguments: &[Value], values: &[Value]) -> &mut Self {
        self.text("(").list(arguments.iter().zip(values), |printer, (&argument, &value)| {
            printer.operand(argument).text(" = ").operand(value)
        });
        self.text(")")
    }
}
