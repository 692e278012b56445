//! Reads the input of the macros.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Expr, GenericArgument, Ident, LitStr, PathArguments, Result, Token, Type, braced, bracketed,
};

pub(crate) struct Declarations(pub(crate) Vec<Declaration>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arity {
    One,
    Optional,
    Variadic,
}

/// `name as "irName": Option<Class> = default`
pub(crate) struct Field {
    pub(crate) name: Ident,
    pub(crate) ir_name: String,
    pub(crate) arity: Arity,
    pub(crate) class: Type,
    pub(crate) default: Option<Expr>,
}

/// Which list of a declaration a field is in, and where.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Operand(usize),
    Result(usize),
    Attribute(usize),
    Region(usize),
    Successor(usize),
    Operands,
    Results,
}

#[derive(Default)]
pub(crate) struct Sections {
    pub(crate) operands: Vec<Field>,
    pub(crate) results: Vec<Field>,
    pub(crate) attributes: Vec<Field>,
    pub(crate) regions: Vec<Field>,
    pub(crate) successors: Vec<Field>,
    pub(crate) traits: Vec<Ident>,
    pub(crate) types: Vec<(Ident, Expr)>,
    pub(crate) parents: Vec<LitStr>,
    pub(crate) terminator: Option<LitStr>,
    pub(crate) default_dialect: Option<LitStr>,
    pub(crate) syntax: Option<LitStr>,
    /// Expressions whose values are interface implementations.
    pub(crate) interfaces: Vec<TokenStream>,
    pub(crate) verifiers: Vec<Expr>,
    /// The name of each section, as it was written.
    pub(crate) keys: Vec<Ident>,
}

pub(crate) struct Declaration {
    pub(crate) docs: Vec<Attribute>,
    pub(crate) name: Ident,
    pub(crate) ir_name: LitStr,
    pub(crate) sections: Sections,
}

