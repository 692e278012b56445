#![allow(unused, missing_docs)]
use std::borrow::Borrow;
use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use ptxir_core::affine::{AffineExpr, AffineMap};
use ptxir_core::constraints::AttrSyntax;
use ptxir_core::*;
use smallvec::SmallVec;

/// Makes the registry's messages spell types and attributes as text.
pub fn register(registry: &mut Registry) {}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParseOptions {
    /// Whether to put the ops in a module, unless the text is one module. On by default.
    pub implicit_module: bool,
    pub allow_unregistered: bool,
    /// The number of the text's first line in its file; 1 by default.
    pub first_line: u32,
}
impl Default for ParseOptions { fn default() -> Self { Self { implicit_module: true, allow_unregistered: false, first_line: 1 } } }

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    pub generic: bool,
    pub debug_info: bool,
    /// No aliases, and values are numbered from the nearest isolated op.
    pub local_scope: bool,
    /// Leaves out dense constants with more elements than this, unless they are splats.
    pub elide_elements_over: Option<u64>,
    /// Skips the verification that makes an invalid op print in generic form.
    pub assume_verified: bool,
}

/// Reads the text of the file called `name`. The op is in no block, and is not verified.
pub fn parse(ir: &mut Ir, name: &str, text: &str, options: &ParseOptions) -> Result<Op> { todo!() }
pub fn parse_type(ctx: &Context, text: &str) -> Result<Type> { todo!() }
pub fn parse_attr(ctx: &Context, text: &str) -> Result<Attr> { todo!() }
/// The op as text, ending in a newline, with aliases and resources if it is in no block.
pub fn print(ir: &Ir, op: Op, options: &PrintOptions) -> String { todo!() }
pub fn print_type(ctx: &Context, ty: Type) -> String { todo!() }
pub fn print_attr(ctx: &Context, attr: Attr) -> String { todo!() }
/// `FILE:LINE:COL: error: ...` over the source line and a caret, then the notes; ends in a newline. `sources` are
/// (name, whole text) of the files that were parsed.
pub fn render(ctx: &Context, diagnostic: &Diagnostic, sources: &[(&str, &str)]) -> String { todo!() }

/// `%name` or `%name#1`, not yet resolved to a value.
#[derive(Clone, Copy, Debug)]
pub struct Operand(u32);
pub type Operands = SmallVec<[Operand; 4]>;
pub type Types = SmallVec<[Type; 4]>;

/// An argument of the entry block of a region that is yet to be read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Argument {
    pub name: Operand,
    pub ty: Type,
    /// The dictionary after the type.
    pub attrs: Option<Attr>,
    pub location: Option<Location>,
}
impl Argument {
    pub fn new(name: Operand, ty: Type) -> Self { Self { name, ty, attrs: None, location: None } }
}

/// What encloses a comma-separated list. An optional list may be absent with its brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delimiter { None, Paren, Square, Angle, Braces, OptionalParen, OptionalSquare }

/// Reads a custom form. It dereferences to the `Ir`, mutably too, for building implicit regions.
pub struct OpParser<'a> { ir: &'a mut Ir }
impl Deref for OpParser<'_> { type Target = Ir; fn deref(&self) -> &Ir { self.ir } }
impl DerefMut for OpParser<'_> { fn deref_mut(&mut self) -> &mut Ir { self.ir } }

