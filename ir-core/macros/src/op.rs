//! Expands the declaration of an op.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Error, Expr, Ident, Result, parse_quote};

use crate::check;
use crate::declaration::{Arity, Declaration, Field, Place, Sections};
use crate::format::Format;

pub(crate) struct TypeRule {
    pub(crate) target: Place,
    /// The field that the type comes from, unless it is fixed.
    pub(crate) from: Option<Place>,
    /// Whether both have one type, so that the rule also works backwards.
    pub(crate) is_same: bool,
    source: TokenStream,
}

pub(crate) fn expand(declaration: Declaration) -> Result<TokenStream> {
    let Declaration { docs, name, sections, .. } = &declaration;
    check::op(sections)?;
    let rules = type_rules(sections)?;
    let definition = definition(&declaration, &rules)?;
    let accessors = sections.fields().map(|(place, field)| accessor(sections, place, field));
    let builders = builders(sections, &rules);
    let verifiers = sections.verifiers.iter().map(|verify| quote!(::ptxir_core::interfaces::Verify::new(#verify)));
    let interfaces: Vec<TokenStream> = verifiers.chain(sections.interfaces.iter().cloned()).collect();
    let attach = (!interfaces.is_empty()).then(|| {
        quote! {
            fn attach_interfaces(registry: &mut ::ptxir_core::Registry) {
                #(registry.attach_boxed(<Self as ::ptxir_core::Declared>::def(), ::std::boxed::Box::new(#interfaces));)*
            }
        }
    });
    Ok(quote! {
        #(#docs)*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct #name(::ptxir_core::Op);

        impl ::ptxir_core::View for #name {
            #[inline]
            fn op(self) -> ::ptxir_core::Op { self.0 }
            #[inline]
            fn unchecked(op: ::ptxir_core::Op) -> Self { Self(op) }
        }

        impl ::ptxir_core::Declared for #name {
            #[inline]
            fn def() -> &'static ::ptxir_core::definition::OpDef {
                static DEF: ::ptxir_core::definition::OpDef = #definition;
                &DEF
            }
            #attach
        }

        #[allow(clippy::too_many_arguments, clippy::wrong_self_convention, dead_code)]
        impl #name {
            #(#accessors)*
            #builders
        }
    })
}

