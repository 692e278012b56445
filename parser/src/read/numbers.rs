//! Integer and floating-point literals.

use num_bigint::BigUint;
use ptxir_core::{Attr, AttrKind, FloatKind, Result, Signedness, Type, TypeKind};
use smallvec::SmallVec;

use super::OpParser;
use super::lexer::Kind;
use crate::Delimiter;

/// Converting between bases takes more than linear time.
const DIGIT_LIMIT: usize = 1 << 16;

/// In bits. It bounds the memory that a digit of text can take.
const WIDEST_ARRAY_ELEMENT: u32 = 1024;

/// A number, `true` or `false`, whose type may not be known yet.
#[derive(Clone, Copy)]
pub(super) struct Literal<'a> {
    kind: Kind,
    text: &'a str,
    start: usize,
    is_negative: bool,
}

/// A number's little-endian bytes.
pub(super) type Bytes = SmallVec<[u8; 16]>;

fn digits_and_radix(text: &str) -> (&str, u32) {
    text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16))
}

/// The value of an integer token, if it fits.
pub(super) fn magnitude(text: &str) -> Option<u128> {
    let (digits, radix) = digits_and_radix(text);
    u128::from_str_radix(digits, radix).ok()
}

impl<'a> OpParser<'a> {
    /// `42`, `-1`
    pub fn integer(&mut self) -> Result<i64> {
        self.optional_integer()?.ok_or_else(|| self.error("expected integer value"))
    }

    /// The same, if one is next.
    pub fn optional_integer(&mut self) -> Result<Option<i64>> {
        if self.kind != Kind::Integer && !self.at("-") {
            return Ok(None);
        }
        let (start, sign) = (self.start, if self.eat("-") { -1 } else { 1 });
        let text = self.take(Kind::Integer).ok_or_else(|| self.expected("integer value"))?;
        let value = magnitude(text).and_then(|value| i64::try_from(sign * i128::try_from(value).ok()?).ok());
        value.map(Some).ok_or_else(|| self.fail_at(start, "integer value too large"))
    }

    pub(super) fn literal(&mut self) -> Result<Literal<'a>> {
        let is_negative = self.eat("-");
        let is_bool = !is_negative && matches!(self.token, "true" | "false");
        if !is_bool && !matches!(self.kind, Kind::Integer | Kind::Float) {
            return Err(self.expected("constant integer or floating point value"));
        }
        Ok(Literal { kind: self.kind, start: self.start, is_negative, text: self.advance() })
    }

    /// A number, with `: type` unless the type is given.
    pub(super) fn number(&mut self, ty: Option<Type>) -> Result<Attr> {
        let literal = self.literal()?;
        let ty = match ty {
            Some(ty) => ty,
            None if self.eat(":") => self.ty()?,
            None if literal.kind == Kind::Float => Type::F64,
            None => Type::I64,
        };
        let bytes = self.encode(literal, ty)?;
        Ok(self.context.scalar_attr(ty, &bytes).expect("only numbers are encoded"))
    }

    /// The bytes of a literal as a number of this type.
    pub(super) fn encode(&self, literal: Literal, ty: Type) -> Result<Bytes> {
        let encoded = match (ty.kind(self.context), literal.kind) {
            (&TypeKind::Integer { width: 1, .. }, Kind::Word) => {
                Ok(Bytes::from_slice(&[(literal.text == "true").into()]))
            }
            (_, Kind::Word) => Err("expected i1 type for 'true' or 'false' values"),
            (&TypeKind::Float(kind), _) => float_bytes(literal, kind),
            (_, Kind::Float) => Err("floating point value not valid for specified type"),
            _ if literal.text.len() > DIGIT_LIMIT => Err("integer literal is longer than the limit of 65536 digits"),
            (&TypeKind::Integer { width, signedness }, _) => integer_bytes(literal, width, signedness),
            (TypeKind::Index, _) => integer_bytes(literal, 64, Signedness::Signed),
            _ => Err("integer literal not valid for specified type"),
        };
        encoded.map_err(|message| self.fail_at(literal.start, message))
    }

    /// `array<i32: 1, 2>`
    pub(super) fn dense_array(&mut self) -> Result<Attr> {
        self.advance();
        self.expect_in("<", " after 'array'")?;
        let (start, element) = (self.start, self.ty()?);
        let width = element.bit_width(self.context).filter(|_| element != Type::INDEX);
        let Some(width) =
            width.filter(|&width| width == 1 || (width.is_multiple_of(8) && width <= WIDEST_ARRAY_ELEMENT))
        else {
            let message = format!(
                "expected i1, or an integer or float type of whole bytes up to the limit of {WIDEST_ARRAY_ELEMENT} bits"
            );
            return Err(self.fail_at(start, message));
        };
        let has_values = self.eat(":");
        let kind = if width > 64 {
            let number = |parser: &mut Self| parser.literal().and_then(|literal| parser.encode(literal, element));
            let numbers = if has_values { self.list(Delimiter::None, number)? } else { Vec::new() };
            AttrKind::WideArray { element, bytes: numbers.concat().into() }
        } else {
            let values = if has_values { self.array_values(element)? } else { Vec::new() };
            AttrKind::DenseArray { element, values: values.into() }
        };
        self.expect_in(">", " to close an array attribute")?;
        Ok(self.context.intern_attr(kind))
    }

    /// `1, 2`, as a dense array holds them.
    pub(super) fn array_values(&mut self, element: Type) -> Result<Vec<i64>> {
        let unused = match *element.kind(self.context) {
            TypeKind::Integer { width: width @ 2..64, signedness } if signedness != Signedness::Unsigned => 64 - width,
            _ => 0,
        };
        self.list(Delimiter::None, |parser| {
            let literal = parser.literal()?;
            let bits = parser.encode(literal, element)?.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
            Ok(bits << unused >> unused)
        })
    }
}