impl<'a> OpParser<'a> {
    /// The location of the next token.
    pub fn here(&self) -> Location { todo!() }
    /// An error at the next token.
    pub fn error(&self, message: impl Display) -> Diagnostic { todo!() }
    pub fn error_at(&self, location: Location, message: impl Display) -> Diagnostic { todo!() }
    /// Whether the next token is this keyword or punctuation.
    pub fn at(&self, token: &str) -> bool { todo!() }
    /// Takes this keyword or punctuation if it is next.
    pub fn eat(&mut self, token: &str) -> bool { todo!() }
    pub fn expect(&mut self, token: &str) -> Result<()> { todo!() }
    pub fn keyword(&mut self) -> Result<&'a str> { todo!() }
    pub fn optional_keyword(&mut self) -> Option<&'a str> { todo!() }
    /// `42`, `-1`
    pub fn integer(&mut self) -> Result<i64> { todo!() }
    pub fn optional_integer(&mut self) -> Result<Option<i64>> { todo!() }
    pub fn string(&mut self) -> Result<String> { todo!() }
    /// `@name`, as a string attribute.
    pub fn symbol_name(&mut self) -> Result<Attr> { todo!() }
    pub fn optional_symbol_name(&mut self) -> Result<Option<Attr>> { todo!() }
    /// Comma-separated items; without a delimiter, at least one.
    pub fn list<T>(&mut self, delimiter: Delimiter, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> { todo!() }

    pub fn at_operand(&self) -> bool { todo!() }
    pub fn operand(&mut self) -> Result<Operand> { todo!() }
    /// Comma-separated operands, perhaps none.
    pub fn operands(&mut self, delimiter: Delimiter) -> Result<Operands> { todo!() }
    pub fn resolve(&mut self, operand: Operand, ty: Type) -> Result<Value> { todo!() }
    /// Resolves operands that all have one type, and appends them to the op's.
    pub fn add_operands(&mut self, state: &mut OpState, operands: &[Operand], ty: Type) -> Result<()> { todo!() }
    /// The same with a type for each; the counts must match.
    pub fn add_typed_operands(&mut self, state: &mut OpState, operands: &[Operand], types: &[Type]) -> Result<()> { todo!() }
    /// `%a, %b : i32, f32` or nothing, appended to the op's operands. Returns how many.
    pub fn operands_with_types(&mut self, state: &mut OpState) -> Result<usize> { todo!() }
    /// `[%a, 4]`: the operands, and all items with `DYNAMIC` for each operand.
    pub fn index_list(&mut self, delimiter: Delimiter) -> Result<(Operands, Vec<i64>)> { todo!() }
    /// `[%i + 1, symbol(%n)]`: the map, and its dimension then symbol operands.
    pub fn affine_map_of_operands(&mut self, delimiter: Delimiter) -> Result<(AffineMap, Operands)> { todo!() }
    /// One such expression; the operands that the lists lack are appended.
    pub fn affine_expr_of_operands(&mut self, dims: &mut Operands, symbols: &mut Operands) -> Result<AffineExpr> { todo!() }

    pub fn at_type(&self) -> bool { todo!() }
    pub fn ty(&mut self) -> Result<Type> { todo!() }
    /// `i32, f32`: at least one.
    pub fn types(&mut self) -> Result<Types> { todo!() }
    /// `: i32`
    pub fn colon_type(&mut self) -> Result<Type> { todo!() }
    /// `: i32, f32`
    pub fn colon_types(&mut self) -> Result<Types> { todo!() }
    /// `-> i32` or `-> (i32, f32)`
    pub fn arrow_types(&mut self) -> Result<Types> { todo!() }
    pub fn optional_arrow_types(&mut self) -> Result<Types> { todo!() }
    /// `(i32) -> f32`: inputs and results.
    pub fn functional_type(&mut self) -> Result<(Types, Types)> { todo!() }

    pub fn at_attribute(&self) -> bool { todo!() }
    pub fn attribute(&mut self) -> Result<Attr> { todo!() }
    /// An attribute whose `: type` is left out because it is this one.
    pub fn attribute_of(&mut self, ty: Type) -> Result<Attr> { todo!() }
    /// An attribute as `$name` spells it in an assembly format: `Class::CONSTRAINT.syntax`.
    pub fn short_attribute(&mut self, syntax: AttrSyntax) -> Result<Attr> { todo!() }
    /// `{a = 1}` as a dictionary, if it is next.
    pub fn optional_dictionary(&mut self) -> Result<Option<Attr>> { todo!() }
    /// `{a = 1}` or nothing, into the op's declared and other attributes.
    pub fn attr_dict(&mut self, state: &mut OpState) -> Result<()> { todo!() }
    /// `attributes {a = 1}` or nothing.
    pub fn attr_dict_with_keyword(&mut self, state: &mut OpState) -> Result<()> { todo!() }
    /// Sets an attribute of the op, declared or not.
    pub fn set_attr(&self, state: &mut OpState, name: &str, attr: Attr) { todo!() }
    /// An attribute that the op has so far.
    pub fn attr(&self, state: &OpState, name: &str) -> Option<Attr> { todo!() }
    /// Sets `operandSegmentSizes`.
    pub fn set_segment_sizes(&self, state: &mut OpState, sizes: &[usize]) { todo!() }

    /// `%a: i32 {attrs} loc(...)`; the dictionary only if `with_attrs`.
    pub fn argument(&mut self, with_attrs: bool) -> Result<Argument> { todo!() }
    /// `%i loc(...)`, of a type that the text does not give.
    pub fn argument_of(&mut self, ty: Type) -> Result<Argument> { todo!() }
    /// Comma-separated typed arguments, perhaps none.
    pub fn arguments(&mut self, delimiter: Delimiter, with_attrs: bool) -> Result<Vec<Argument>> { todo!() }
    /// `(%a = %x, %b = %y)`. The arguments have type `none` until the caller sets it.
    pub fn assignments(&mut self) -> Result<(Vec<Argument>, Operands)> { todo!() }
    /// `loc(...)`, if it is next.
    pub fn optional_location(&mut self) -> Result<Option<Location>> { todo!() }
    /// `{ ... }`, appended to the op's regions. With `arguments`, the entry block has those and no label. If the op
    /// declares a `terminator` and the last block lacks one, it is added (with a block, if there is none).
    pub fn region(&mut self, state: &mut OpState, arguments: &[Argument]) -> Result<Region> { todo!() }
    /// Appends a region without blocks to the op's.
    pub fn empty_region(&mut self, state: &mut OpState) -> Region { todo!() }
    /// `^bb1`
    pub fn successor(&mut self) -> Result<Block> { todo!() }
    /// `^bb1` or `^bb1(%a : i32)`
    pub fn successor_with_operands(&mut self) -> Result<(Block, Vec<Value>)> { todo!() }
}

/// What `OpPrinter::region` shows. `RegionStyle::FULL`, `RegionStyle::BARE`, or a struct literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegionStyle {
    /// Whether the entry block's label is printed when it has arguments.
    pub entry_arguments: bool,
    pub terminators: bool,
}
impl RegionStyle {
    pub const FULL: Self = Self { entry_arguments: true, terminators: true };
    /// Without the entry block's label.
    pub const BODY: Self = Self { entry_arguments: false, terminators: true };
    /// Without the entry block's label and the terminators.
    pub const BARE: Self = Self { entry_arguments: false, terminators: false };
}

