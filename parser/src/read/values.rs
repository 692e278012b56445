//! Operands, and uses that come before definitions.

use ptxir_core::{DYNAMIC, Diagnostic, Location, OpState, Result, Type, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::OpParser;
use super::lexer::Kind;

use crate::Delimiter;

/// `%name` or `%name#1`, not yet resolved to a value.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub(super) start: usize,
    length: u32,
    pub(super) number: u32,
}

/// A short list of operands.
pub type Operands = SmallVec<[Operand; 4]>;

/// What a name stands for: `count` results from `first` on, or an argument.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    first: Value,
    count: u32,
}

/// The placeholder and first use of each value that is not defined yet, by its name and result number.
pub(super) type Awaited<'a> = FxHashMap<(&'a str, u32), (Value, usize)>;

impl<'a> OpParser<'a> {
    /// Whether an operand is next.
    #[inline]
    pub fn at_operand(&self) -> bool {
        self.kind == Kind::ValueName
    }

    /// `%name` or `%name#1`
    #[inline(always)] // An operand that is returned through memory stalls its copy.
    pub fn operand(&mut self) -> Result<Operand> {
        let name = self.value_name()?;
        Ok(if self.kind == Kind::HashName { Operand { number: self.result_number()?, ..name } } else { name })
    }

    fn result_number(&mut self) -> Result<u32> {
        let number = self.token[1..].parse().map_err(|_| self.fail("invalid SSA value result number"))?;
        self.advance();
        Ok(number)
    }

    #[inline(always)]
    pub(super) fn value_name(&mut self) -> Result<Operand> {
        let start = self.start;
        let name = self.take(Kind::ValueName).ok_or_else(|| self.expected("SSA operand"))?;
        Ok(Operand { start, length: name.len() as u32, number: 0 })
    }

