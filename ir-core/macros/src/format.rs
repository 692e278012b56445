//! Compiles an assembly format to static data, so that a mistake in it stops the build.

use pest::Parser;
use pest::iterators::Pair;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, LitStr, Result};

use crate::declaration::{Arity, Place, Sections};

#[derive(pest_derive::Parser)]
#[grammar = "format.pest"]
struct Grammar;

/// A compiled format, and what it spells.
pub(crate) struct Format<'a> {
    text: &'a LitStr,
    sections: &'a Sections,
    fields: Vec<Place>,
    typed: Vec<Place>,
    has_attr_dict: bool,
}

impl<'a> Format<'a> {
    /// The expression for the `&[FormatElement]`, and the record of what it spells.
    pub(crate) fn compile(text: &'a LitStr, sections: &'a Sections) -> Result<(TokenStream, Self)> {
        let mut format = Self { text, sections, fields: Vec::new(), typed: Vec::new(), has_attr_dict: false };
        let source = text.value();
        let pairs =
            Grammar::parse(Rule::format, &source).map_err(|error| format.error(format!("is malformed\n{error}")))?;
        Ok((format.elements(pairs.filter(|pair| pair.as_rule() != Rule::EOI))?, format))
    }

    /// Checks that an op's text gives all that the op holds.
    pub(crate) fn check_complete(&self) -> Result<()> {
        if !self.has_attr_dict {
            return Err(self.error("lacks `attr-dict`"));
        }
        for (place, field) in self.sections.fields() {
            let is_spelled = match place {
                Place::Operand(_) => self.fields.contains(&place) || self.fields.contains(&Place::Operands),
                Place::Result(_) if field.arity != Arity::One => {
                    let is_inferred = self.sections.types.iter().any(|(target, _)| *target == field.name);
                    is_inferred || self.typed.contains(&place) || self.typed.contains(&Place::Results)
                }
                Place::Region(_) | Place::Successor(_) => self.fields.contains(&place),
                _ => true,
            };
            if !is_spelled {
                return Err(self.error(format!("does not give `{}`", field.name)));
            }
        }
        Ok(())
    }

    fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.text.span(), format!("this format {message}"))
    }

    fn elements<'p>(&mut self, pairs: impl Iterator<Item = Pair<'p, Rule>>) -> Result<TokenStream> {
        let elements = pairs.map(|pair| self.element(pair)).collect::<Result<Vec<_>>>()?;
        Ok(quote!(&[#(::ptxir_core::definition::FormatElement::#elements),*]))
    }

    fn element(&mut self, pair: Pair<Rule>) -> Result<TokenStream> {
        let (rule, text) = (pair.as_rule(), pair.as_str());
        let mut inner = pair.into_inner();
        let mut child = || inner.next().expect("the grammar gives this rule its children");
        Ok(match rule {
            Rule::literal => match text.trim_matches('`') {
                "" => quote!(NoSpace),
                " " => quote!(Space),
                "\\n" | "\n" => quote!(Newline),
                word => quote!(Literal(#word)),
            },
            Rule::attr_dict | Rule::keyword_dict => {
                self.has_attr_dict = true;
                if rule == Rule::attr_dict { quote!(AttrDict) } else { quote!(AttrDictWithKeyword) }
            }
            Rule::field => {
                let place = self.spelled(text)?;
                quote!(Field(#place))
            }
            Rule::qualified => match child() {
                argument if argument.as_rule() == Rule::type_of => self.element(argument)?,
                argument => {
                    let place = self.spelled(argument.as_str())?;
                    quote!(Qualified(#place))
                }
            },
            Rule::type_of => {
                let place = self.typed(child().as_str())?;
                quote!(Type(#place))
            }
            Rule::functional_type => {
                let (inputs, results) = (self.typed(child().as_str())?, self.typed(child().as_str())?);
                quote!(FunctionalType(#inputs, #results))
            }
            Rule::custom => {
                let path: syn::Path = LitStr::new(child().as_str(), self.text.span()).parse()?;
                let arguments = self.elements(inner)?;
                quote!(Custom { directive: &#path, arguments: #arguments })
            }
            Rule::optional => {
                let group = child().into_inner();
                let is_anchor = |pair: &Pair<Rule>| pair.as_rule() == Rule::anchor;
                let Some(after_anchor) = group.clone().position(|pair| is_anchor(&pair)) else {
                    return Err(self.error(format!("has no anchor `^` in {text}")));
                };
                let (anchor, then) = (after_anchor - 1, self.elements(group.filter(|pair| !is_anchor(pair)))?);
                let otherwise = self.elements(inner.flat_map(Pair::into_inner))?;
                quote!(Optional { then: #then, anchor: #anchor, otherwise: #otherwise })
            }
            _ => return Err(self.error(format!("has a misplaced `{text}`"))),
        })
    }

    fn place(&self, text: &str) -> Result<Place> {
        match text.strip_prefix('$') {
            Some(name) => {
                Ok(self.sections.find(name).ok_or_else(|| self.error(format!("names an undeclared `{text}`")))?.0)
            }
            None if text == "operands" => Ok(Place::Operands),
            None => Ok(Place::Results),
        }
    }

    fn spelled(&mut self, text: &str) -> Result<Place> {
        let place = self.place(text)?;
        if matches!(place, Place::Result(_) | Place::Results) {
            return Err(self.error(format!("can give only the type of `{text}`")));
        }
        self.fields.push(place);
        Ok(place)
    }

    fn typed(&mut self, text: &str) -> Result<Place> {
        let place = self.place(text)?;
        if matches!(place, Place::Attribute(_) | Place::Region(_) | Place::Successor(_)) {
            return Err(self.error(format!("asks for the type of `{text}`, which is no operand or result")));
        }
        self.typed.push(place);
        Ok(place)
    }
}
