//! Turns the rows of the table into ops.

use std::any::Any;
use std::sync::LazyLock;

use ptxir_core::affine::{AffineExpr, AffineMap};
use ptxir_core::constraints::*;
use ptxir_core::definition::OpDef;
use ptxir_core::{Attr, AttrKind, Declared, Ir, Op, Registry, Type, attr_class, op};

use super::structured::Kind;
use super::table::{Properties, ROWS, Row};
use super::{ElementwiseKind, TypeFn};
use crate::shaped::shape_of;

attr_class! {
    Steps: Attr = "64-bit signless int elements attribute of rank 1", AttrSyntax::Full,
        |ctx, attr| match attr.kind(ctx) {
            AttrKind::Dense { ty, .. } if ty.element(ctx) == Some(Type::I64) && ty.shape(ctx)?.len() == 1 => Some(attr),
            _ => None,
        },
        |_, attr| attr;
}

/// Declares, for each case of [`Properties`], the definition that its rows share under their own names.
macro_rules! templates {
    ($($name:ident { $($attributes:tt)* })*) => {
        op! {$(
            /// Computes each element of its output by a fixed formula, over a fixed nest of loops.
            $name = "linalg.named" {
                operands: { inputs: [AnyType], outputs: [AnyShaped] },
                results: { results: [RankedTensor] },
                attributes: { $($attributes)* },
                regions: { body: Block },
                traits: [RecursiveEffects],
                terminator: "linalg.yield",
            }
        )*}

        fn template(properties: Properties) -> &'static OpDef {
            match properties {
                $(Properties::$name => $name::def(),)*
            }
        }
    };
}

templates! {
    Plain {}
    Cast { cast: Option<TypeFn> }
    Windowed { strides: Option<Steps>, dilations: Option<Steps> }
    Product { indexing_maps: Option<ArrayOf<AffineMapAttr>>, cast: Option<TypeFn> }
    Contraction { indexing_maps: ArrayOf<AffineMapAttr>, cast: Option<TypeFn> }
    Function { indexing_maps: ArrayOf<AffineMapAttr>, kind: ElementwiseKind }
}

static DEFINITIONS: LazyLock<Vec<OpDef>> =
    LazyLock::new(|| ROWS.iter().map(|row| template(row.properties).renamed(row.name)).collect());

pub(super) fn register(registry: &mut Registry) {
    for (row, def) in ROWS.iter().zip(&*DEFINITIONS) {
        let interfaces: [Box<dyn Any + Send + Sync>; _] = [Box::new(Kind::Named(row))];
        registry.op_def(def, interfaces);
    }
}

impl Row {
    /// The number of windows that slide over the first operand.
    pub(super) fn windows(&self) -> usize {
        self.loops.bytes().filter(u8::is_ascii_uppercase).count()
    }

    /// The maps that the subscripts spell, for an op with one output and valid strides and dilations.
    pub(super) fn maps(&self, ir: &Ir, op: Op) -> Vec<AffineMap> {
        let output_rank = || ir.operands(op).last().map_or(0, |&output| shape_of(ir, output).len());
        let loops = if self.loops.is_empty() { output_rank() } else { self.loops.len() };
        let dim = |letter: char| Some(AffineExpr::Dim(self.loops.find(letter)? as u32));
        let step = |name, window| ir.attr(op, name).and_then(|steps| steps.dense_element(ir, window)?.as_int(ir));
        let is_windowed = self.properties == Properties::Windowed;
        let mut window = 0;
        let mut index = |operand: usize, letter: char| {
            let position = dim(letter).expect("subscripts name loops");
            let Some(offset) = dim(letter.to_ascii_uppercase()).filter(|_| operand == 0) else { return position };
            let step = |name| step(name, window).filter(|_| is_windowed).unwrap_or(1);
            let index = position * step("strides") + offset * step("dilations");
            window += 1;
            index
        };
        let map = |(operand, subscript): (usize, &str)| match subscript {
            "*" => AffineMap::identity(loops),
            _ => AffineMap::new(loops, 0, subscript.chars().map(|letter| index(operand, letter))),
        };
        self.subscripts.split(',').enumerate().map(map).collect()
    }
}
