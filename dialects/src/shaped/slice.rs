//! Offsets, sizes and strides.

use ptxir_core::{DYNAMIC, Ir, Op, Result, View, ensure};

use super::verify_mixed;

/// The static part of a slice; [`DYNAMIC`] stands where an operand gives the number.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slice<'a> {
    pub(crate) offsets: &'a [i64],
    pub(crate) sizes: &'a [i64],
    pub(crate) strides: &'a [i64],
}

impl<'a> Slice<'a> {
    /// The slice of an op whose first three declared attributes are its static offsets, sizes and strides, and whose
    /// last three operand groups are the dynamic ones.
    pub(crate) fn of(ir: &'a Ir, op: impl View) -> Self {
        let list = |index| ir.property(op, index).and_then(|attr| attr.as_dense_array(ir)).unwrap_or(&[]);
        Self { offsets: list(0), sizes: list(1), strides: list(2) }
    }

    /// Checks that the lists have these lengths and the operands that they call for, and hold no negative offset or size.
    pub(crate) fn verify_lists(self, ir: &Ir, op: Op, lengths: [usize; 3]) -> Result<()> {
        let first_group = ir.def(op).operands.len() - 3;
        let lists = [("offset", self.offsets), ("size", self.sizes), ("stride", self.strides)];
        for (index, ((what, numbers), wanted)) in lists.into_iter().zip(lengths).enumerate() {
            ensure!(ir, op, numbers.len() == wanted, "expected {wanted} {what} values, got {}", numbers.len());
            verify_mixed(ir, op, what, numbers, ir.operand_group(op, first_group + index))?;
        }
        for (what, numbers) in &lists[..2] {
            for &number in *numbers {
                ensure!(
                    ir,
                    op,
                    number >= 0 || number == DYNAMIC,
                    "expected {what}s to be non-negative, but got {number}"
                );
            }
        }
        Ok(())
    }

    /// Checks the lists against the shape that is sliced, and that all that is known of the slice lies inside it.
    pub(crate) fn verify(self, ir: &Ir, op: Op, whole: &[i64]) -> Result<()> {
        self.verify_lists(ir, op, [whole.len(); 3])?;
        for (dim, &extent) in whole.iter().enumerate() {
            let (offset, size, stride) = (self.offsets[dim], self.sizes[dim], self.strides[dim]);
            if extent == DYNAMIC || offset == DYNAMIC {
                continue;
            }
            ensure!(ir, op, offset < extent, "offset {dim} is out-of-bounds: {offset} >= {extent}");
            if size > 0 && stride != DYNAMIC {
                let last = i128::from(offset) + i128::from(size - 1) * i128::from(stride);
                let is_inside = (0..i128::from(extent)).contains(&last);
                ensure!(
                    ir,
                    op,
                    is_inside,
                    "slice along dimension {dim} runs out-of-bounds: {last} is not in 0..{extent}"
                );
            }
        }
        Ok(())
    }

    /// Whether it is known to take every element of `whole`, in order.
    pub(crate) fn is_whole(self, whole: &[i64]) -> bool {
        self.sizes == whole
            && !whole.contains(&DYNAMIC)
            && self.offsets.iter().all(|&offset| offset == 0)
            && self.strides.iter().all(|&stride| stride == 1)
    }
}

/// The dimensions of `sizes` that remain when extents of 1 are dropped to give `reduced`, if that can be done.
/// Where there is a choice, the earlier ones remain.
// Public for the passes and the back end.
#[doc(hidden)]
pub fn kept_dims(sizes: &[i64], reduced: &[i64]) -> Option<Vec<usize>> {
    let mut kept = Vec::with_capacity(reduced.len());
    for (dim, size) in sizes.iter().enumerate() {
        if reduced.get(kept.len()) == Some(size) {
            kept.push(dim);
        } else if *size != 1 {
            return None;
        }
    }
    (kept.len() == reduced.len()).then_some(kept)
}