    pub(super) fn spelling(&self, operand: Operand) -> &'a str {
        &self.source[operand.start..operand.start + operand.length as usize]
    }

    /// Comma-separated operands, perhaps none.
    pub fn operands(&mut self, delimiter: Delimiter) -> Result<Operands> {
        if delimiter == Delimiter::None && !self.at_operand() {
            return Ok(Operands::new());
        }
        self.collect(delimiter, Self::operand)
    }

    /// `[%a, 4]`: the operands, and all items with [`DYNAMIC`] for each operand.
    pub fn index_list(&mut self, delimiter: Delimiter) -> Result<(Operands, Vec<i64>)> {
        let mut operands = Operands::new();
        let items = self.list(delimiter, |parser| {
            if parser.at_operand() {
                operands.push(parser.operand()?);
                return Ok(DYNAMIC);
            }
            parser.optional_integer()?.ok_or_else(|| parser.error("expected SSA value or integer"))
        })?;
        Ok((operands, items))
    }

    /// The value that an operand names, which must have this type. It may be defined later.
    pub fn resolve(&mut self, operand: Operand, ty: Type) -> Result<Value> {
        let name = self.spelling(operand);
        let value = match self.scopes.get(name) {
            Some((_, definition)) => self
                .member(definition, operand.number)
                .ok_or_else(|| self.fail_at(operand.start, "reference to invalid result number"))?,
            None => {
                let entry = self.awaited.entry((name, operand.number));
                entry.or_insert_with(|| (self.ir.placeholder(ty), operand.start)).0
            }
        };
        if self.ir.ty(value) == ty { Ok(value) } else { Err(self.wrong_use(operand, ty, value)) }
    }

    #[inline]
    fn member(&self, Definition { first, count }: Definition, number: u32) -> Option<Value> {
        if number == 0 {
            return Some(first);
        }
        let ValueDef::Result(op, index) = self.ir.value_def(first) else { return None };
        (number < count).then(|| self.ir.result(op, (index + number) as usize))
    }

    #[cold]
    fn wrong_use(&self, operand: Operand, ty: Type, value: Value) -> Diagnostic {
        let (name, ctx) = (self.spelling(operand), self.context);
        let (wanted, known) = (ty.describe(ctx), self.ir.ty(value).describe(ctx));
        let prior = match self.awaited.get(&(name, operand.number)) {
            Some(&(_, first_use)) => self.locate(first_use),
            None => self.locate_name(self.scopes.get(name).map_or(name, |(defined, _)| defined)),
        };
        let message = format!("use of value '{name}' expects different type than prior uses: '{wanted}' vs '{known}'");
        self.fail_at(operand.start, message).with_note(prior, "prior use here")
    }

    /// A name is a slice of the source, so it tells where it stands.
    pub(super) fn locate_name(&self, name: &str) -> Location {
        self.locate(name.as_ptr().addr() - self.source.as_ptr().addr())
    }

    /// Resolves operands that all have one type, and appends them to the op's.
    pub fn add_operands(&mut self, state: &mut OpState, operands: &[Operand], ty: Type) -> Result<()> {
        for &operand in operands {
            state.operands.push(self.resolve(operand, ty)?);
        }
        Ok(())
    }

    /// The same with a type for each; the counts must match.
    pub fn add_typed_operands(&mut self, state: &mut OpState, operands: &[Operand], types: &[Type]) -> Result<()> {
        self.check_type_count(operands, types.len())?;
        for (&operand, &ty) in operands.iter().zip(types) {
            state.operands.push(self.resolve(operand, ty)?);
        }
        Ok(())
    }

    pub(super) fn check_type_count(&self, operands: &[Operand], types: usize) -> Result<()> {
        if operands.len() == types {
            return Ok(());
        }
        let location = self.locate(operands.first().map_or(self.previous_end, |first| first.start));
        let message = "number of operands and types do not match";
        Err(self.error_at(location, format_args!("{message}: got {} operands and {types} types", operands.len())))
    }

    /// `%a, %b : i32, f32` or nothing, appended to the op's operands. Returns how many.
    pub fn operands_with_types(&mut self, state: &mut OpState) -> Result<usize> {
        let operands = self.operands(Delimiter::None)?;
        if !operands.is_empty() {
            let types = self.colon_types()?;
            self.add_typed_operands(state, &operands, &types)?;
        }
        Ok(operands.len())
    }

    /// Makes `name` stand for `count` values from `first` on, until the region ends.
    pub(super) fn define(&mut self, operand: Operand, first: Value, count: u32) -> Result<()> {
        let name = self.spelling(operand);
        let definition = Definition { first, count };
        let (earlier, known) = self.scopes.get_or_define(name, || definition);
        if known.first != first {
            let error = self.fail_at(operand.start, format_args!("redefinition of SSA value '{name}'"));
            return Err(error.with_note(self.locate_name(earlier), "previously defined here"));
        }
        if self.awaited.is_empty() {
            return Ok(());
        }
        for number in 0..count {
            let Some((placeholder, first_use)) = self.awaited.remove(&(name, number)) else { continue };
            let value = self.member(definition, number).expect("the number is below the count");
            let (defined, used) = (self.ir.ty(value), self.ir.ty(placeholder));
            if defined != used {
                let (defined, used) = (defined.describe(self.context), used.describe(self.context));
                let message = format!("definition of SSA value '{name}#{number}' has type '{defined}'");
                let note = format!("previously used here with type '{used}'");
                return Err(self.fail_at(operand.start, message).with_note(self.locate(first_use), note));
            }
            self.ir.replace_uses(placeholder, value);
        }
        Ok(())
    }

    pub(super) fn check_values_are_defined(&self) -> Result<()> {
        match self.awaited.iter().min_by_key(|(_, (_, first_use))| first_use) {
            Some(((name, _), &(_, at))) => {
                Err(self.fail_at(at, format_args!("use of undeclared SSA value name '{name}'")))
            }
            None => Ok(()),
        }
    }
}
