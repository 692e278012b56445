//! Checks that the loops of a structured op stay inside its operands, as far as their extents are static.

use ptxir_core::affine::{AffineExpr, AffineMap, AffineOp};
use ptxir_core::{DYNAMIC, Ir, Result, ensure};

use super::Structured;
use crate::shaped::{may_equal, shape_of};

/// How many points are tried for an index that interval arithmetic cannot clear.
const SEARCH_LIMIT: usize = 1 << 12;

pub(super) fn verify(op: Structured, ir: &Ir, maps: &[&AffineMap]) -> Result<()> {
    let loops = op.extents_by(ir, maps);
    let runs = !loops.contains(&0);
    for (position, (map, &operand)) in maps.iter().zip(ir.operands(op)).enumerate() {
        for (dim, (index, &extent)) in map.results().iter().zip(shape_of(ir, operand)).enumerate() {
            if let Some(wanted) = index.as_dim().map(|dim| loops[dim]) {
                let fits = may_equal(wanted, extent);
                ensure!(ir, op, fits, "expected dimension #{dim} of operand #{position} to be {wanted}, not {extent}");
            } else if runs
                && extent != DYNAMIC
                && let Some(escape) = find_escape(index, &loops, extent)
            {
                let place = format!("dimension #{dim} of operand #{position}, whose extent is {extent}");
                return Err(ir.error(op, format_args!("reaches {escape} in {place}")));
            }
        }
    }
    Ok(())
}

/// Describes the value farthest outside `0..extent` that `index` takes. The search covers the corners of the loops,
/// where an index that is monotonic in each has its extremes, and as many points next to them as the limit allows.
fn find_escape(index: &AffineExpr, loops: &[i64], extent: i64) -> Option<String> {
    if interval(index, loops).is_some_and(|[least, most]| least >= 0 && most < extent) {
        return None;
    }
    let used: Vec<usize> = (0..loops.len()).filter(|&dim| index.uses_dim(dim)).collect();
    if used.iter().any(|&dim| loops[dim] == DYNAMIC) {
        return None;
    }
    let samples = 1 << (SEARCH_LIMIT.ilog2() as usize / used.len().max(1)).max(1);
    let points = used.iter().fold(1, |count: i64, &dim| count.saturating_mul(loops[dim].min(samples)));
    let mut point = vec![0; loops.len()];
    let values = (0..points.min(SEARCH_LIMIT as i64)).map(|mut number| {
        for &dim in &used {
            let choices = loops[dim].min(samples);
            let sample = number % choices;
            point[dim] = if sample < choices / 2 { sample } else { loops[dim] - choices + sample };
            number /= choices;
        }
        index.evaluate(&point, &[])
    });
    let Some(values) = values.collect::<Option<Vec<i64>>>() else { return Some("an undefined index".to_owned()) };
    let escapes = values.into_iter().filter(|value| !(0..extent).contains(value));
    let distance = |&value: &i64| value.abs_diff(if value < 0 { 0 } else { extent - 1 });
    escapes.max_by_key(distance).map(|value| format!("index {value}"))
}

/// Bounds, both included, on the values of `expr`.
fn interval(expr: &AffineExpr, loops: &[i64]) -> Option<[i64; 2]> {
    let (op, operands) = match expr {
        AffineExpr::Binary(op, operands) => (*op, operands),
        AffineExpr::Constant(value) => return Some([*value; 2]),
        _ => return Some([0, loops[expr.as_dim()?].checked_sub(1)?]),
    };
    let ([a, b], [c, d]) = (interval(&operands.0, loops)?, interval(&operands.1, loops)?);
    if op == AffineOp::Add {
        return Some([a.checked_add(c)?, b.checked_add(d)?]);
    }
    if op == AffineOp::Mod {
        return (c > 0).then(|| [0, d - 1]);
    }
    let (first, last) = (op.apply(a, c)?, op.apply(b, c)?);
    (c == d).then(|| [first.min(last), first.max(last)])
}
