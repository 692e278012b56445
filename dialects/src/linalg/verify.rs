//! Verifies structured ops: first what each kind needs for its maps to exist, then what holds for them all.

use ptxir_core::affine::AffineMap;
use ptxir_core::{Attr, Ir, Op, Result, Value, View, ensure};

use super::named::MEMOIZED_MAPS;
use super::structured::Kind;
use super::table::{Formula, Properties, Row};
use super::{Broadcast, Index, Reduce, Structured, Transpose, Yield, bounds};
use crate::shaped::{are_distinct_dims, describe_shape, element_of, shape_of};

pub(super) fn structured(op: Structured, ir: &Ir) -> Result<()> {
    destinations(ir, op.op(), op.outputs(ir))?;
    let kind = op.kind(ir);
    match kind {
        Kind::Generic | Kind::Map => {}
        Kind::Reduce => reduce(Reduce::unchecked(op.op()), ir)?,
        Kind::Transpose => transpose(Transpose::unchecked(op.op()), ir)?,
        Kind::Broadcast => broadcast(Broadcast::unchecked(op.op()), ir)?,
        Kind::Named(row) => named(op, ir, row)?,
    }
    let (maps, loops) = (op.map_refs(ir), op.loop_count(ir));
    let maps: Vec<&AffineMap> = maps.iter().map(|map| &**map).collect();
    maps_fit_operands(op, ir, &maps, loops)?;
    match kind {
        Kind::Generic => {}
        Kind::Named(row) => named_maps(op, ir, row, &maps)?,
        _ => same_extents(op, ir, &maps)?,
    }
    bounds::verify(op, ir, &maps)?;
    body(op, ir, loops)
}

/// Checks that an op works on tensors alone, with a result for each output, or on memrefs alone.
pub(super) fn destinations(ir: &Ir, op: Op, outputs: &[Value]) -> Result<()> {
    let types = || ir.operands(op).iter().map(|&operand| ir.ty(operand));
    let (has_tensor, has_memref) = (types().any(|ty| ty.is_tensor(ir)), types().any(|ty| ty.is_memref(ir)));
    ensure!(ir, op, !(has_tensor && has_memref), "expected to have pure tensor or buffer semantics");
    let is_ranked = types().all(|ty| ty.element(ir).is_none() || ty.shape(ir).is_some());
    ensure!(ir, op, is_ranked, "expected its tensors and memrefs to be ranked");
    let has_vector = outputs.iter().any(|&output| ir.ty(output).is_vector(ir));
    ensure!(ir, op, !has_vector, "expected its outputs to be tensors or memrefs");
    let (tensors, results) = (if has_tensor { outputs } else { &[] }, ir.results(op));
    let (wanted, count) = (tensors.len(), results.len());
    ensure!(ir, op, count == wanted, "expected a result for each of its {wanted} output tensors, but has {count}");
    for (&output, result) in tensors.iter().zip(results) {
        let (output, result) = (ir.ty(output), ir.ty(result));
        let describe = |ty: ptxir_core::Type| ty.describe(ir);
        ensure!(
            ir,
            op,
            output == result,
            "expected result '{}' to match output '{}'",
            describe(result),
            describe(output)
        );
    }
    Ok(())
}

fn reduce(op: Reduce, ir: &Ir) -> Result<()> {
    let Some(&first) = op.inputs(ir).first() else { return Err(ir.error(op, "expected at least one input")) };
    let (dims, rank) = (op.dimensions(ir), shape_of(ir, first).len());
    let are_valid = dims.is_sorted() && are_distinct_dims(dims, rank);
    ensure!(ir, op, are_valid, "expected 'dimensions' to be strictly increasing and below the rank {rank}");
    Ok(())
}

fn transpose(op: Transpose, ir: &Ir) -> Result<()> {
    let (permutation, rank) = (op.permutation(ir), shape_of(ir, op.input(ir)).len());
    let is_valid = permutation.len() == rank && are_distinct_dims(permutation, rank);
    ensure!(ir, op, is_valid, "expected a permutation of the input's {rank} dimensions");
    Ok(())
}

