//! Where an op came from.

use crate::{Attr, AttrKind, Context, Ident};

/// A source location. The common `file:line:column` form is held inline, so that parsing an op interns nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location(Packed);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Packed {
    File {
        file: Ident,
        line: u32,
        column: u32,
    },
    /// `None` is the unknown location.
    Interned(Option<Attr>),
}

/// What a [`Location`] is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's spelling shows its fields")]
pub enum LocationKind {
    /// `unknown`
    Unknown,
    /// `"file":1:2`
    File { file: Ident, line: u32, column: u32 },
    /// `"file":1`, or `"file":1:2 to 3:4`: two to four numbers are given.
    Range { file: Ident, line: u32, column: Option<u32>, end_line: Option<u32>, end_column: Option<u32> },
    /// `"name"(child)`
    Name { name: Ident, child: Location },
    /// `callsite(callee at caller)`
    CallSite { callee: Location, caller: Location },
    /// `fused<metadata>[a, b]`
    Fused { locations: Box<[Location]>, metadata: Option<Attr> },
}

impl Location {
    /// No known place.
    pub const UNKNOWN: Location = Location(Packed::Interned(None));

    /// A place in a file; lines and columns count from 1.
    pub fn file(file: Ident, line: u32, column: u32) -> Self {
        Self(Packed::File { file, line, column })
    }

    /// A location of any kind.
    pub fn new(ctx: &Context, kind: LocationKind) -> Self {
        match kind {
            LocationKind::Unknown => Self::UNKNOWN,
            LocationKind::File { file, line, column } => Self::file(file, line, column),
            kind => Self(Packed::Interned(Some(ctx.intern_attr(AttrKind::Location(kind))))),
        }
    }

    /// What the location is made of.
    pub fn kind(self, ctx: &Context) -> LocationKind {
        match self.0 {
            Packed::File { file, line, column } => LocationKind::File { file, line, column },
            Packed::Interned(attr) => match attr.map(|attr| attr.kind(ctx)) {
                Some(AttrKind::Location(kind)) => kind.clone(),
                _ => LocationKind::Unknown,
            },
        }
    }

    /// The first file, line and column inside the location: the place to show in a message.
    pub fn position(self, ctx: &Context) -> Option<(Ident, u32, u32)> {
        let mut pending = vec![self];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(location) = pending.pop() {
            match location.kind(ctx) {
                LocationKind::File { file, line, column } => return Some((file, line, column)),
                LocationKind::Range { file, line, column, .. } => return Some((file, line, column.unwrap_or(0))),
                _ if !seen.insert(location) => {}
                LocationKind::Unknown => {}
                LocationKind::Name { child, .. } => pending.push(child),
                LocationKind::CallSite { callee, caller } => pending.extend([caller, callee]),
                LocationKind::Fused { locations, .. } => pending.extend(locations.iter().rev()),
            }
        }
        None
    }
}
