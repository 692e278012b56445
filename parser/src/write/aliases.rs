//! `#map`, `#set`, `#loc` and the other aliases: which there are, their numbers, and their definitions.

use ptxir_core::{Attr, AttrKind, Context, Location, LocationKind, Type, TypeKind};
use rustc_hash::FxHashMap;

use super::OpPrinter;
use super::attributes::ShowType;

/// A tuple with more types than this gets an alias.
const LONGEST_INLINE_TUPLE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Entity {
    Type(Type),
    Attr(Attr),
}

impl Entity {
    /// Its alias without the number, if it is of a kind that has one. Types sort before attributes.
    fn alias_stem(self, ctx: &Context) -> Option<&'static str> {
        match self {
            Self::Type(ty) => {
                matches!(ty.kind(ctx), TypeKind::Tuple(types) if types.len() > LONGEST_INLINE_TUPLE).then_some("!tuple")
            }
            Self::Attr(attr) => match attr.kind(ctx) {
                AttrKind::AffineMap(_) => Some("#map"),
                AttrKind::IntegerSet(_) => Some("#set"),
                AttrKind::Location(_) => Some("#loc"),
                AttrKind::Distinct { referenced, .. } if *referenced.kind(ctx) != AttrKind::Unit => Some("#distinct"),
                _ => None,
            },
        }
    }

    /// The types and attributes that its text shows.
    fn parts(self, ctx: &Context) -> Vec<Entity> {
        let types = |types: &[Type]| types.iter().copied().map(Self::Type).collect::<Vec<_>>();
        let attrs = |attrs: &[Attr]| attrs.iter().copied().map(Self::Attr).collect::<Vec<_>>();
        let shaped = |element, extras: &[Option<Attr>]| {
            [Self::Type(element)].into_iter().chain(extras.iter().flatten().copied().map(Self::Attr)).collect()
        };
        let place = |&location: &Location| Self::Attr(ctx.location_attr(location));
        match self {
            Self::Type(ty) => match ty.kind(ctx) {
                TypeKind::Tuple(items) => types(items),
                TypeKind::Function { inputs, results } => [types(inputs), types(results)].concat(),
                &TypeKind::Tensor { element, encoding: extra, .. }
                | &TypeKind::UnrankedMemRef { element, space: extra } => shaped(element, &[extra]),
                &TypeKind::MemRef { element, layout, space, .. } => shaped(element, &[layout, space]),
                TypeKind::Dialect { params, .. } => attrs(params),
                _ => types(ty.element(ctx).as_slice()),
            },
            Self::Attr(attr) => match attr.kind(ctx) {
                &AttrKind::Type(ty) => types(&[ty]),
                AttrKind::Array(items) | AttrKind::Dialect { params: items, .. } => attrs(items),
                AttrKind::Dictionary(entries) => entries.iter().map(|entry| Self::Attr(entry.1)).collect(),
                &AttrKind::Distinct { referenced, .. } => attrs(&[referenced]),
                AttrKind::Location(LocationKind::Name { child, .. }) if *child != Location::UNKNOWN => {
                    vec![place(child)]
                }
                AttrKind::Location(LocationKind::CallSite { callee, caller }) => vec![place(callee), place(caller)],
                AttrKind::Location(LocationKind::Fused { locations, metadata }) => {
                    metadata.map(Self::Attr).into_iter().chain(locations.iter().map(place)).collect()
                }
                _ => types(attr.ty(ctx).as_slice()),
            },
        }
    }
}

#[derive(Clone, Copy)]
struct Visited {
    /// 0 if there is no alias in it, 1 for an alias with none inside, and one more for each level around those.
    depth: u32,
    /// Whether only ops' locations use it, so that it can be defined after them.
    is_deferred: bool,
    alias: Option<(&'static str, usize)>,
}

#[derive(Default)]
pub(super) struct Aliases {
    is_collecting: bool,
    visited: FxHashMap<Entity, Visited>,
    /// Those with an alias, as first met; then in the order of their definitions.
    order: Vec<Entity>,
    counts: FxHashMap<&'static str, usize>,
    /// Those that were written out because they had no alias yet.
    written_out: Vec<Entity>,
}

impl Aliases {
    pub(super) fn start_collecting(&mut self) {
        self.is_collecting = true;
    }

    /// Gives the aliases their final numbers, and tells whether what was printed meanwhile stands.
    pub(super) fn finish_collecting(&mut self) -> bool {
        self.is_collecting = false;
        self.counts.clear();
        self.order
            .sort_by_cached_key(|entity| (self.visited[entity].depth, self.visited[entity].alias.map(|alias| alias.0)));
        let mut stands = !self.written_out.iter().any(|entity| self.visited.contains_key(entity));
        for entity in std::mem::take(&mut self.order) {
            let (stem, number) = self.visited[&entity].alias.expect("only those with an alias are ordered");
            let alias = self.next_alias(entity, stem);
            stands &= alias.1 == number;
            self.visited.entry(entity).and_modify(|visited| visited.alias = Some(alias));
        }
        stands
    }

    fn next_alias(&mut self, entity: Entity, stem: &'static str) -> (&'static str, usize) {
        let count = self.counts.entry(stem).or_default();
        *count += 1;
        self.order.push(entity);
        (stem, *count - 1)
    }

    /// Notes that something is about to be printed, and returns its depth.
    pub(super) fn visit(&mut self, ctx: &Context, entity: Entity, may_defer: bool) -> u32 {
        let is_plain = |attr: Attr| {
            matches!(attr.kind(ctx), AttrKind::Integer { .. } | AttrKind::Float { .. } | AttrKind::Enum { .. })
        };
        if !self.is_collecting || matches!(entity, Entity::Attr(attr) if is_plain(attr)) {
            return 0;
        }
        let alias = match self.visited.get(&entity) {
            Some(known) if may_defer || !known.is_deferred => return known.depth,
            Some(known) => known.alias,
            None => entity.alias_stem(ctx).map(|stem| self.next_alias(entity, stem)),
        };
        let deepest = entity.parts(ctx).into_iter().map(|part| self.visit(ctx, part, may_defer)).max().unwrap_or(0);
        let depth = if deepest > 0 || alias.is_some() { deepest + 1 } else { 0 };
        self.visited.insert(entity, Visited { depth, is_deferred: may_defer, alias });
        depth
    }
}

impl OpPrinter<'_> {
    /// Writes the alias of something, if it has one.
    pub(super) fn alias(&mut self, entity: Entity) -> bool {
        if entity.alias_stem(self.ir).is_none() {
            return false;
        }
        let Some((stem, number)) = self.aliases.visited.get(&entity).and_then(|visited| visited.alias) else {
            self.aliases.written_out.extend(self.aliases.is_collecting.then_some(entity));
            return false;
        };
        self.text(stem);
        if number > 0 {
            self.number(number);
        }
        true
    }

    /// The definitions that come after the op, or those that come before it.
    pub(super) fn alias_definitions(&mut self, deferred: bool) {
        for entity in self.aliases.order.clone() {
            if self.aliases.visited[&entity].is_deferred == deferred {
                self.alias(entity);
                self.text(" = ");
                match entity {
                    Entity::Type(ty) => self.spell_type(ty),
                    Entity::Attr(attr) => self.spell_attr(attr, ShowType::Always),
                };
                self.text("\n");
            }
        }
    }
}
