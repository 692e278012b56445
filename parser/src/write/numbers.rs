//! Integers and floats of any width.

use num_bigint::{BigInt, BigUint};
use ptxir_core::{FloatKind, Signedness, Type, TypeKind};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};

use super::OpPrinter;

fn low_bits(bytes: &[u8]) -> u128 {
    bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

/// Six significant digits and an exponent.
fn scientific(value: impl Float) -> String {
    // A width of zero forbids padding with zeros in place of an exponent.
    format!("{value:#width$.6}", width = 0)
}

/// The short form if it reads back as the same number, or else all digits if they read back as a float.
fn decimal<F: Float>(bits: u128, reads_back: impl Fn(&str, F) -> bool) -> Option<String> {
    let value = Some(F::from_bits(bits)).filter(|value| value.is_finite())?;
    let short = scientific(value);
    if reads_back(&short, value) { Some(short) } else { Some(value.to_string()).filter(|text| text.contains('.')) }
}

fn reads_back<F: Float>(text: &str, value: F) -> bool {
    text.parse::<F>().is_ok_and(|read| read.bitwise_eq(value))
}

impl OpPrinter<'_> {
    pub(super) fn boolean(&mut self, value: bool) -> &mut Self {
        self.text(if value { "true" } else { "false" })
    }

    /// The number whose little-endian bytes these are, as an element of a constant.
    pub(super) fn element(&mut self, ty: Type, bytes: &[u8]) -> &mut Self {
        match *ty.kind(self.ir) {
            TypeKind::Float(kind) => self.float(kind, low_bits(bytes)),
            TypeKind::Integer { width: 1, .. } => self.boolean(bytes[0] != 0),
            TypeKind::Complex(part) => {
                let (real, imaginary) = bytes.split_at(bytes.len() / 2);
                self.text("(").element(part, real).text(",").element(part, imaginary).text(")")
            }
            _ => self.integer_bytes(ty, bytes),
        }
    }

    /// `1, 2`
    pub(super) fn array_values(&mut self, element: Type, values: &[i64]) -> &mut Self {
        let width = element.byte_width(self.ir).unwrap_or(8).min(8);
        self.list(values, |printer, value| printer.element(element, &value.to_le_bytes()[..width]))
    }

    pub(super) fn integer_bytes(&mut self, ty: Type, bytes: &[u8]) -> &mut Self {
        let is_unsigned = matches!(ty.kind(self.ir), TypeKind::Integer { signedness: Signedness::Unsigned, .. });
        match ty.bit_width(self.ir).unwrap_or(0) {
            0 => self.text("0"),
            width @ ..=128 if is_unsigned => self.number(low_bits(bytes) << (128 - width) >> (128 - width)),
            width @ ..=64 => self.number((low_bits(bytes) as i64) << (64 - width) >> (64 - width)),
            width => {
                let value = BigUint::from_bytes_le(bytes);
                let wraps = !is_unsigned && value.bit(u64::from(width) - 1);
                self.display(BigInt::from(value) - (BigInt::from(u8::from(wraps)) << width))
            }
        }
    }

    fn float(&mut self, kind: FloatKind, bits: u128) -> &mut Self {
        let text = match kind {
            FloatKind::F32 => {
                decimal::<Single>(bits, |text, _| text.parse().ok().map(f32::to_bits) == Some(bits as u32))
            }
            FloatKind::F64 => {
                decimal::<Double>(bits, |text, _| text.parse().ok().map(f64::to_bits) == Some(bits as u64))
            }
            FloatKind::F80 => decimal::<X87DoubleExtended>(bits, reads_back),
            FloatKind::F128 => decimal::<Quad>(bits, reads_back),
            // Six digits tell all numbers of a narrower format apart.
            _ => kind.widen(bits).and_then(|value| decimal::<Double>(value.to_bits().into(), |_, _| true)),
        };
        match text {
            Some(text) => self.text(&text),
            None => self.display(format_args!("0x{bits:X}")),
        }
    }
}
