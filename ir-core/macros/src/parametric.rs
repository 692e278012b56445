//! Expands the declaration of a type or an attribute.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, LitStr, Result};

use crate::check;
use crate::declaration::{Declaration, Field};
use crate::format::Format;

pub(crate) fn expand_type(declaration: Declaration) -> Result<TokenStream> {
    let Declaration { name, ir_name, .. } = &declaration;
    let view = view(&declaration, quote!(Type), quote!(TypeKind), quote!(intern_type), quote!(ty))?;
    Ok(quote! {
        #view

        impl ::ptxir_core::constraints::TypeClass for #name {
            const CONSTRAINT: ::ptxir_core::constraints::TypeConstraint = ::ptxir_core::constraints::TypeConstraint::new(
                concat!("!", #ir_name),
                |ctx, ty| Self::cast(ctx, ty).is_some(),
                None,
            );
        }
    })
}

pub(crate) fn expand_attr(declaration: Declaration) -> Result<TokenStream> {
    let Declaration { name, ir_name, .. } = &declaration;
    let view = view(&declaration, quote!(Attr), quote!(AttrKind), quote!(intern_attr), quote!(attr))?;
    Ok(quote! {
        #view

        impl ::ptxir_core::constraints::AttrClass for #name {
            type Value<'a> = Self;
            const CONSTRAINT: ::ptxir_core::constraints::AttrConstraint = ::ptxir_core::constraints::AttrConstraint::new(
                concat!("#", #ir_name),
                |ctx, attr| Self::cast(ctx, attr).is_some(),
                ::ptxir_core::constraints::AttrSyntax::Stripped(Self::def()),
            );

            fn read(ctx: &::ptxir_core::Context, attr: ::ptxir_core::Attr) -> Option<Self> { Self::cast(ctx, attr) }
            fn make(_: &::ptxir_core::Context, value: Self) -> ::ptxir_core::Attr { value.0 }
        }
    })
}

/// The typed view on an interned `handle`, whose contents are a `kind`.
fn view(
    declaration: &Declaration,
    handle: TokenStream,
    kind: TokenStream,
    intern: TokenStream,
    unwrap: TokenStream,
) -> Result<TokenStream> {
    let Declaration { docs, name, ir_name, sections } = declaration;
    check::parametric(sections)?;
    let core = quote!(::ptxir_core);
    let params = &sections.attributes;
    let listed: Vec<_> = params.iter().map(|param| format!("${}", param.name)).collect();
    let default_syntax = if params.is_empty() { String::new() } else { format!("`<` {} `>`", listed.join(" `,` ")) };
    let syntax = sections.syntax.clone().unwrap_or_else(|| LitStr::new(&default_syntax, ir_name.span()));
    let (format, spelled) = Format::compile(&syntax, sections)?;
    spelled.check_parametric()?;
    let (verifiers, ctx) = (&sections.verifiers, Ident::new("ctx", Span::mixed_site()));
    let (doc_text, param_defs) = (declaration.doc_text(), params.iter().map(Field::attribute_def));
    let names: Vec<_> = params.iter().map(|param| &param.name).collect();
    let classes = params.iter().map(|Field { class, .. }| quote!(<#class as #core::constraints::AttrClass>));
    let classes: Vec<_> = classes.collect();
    let positions = 0..params.len();
    Ok(quote! {
        #(#docs)*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct #name(#core::#handle);

        #[allow(dead_code)]
        impl #name {
            /// The definition, for the registry.
            pub const fn def() -> &'static #core::definition::ParametricDef {
                static DEF: #core::definition::ParametricDef =
                    #core::definition::ParametricDef::new(#ir_name, #doc_text, &[#(#param_defs),*], #format)
                        #(.verified_by(|ctx, params| {
                            let verify: fn(#name, &#core::Context) -> ::std::result::Result<(), String> = #verifiers;
                            verify(#name(ctx.#intern(#core::#kind::Dialect { def: #name::def(), params: params.into() })), ctx)
                        }))*;
                &DEF
            }

            /// The one with these parameters.
            ///
            /// # Panics
            /// If the declaration does not accept them.
            #[track_caller]
            pub fn get(#ctx: &#core::Context, #(#names: #classes::Value<'_>),*) -> Self {
                let params: Box<[#core::Attr]> = [#(#classes::make(#ctx, #names)),*].into();
                if let Err(fault) = Self::def().verify(#ctx, &params) {
                    panic!("{fault}");
                }
                Self(#ctx.#intern(#core::#kind::Dialect { def: Self::def(), params }))
            }

            /// The view, if `generic` is one of these.
            pub fn cast(ctx: &#core::Context, generic: #core::#handle) -> Option<Self> {
                matches!(generic.kind(ctx), #core::#kind::Dialect { def, .. } if *def == Self::def()).then_some(Self(generic))
            }

            /// The untyped handle.
            pub fn #unwrap(self) -> #core::#handle { self.0 }

            #(
                #[doc = concat!("The `", stringify!(#names), "` parameter.")]
                pub fn #names(self, ctx: &#core::Context) -> #classes::Value<'_> {
                    let #core::#kind::Dialect { params, .. } = self.0.kind(ctx) else { unreachable!("the view was cast") };
                    #classes::read(ctx, params[#positions]).expect("parameters are checked when they are read")
                }
            )*
        }
    })
}
