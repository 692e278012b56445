//! The structured ops that are no rows of the table, and the ops of their bodies.

use ptxir_core::constraints::{self, *};
use ptxir_core::{Type, op, type_class};

use super::IteratorType;
use super::structured::Kind;

type_class! {
    TensorOrMemRef = "memref or ranked tensor": |ctx, ty| ty.shape(ctx).is_some() && !ty.is_vector(ctx);
}

op! {
    /// A loop nest. Each operand has a map from the loops to its indices, and the body computes the new elements of
    /// the outputs from one element of each operand.
    Generic = "linalg.generic" {
        operands: { inputs: [AnyType], outputs: [AnyShaped] },
        results: { results: [RankedTensor] },
        attributes: {
            indexing_maps: ArrayOf<AffineMapAttr>,
            iterator_types: ArrayOf<IteratorType>,
            doc: Option<StrAttr>,
            library_call: Option<StrAttr>,
        },
        regions: { body: Block },
        traits: [RecursiveEffects],
        terminator: "linalg.yield",
        implements: [Kind::Generic],
    }

    /// Applies its body to the elements of operands of one shape.
    Map = "linalg.map" {
        operands: { inputs: [TensorOrMemRef], init: TensorOrMemRef },
        results: { results: [AnyTensor] },
        regions: { body: Block },
        traits: [RecursiveEffects],
        terminator: "linalg.yield",
        implements: [Kind::Map],
    }

    /// Combines the elements of its inputs along `dimensions` into its inits.
    Reduce = "linalg.reduce" {
        operands: { inputs: [TensorOrMemRef], inits: [TensorOrMemRef] },
        results: { results: [AnyTensor] },
        attributes: { dimensions: DenseI64Array },
        regions: { body: Block },
        traits: [RecursiveEffects, SameVariadicSize],
        terminator: "linalg.yield",
        implements: [Kind::Reduce],
    }

    /// Dimension `i` of the result is dimension `permutation[i]` of the input.
    Transpose = "linalg.transpose" {
        operands: { input: TensorOrMemRef, init: TensorOrMemRef },
        results: { results: [AnyTensor] },
        attributes: { permutation: DenseI64Array },
        regions: { body: Block },
        traits: [RecursiveEffects],
        terminator: "linalg.yield",
        implements: [Kind::Transpose],
    }

    /// Repeats the input along the `dimensions` of the result that it lacks.
    Broadcast = "linalg.broadcast" {
        operands: { input: TensorOrMemRef, init: TensorOrMemRef },
        results: { results: [AnyTensor] },
        attributes: { dimensions: DenseI64Array },
        regions: { body: Block },
        traits: [RecursiveEffects],
        terminator: "linalg.yield",
        implements: [Kind::Broadcast],
    }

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
    }
}
