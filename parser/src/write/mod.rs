//! The printer. It writes MLIR's own bytes into one buffer.

mod affine;
mod aliases;
mod attributes;
mod elements;
mod format;
mod names;
mod numbers;
mod ops;
mod regions;
mod text;
mod types;

use aliases::Aliases;
pub use format::PrintedArguments;
use names::Names;
use ptxir_core::{Attr, Context, Ident, Ir, Op, Trait, Type};
pub use regions::RegionStyle;
use rustc_hash::FxHashMap;

/// How [`print()`] writes an op.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Whether every op is in generic form.
    pub generic: bool,
    /// Whether ops and arguments show their locations.
    pub debug_info: bool,
    /// Whether to use no aliases, and to number values from the nearest isolated op.
    pub local_scope: bool,
    /// Leaves out dense constants with more elements than this, unless they are splats.
    pub elide_elements_over: Option<u64>,
    /// Whether to skip the verification that makes an invalid op print in generic form.
    pub assume_verified: bool,
}

/// The op as text that ends in a newline. If it is in no block, its aliases and resources come with it.
pub fn print(ir: &Ir, op: Op, options: &PrintOptions) -> String {
    let is_scope = |&outer: &Op| options.local_scope && ir.has_trait(outer, Trait::Isolated);
    let scope = ir.ancestors(op).find(is_scope).or(ir.ancestors(op).last()).unwrap_or(op);
    let generic = options.generic || !(options.assume_verified || ptxir_core::verify(ir, scope).is_ok());
    let mut printer = OpPrinter::new(ir, PrintOptions { generic, ..options.clone() });
    printer.names = Names::new(ir, scope, generic);
    if options.local_scope || ir.parent_block(op).is_some() {
        printer.operation(op);
        printer.text("\n");
    } else {
        printer.file(op);
    }
    printer.out
}

/// The type as text, without aliases.
pub fn print_type(ctx: &Context, ty: Type) -> String {
    print_attr(ctx, ctx.type_attr(ty))
}

/// The attribute as text, without aliases.
pub fn print_attr(ctx: &Context, attr: Attr) -> String {
    print_alone(ctx, attr, PrintOptions::default())
}

/// The attribute as text that is short enough for a message.
pub(crate) fn describe(ctx: &Context, attr: Attr) -> String {
    print_alone(ctx, attr, PrintOptions { elide_elements_over: Some(16), ..PrintOptions::default() })
}

fn print_alone(ctx: &Context, attr: Attr, options: PrintOptions) -> String {
    let ir = Ir::new(ctx.clone());
    let mut printer = OpPrinter::new(&ir, options);
    printer.attribute(attr);
    printer.out
}

/// Writes a custom form. No method adds a space unless its documentation shows one.
pub struct OpPrinter<'a> {
    ir: &'a Ir,
    options: PrintOptions,
    out: String,
    indentation: usize,
    default_dialect: &'static str,
    names: Names,
    aliases: Aliases,
    type_cache: FxHashMap<Type, Box<str>>,
    /// The number of each `distinct` attribute and each resource, in the order they were printed.
    distinct: FxHashMap<Attr, usize>,
    resources: FxHashMap<Ident, usize>,
}

impl<'a> OpPrinter<'a> {
    fn new(ir: &'a Ir, options: PrintOptions) -> Self {
        Self {
            ir,
            options,
            out: String::new(),
            indentation: 0,
            default_dialect: "builtin",
            names: Names::default(),
            aliases: Aliases::default(),
            type_cache: FxHashMap::default(),
            distinct: FxHashMap::default(),
            resources: FxHashMap::default(),
        }
    }

    /// Aliases are collected while the op is printed. Most often their numbers turn out right, and only their
    /// definitions remain to be put in front; otherwise the op is printed again.
    fn file(&mut self, op: Op) {
        self.aliases.start_collecting();
        self.operation(op);
        if self.aliases.finish_collecting() && self.distinct.is_empty() {
            let body = std::mem::take(&mut self.out);
            self.alias_definitions(false);
            let definitions = std::mem::replace(&mut self.out, body);
            self.out.insert_str(0, &definitions);
        } else {
            self.out.clear();
            self.type_cache.clear();
            self.distinct.clear();
            self.alias_definitions(false);
            self.operation(op);
        }
        self.text("\n");
        self.alias_definitions(true);
        self.resource_section();
    }
}
