//! Declarations: their state space, size and initial contents.

use super::scope::{Scopes, Symbol};
use crate::float::{Format, Rounding};
use crate::program::{Contents, Variable};
use crate::syntax::{Declaration, Initializer, Number, Result, problem};
use crate::types::{Kind, Space, Type};

const MAX_BYTES: u64 = 1 << 30;
const MAX_ALIGNMENT: u64 = 1 << 16;

/// The declaration's state space, or `None` for registers.
pub(super) fn storage(declaration: &Declaration) -> Result<Option<Space>> {
    Ok(Some(match declaration.words.first().copied().unwrap_or_default() {
        "reg" => return Ok(None),
        "global" => Space::Global,
        "shared" => Space::Shared,
        "local" => Space::Local,
        "const" => Space::Const,
        "param" => Space::Param,
        other => return problem(declaration.at, format!("expected a state space, found `.{other}`")),
    }))
}

/// The declaration's scalar type, and how many of them make one element.
pub(super) fn element(declaration: &Declaration) -> Result<(Type, u64)> {
    let (name, length) = match declaration.words[..] {
        [_, name] => (name, 1),
        [_, "v2", name] => (name, 2),
        [_, "v4", name] => (name, 4),
        _ => return problem(declaration.at, format!("unsupported declaration `.{}`", declaration.words.join(" ."))),
    };
    match Type::named(name) {
        Some(ty) => Ok((ty, length)),
        None => problem(declaration.at, format!("unsupported type `.{name}`")),
    }
}

/// The bits of a literal as a value of type `ty`, if it can be one.
pub(super) fn literal(number: Number, ty: Type) -> Option<u64> {
    match (number, ty.kind, ty.bits) {
        (Number::Integer(value), Kind::Predicate, _) => Some(u64::from(value != 0)),
        (Number::Integer(value), Kind::Untyped | Kind::Unsigned | Kind::Signed, _) => Some(value),
        (Number::Single(value), Kind::Untyped | Kind::Float(Format::F32), 32) => Some(value.to_bits().into()),
        (Number::Single(value), Kind::Float(Format::F64), _) => Some(f64::from(value).to_bits()),
        (Number::Double(value), Kind::Untyped | Kind::Float(Format::F64), 64) => Some(value.to_bits()),
        (Number::Double(value), Kind::Float(Format::F32), _) => Some(Format::F32.encode(value, Rounding::NearestEven)),
        _ => None,
    }
}

pub(super) fn define(declaration: &Declaration, space: Space, scopes: &Scopes) -> Result<Variable> {
    let &Declaration { at, name, .. } = declaration;
    let (ty, length) = element(declaration)?;
    let alignment = declaration.alignment.unwrap_or(ty.bytes() as u64 * length);
    if !alignment.is_power_of_two() || alignment > MAX_ALIGNMENT {
        return problem(at, format!("an alignment must be a power of two up to {MAX_ALIGNMENT}"));
    }
    if declaration.count.is_some() || ty == Type::PRED {
        return problem(at, format!("`{name}` must be declared with `.reg`"));
    }
    if !declaration.initializer.is_empty() && !matches!(space, Space::Global | Space::Const) {
        return problem(at, "only `.global` and `.const` variables can have an initialiser");
    }

    // The bytes spanned by what is inside 0, 1, 2... levels of braces. An outermost `[]` counts as one.
    let mut spans = vec![ty.bytes() as u64];
    let extents = declaration.dimensions.iter().map(|extent| extent.unwrap_or(1)).chain((length > 1).then_some(length));
    for extent in extents.rev() {
        spans.push(spans[spans.len() - 1].saturating_mul(extent));
    }
    spans.reverse();
    if spans.iter().any(|&span| span > MAX_BYTES) {
        return problem(at, format!("`{name}` is larger than the limit of {MAX_BYTES} bytes"));
    }
    let (contents, filled) = contents(declaration, ty, &spans, scopes)?;
    let size = match declaration.dimensions.iter().rposition(Option::is_none) {
        None if filled > spans[0] => return problem(at, format!("the initialiser of `{name}` is too long")),
        None => Some(spans[0] as usize),
        Some(0) if space == Space::Shared => None,
        Some(0) if filled > 0 => Some(filled as usize),
        Some(_) => return problem(at, format!("the size of `{name}` is not known")),
    };
    Ok(Variable { name: name.to_owned(), space, size, alignment, contents })
}

/// The initialised pieces, and the offset at which the last one ends.
fn contents(
    declaration: &Declaration,
    ty: Type,
    spans: &[u64],
    scopes: &Scopes,
) -> Result<(Vec<(usize, Contents)>, u64)> {
    let malformed = |why: &str| problem(declaration.at, format!("the initialiser of `{}` {why}", declaration.name));
    let mut pieces = Vec::new();
    let mut position = 0;
    let mut open = Vec::new();
    for token in &declaration.initializer {
        match *token {
            Initializer::Open if open.len() + 1 >= spans.len() => return malformed("has too many braces"),
            Initializer::Open => open.push(position),
            Initializer::Close => match open.pop() {
                None => return malformed("has unbalanced braces"),
                Some(_) if open.is_empty() => {}
                Some(start) if position > start + spans[open.len()] => return malformed("is too long"),
                Some(start) => position = start + spans[open.len()],
            },
            Initializer::Number(number) => {
                let Some(bits) = literal(number, ty) else { return malformed("has a value of the wrong type") };
                let bytes = &bits.to_le_bytes()[..ty.bytes()];
                match pieces.last_mut() {
                    Some((start, Contents::Bytes(run))) if *start + run.len() == position as usize => run.extend(bytes),
                    _ => pieces.push((position as usize, Contents::Bytes(bytes.to_vec()))),
                }
                position += ty.bytes() as u64;
            }
            Initializer::Address { name, offset } => {
                let (Some(Symbol::Variable(variable, Space::Global)), 64) = (scopes.find(name), ty.bits) else {
                    return malformed("can hold only 64-bit addresses of `.global` variables");
                };
                pieces.push((position as usize, Contents::Address { variable, offset }));
                position += 8;
            }
        }
        if position > MAX_BYTES {
            return malformed("is too long");
        }
    }
    if open.is_empty() { Ok((pieces, position)) } else { malformed("has unbalanced braces") }
}
