//! Types.

use std::borrow::Borrow;

use ptxir_core::{DYNAMIC, Signedness, Type, TypeKind, Value};

use super::OpPrinter;
use super::aliases::Entity;
use super::attributes::ShowType;

impl OpPrinter<'_> {
    /// Any type.
    pub fn ty(&mut self, ty: Type) -> &mut Self {
        if let Some(text) = self.type_cache.get(&ty) {
            self.out.push_str(text);
            return self;
        }
        let start = self.out.len();
        self.aliases.visit(self.ir, Entity::Type(ty), false);
        self.write_type(ty);
        self.type_cache.insert(ty, self.out[start..].into());
        self
    }

    /// A type, without its name if it is a dialect's and has parameters: `<f32>` for `!d.box<f32>`.
    pub fn short_type(&mut self, ty: Type) -> &mut Self {
        match ty.kind(self.ir) {
            TypeKind::Dialect { def, params } if !params.is_empty() => {
                let start = self.out.len();
                self.parameters(def, params);
                // Optional parameters may leave nothing to read back.
                if self.out.len() == start { self.ty(ty) } else { self }
            }
            _ => self.ty(ty),
        }
    }

    /// `i32, f32`
    pub fn types(&mut self, types: impl IntoIterator<Item = impl Borrow<Type>>) -> &mut Self {
        self.list(types, |printer, ty| printer.ty(*ty.borrow()))
    }

    /// A value's type.
    pub fn type_of(&mut self, value: Value) -> &mut Self {
        self.ty(self.ir.ty(value))
    }

    /// The types of some values.
    pub fn types_of(&mut self, values: impl IntoIterator<Item = impl Borrow<Value>>) -> &mut Self {
        self.list(values, |printer, value| printer.type_of(*value.borrow()))
    }

    /// ` -> i32`, ` -> (i32, f32)` or ` -> ()`
    pub fn arrow_types(&mut self, types: &[Type]) -> &mut Self {
        self.arrow(types, Self::ty)
    }

    /// The same, but nothing for no types.
    pub fn optional_arrow_types(&mut self, types: &[Type]) -> &mut Self {
        if types.is_empty() { self } else { self.arrow_types(types) }
    }

    /// `(i32) -> f32`
    pub fn functional_type(&mut self, inputs: &[Type], results: &[Type]) -> &mut Self {
        self.text("(").types(inputs).text(")").arrow_types(results)
    }

    fn arrow(&mut self, types: &[Type], write: fn(&mut Self, Type) -> &mut Self) -> &mut Self {
        match *types {
            [only] if only.signature(self.ir).is_none() => write(self.text(" -> "), only),
            _ => self.text(" -> (").list(types.iter().copied(), write).text(")"),
        }
    }

    /// A type inside something whose aliases are collected already.
    pub(super) fn write_type(&mut self, ty: Type) -> &mut Self {
        if self.alias(Entity::Type(ty)) { self } else { self.spell_type(ty) }
    }

    /// A type in full, even if it has an alias.
    pub(super) fn spell_type(&mut self, ty: Type) -> &mut Self {
        let ir = self.ir;
        let (element, extras, show) = match *ty.kind(ir) {
            TypeKind::Integer { width, signedness: Signedness::Signless } => return self.text("i").number(width),
            TypeKind::Integer { width, signedness: Signedness::Signed } => return self.text("si").number(width),
            TypeKind::Integer { width, signedness: Signedness::Unsigned } => return self.text("ui").number(width),
            TypeKind::Index => return self.text("index"),
            TypeKind::Float(kind) => return self.text(kind.name()),
            TypeKind::None => return self.text("none"),
            TypeKind::Complex(part) => return self.text("complex<").write_type(part).text(">"),
            TypeKind::Tuple(ref items) => {
                return self.text("tuple<").list(items.iter().copied(), Self::write_type).text(">");
            }
            TypeKind::Function { ref inputs, ref results } => {
                return self
                    .text("(")
                    .list(inputs.iter().copied(), Self::write_type)
                    .text(")")
                    .arrow(results, Self::write_type);
            }
            TypeKind::Opaque { dialect, ref text } => {
                return self.dialect_symbol("!", dialect.as_str(ir), |printer| printer.text(text));
            }
            TypeKind::Dialect { def, ref params } => {
                return self.declared_symbol("!", def.name, |printer| printer.parameters(def, params));
            }
            TypeKind::Vector { element, .. } | TypeKind::UnrankedTensor { element } => {
                (element, [None; 2], ShowType::Always)
            }
            TypeKind::Tensor { element, encoding, .. } => (element, [encoding, None], ShowType::Always),
            TypeKind::MemRef { element, layout, space, .. } => (element, [layout, space], ShowType::UnlessDefault),
            TypeKind::UnrankedMemRef { element, space } => (element, [None, space], ShowType::UnlessDefault),
            _ => unreachable!("every kind of type has a spelling"),
        };
        self.shape(ty).write_type(element);
        for extra in extras.into_iter().flatten() {
            self.text(", ").write_attr(extra, show);
        }
        self.text(">")
    }

    /// `tensor<4x?x`
    fn shape(&mut self, ty: Type) -> &mut Self {
        let ir = self.ir;
        let scalable: &[bool] = if let TypeKind::Vector { scalable, .. } = ty.kind(ir) { scalable } else { &[] };
        self.text(match ty {
            _ if ty.is_tensor(ir) => "tensor<",
            _ if ty.is_memref(ir) => "memref<",
            _ => "vector<",
        });
        let Some(shape) = ty.shape(ir) else { return self.text("*x") };
        for (index, &extent) in shape.iter().enumerate() {
            match scalable.get(index) {
                Some(true) => self.text("[").integer(extent).text("]x"),
                _ => self.extent(extent).text("x"),
            };
        }
        self
    }

    pub(super) fn extent(&mut self, extent: i64) -> &mut Self {
        if extent == DYNAMIC { self.text("?") } else { self.integer(extent) }
    }

    /// A type or attribute called `dialect.name`, and what follows the name.
    pub(super) fn declared_symbol(
        &mut self,
        sigil: &str,
        name: &str,
        rest: impl FnOnce(&mut Self) -> &mut Self,
    ) -> &mut Self {
        let (dialect, name) = name.split_once('.').unwrap_or((name, ""));
        self.dialect_symbol(sigil, dialect, |printer| rest(printer.text(name)))
    }

    /// `!dialect.body` if that can be read back, and otherwise `!dialect<body>`.
    pub(super) fn dialect_symbol(
        &mut self,
        sigil: &str,
        dialect: &str,
        body: impl FnOnce(&mut Self) -> &mut Self,
    ) -> &mut Self {
        let start = self.text(sigil).text(dialect).text(".").out.len();
        let text = &body(self).out[start..];
        let after_name = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.' || c == '_');
        let is_simple = text.starts_with(|first: char| first.is_ascii_alphabetic())
            && (after_name.is_empty() || (after_name.starts_with('<') && after_name.ends_with('>')));
        if !is_simple {
            self.out.replace_range(start - 1..start, "<");
            self.text(">");
        }
        self
    }
}
