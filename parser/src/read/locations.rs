//! `loc(...)`

use ptxir_core::{Attr, AttrKind, Location, LocationKind, Op, Result};
use rustc_hash::FxHashSet;

use super::OpParser;
use super::aliases::Aliased;
use super::lexer::Kind;
use super::numbers::magnitude;
use crate::Delimiter;

/// Until the file ends, a location whose alias is not yet defined is line N of this file, for use number N.
const DEFERRED_FILE: &str = "\0deferred";

impl OpParser<'_> {
    /// `loc(...)`, if it is next.
    #[inline]
    pub fn optional_location(&mut self) -> Result<Option<Location>> {
        self.eat("loc").then(|| self.trailing_location()).transpose()
    }

    fn trailing_location(&mut self) -> Result<Location> {
        self.expect_in("(", " in location")?;
        let location = if self.kind == Kind::HashName && !self.aliases.is_defined(self.token) {
            self.aliases.deferred.push((self.token, self.start));
            self.advance();
            Location::file(self.context.ident(DEFERRED_FILE), self.aliases.deferred.len() as u32 - 1, 0)
        } else {
            self.location()?
        };
        self.expect_in(")", " in location")?;
        Ok(location)
    }

    pub(super) fn location_attribute(&mut self) -> Result<Attr> {
        self.advance();
        self.expect_in("(", " in inline location")?;
        let location = self.unnested_location()?;
        self.expect_in(")", " in inline location")?;
        Ok(self.context.location_attr(location))
    }

    fn location(&mut self) -> Result<Location> {
        self.nested(Self::unnested_location)
    }

    fn unnested_location(&mut self) -> Result<Location> {
        match (self.kind, self.token) {
            (Kind::HashName, name) => {
                let location = self.aliased_location(name, self.start)?;
                self.advance();
                Ok(location)
            }
            (Kind::String, _) => self.named_location(),
            _ if self.eat("unknown") => Ok(Location::UNKNOWN),
            _ if self.eat("callsite") => self.call_site(),
            _ if self.eat("fused") => self.fused(),
            _ => Err(self.expected("location instance")),
        }
    }

    fn aliased_location(&mut self, name: &str, offset: usize) -> Result<Location> {
        if let Aliased::Attr(attr) = self.alias(name, offset)?
            && let AttrKind::Location(kind) = attr.kind(self.context)
        {
            return Ok(Location::new(self.context, kind.clone()));
        }
        Err(self.fail_at(offset, format_args!("expected location, but '{name}' is another attribute")))
    }

    /// `"name"`, `"name"(child)` or `"file":1:2`
    fn named_location(&mut self) -> Result<Location> {
        let name = self.interned_name()?;
        if self.eat(":") {
            return self.file_location(name);
        }
        let mut child = Location::UNKNOWN;
        if self.eat("(") {
            child = self.location()?;
            self.expect_in(")", " after child location")?;
        }
        Ok(Location::new(self.context, LocationKind::Name { name, child }))
    }

    fn file_location(&mut self, file: ptxir_core::Ident) -> Result<Location> {
        let line = self.coordinate()?;
        if !self.eat(":") {
            return Ok(Location::file(file, line, 0));
        }
        let column = self.coordinate()?;
        if !self.eat("to") {
            return Ok(Location::file(file, line, column));
        }
        let end_line = (!self.at(":")).then(|| self.coordinate()).transpose()?.filter(|&end| end != line);
        self.expect_in(":", " before the last column")?;
        let end_column = self.coordinate()?;
        Ok(match (end_line, end_column == column) {
            (None, true) => Location::file(file, line, column),
            _ => {
                let (column, end_column) = (Some(column), Some(end_column));
                Location::new(self.context, LocationKind::Range { file, line, column, end_line, end_column })
            }
        })
    }

    fn coordinate(&mut self) -> Result<u32> {
        let number = magnitude(self.token).and_then(|number| number.try_into().ok());
        let number = number.ok_or_else(|| self.expected("integer line or column number"))?;
        self.advance();
        Ok(number)
    }

    fn call_site(&mut self) -> Result<Location> {
        self.expect_in("(", " in callsite location")?;
        let callee = self.location()?;
        self.expect_in("at", " in callsite location")?;
        let caller = self.location()?;
        self.expect_in(")", " in callsite location")?;
        Ok(Location::new(self.context, LocationKind::CallSite { callee, caller }))
    }

    fn fused(&mut self) -> Result<Location> {
        let mut metadata = None;
        if self.eat("<") {
            metadata = Some(self.attribute()?);
            self.expect_in(">", " after fused location metadata")?;
        }
        let parts = self.list(Delimiter::Square, Self::location)?;
        Ok(self.fuse(parts, metadata))
    }

    /// Flattens, and drops repeats and unknown parts.
    fn fuse(&self, parts: Vec<Location>, metadata: Option<Attr>) -> Location {
        let mut locations = Vec::new();
        for part in parts {
            match part.kind(self.context) {
                LocationKind::Fused { locations: inner, metadata: same } if same == metadata => locations.extend(inner),
                LocationKind::Unknown => {}
                _ => locations.push(part),
            }
        }
        let mut seen = FxHashSet::default();
        locations.retain(|&part| seen.insert(part));
        if locations.is_empty() {
            locations.push(Location::UNKNOWN);
        }
        match (&locations[..], metadata) {
            (&[only], None) => only,
            _ => Location::new(self.context, LocationKind::Fused { locations: locations.into(), metadata }),
        }
    }

    pub(super) fn resolve_deferred_locations(&mut self, root: Op) -> Result<()> {
        if self.aliases.deferred.is_empty() {
            return Ok(());
        }
        let mut resolved = Vec::new();
        for (name, offset) in std::mem::take(&mut self.aliases.deferred) {
            if !self.aliases.is_defined(name) {
                return Err(self.fail_at(offset, "operation location alias was never defined"));
            }
            resolved.push(self.aliased_location(name, offset)?);
        }
        let (ctx, ir) = (self.context, &mut *self.ir);
        let deferred = ctx.ident(DEFERRED_FILE);
        let resolve = |location: Location| match location.kind(ctx) {
            LocationKind::File { file, line, .. } if file == deferred => {
                *resolved.get(line as usize).unwrap_or(&location)
            }
            _ => location,
        };
        for op in ir.walk(root).collect::<Vec<_>>() {
            ir.set_location(op, resolve(ir.location(op)));
            let blocks: Vec<_> = ir.regions(op).iter().flat_map(|&region| ir.blocks(region)).collect();
            for block in blocks {
                for index in 0..ir.arguments(block).len() {
                    ir.set_argument_location(block, index, resolve(ir.value_location(ir.arguments(block)[index])));
                }
            }
        }
        Ok(())
    }
}
