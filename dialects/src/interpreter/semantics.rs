//! The interface that says what an op does.

use std::pin::Pin;

use ptxir_core::{Ir, Op, View};

use super::array::zero_of;
use super::{Array, Datum, Machine, Run, require};

type Plain = dyn Fn(Op, &Ir, &mut Machine) -> Run<()> + Send + Sync;
type Running<'m> = Pin<Box<dyn Future<Output = Run<Vec<Datum>>> + 'm>>;
type Nested = dyn for<'m> Fn(Op, &'m Ir, &'m mut Machine<'_>) -> Running<'m> + Send + Sync;

/// The interface of ops that the interpreter can run. List it under `implements`, or attach it to another crate's op.
///
/// ```
/// use ptxir_core::{constraints::*, op};
/// use ptxir_dialects::interpreter::{Datum, Semantics};
///
/// op! {
///     /// The number of elements.
///     Count = "demo.count" {
///         operands: { tensor: RankedTensor },
///         results: { count: Index },
///         implements: [Semantics::new(|op: Count, ir, m| {
///             Ok(Datum::index(m.array(op.tensor(ir))?.shape().iter().product()))
///         })],
///     }
/// }
/// ```
pub struct Semantics(pub(super) Form);

pub(super) enum Form {
    Plain(Box<Plain>),
    Nested(Box<Nested>),
}

impl Semantics {
    /// The semantics of an op with one result.
    pub fn new<V: View>(run: fn(V, &Ir, &mut Machine) -> Run<Datum>) -> Self {
        Self(Form::Plain(Box::new(move |op, ir, m| {
            let result = run(V::unchecked(op), ir, m)?;
            m.set(ir.result(op, 0), result);
            Ok(())
        })))
    }

    /// The semantics of an op with no results, or of one that gives them with [`Machine::set`].
    pub fn effect<V: View>(run: fn(V, &Ir, &mut Machine) -> Run<()>) -> Self {
        Self(Form::Plain(Box::new(move |op, ir, m| run(V::unchecked(op), ir, m))))
    }

    /// The semantics of an op that runs regions with [`Machine::run`], and gives all its results.
    ///
    /// It is `async` so that a kernel's thread can wait at a barrier inside the regions.
    pub fn nested<V: View>(
        run: impl AsyncFn(V, &Ir, &mut Machine) -> Run<Vec<Datum>> + Copy + Send + Sync + 'static,
    ) -> Self {
        Self(Form::Nested(Box::new(move |op, ir, m| Box::pin(async move { run(V::unchecked(op), ir, m).await }))))
    }
}

/// Result number `result` of an op on arrays, from what `compute` makes of an element of each operand.
pub(crate) fn elementwise(
    op: Op,
    result: usize,
    m: &mut Machine,
    compute: impl Fn(&[Datum]) -> Run<Datum>,
) -> Run<Datum> {
    let (ir, operands) = (m.ir(), m.get_all(m.ir().operands(op)));
    let arrays = || operands.iter().filter_map(|operand| operand.array().ok());
    let Some(shape) = arrays().next().map(Array::shape) else { return Ok(Datum::Poison) };
    require!(arrays().all(|array| array.shape() == shape), Undefined, "has operands of different shapes");
    let ty = ir.ty(ir.result(op, result));
    require!(!ty.is_memref(ir), Unsupported, "cannot be interpreted on memrefs");
    let array = Array::of_zero(zero_of(ir, ty)?, shape)?;
    m.charge(array.len() as u64)?;
    let (mut points, mut elements) = (super::Points::new(shape), Vec::new());
    while let Some(point) = points.advance() {
        for operand in &operands {
            elements.push(if let Datum::Array(array) = operand { array.get(point)? } else { operand.clone() });
        }
        array.set(point, &compute(&elements)?)?;
        elements.clear();
    }
    Ok(array.into())
}
