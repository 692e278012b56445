//! The structured ops that are no rows of the table, and the ops of their bodies.

use ptxir_core::constraints::{self, *};
use ptxir_core::interfaces::{Effects, Folded};
use ptxir_core::{Ir, Type, type_class};
use ptxir_parser::{ResultNames, Syntax};

use super::implied::has_implied_body;
use super::structured::{Kind, buffer_effects};
use super::syntax::{argument_names, generic, short};
use super::{IteratorType, Structured, verify};
use crate::declare::declare;

type_class! {
    TensorOrMemRef = "memref or ranked tensor": |ctx, ty| ty.shape(ctx).is_some() && !ty.is_vector(ctx);
}

declare! {
    family {
        results: { results: [RankedTensor] },
        regions: { body: Block },
        traits: [RecursiveEffects],
        verify: verify::structured,
        implements: [Effects(buffer_effects), argument_names()],
    } {
        /// A loop nest. Each operand has a map from the loops to its indices, and the body computes the new elements
        /// of the outputs from one element of each operand.
        Generic = "linalg.generic" {
            operands: { inputs: [AnyType], outputs: [AnyShaped] },
            attributes: {
                indexing_maps: ArrayOf<AffineMapAttr>,
                iterator_types: ArrayOf<IteratorType>,
                doc: Option<StrAttr>,
                library_call: Option<StrAttr>,
            },
            implements: [Kind::Generic, Syntax::new(generic::parse, generic::print)],
        }

        /// Applies its body to the elements of operands of one shape.
        Map = "linalg.map" {
            operands: { inputs: [TensorOrMemRef], init: TensorOrMemRef },
            implements: [Kind::Map, Syntax::new(short::parse, short::print), ResultNames::fixed(&["mapped"])],
        }

        /// Combines the elements of its inputs along `dimensions` into its inits.
        Reduce = "linalg.reduce" {
            operands: { inputs: [TensorOrMemRef], inits: [TensorOrMemRef] },
            attributes: { dimensions: DenseI64Array },
            traits: [RecursiveEffects, SameVariadicSize],
            implements: [Kind::Reduce, Syntax::new(short::parse, short::print), ResultNames::fixed(&["reduced"])],
        }

        /// Dimension `i` of the result is dimension `permutation[i]` of the input.
        Transpose = "linalg.transpose" {
            operands: { input: TensorOrMemRef, init: TensorOrMemRef },
            attributes: { permutation: DenseI64Array },
            implements: [
                Kind::Transpose,
                Syntax::new(short::parse, short::print).only_if(has_implied_body),
                ResultNames::fixed(&["transposed"]),
            ],
        }

        /// Repeats the input along the `dimensions` of the result that it lacks.
        Broadcast = "linalg.broadcast" {
            operands: { input: TensorOrMemRef, init: TensorOrMemRef },
            attributes: { dimensions: DenseI64Array },
            implements: [
                Kind::Broadcast,
                Syntax::new(short::parse, short::print).only_if(has_implied_body),
                ResultNames::fixed(&["broadcasted"]),
            ],
        }
    }

    family {
        verify: verify::is_in_body,
    } {
        /// Ends the body of a structured op with the new element of each output.
        Yield = "linalg.yield" {
            operands: { values: [AnyType] },
            traits: [Pure, Terminator, ReturnLike],
            syntax: "($values^)? attr-dict (`:` type($values)^)?",
        }

        /// The position of loop number `dim` of the structured op whose body holds it.
        Index = "linalg.index" {
            attributes: { dim: I64Attr },
            results: { result: constraints::Index },
            types: { result: Type::INDEX },
            traits: [NoEffects],
            syntax: "$dim attr-dict `:` type($result)",
            fold: fold_index,
        }
    }
}

fn fold_index(op: Index, ir: &Ir) -> Option<Folded> {
    let extents = Structured::of(ir, ir.parent_op(op)?)?.extents(ir);
    (extents.get(op.dim(ir) as usize) == Some(&1)).then(|| ir.int_attr(Type::INDEX, 0).into())
}