/// Writes a custom form. No method adds a space unless its doc shows one.
pub struct OpPrinter<'a> { ir: &'a Ir }

impl OpPrinter<'_> {
    pub fn text(&mut self, text: &str) -> &mut Self { todo!() }
    pub fn display(&mut self, value: impl Display) -> &mut Self { todo!() }
    pub fn integer(&mut self, value: i64) -> &mut Self { todo!() }
    /// Quoted and escaped.
    pub fn string(&mut self, text: &str) -> &mut Self { todo!() }
    /// `@name`
    pub fn symbol_name(&mut self, name: &str) -> &mut Self { todo!() }
    /// Items with `, ` between them.
    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, item: impl FnMut(&mut Self, T) -> &mut Self) -> &mut Self { todo!() }
    /// A new line at the op's indentation.
    pub fn newline(&mut self) -> &mut Self { todo!() }
    pub fn indent(&mut self) -> &mut Self { todo!() }
    pub fn dedent(&mut self) -> &mut Self { todo!() }

    pub fn operand(&mut self, value: Value) -> &mut Self { todo!() }
    pub fn operands(&mut self, values: impl IntoIterator<Item = impl Borrow<Value>>) -> &mut Self { todo!() }
    /// `%a, %b : i32, f32`, or nothing.
    pub fn operands_with_types(&mut self, values: &[Value]) -> &mut Self { todo!() }
    /// `[%a, 4]`
    pub fn index_list(&mut self, delimiter: Delimiter, operands: &[Value], items: &[i64]) -> &mut Self { todo!() }
    /// `%i + 1, symbol(%n)`, without brackets.
    pub fn affine_map_of_operands(&mut self, map: &AffineMap, operands: &[Value]) -> &mut Self { todo!() }
    pub fn affine_expr_of_operands(&mut self, expr: &AffineExpr, dims: &[Value], symbols: &[Value]) -> &mut Self { todo!() }

    pub fn ty(&mut self, ty: Type) -> &mut Self { todo!() }
    pub fn types(&mut self, types: impl IntoIterator<Item = impl Borrow<Type>>) -> &mut Self { todo!() }
    pub fn type_of(&mut self, value: Value) -> &mut Self { todo!() }
    pub fn types_of(&mut self, values: impl IntoIterator<Item = impl Borrow<Value>>) -> &mut Self { todo!() }
    /// ` -> i32`, ` -> (i32, f32)` or ` -> ()`
    pub fn arrow_types(&mut self, types: &[Type]) -> &mut Self { todo!() }
    /// The same, but nothing for no types.
    pub fn optional_arrow_types(&mut self, types: &[Type]) -> &mut Self { todo!() }
    /// `(i32) -> f32`
    pub fn functional_type(&mut self, inputs: &[Type], results: &[Type]) -> &mut Self { todo!() }

    pub fn attribute(&mut self, attr: Attr) -> &mut Self { todo!() }
    pub fn attribute_without_type(&mut self, attr: Attr) -> &mut Self { todo!() }
    /// As `$name` spells it in an assembly format.
    pub fn short_attribute(&mut self, attr: Attr, syntax: AttrSyntax) -> &mut Self { todo!() }
    /// ` {a = 1}` or nothing: the op's attributes but the `elided`, those at their defaults, and `operandSegmentSizes`.
    pub fn attr_dict(&mut self, op: impl View, elided: &[&str]) -> &mut Self { todo!() }
    /// ` attributes {a = 1}` or nothing.
    pub fn attr_dict_with_keyword(&mut self, op: impl View, elided: &[&str]) -> &mut Self { todo!() }
    /// ` {a = 1}` or nothing, in the order given.
    pub fn optional_dictionary(&mut self, entries: &[(Ident, Attr)]) -> &mut Self { todo!() }

    /// `%a: i32 {attrs} loc(...)`; `attrs` is a dictionary.
    pub fn argument(&mut self, value: Value, attrs: Option<Attr>) -> &mut Self { todo!() }
    /// `%i loc(...)`
    pub fn argument_without_type(&mut self, value: Value) -> &mut Self { todo!() }
    /// `(%a = %x, %b = %y)`
    pub fn assignments(&mut self, arguments: &[Value], values: &[Value]) -> &mut Self { todo!() }
    /// `{ ... }`
    pub fn region(&mut self, region: Region, style: RegionStyle) -> &mut Self { todo!() }
    pub fn successor(&mut self, block: Block) -> &mut Self { todo!() }
    /// `^bb1` or `^bb1(%a : i32)`
    pub fn successor_with_operands(&mut self, block: Block, values: &[Value]) -> &mut Self { todo!() }
}