fn broadcast(op: Broadcast, ir: &Ir) -> Result<()> {
    let rank = shape_of(ir, op.init(ir)).len();
    let are_valid = are_distinct_dims(op.dimensions(ir), rank);
    ensure!(ir, op, are_valid, "expected 'dimensions' to be different and below the init's rank {rank}");
    Ok(())
}

fn named(op: Structured, ir: &Ir, row: &Row) -> Result<()> {
    let formula = row.formula_of(ir, op.op());
    let counts = [op.inputs(ir).len(), op.outputs(ir).len()];
    ensure!(ir, op, counts == [formula.inputs(), 1], "takes {} inputs and one output", formula.inputs());
    if row.properties == Properties::Windowed {
        for name in ["strides", "dilations"] {
            let count = ir.attr(op, name).and_then(|steps| steps.ty(ir)?.element_count(ir));
            let fits = count.is_none_or(|count| count == row.windows() as i64);
            ensure!(ir, op, fits, "expected attribute '{name}' to have {} elements", row.windows());
        }
    }
    if row.formula == Formula::Convert && !row.takes_cast() {
        let (value, element) = (ir.ty(op.inputs(ir)[0]), element_of(ir, op.outputs(ir)[0]));
        ensure!(ir, op, value == element, "expected a value of the output's element type '{}'", element.describe(ir));
    }
    Ok(())
}

fn maps_fit_operands(op: Structured, ir: &Ir, maps: &[&AffineMap], loops: usize) -> Result<()> {
    let operands = ir.operands(op);
    let (count, wanted) = (maps.len(), operands.len());
    ensure!(ir, op, count == wanted, "expected an indexing map for each of its {wanted} operands, but has {count}");
    let mut has_extent = vec![false; loops];
    for (position, (map, &operand)) in maps.iter().zip(operands).enumerate() {
        ensure!(ir, op, map.symbols() == 0, "unexpected symbols in indexing_map #{position}");
        let message = "to match the number of loops";
        ensure!(ir, op, map.dims() == loops, "expected indexing_map #{position} to have {loops} dim(s) {message}");
        let (rank, indices) = (shape_of(ir, operand).len(), map.results().len());
        ensure!(ir, op, rank == indices, "expected operand #{position} to have rank {indices}, but it has rank {rank}");
        map.results().iter().filter_map(|index| index.as_dim()).for_each(|dim| has_extent[dim] = true);
    }
    match has_extent.iter().position(|&found| !found) {
        Some(dim) => Err(ir.error(op, format_args!("has no extent for loop d{dim}: no index is 'd{dim}' alone"))),
        None => Ok(()),
    }
}

/// In `map`, `reduce`, `transpose` and `broadcast`, a static extent does not match a dynamic one.
fn same_extents(op: Structured, ir: &Ir, maps: &[&AffineMap]) -> Result<()> {
    let extents = op.extents_by(ir, maps);
    for (position, (map, &operand)) in maps.iter().zip(ir.operands(op)).enumerate() {
        let wanted: Vec<i64> = map.results().iter().filter_map(|index| Some(extents[index.as_dim()?])).collect();
        let fits = shape_of(ir, operand) == wanted;
        ensure!(ir, op, fits, "expected operand #{position} to have shape {}", describe_shape(&wanted));
    }
    Ok(())
}

