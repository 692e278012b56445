//! Regions, blocks and their arguments.

use ptxir_core::definition::{OpDef, RegionShape};
use ptxir_core::{
    Attr, Block, Diagnostic, InsertPoint, Location, NESTING_LIMIT, OpState, Region, Result, Trait, Type, Value,
};

use super::lexer::Kind;
use super::{OpParser, Operand, Operands};
use crate::Delimiter;

/// An argument of the entry block of a region that is yet to be read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// Its name.
    pub name: Operand,
    /// Its type.
    pub ty: Type,
    /// The dictionary after the type.
    pub attrs: Option<Attr>,
    /// Where it came from, if not from where its name stands.
    pub location: Option<Location>,
}

impl Argument {
    /// An argument without attributes.
    pub fn new(name: Operand, ty: Type) -> Self {
        Self { name, ty, attrs: None, location: None }
    }
}

impl OpParser<'_> {
    /// `%a: i32 {attrs} loc(...)`; the dictionary only if `with_attrs`.
    pub fn argument(&mut self, with_attrs: bool) -> Result<Argument> {
        let (position, name) = (self.here(), self.argument_name()?);
        let ty = self.colon_type()?;
        let attrs = if with_attrs { self.optional_dictionary()? } else { None };
        Ok(Argument { name, ty, attrs, location: self.optional_location()?.or(Some(position)) })
    }

    /// `%i loc(...)`, of a type that the text does not give.
    pub fn argument_of(&mut self, ty: Type) -> Result<Argument> {
        let (position, name) = (self.here(), self.argument_name()?);
        Ok(Argument { name, ty, attrs: None, location: self.optional_location()?.or(Some(position)) })
    }

    fn argument_name(&mut self) -> Result<Operand> {
        let name = self.value_name()?;
        if self.kind == Kind::HashName {
            Err(self.fail("result number not allowed in argument list"))
        } else {
            Ok(name)
        }
    }

    /// Comma-separated typed arguments, perhaps none.
    pub fn arguments(&mut self, delimiter: Delimiter, with_attrs: bool) -> Result<Vec<Argument>> {
        if delimiter == Delimiter::None && !self.at_operand() {
            return Ok(Vec::new());
        }
        self.list(delimiter, |parser| parser.argument(with_attrs))
    }

    /// `(%a = %x, %b = %y)`. The arguments have type `none` until the caller sets it.
    pub fn assignments(&mut self) -> Result<(Vec<Argument>, Operands)> {
        self.collect(Delimiter::Paren, |parser| {
            let argument = parser.argument_of(Type::NONE)?;
            parser.expect("=")?;
            Ok((argument, parser.operand()?))
        })
    }

    /// `{ ... }`, appended to the op's regions. With `arguments`, the entry block has those and no label.
    ///
    /// If the op declares a `terminator` and the last block lacks one, it is added. `{}` gets a block if the op's
    /// declaration needs one.
    pub fn region(&mut self, state: &mut OpState, arguments: &[Argument]) -> Result<Region> {
        let region = self.plain_region(arguments)?;
        if let Some(def) = self.context.op_def(state.name) {
            self.complete_region(def, state, region);
        }
        Ok(region)
    }

    /// Appends a region without blocks to the op's.
    pub fn empty_region(&mut self, state: &mut OpState) -> Region {
        let region = self.ir.new_region();
        state.regions.push(region);
        region
    }

    /// Adds what a custom form may leave out, and gives the region to the op.
    fn complete_region(&mut self, def: &OpDef, state: &mut OpState, region: Region) {
        let shape = def.region(state.regions.len()).map(|declared| declared.shape);
        state.regions.push(region);
        let needs_block = def.terminator.is_some() || matches!(shape, Some(RegionShape::Block | RegionShape::Graph));
        let last = self.ir.blocks(region).last();
        let Some(block) = last.or_else(|| needs_block.then(|| self.ir.add_block(region, &[]))) else { return };
        let Some(name) = def.terminator.and_then(|name| self.context.registry().find_op(name)) else { return };
        if self.ir.last_op(block).is_some_and(|last| self.ir.has_trait(last, Trait::Terminator)) {
            return;
        }
        let mut terminator = OpState::new(self.context, name, state.location);
        let def = self.context.op_def(name).expect("the op was found in the registry");
        for _ in def.regions.iter().filter(|declared| !declared.variadic) {
            let inner = self.ir.new_region();
            self.complete_region(def, &mut terminator, inner);
        }
        let terminator = self.ir.new_op(&terminator);
        self.ir.move_op(terminator, InsertPoint::End(block));
    }

    /// `{ ... }` exactly as it is written, for the caller to give to the op.
    pub fn plain_region(&mut self, arguments: &[Argument]) -> Result<Region> {
        if self.region_depth > NESTING_LIMIT {
            return Err(self.too_deep(self.start));
        }
        self.expect_in("{", " to begin a region")?;
        let region = self.ir.new_region();
        if arguments.is_empty() && self.eat("}") {
            return Ok(region);
        }
        let (outer_blocks, scope) = (std::mem::take(&mut self.blocks), self.scopes.open());
        self.region_depth += 1;
        let mut block = self.entry(region, arguments)?;
        while !self.eat("}") {
            if self.kind == Kind::BlockName {
                block = self.label(region)?;
            } else {
                self.operation(block)?;
            }
        }
        self.check_blocks_are_defined()?;
        self.region_depth -= 1;
        self.scopes.close(scope);
        self.blocks = outer_blocks;
        Ok(region)
    }

    fn entry(&mut self, region: Region, arguments: &[Argument]) -> Result<Block> {
        if self.kind == Kind::BlockName {
            return match arguments {
                [] => self.label(region),
                _ => Err(self.fail("invalid block name in region with named arguments")),
            };
        }
        let block = self.ir.add_block(region, &[]);
        arguments.iter().try_for_each(|&argument| self.define_argument(block, argument))?;
        Ok(block)
    }

    /// `^name(%a: i32):`
    fn label(&mut self, region: Region) -> Result<Block> {
        let (start, name, block) = (self.start, self.token, self.successor()?);
        if self.ir.block_region(block).is_some() {
            return Err(self.fail_at(start, format_args!("redefinition of block '{name}'")));
        }
        self.ir.append_block(region, block);
        self.each(Delimiter::OptionalParen, |parser| {
            let argument = parser.argument(false)?;
            parser.define_argument(block, argument)
        })?;
        self.expect_in(":", " after block name")?;
        Ok(block)
    }

    fn define_argument(&mut self, block: Block, argument: Argument) -> Result<()> {
        let location = argument.location.unwrap_or_else(|| self.locate(argument.name.start));
        let value = self.ir.add_argument(block, argument.ty, location);
        self.define(argument.name, value, 1)
    }

    /// `^bb1`
    pub fn successor(&mut self) -> Result<Block> {
        let name = self.take(Kind::BlockName).ok_or_else(|| self.expected("block name"))?;
        Ok(self.blocks.get_or_define(name, || self.ir.new_block()).1)
    }

    /// `^bb1` or `^bb1(%a : i32)`
    pub fn successor_with_operands(&mut self) -> Result<(Block, Vec<Value>)> {
        let block = self.successor()?;
        if !self.eat("(") || self.eat(")") {
            return Ok((block, Vec::new()));
        }
        let (operands, types) = (self.operands(Delimiter::None)?, self.colon_types()?);
        self.check_type_count(&operands, types.len())?;
        let values = operands.into_iter().zip(types).map(|(operand, ty)| self.resolve(operand, ty));
        let values = values.collect::<Result<_>>()?;
        self.expect(")")?;
        Ok((block, values))
    }

    pub(super) fn check_blocks_are_defined(&self) -> Result<()> {
        match self.blocks.all().iter().find(|(_, block)| self.ir.block_region(*block).is_none()) {
            Some((name, _)) => Err(Diagnostic::error(self.locate_name(name), "reference to an undefined block")),
            None => Ok(()),
        }
    }
}