impl Declaration {
    /// The doc comment as one string expression.
    pub(crate) fn doc_text(&self) -> TokenStream {
        let docs = self.docs.iter().filter_map(|attribute| attribute.meta.require_name_value().ok());
        let lines = docs.filter(|pair| pair.path.is_ident("doc")).map(|pair| &pair.value);
        quote!(concat!(#(#lines, "\n"),*))
    }
}

impl Sections {
    pub(crate) fn fields(&self) -> impl Iterator<Item = (Place, &Field)> {
        let lists = [
            (Place::Operand as fn(usize) -> Place, &self.operands),
            (Place::Result, &self.results),
            (Place::Attribute, &self.attributes),
            (Place::Region, &self.regions),
            (Place::Successor, &self.successors),
        ];
        lists.into_iter().flat_map(|(place, list)| list.iter().enumerate().map(move |(i, field)| (place(i), field)))
    }

    pub(crate) fn find(&self, name: &str) -> Option<(Place, &Field)> {
        self.fields().find(|(_, field)| field.name == name || field.ir_name == name)
    }

    pub(crate) fn has_trait(&self, name: &str) -> bool {
        self.traits.iter().any(|declared| declared == name)
    }
}

impl quote::ToTokens for Place {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(quote!(::ptxir_core::definition::Field::));
        tokens.extend(match self {
            Self::Operand(index) => quote!(Operand(#index)),
            Self::Result(index) => quote!(Result(#index)),
            Self::Attribute(index) => quote!(Attribute(#index)),
            Self::Region(index) => quote!(Region(#index)),
            Self::Successor(index) => quote!(Successor(#index)),
            Self::Operands => quote!(Operands),
            Self::Results => quote!(Results),
        });
    }
}

impl Field {
    /// Whether it is an `Option<UnitAttr>`, which reads as a `bool`.
    pub(crate) fn is_flag(&self) -> bool {
        let is_unit = matches!(&self.class, Type::Path(class) if class.path.is_ident("UnitAttr"));
        is_unit && self.arity == Arity::Optional
    }

    /// Its `AttributeDef`, when it is an attribute or a parameter.
    pub(crate) fn attribute_def(&self) -> TokenStream {
        let Self { ir_name, class, .. } = self;
        let class = quote!(<#class as ::ptxir_core::constraints::AttrClass>);
        let optional = self.arity == Arity::Optional;
        let default = self.default.as_ref().map_or(quote!(None), |value| quote!(Some(|ctx| #class::make(ctx, #value))));
        quote!(::ptxir_core::definition::AttributeDef::new(#ir_name, #class::CONSTRAINT, #optional, #default))
    }
}

impl Parse for Declarations {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut all = Vec::new();
        while !input.is_empty() {
            let (docs, name) = (input.call(Attribute::parse_outer)?, input.parse()?);
            input.parse::<Token![=]>()?;
            let ir_name: LitStr = input.parse()?;
            if !is_qualified_word(&ir_name.value()) {
                return Err(Error::new(ir_name.span(), "a name has the form \"dialect.name\""));
            }
            let body;
            braced!(body in input);
            all.push(Declaration { docs, name, ir_name, sections: body.parse()? });
        }
        Ok(Self(all))
    }
}

/// Whether the text is one word of MLIR, with something on both sides of its first dot.
fn is_qualified_word(text: &str) -> bool {
    text.split_once('.').is_some_and(|(_, name)| !name.is_empty())
        && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_$.".contains(c))
}

impl Parse for Sections {
    fn parse(input: ParseStream) -> Result<Self> {
        let (mut sections, mut replaceable) = (Self::default(), 0);
        let interfaces = quote!(::ptxir_core::interfaces);
        while !input.is_empty() {
            if input.parse::<Option<Token![override]>>()?.is_some() {
                replaceable = sections.keys.len();
                continue;
            }
            let key: Ident = input.parse()?;
            input.parse::<Token![:]>()?;
            let adds_up = ["traits", "verify", "fold", "patterns", "implements"].iter().any(|name| key == name);
            if !adds_up && sections.keys[replaceable..].contains(&key) {
                return Err(Error::new(key.span(), format!("the section `{key}` is given twice")));
            }
            sections.keys.push(key.clone());
            match key.to_string().as_str() {
                "operands" => sections.operands = in_braces(input, Field::parse)?,
                "results" => sections.results = in_braces(input, Field::parse)?,
                "attributes" | "params" => sections.attributes = in_braces(input, Field::parse)?,
                "regions" => sections.regions = in_braces(input, Field::parse)?,
                "successors" => sections.successors = in_braces(input, Field::parse)?,
                "traits" => sections.traits.extend(in_brackets(input)?),
                "types" => sections.types = in_braces(input, type_rule)?,
                "parents" => sections.parents = in_brackets(input)?,
                "terminator" => sections.terminator = Some(input.parse()?),
                "default_dialect" => sections.default_dialect = Some(input.parse()?),
                "syntax" => sections.syntax = Some(input.parse()?),
                "verify" => sections.verifiers.push(input.parse()?),
                "fold" => {
                    let function: Expr = input.parse()?;
                    sections.interfaces.push(quote!(#interfaces::Fold::new(#function)));
                }
                "patterns" => {
                    let functions = in_brackets::<Expr>(input)?;
                    sections.interfaces.extend(functions.iter().map(|f| quote!(#interfaces::Pattern::new(#f))));
                }
                "implements" => sections.interfaces.extend(in_brackets::<Expr>(input)?.iter().map(|e| quote!(#e))),
                _ => return Err(Error::new(key.span(), format!("a declaration has no section `{key}`"))),
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(sections)
    }
}

impl Parse for Field {
    fn parse(input: ParseStream) -> Result<Self> {
        let name: Ident = input.parse()?;
        let ir_name = match input.parse::<Option<Token![as]>>()? {
            Some(_) => input.parse::<LitStr>()?.value(),
            None => name.to_string(),
        };
        input.parse::<Token![:]>()?;
        let (arity, class) = match input.parse()? {
            Type::Slice(slice) => (Arity::Variadic, *slice.elem),
            class => option_argument(&class).map_or((Arity::One, class.clone()), |inner| (Arity::Optional, inner)),
        };
        let default = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Self { name, ir_name, arity, class, default })
    }
}

fn option_argument(ty: &Type) -> Option<Type> {
    let Type::Path(path) = ty else { return None };
    let segment = path.path.segments.first().filter(|segment| segment.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    let GenericArgument::Type(inner) = arguments.args.first()? else { return None };
    Some(inner.clone())
}

fn type_rule(input: ParseStream) -> Result<(Ident, Expr)> {
    let target = input.parse()?;
    input.parse::<Token![:]>()?;
    Ok((target, input.parse()?))
}

fn in_braces<T>(input: ParseStream, item: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let content;
    braced!(content in input);
    Ok(content.parse_terminated(item, Token![,])?.into_iter().collect())
}

fn in_brackets<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    let content;
    bracketed!(content in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&content)?.into_iter().collect())
}