fn named_maps(op: Structured, ir: &Ir, row: &Row, maps: &[&AffineMap]) -> Result<()> {
    if let Some(recorded) = ir.attr(op, MEMOIZED_MAPS) {
        let is_same = |attrs: &[Attr]| attrs.iter().map(|attr| attr.as_map(ir)).eq(maps.iter().map(|&map| Some(map)));
        ensure!(ir, op, recorded.as_array(ir).is_some_and(is_same), "has other maps than '{MEMOIZED_MAPS}' says");
    }
    if !matches!(row.properties, Properties::Product | Properties::Contraction) {
        return Ok(());
    }
    let Some(dims) = maps.iter().map(|map| map.as_projection()).collect::<Option<Vec<_>>>() else {
        return Err(ir.error(op, "expected each indexing map to list different loops"));
    };
    match row.properties {
        Properties::Product => product_maps(op, ir, row, &dims),
        _ => contraction_maps(op, ir, maps[0].dims(), &dims),
    }
}

/// An input may transpose its matrix and drop any loop but the contracted one. Only an output without a batch may
/// be transposed.
fn product_maps(op: Structured, ir: &Ir, row: &Row, dims: &[Vec<usize>]) -> Result<()> {
    let letters: Vec<char> = row.loops.chars().collect();
    for (position, (dims, usual)) in dims.iter().zip(row.subscripts.split(',')).enumerate() {
        let given: String = dims.iter().map(|&dim| letters[dim]).collect();
        let fits = given.chars().all(|letter| usual.contains(letter))
            && match position {
                2 => given == usual || !letters.contains(&'b'),
                _ => given.contains('k') && given.find('b').is_none_or(|batch| batch == 0),
            };
        ensure!(ir, op, fits, "cannot index operand #{position} by ({given}) in place of ({usual})");
    }
    Ok(())
}

fn contraction_maps(op: Structured, ir: &Ir, loops: usize, dims: &[Vec<usize>]) -> Result<()> {
    let mut occurs = vec![[false; 3]; loops];
    for (position, dims) in dims.iter().enumerate() {
        dims.iter().for_each(|&dim| occurs[dim][position] = true);
    }
    for (dim, &[lhs, rhs, output]) in occurs.iter().enumerate() {
        ensure!(ir, op, output || (lhs && rhs), "expected loop d{dim} to index the output or both inputs");
    }
    ensure!(
        ir,
        op,
        occurs.contains(&[true, true, false]),
        "expected a loop that indexes both inputs but not the output"
    );
    Ok(())
}

fn body(op: Structured, ir: &Ir, loops: usize) -> Result<()> {
    let (block, operands) = (op.body(ir), ir.operands(op));
    let arguments = ir.arguments(block);
    ensure!(ir, op, arguments.len() == operands.len(), "expected its body to have an argument for each operand");
    for (position, (&argument, &operand)) in arguments.iter().zip(operands).enumerate() {
        let element = element_of(ir, operand);
        ensure!(ir, op, ir.ty(argument) == element, "expected argument #{position} to be '{}'", element.describe(ir));
    }
    for index in ir.ops(block).filter_map(|inner| ir.cast::<Index>(inner)) {
        let dim = index.dim(ir);
        ensure!(ir, index, (0..loops as i64).contains(&dim), "expected dim ({dim}) to be one of the {loops} loops");
    }
    let Some(end) = ir.last_op(block).and_then(|last| ir.cast::<Yield>(last)) else {
        return Err(ir.error(op, "expects its body to end with 'linalg.yield'"));
    };
    let (values, outputs) = (end.values(ir), op.outputs(ir));
    ensure!(ir, end, values.len() == outputs.len(), "expected a value for each of the {} outputs", outputs.len());
    for (position, (&value, &output)) in values.iter().zip(outputs).enumerate() {
        let element = element_of(ir, output);
        ensure!(ir, end, ir.ty(value) == element, "expected operand #{position} to be '{}'", element.describe(ir));
    }
    Ok(())
}

/// Checks the place of a `linalg.yield` or `linalg.index`. The op that holds it checks the rest.
pub(super) fn is_in_body(op: Op, ir: &Ir) -> Result<()> {
    let parent = ir.parent_op(op).and_then(|parent| Structured::of(ir, parent));
    ensure!(ir, op, parent.is_some(), "expects its parent to be a structured op");
    Ok(())
}
