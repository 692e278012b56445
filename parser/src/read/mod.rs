//! The parser: recursive descent over one token of lookahead.

mod affine;
mod aliases;
mod attributes;
mod dialect;
mod elements;
mod file;
mod format;
mod groups;
mod lexer;
mod locations;
mod numbers;
mod ops;
mod position;
mod regions;
mod scopes;
mod tokens;
mod types;
mod values;

use std::ops::{Deref, DerefMut};

pub use format::ParsedArguments;
use lexer::Kind;
use logos::Logos;
use ptxir_core::{Attr, Block, Context, Ir, Op, Result, Type};
pub use regions::Argument;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub use values::{Operand, Operands};

/// A short list of types.
pub type Types = SmallVec<[Type; 4]>;

/// How [`parse`] reads a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParseOptions {
    /// Whether to put the ops in a module, unless the text is one module. On by default.
    pub implicit_module: bool,
    /// Whether to accept ops, types and attributes of dialects that the context lacks.
    pub allow_unregistered: bool,
    /// The number of the text's first line in its file; 1 by default.
    pub first_line: u32,
}

impl Default for ParseOptions {
    fn default() -> Self {
        Self { implicit_module: true, allow_unregistered: false, first_line: 1 }
    }
}

/// Reads the text of the file called `name`. The op is in no block, and is not verified.
pub fn parse(ir: &mut Ir, name: &str, text: &str, options: &ParseOptions) -> Result<Op> {
    let context = ir.context().clone();
    OpParser::new(ir, &context, name, text, options).file(options.implicit_module)
}

/// Reads one type. Those of unregistered dialects are accepted.
pub fn parse_type(ctx: &Context, text: &str) -> Result<Type> {
    parse_whole(ctx, text, |parser| parser.ty())
}

/// Reads one attribute. Those of unregistered dialects are accepted.
pub fn parse_attr(ctx: &Context, text: &str) -> Result<Attr> {
    parse_whole(ctx, text, |parser| parser.attribute())
}

fn parse_whole<T>(ctx: &Context, text: &str, read: fn(&mut OpParser) -> Result<T>) -> Result<T> {
    let mut ir = Ir::new(ctx.clone());
    let options = ParseOptions { allow_unregistered: true, ..ParseOptions::default() };
    let mut parser = OpParser::new(&mut ir, ctx, "<text>", text, &options);
    let outcome = read(&mut parser)?;
    if parser.kind == Kind::End { Ok(outcome) } else { Err(parser.fail("expected the end of the text")) }
}

/// Reads a custom form. It dereferences to the [`Ir`], mutably too, for building implicit regions.
pub struct OpParser<'a> {
    ir: &'a mut Ir,
    /// The same as `ir`'s, so that what it lends can be held across edits.
    context: &'a Context,
    allow_unregistered: bool,

    source: &'a str,
    lexer: logos::Lexer<'a, Kind>,
    /// The next token's kind, text and offset.
    kind: Kind,
    token: &'a str,
    start: usize,
    previous_end: usize,
    lines: position::Lines,

    /// The op whose custom form is being read, for messages.
    custom_op: Option<&'static str>,
    default_dialect: &'static str,
    region_depth: usize,
    scopes: scopes::Scopes<'a, values::Definition>,
    awaited: values::Awaited<'a>,
    /// The blocks named in the innermost region. Those not yet defined are in no region.
    blocks: scopes::Scopes<'a, Block>,
    aliases: aliases::Aliases<'a>,
    #[expect(clippy::vec_box, reason = "one is taken and put back for each op")]
    spare_groups: Vec<Box<groups::Groups>>,
    type_cache: FxHashMap<&'a str, Type>,
    distinct: FxHashMap<u64, Attr>,
}

impl<'a> OpParser<'a> {
    fn new(ir: &'a mut Ir, context: &'a Context, name: &str, text: &'a str, options: &ParseOptions) -> Self {
        let source = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut parser = Self {
            ir,
            context,
            allow_unregistered: options.allow_unregistered,
            source,
            lexer: Kind::lexer(source),
            kind: Kind::End,
            token: "",
            start: 0,
            previous_end: 0,
            lines: position::Lines::new(context.ident(name), options.first_line),
            custom_op: None,
            default_dialect: "builtin",
            region_depth: 0,
            scopes: Default::default(),
            awaited: Default::default(),
            blocks: Default::default(),
            aliases: Default::default(),
            spare_groups: Vec::new(),
            type_cache: Default::default(),
            distinct: Default::default(),
        };
        parser.advance();
        parser
    }
}

impl Deref for OpParser<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for OpParser<'_> {
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}
