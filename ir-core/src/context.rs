//! What many modules and threads share: the registered dialects and everything interned.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::definition::OpDef;
use crate::intern::Interner;
use crate::registry::Interfaces;
use crate::types::PREDEFINED_TYPES;
use crate::{Attr, AttrKind, Blob, Dialect, Ident, Registry, Type, TypeKind};

/// The registered dialects, and the interned names, types and attributes. Clones share one context.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

type Properties = Box<[Option<Attr>]>;

struct Shared {
    registry: Arc<Registry>,
    op_defs: Arc<[&'static OpDef]>,
    /// For each of the registry's ops, what [`Context::default_properties`] gives.
    defaults: Box<[OnceLock<Properties>]>,
    /// The name of the registry's op number N is ident number N.
    idents: Interner<Box<str>>,
    types: Interner<TypeKind>,
    attrs: Interner<AttrKind>,
    blobs: Mutex<FxHashMap<Ident, Blob>>,
}

impl Context {
    /// A context with the given dialects.
    pub fn new(registry: Registry) -> Self {
        Self::sharing(Arc::new(registry))
    }

    /// A context with the same dialects, and nothing else in common with this one.
    #[must_use]
    pub fn fresh(&self) -> Self {
        Self::sharing(Arc::clone(&self.0.registry))
    }

    fn sharing(registry: Arc<Registry>) -> Self {
        let (op_defs, defaults) = (registry.ops().collect(), registry.ops().map(|_| OnceLock::new()).collect());
        let (idents, types, attrs) = (Interner::new(), Interner::new(), Interner::new());
        let context =
            Self(Arc::new(Shared { registry, op_defs, defaults, idents, types, attrs, blobs: Mutex::default() }));
        for def in context.registry().ops() {
            context.ident(def.name);
        }
        for kind in &PREDEFINED_TYPES {
            context.intern_type(kind.clone());
        }
        context
    }

    /// The dialects of this context.
    #[inline]
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// Interns a name.
    pub fn ident(&self, text: &str) -> Ident {
        Ident::new(self.0.idents.intern::<str, _>(text, Box::from))
    }

    /// Interns a type. It is not checked.
    pub fn intern_type(&self, kind: TypeKind) -> Type {
        Type::new(self.0.types.intern::<TypeKind, _>(kind, |kind| kind))
    }

    /// Interns an attribute, which must be in the normal form that [`AttrKind`] describes.
    pub fn intern_attr(&self, kind: AttrKind) -> Attr {
        Attr::new(self.0.attrs.intern::<AttrKind, _>(kind, |kind| kind))
    }

    /// The definition of the op with this name, if it is registered.
    #[inline]
    pub fn op_def(&self, name: Ident) -> Option<&'static OpDef> {
        self.0.registry.entry(name).map(|entry| entry.def)
    }

    /// The dialect of the op with this name, if it is registered.
    pub fn dialect_of(&self, name: Ident) -> Option<&Dialect> {
        self.0.registry.entry(name).map(|entry| &self.0.registry.dialects()[entry.dialect])
    }

    /// The implementations of interface `I` that ops with this name have, in the order they were attached.
    #[inline]
    pub fn interfaces_of<I: Any>(&self, name: Ident) -> impl Iterator<Item = &I> {
        self.0.registry.entry(name).map_or(Interfaces::NONE, |entry| &entry.interfaces).all()
    }

    /// The definition of each registered op, by the number of its name.
    pub(crate) fn op_defs(&self) -> Arc<[&'static OpDef]> {
        Arc::clone(&self.0.op_defs)
    }

    /// The declared attributes that a new op with this name starts with.
    #[inline]
    pub(crate) fn default_properties(&self, name: Ident) -> &[Option<Attr>] {
        let Some(entry) = self.0.registry.entry(name) else { return &[None] };
        let defaults = entry.def.attributes.iter().map(|attribute| attribute.default.map(|make| make(self)));
        self.0.defaults[name.index()].get_or_init(|| defaults.collect())
    }

    /// The bytes that `dense_resource<name>` stands for.
    pub fn blob(&self, name: Ident) -> Option<Blob> {
        self.0.blobs.lock().unwrap_or_else(PoisonError::into_inner).get(&name).cloned()
    }

    /// Gives `dense_resource<name>` its bytes, unless it has others already, which IR may rely on. Says whether it did.
    #[must_use]
    pub fn set_blob(&self, name: Ident, blob: Blob) -> bool {
        let mut blobs = self.0.blobs.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = &blobs.entry(name).or_insert_with(|| blob.clone()).data;
        Arc::ptr_eq(kept, &blob.data) || *kept == blob.data
    }

    pub(crate) fn is_same(&self, other: &Context) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Ident {
    /// The text of the name.
    #[inline]
    pub fn as_str(self, ctx: &Context) -> &str {
        ctx.0.idents.get(self.index())
    }
}

impl Type {
    /// What the type is made of.
    #[inline]
    pub fn kind(self, ctx: &Context) -> &TypeKind {
        PREDEFINED_TYPES.get(self.index()).unwrap_or_else(|| ctx.0.types.get(self.index()))
    }

    /// The type as text, for messages.
    pub fn describe(self, ctx: &Context) -> String {
        ctx.type_attr(self).describe(ctx)
    }
}

impl Attr {
    /// What the attribute is made of.
    #[inline]
    pub fn kind(self, ctx: &Context) -> &AttrKind {
        ctx.0.attrs.get(self.index())
    }

    /// The attribute as text, for messages.
    pub fn describe(self, ctx: &Context) -> String {
        match (ctx.0.registry.describer, self.kind(ctx)) {
            (Some(describe), _) => describe(ctx, self),
            (None, AttrKind::Type(ty)) => format!("{:?}", ty.kind(ctx)),
            (None, kind) => format!("{kind:?}"),
        }
    }
}