fn type_rules(sections: &Sections) -> Result<Vec<TypeRule>> {
    let source = quote!(::ptxir_core::definition::TypeSource);
    let same = |target, from: Place| TypeRule {
        target,
        from: Some(from),
        is_same: true,
        source: quote!(#source::Same(#from)),
    };
    let typed_field = |name: &Ident| match sections.find(&name.to_string()) {
        Some((place @ (Place::Operand(_) | Place::Result(_) | Place::Attribute(_)), _)) => Ok(place),
        _ => Err(Error::new(name.span(), format!("`{name}` is no operand, result or attribute of this op"))),
    };
    let bare_name = |expr: &Expr| if let Expr::Path(path) = expr { path.path.get_ident().cloned() } else { None };

    let mut rules = Vec::new();
    for (target, expr) in &sections.types {
        let target = match typed_field(target)? {
            Place::Attribute(_) => {
                return Err(Error::new(target.span(), "only operands and results get their types by rule"));
            }
            place => place,
        };
        rules.push(if let Some(name) = bare_name(expr) {
            same(target, typed_field(&name)?)
        } else if let Expr::Call(call) = expr {
            let argument = call.args.first().and_then(bare_name).filter(|_| call.args.len() == 1);
            let from = typed_field(&argument.ok_or_else(|| Error::new_spanned(call, "expected `function(field)`"))?)?;
            let function = &call.func;
            TypeRule { target, from: Some(from), is_same: false, source: quote!(#source::Derived(#from, #function)) }
        } else if let Expr::Closure(make) = expr {
            TypeRule { target, from: None, is_same: false, source: quote!(#source::Made(#make)) }
        } else {
            TypeRule { target, from: None, is_same: false, source: quote!(#source::Fixed(#expr)) }
        });
    }
    let with_results = sections.has_trait("SameType");
    if with_results || sections.has_trait("SameOperandType") {
        let results = (0..sections.results.len()).map(Place::Result).filter(|_| with_results);
        let others = (1..sections.operands.len()).map(Place::Operand).chain(results);
        rules.extend(others.map(|target| same(target, Place::Operand(0))));
    }
    Ok(rules)
}

fn definition(declaration: &Declaration, rules: &[TypeRule]) -> Result<TokenStream> {
    let Declaration { ir_name, sections, .. } = declaration;
    let module = quote!(::ptxir_core::definition);
    let group = |Field { ir_name, arity, class, .. }: &Field| {
        let arity = match arity {
            Arity::One => quote!(One),
            Arity::Optional => quote!(Optional),
            Arity::Variadic => quote!(Variadic),
        };
        let constraint = quote!(<#class as ::ptxir_core::constraints::TypeClass>::CONSTRAINT);
        quote!(#module::ValueGroup::new(#ir_name, #module::Arity::#arity, #constraint))
    };
    let (operands, results) = (sections.operands.iter().map(group), sections.results.iter().map(group));
    let regions = sections.regions.iter().map(|Field { ir_name, arity, class, .. }| {
        let variadic = *arity == Arity::Variadic;
        quote!(#module::RegionDef::new(#ir_name, #module::RegionShape::#class, #variadic))
    });
    let successors = sections.successors.iter().map(|Field { ir_name, arity, .. }| {
        let variadic = *arity == Arity::Variadic;
        quote!(#module::SuccessorDef::new(#ir_name, #variadic))
    });

    let mut attributes: Vec<_> = sections.attributes.iter().map(Field::attribute_def).collect();
    let free_groups = sections.operands.iter().filter(|field| field.arity != Arity::One).count();
    let segment_sizes = (free_groups > 1 && !sections.has_trait("SameVariadicSize")).then_some(attributes.len());
    if segment_sizes.is_some() {
        let (name, class) = (parse_quote!(sizes), parse_quote!(::ptxir_core::constraints::DenseI32Array));
        let field = Field { name, ir_name: "operandSegmentSizes".into(), arity: Arity::One, class, default: None };
        attributes.push(field.attribute_def());
    }
    let format = sections.syntax.as_ref().map(|text| {
        let (elements, format) = Format::compile(text, sections)?;
        let assertions = format.check_op(rules)?;
        Ok::<_, Error>(quote!({ #assertions #elements }))
    });
    let (format, syntax) = (optional(format.transpose()?), optional(sections.syntax.as_ref()));
    let rules = rules.iter().map(|TypeRule { target, source, .. }| quote!(#module::TypeRule::new(#target, #source)));
    let (docs, traits, parents) = (declaration.doc_text(), &sections.traits, &sections.parents);
    let (segment_sizes, terminator) = (optional(segment_sizes), optional(sections.terminator.as_ref()));
    let default_dialect = optional(sections.default_dialect.as_ref());
    Ok(quote!({
        let mut def = #module::OpDef::named(#ir_name);
        def.docs = #docs;
        def.operands = const { &[#(#operands),*] };
        def.results = const { &[#(#results),*] };
        def.attributes = const { &[#(#attributes),*] };
        def.segment_sizes = #segment_sizes;
        def.regions = const { &[#(#regions),*] };
        def.successors = const { &[#(#successors),*] };
        def.traits = #module::Traits::of(&[#(#module::Trait::#traits),*]);
        def.type_rules = const { &[#(#rules),*] };
        def.parents = &[#(#parents),*];
        def.terminator = #terminator;
        def.default_dialect = #default_dialect;
        def.format = const { #format };
        def.syntax = #syntax;
        def
    }))
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

fn accessor(sections: &Sections, place: Place, field: &Field) -> TokenStream {
    let core = quote!(::ptxir_core);
    let is_fixed = |fields: &[Field]| fields.iter().all(|field| field.arity == Arity::One);
    let (what, result, body) = match (place, field.arity) {
        (Place::Operand(i), _) if is_fixed(&sections.operands[..=i]) => {
            ("operand", quote!(#core::Value), quote!(ir.operands(self.0)[#i]))
        }
        (Place::Operand(i), Arity::One) => ("operand", quote!(#core::Value), quote!(ir.operand_group(self.0, #i)[0])),
        (Place::Operand(i), Arity::Optional) => {
            ("operand", quote!(Option<#core::Value>), quote!(ir.operand_group(self.0, #i).first().copied()))
        }
        (Place::Operand(i), Arity::Variadic) => {
            ("operands", quote!(&[#core::Value]), quote!(ir.operand_group(self.0, #i)))
        }
        (Place::Result(i), _) if is_fixed(&sections.results[..=i]) => {
            ("result", quote!(#core::Value), quote!(ir.result(self.0, #i)))
        }
        (Place::Result(i), Arity::One) => {
            ("result", quote!(#core::Value), quote!(ir.result_group(self.0, #i).next().expect("verify the op first")))
        }
        (Place::Result(i), Arity::Optional) => {
            ("result", quote!(Option<#core::Value>), quote!(ir.result_group(self.0, #i).next()))
        }
        (Place::Result(i), Arity::Variadic) => {
            ("results", quote!(#core::ValueRange), quote!(ir.result_group(self.0, #i)))
        }
        (Place::Region(i), Arity::Variadic) => ("regions", quote!(&[#core::Region]), quote!(&ir.regions(self.0)[#i..])),
        (Place::Region(i), _) => ("region", quote!(#core::Region), quote!(ir.regions(self.0)[#i])),
        (Place::Successor(i), Arity::Variadic) => {
            ("successors", quote!(&[#core::Block]), quote!(&ir.successors(self.0)[#i..]))
        }
        (Place::Successor(i), _) => ("successor", quote!(#core::Block), quote!(ir.successors(self.0)[#i])),
        (Place::Attribute(i), _) => return attribute_accessors(i, field),
        (Place::Operands | Place::Results, _) => unreachable!("these are no declared fields"),
    };
    let (name, doc) = (&field.name, format!("The `{}` {what}.", field.ir_name));
    quote!(#[doc = #doc] #[inline] pub fn #name(self, ir: &#core::Ir) -> #result { #body })
}

fn attribute_accessors(index: usize, field: &Field) -> TokenStream {
    let Field { name, ir_name, class, .. } = field;
    let as_class = quote!(<#class as ::ptxir_core::constraints::AttrClass>);
    let (value, read, attr) = if field.is_flag() {
        (quote!(bool), quote!(ir.property(self.0, #index).is_some()), quote!(value.then(|| ir.unit_attr())))
    } else if field.arity == Arity::Optional {
        let read = quote!(#as_class::read(ir, ir.property(self.0, #index)?));
        (quote!(Option<#as_class::Value<'_>>), read, quote!(value.map(|value| #as_class::make(ir, value))))
    } else {
        let read = quote!(ir.required_property::<#class>(self.0, #index));
        (quote!(#as_class::Value<'_>), read, quote!(Some(#as_class::make(ir, value))))
    };
    let setter = format_ident!("set_{}", name);
    let (get_doc, set_doc) = (format!("The `{ir_name}` attribute."), format!("Sets the `{ir_name}` attribute."));
    quote! {
        #[doc = #get_doc]
        #[inline]
        pub fn #name(self, ir: &::ptxir_core::Ir) -> #value { #read }

        #[doc = #set_doc]
        #[inline]
        pub fn #setter(self, ir: &mut ::ptxir_core::Ir, value: #value) {
            let attr = #attr;
            ir.set_property(self.0, #index, attr);
        }
    }
}

fn builders(sections: &Sections, rules: &[TypeRule]) -> TokenStream {
    let core = quote!(::ptxir_core);
    // Hygiene keeps these apart from fields of the same names.
    let [builder, def, built] = ["builder", "def", "op"].map(|name| Ident::new(name, Span::mixed_site()));
    let (mut names, mut types) = (Vec::new(), Vec::new());
    // Declares a parameter for a group, and returns the group as a slice.
    let mut group = |field: &Field, item: TokenStream| {
        let name = field.name.clone();
        let (ty, slice) = match field.arity {
            Arity::One => (item, quote!(&[#name])),
            Arity::Optional => (quote!(Option<#item>), quote!(#name.as_slice())),
            Arity::Variadic => (quote!(&[#item]), quote!(#name)),
        };
        names.push(name);
        types.push(ty);
        slice
    };
    let operands: Vec<_> = sections.operands.iter().map(|field| group(field, quote!(#core::Value))).collect();
    let mut attributes = Vec::new();
    for (index, field @ Field { name, class, .. }) in sections.attributes.iter().enumerate() {
        if field.arity == Arity::One && field.default.is_none() {
            let class = quote!(<#class as #core::constraints::AttrClass>);
            group(field, quote!(#class::Value<'_>));
            attributes.push(quote!((#index, #class::make(#builder, #name))));
        }
    }
    let mut results = Vec::new();
    for (index, field) in sections.results.iter().enumerate() {
        let rule = rules.iter().find(|rule| rule.target == Place::Result(index));
        let is_inferred = rule.is_some_and(|rule| match rule.from {
            Some(Place::Operand(source)) => sections.operands[source].arity == field.arity,
            Some(Place::Result(_)) => false,
            _ => field.arity == Arity::One,
        });
        results.push(optional((!is_inferred).then(|| group(field, quote!(#core::Type)))));
    }
    let successors: Vec<_> = sections.successors.iter().map(|field| group(field, quote!(#core::Block))).collect();

    let has_one_result = matches!(&sections.results[..], [only] if only.arity == Arity::One);
    let emit = has_one_result.then(|| {
        quote! {
            /// Makes the op at the builder's insertion point, and returns its result.
            #[inline]
            pub fn emit(#builder: &mut #core::Builder, #(#names: #types),*) -> #core::Value {
                let #built = Self::build(#builder, #(#names),*);
                #builder.result(#built.0, 0)
            }
        }
    });
    quote! {
        /// Makes the op at the builder's insertion point.
        #[inline]
        pub fn build(#builder: &mut #core::Builder, #(#names: #types),*) -> Self {
            let #def = <Self as #core::Declared>::def();
            Self(#builder.create_declared(#def, &[#(#operands),*], &[#(#attributes),*], &[#(#results),*], &[#(#successors),*]))
        }
        #emit
    }
}
