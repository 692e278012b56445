//! Rewrites named `linalg` ops as `linalg.generic`.

use ptxir_core::constraints::AttrClass;
use ptxir_core::{Attr, Builder, Ir, Op, Result};
use ptxir_dialects::linalg::{Generic, IteratorType, Structured};

use crate::{Pass, pass};

pass! {
    /// Replaces each named structured op by the `linalg.generic` that it stands for.
    LinalgGeneralizeNamedOps = "linalg-generalize-named-ops" {}
}

impl Pass for LinalgGeneralizeNamedOps {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let is_named = |&op: &Op| op != root && !ir.is::<Generic>(op);
        let named: Vec<_> = ir.walk(root).filter(is_named).filter_map(|op| Structured::of(ir, op)).collect();
        named.into_iter().for_each(|op| generalize(ir, op));
        Ok(())
    }
}

fn generalize(ir: &mut Ir, op: Structured) {
    let maps: Vec<Attr> = op.maps(ir).into_iter().map(|map| ir.map_attr(map)).collect();
    let iterators: Vec<Attr> = op.iterators(ir).into_iter().map(|kind| IteratorType::make(ir, kind)).collect();
    let (inputs, outputs, types) = (op.inputs(ir).to_vec(), op.outputs(ir).to_vec(), ir.types(ir.results(op)));
    let generic = Generic::build(&mut Builder::before(ir, op), &inputs, &outputs, &maps, &iterators, &types);
    ir.move_blocks(ir.regions(op)[0], generic.body(ir));
    ir.replace_op(op, &generic.results(ir).to_vec());
}
