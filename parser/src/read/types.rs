//! Builtin types.

use ptxir_core::{Attr, AttrKind, DYNAMIC, FloatKind, Result, Signedness, Type, TypeKind};

use super::lexer::Kind;
use super::{OpParser, Types};
use crate::Delimiter;

const WIDEST_INTEGER: u32 = (1 << 24) - 1;

/// The longest text of a type that is looked up in the cache.
const LONGEST_CACHED: usize = 128;

/// The signedness and digits of a word such as `si32`.
fn integer_word(word: &str) -> Option<(Signedness, &str)> {
    let (signedness, digits) = match word.as_bytes() {
        [b'i', ..] => (Signedness::Signless, &word[1..]),
        [b's', b'i', ..] => (Signedness::Signed, &word[2..]),
        [b'u', b'i', ..] => (Signedness::Unsigned, &word[2..]),
        _ => return None,
    };
    (!digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit())).then_some((signedness, digits))
}

/// The text up to the `>` that matches the first `<`, if it is short and names no alias, whose depth must be counted.
fn cache_key(text: &str) -> Option<&str> {
    let mut depth = 0;
    for (index, byte) in text.bytes().take(LONGEST_CACHED).enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' if depth <= 1 => return Some(&text[..=index]),
            b'>' => depth -= 1,
            b'#' | b'!' => break,
            _ => {}
        }
    }
    None
}