fn float_bytes(literal: Literal, kind: FloatKind) -> Result<Bytes, &'static str> {
    let bits = if literal.kind == Kind::Float {
        let value: f64 = literal.text.parse().expect("the lexer checks floats");
        kind.nearest(if literal.is_negative { -value } else { value })
            .ok_or("floating point value is not in its type")?
    } else if !literal.text.starts_with("0x") {
        return Err(
            "unexpected decimal integer literal for a floating point value; add a trailing dot to make it a float",
        );
    } else if literal.is_negative {
        return Err("hexadecimal float literal should not have a leading minus");
    } else {
        let bits = magnitude(literal.text).filter(|bits| u128::BITS - bits.leading_zeros() <= kind.width());
        bits.ok_or("hexadecimal float constant out of range for type")?
    };
    Ok(Bytes::from_slice(&bits.to_le_bytes()[..kind.width().div_ceil(8) as usize]))
}

fn integer_bytes(literal: Literal, width: u32, signedness: Signedness) -> Result<Bytes, &'static str> {
    if literal.is_negative && signedness == Signedness::Unsigned {
        return Err("negative integer literal not valid for unsigned integer type");
    }
    let (mut bytes, length) = match magnitude(literal.text) {
        Some(value) => (Bytes::from_buf(value.to_le_bytes()), u64::from(u128::BITS - value.leading_zeros())),
        None => {
            let (digits, radix) = digits_and_radix(literal.text);
            let value = BigUint::parse_bytes(digits.as_bytes(), radix).expect("the lexer checks integers");
            (value.to_bytes_le().into(), value.bits())
        }
    };
    bytes.resize(width.div_ceil(8) as usize, 0);
    if literal.is_negative {
        let mut carry = true;
        for byte in &mut bytes {
            (*byte, carry) = (!*byte).overflowing_add(carry.into());
        }
    }
    let mut has_top_bit = false;
    if let Some(top) = bytes.last_mut() {
        *top &= u8::MAX >> (width.next_multiple_of(8) - width);
        has_top_bit = *top >> ((width - 1) % 8) == 1;
    }
    let keeps_sign = has_top_bit == literal.is_negative || (has_top_bit && signedness != Signedness::Signed);
    if length <= width.into() && keeps_sign { Ok(bytes) } else { Err("integer constant out of range for attribute") }
}
