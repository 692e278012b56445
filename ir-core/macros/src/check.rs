//! The mistakes that a declaration can have outside its format and type rules.

use quote::ToTokens;
use syn::{Error, Result};

use crate::declaration::{Arity, Field, Place, Sections};

pub(crate) fn op(sections: &Sections) -> Result<()> {
    distinct_names(sections)?;
    for (place, field) in sections.fields() {
        let is_last = |index: usize, list: &[Field]| index + 1 == list.len();
        let fault = match (place, field.arity) {
            (Place::Attribute(_), Arity::Variadic) => Some("a list of attributes is one `ArrayOf<Class>`"),
            (Place::Attribute(_), Arity::Optional) if field.default.is_some() => {
                Some("an attribute with a default is never absent")
            }
            (Place::Attribute(_), _) => None,
            _ if field.default.is_some() => Some("only an attribute has a default"),
            (Place::Region(_), Arity::Optional) => Some("a region that may be empty is an `OptionalBlock` or a `Cfg`"),
            (Place::Successor(_), Arity::Optional) => Some("a successor that may be absent is a list, `[Block]`"),
            (Place::Region(index), Arity::Variadic) if !is_last(index, &sections.regions) => {
                Some("only the last region may be a list")
            }
            (Place::Successor(index), Arity::Variadic) if !is_last(index, &sections.successors) => {
                Some("only the last successor may be a list")
            }
            (Place::Successor(_), _) if !sections.has_trait("Terminator") => {
                Some("an op with successors needs the trait `Terminator`")
            }
            _ => None,
        };
        refuse(&field.name, fault)?;
    }
    for name in &sections.traits {
        let lacks_name = || !sections.attributes.iter().any(|field| field.ir_name == "sym_name");
        let fault = match name.to_string().as_str() {
            "Constant" if sections.attributes.is_empty() || sections.results.len() != 1 => {
                Some("a constant has one result, and its value as its first attribute")
            }
            "Symbol" if lacks_name() => Some("a symbol has the attribute `sym_name`"),
            "SameType" | "SameOperandType" if sections.operands.is_empty() => Some("this trait needs an operand"),
            _ => None,
        };
        refuse(name, fault)?;
    }
    Ok(())
}

pub(crate) fn parametric(sections: &Sections) -> Result<()> {
    let is_foreign = |key: &&syn::Ident| !["params", "syntax", "verify"].iter().any(|known| *key == known);
    if let Some(key) = sections.keys.iter().find(is_foreign) {
        return refuse(key, Some("types and attributes have only `params`, `syntax` and `verify`"));
    }
    if let Some(second) = sections.verifiers.get(1) {
        return refuse(second, Some("a type or attribute has one `verify`"));
    }
    for field in &sections.attributes {
        refuse(
            &field.name,
            (field.arity != Arity::One).then_some("a parameter is of one class, and may have a default"),
        )?;
    }
    distinct_names(sections)
}

fn distinct_names(sections: &Sections) -> Result<()> {
    for (index, (_, field)) in sections.fields().enumerate() {
        let clashes = sections.fields().take(index).any(|(_, earlier)| earlier.name == field.name);
        refuse(&field.name, clashes.then_some("another field has this name"))?;
    }
    Ok(())
}

fn refuse(at: impl ToTokens, fault: Option<&str>) -> Result<()> {
    fault.map_or(Ok(()), |fault| Err(Error::new_spanned(at, fault)))
}