/// What `custom<PATH>(...)` names in an assembly format. The usual space is printed before it.
pub struct Directive {
    parse: fn(&mut OpParser, &mut ParsedArguments) -> Result<()>,
    print: fn(&PrintedArguments, &Ir, &mut OpPrinter),
}
impl Directive {
    pub const fn new(parse: fn(&mut OpParser, &mut ParsedArguments) -> Result<()>, print: fn(&PrintedArguments, &Ir, &mut OpPrinter)) -> Self { Self { parse, print } }
}
/// `custom<INDEX_LIST>($operands, $dense_i64_array)`: `[%a, 4]`
pub static INDEX_LIST: Directive = Directive::new(|_, _| todo!(), |_, _, _| todo!());

/// Where a directive puts what it reads, by the position of its argument.
pub struct ParsedArguments<'a>(&'a mut OpState);
impl ParsedArguments<'_> {
    pub fn set_operands(&mut self, position: usize, operands: &[Operand]) { todo!() }
    pub fn set_types(&mut self, position: usize, types: &[Type]) { todo!() }
    pub fn set_attr(&mut self, position: usize, attr: Attr) { todo!() }
    /// The op so far. Regions and successors are appended to it, in the order of their declarations.
    pub fn state(&mut self) -> &mut OpState { todo!() }
}
/// What a directive prints, by the position of its argument.
pub struct PrintedArguments<'a>(&'a Ir);
impl<'a> PrintedArguments<'a> {
    pub fn op(&self) -> Op { todo!() }
    pub fn operands(&self, position: usize) -> &'a [Value] { todo!() }
    pub fn types(&self, position: usize) -> Types { todo!() }
    pub fn attr(&self, position: usize) -> Option<Attr> { todo!() }
}