impl OpParser<'_> {
    /// Whether a type is next.
    pub fn at_type(&self) -> bool {
        match self.token {
            "(" | "index" | "none" | "tensor" | "memref" | "vector" | "tuple" | "complex" => true,
            _ if self.kind == Kind::BangName => true,
            word => integer_word(word).is_some() || FloatKind::from_name(word).is_some(),
        }
    }

    /// Any type.
    #[inline]
    pub fn ty(&mut self) -> Result<Type> {
        let ty = match self.token {
            "i1" => Type::I1,
            "i8" => Type::I8,
            "i32" => Type::I32,
            "i64" => Type::I64,
            "f16" => Type::F16,
            "f32" => Type::F32,
            "f64" => Type::F64,
            "bf16" => Type::BF16,
            "index" => Type::INDEX,
            "none" => Type::NONE,
            _ => return self.nested(Self::other_type),
        };
        self.advance();
        Ok(ty)
    }

    fn other_type(&mut self) -> Result<Type> {
        let read = match self.token {
            "tensor" => Self::tensor,
            "memref" => Self::memref,
            "vector" => Self::vector,
            "complex" => Self::complex,
            "tuple" => Self::tuple,
            "(" => return self.function(),
            _ if self.kind == Kind::BangName => return self.dialect_type(),
            _ => return self.scalar_type(),
        };
        let (start, key) = (self.start, cache_key(self.rest()));
        if let Some((key, &known)) = key.and_then(|key| self.type_cache.get_key_value(key)) {
            self.seek(start + key.len());
            return Ok(known);
        }
        self.advance();
        self.expect("<")?;
        let ty = self.context.intern_type(read(self)?);
        self.expect(">")?;
        if let Some(key) = key.filter(|key| start + key.len() == self.previous_end) {
            self.type_cache.insert(key, ty);
        }
        Ok(ty)
    }

    fn scalar_type(&mut self) -> Result<Type> {
        let kind = if let Some((signedness, digits)) = integer_word(self.token) {
            let width = digits.parse().ok().filter(|&width| width <= WIDEST_INTEGER);
            let width =
                width.ok_or_else(|| self.fail(format_args!("integer bitwidth is limited to {WIDEST_INTEGER} bits")))?;
            TypeKind::Integer { width, signedness }
        } else {
            TypeKind::Float(FloatKind::from_name(self.token).ok_or_else(|| self.expected("non-function type"))?)
        };
        self.advance();
        Ok(self.context.intern_type(kind))
    }

    fn function(&mut self) -> Result<Type> {
        let (inputs, results) = self.functional_type()?;
        Ok(self.context.function_type(&inputs, &results))
    }

    fn tuple(&mut self) -> Result<TypeKind> {
        Ok(TypeKind::Tuple(if self.at(">") { [].into() } else { self.list(Delimiter::None, Self::ty)?.into() }))
    }

    fn complex(&mut self) -> Result<TypeKind> {
        let is_part = |kind: &TypeKind| matches!(kind, TypeKind::Integer { .. } | TypeKind::Float(_));
        Ok(TypeKind::Complex(self.element_type(is_part, "invalid element type for complex")?))
    }

    fn element_type(&mut self, is_valid: fn(&TypeKind) -> bool, message: &str) -> Result<Type> {
        let (start, element) = (self.start, self.ty()?);
        if is_valid(element.kind(self.context)) { Ok(element) } else { Err(self.fail_at(start, message)) }
    }

    fn vector(&mut self) -> Result<TypeKind> {
        let (mut shape, mut scalable) = (Vec::new(), Vec::new());
        while self.kind == Kind::Integer || self.at("[") {
            let is_scalable = self.eat("[");
            let (start, (extent, mut end)) = (self.start, self.extent()?);
            if extent <= 0 {
                return Err(self.fail_at(start, "vector types must have positive constant sizes"));
            }
            if is_scalable {
                self.seek(end);
                end = self.start + 1;
                self.expect_in("]", " to end a scalable dimension")?;
            }
            self.cross(end)?;
            shape.push(extent);
            scalable.push(is_scalable);
        }
        let element = self.element_type(is_scalar, "vector elements must be int/index/float type")?;
        Ok(TypeKind::Vector { shape: shape.into(), scalable: scalable.into(), element })
    }

    /// The next extent and the offset of its end. It is not taken, since the `x4x4xf32` after it would be one token.
    fn extent(&self) -> Result<(i64, usize)> {
        match self.token {
            "?" => Ok((DYNAMIC, self.start + 1)),
            hex if hex.starts_with("0x") => Ok((0, self.start + 1)),
            digits => Ok((digits.parse().map_err(|_| self.fail("invalid dimension"))?, self.start + digits.len())),
        }
    }

    /// Goes past the `x` that is the first thing after an offset.
    fn cross(&mut self, mut offset: usize) -> Result<()> {
        if !self.source[offset..].starts_with('x') {
            self.seek(offset);
            if !self.token.starts_with('x') {
                return Err(self.expected("'x' in dimension list"));
            }
            offset = self.start;
        }
        self.seek(offset + 1);
        Ok(())
    }

    /// `4x?x`, or `*x` for no shape.
    fn shape(&mut self) -> Result<Option<Box<[i64]>>> {
        if self.at("*") {
            return self.cross(self.start + 1).map(|()| None);
        }
        let mut shape = Vec::new();
        while self.kind == Kind::Integer || self.at("?") {
            let (extent, end) = self.extent()?;
            self.cross(end)?;
            shape.push(extent);
        }
        Ok(Some(shape.into()))
    }

    fn tensor(&mut self) -> Result<TypeKind> {
        let shape = self.shape()?;
        let element = self.element_type(is_tensor_element, "invalid tensor element type")?;
        match shape {
            Some(shape) => {
                let encoding = (self.eat(",") && !self.at(">")).then(|| self.attribute()).transpose()?;
                Ok(TypeKind::Tensor { shape, element, encoding })
            }
            None if self.at(",") => Err(self.fail("cannot apply encoding to unranked tensor")),
            None => Ok(TypeKind::UnrankedTensor { element }),
        }
    }

    fn memref(&mut self) -> Result<TypeKind> {
        let (ctx, shape) = (self.context, self.shape()?);
        let is_element = |kind: &TypeKind| {
            is_tensor_element(kind) || matches!(kind, TypeKind::MemRef { .. } | TypeKind::UnrankedMemRef { .. })
        };
        let element = self.element_type(is_element, "invalid memref element type")?;
        let (mut layout, mut space) = (None, None);
        while self.eat(",") {
            let (start, attr) = (self.start, self.attribute()?);
            let placed = self.place_in_memref(attr, shape.as_ref().map(|shape| shape.len()), &mut layout, &mut space);
            placed.map_err(|message| self.fail_at(start, message))?;
        }
        let layout = layout.filter(|layout| !layout.as_map(ctx).is_some_and(|map| map.is_identity()));
        let space = space.filter(|space| space.as_int(ctx) != Some(0));
        Ok(match shape {
            Some(shape) => TypeKind::MemRef { shape, element, layout, space },
            None => TypeKind::UnrankedMemRef { element, space },
        })
    }

    /// Makes an attribute a memref's layout or its memory space.
    fn place_in_memref(
        &self,
        attr: Attr,
        rank: Option<usize>,
        layout: &mut Option<Attr>,
        space: &mut Option<Attr>,
    ) -> Result<(), String> {
        let layout_rank = match attr.kind(self.context) {
            AttrKind::AffineMap(map) => map.dims(),
            AttrKind::Strided { strides, .. } => strides.len(),
            // A dialect's attribute is the layout if another follows it.
            AttrKind::Opaque { .. } | AttrKind::Dialect { .. } if self.at(",") && layout.is_none() => rank.unwrap_or(0),
            _ if space.is_some() => return Err("multiple memory spaces specified in memref type".into()),
            AttrKind::Integer { .. }
            | AttrKind::WideInteger { .. }
            | AttrKind::String { .. }
            | AttrKind::Dictionary(_)
            | AttrKind::Opaque { .. }
            | AttrKind::Enum { .. }
            | AttrKind::Dialect { .. } => {
                *space = Some(attr);
                return Ok(());
            }
            _ => return Err("unsupported memory space Attribute".into()),
        };
        *layout = Some(attr);
        match rank {
            None => Err("cannot have affine map for unranked memref type".into()),
            _ if space.is_some() => Err("expected memory space to be last in memref type".into()),
            Some(rank) if rank == layout_rank => Ok(()),
            Some(rank) => Err(format!("memref layout mismatch between rank and affine map: {rank} != {layout_rank}")),
        }
    }

    /// `i32, f32`: at least one.
    pub fn types(&mut self) -> Result<Types> {
        self.collect(Delimiter::None, Self::ty)
    }

    /// `: i32`
    pub fn colon_type(&mut self) -> Result<Type> {
        self.expect(":")?;
        self.ty()
    }

    /// `: i32, f32`
    pub fn colon_types(&mut self) -> Result<Types> {
        self.expect(":")?;
        self.types()
    }

    /// `-> i32` or `-> (i32, f32)`
    pub fn arrow_types(&mut self) -> Result<Types> {
        self.expect("->")?;
        if self.at("(") { self.collect(Delimiter::Paren, Self::ty) } else { Ok(Types::from_slice(&[self.ty()?])) }
    }

    /// The same, or no types if no arrow is next.
    pub fn optional_arrow_types(&mut self) -> Result<Types> {
        if self.at("->") { self.arrow_types() } else { Ok(Types::new()) }
    }

    /// `(i32) -> f32`: inputs and results.
    pub fn functional_type(&mut self) -> Result<(Types, Types)> {
        if self.at("(") {
            return Ok((self.collect(Delimiter::Paren, Self::ty)?, self.arrow_types()?));
        }
        let (start, aliased) = (self.start, self.ty()?);
        let signature = aliased.signature(self.context).ok_or_else(|| self.fail_at(start, "expected function type"))?;
        Ok((signature.0.into(), signature.1.into()))
    }
}

/// Whether the type is a number, or a dialect's.
fn is_scalar(kind: &TypeKind) -> bool {
    use TypeKind::*;
    matches!(kind, Integer { .. } | Index | Float(_) | Opaque { .. } | Dialect { .. })
}

fn is_tensor_element(kind: &TypeKind) -> bool {
    is_scalar(kind) || matches!(kind, TypeKind::Complex(_) | TypeKind::Vector { .. })
}
