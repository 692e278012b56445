//! The dependences of random nests against a list of every access that they make.

use std::collections::{BTreeMap, HashMap};

use ptxir_core::affine::AffineMap;
use ptxir_core::{Block, Ir, Op, Value, View};
use ptxir_dialects::affine::{For, If, Load, Store};
use ptxir_dialects::memref::Layout;
use ptxir_passes::affine::Dependences;
use ptxir_passes::utils::roots;

use crate::nests::{MOST, Scope, program};

/// One run of a load or a store, with the counter of each loop around it.
struct Event {
    op: Op,
    trips: Vec<(For, i64)>,
}

/// The source, the target, and the first loop in which their trips differ.
type Key = (usize, usize, Option<usize>);

struct Trace<'a> {
    ir: &'a Ir,
    values: HashMap<Value, i64>,
    trips: Vec<(For, i64)>,
    /// By buffer and address, in the order of time.
    events: HashMap<(Value, i64), Vec<Event>>,
}

impl Trace<'_> {
    fn point(&self, operands: &[Value]) -> Vec<i64> {
        operands.iter().map(|operand| self.values[operand]).collect()
    }

    fn apply(&self, map: &AffineMap, operands: &[Value]) -> Vec<i64> {
        let point = self.point(operands);
        map.evaluate(&point[..map.dims()], &point[map.dims()..]).unwrap()
    }

    fn block(&mut self, block: Block) {
        self.ir.ops(block).for_each(|op| self.op(op));
    }

    fn op(&mut self, op: Op) {
        let ir = self.ir;
        let (memref, subscripts) = match op {
            _ if let Some(each) = ir.cast::<For>(op) => {
                let lower = self.apply(each.lower_map(ir), each.lower_operands(ir)).into_iter().max().unwrap();
                let upper = self.apply(each.upper_map(ir), each.upper_operands(ir)).into_iter().min().unwrap();
                return (lower..upper).step_by(each.step(ir) as usize).for_each(|counter| {
                    self.values.insert(each.induction(ir), counter);
                    self.trips.push((each, counter));
                    self.block(each.block(ir));
                    self.trips.pop();
                });
            }
            _ if let Some(test) = ir.cast::<If>(op) => {
                let (set, point) = (test.condition(ir), self.point(test.point(ir)));
                let holds = set.constraints().iter().all(|constraint| {
                    let value = constraint.expr.evaluate(&point[..set.dims()], &point[set.dims()..]).unwrap();
                    value == 0 || (value > 0 && !constraint.is_equality)
                });
                return ir.blocks(ir.regions(op)[usize::from(!holds)]).for_each(|block| self.block(block));
            }
            _ if let Some(load) = ir.cast::<Load>(op) => {
                (load.memref(ir), self.apply(load.map(ir), load.map_operands(ir)))
            }
            _ if let Some(store) = ir.cast::<Store>(op) => {
                (store.memref(ir), self.apply(store.map(ir), store.map_operands(ir)))
            }
            _ => return,
        };
        let Layout { strides, offset, .. } = Layout::of(ir, ir.ty(memref)).unwrap();
        let address =
            offset + subscripts.iter().zip(strides).map(|(subscript, stride)| subscript * stride).sum::<i64>();
        self.events.entry((roots(ir, memref)[0], address)).or_default().push(Event { op, trips: self.trips.clone() });
    }
}

/// The least and the greatest distance in each loop, for each dependence that occurs.
fn enumerate(ir: &Ir, nest: Op, values: HashMap<Value, i64>) -> BTreeMap<Key, Vec<(i64, i64)>> {
    let (mut trace, mut found) = (Trace { ir, values, trips: Vec::new(), events: HashMap::new() }, BTreeMap::new());
    trace.op(nest);
    for events in trace.events.values() {
        let pairs = events
            .iter()
            .enumerate()
            .flat_map(|(time, later)| events[..time].iter().map(move |earlier| (earlier, later)));
        for (source, target) in pairs.filter(|(a, b)| ir.is::<Store>(a.op) || ir.is::<Store>(b.op)) {
            let common = source.trips.iter().zip(&target.trips).take_while(|(a, b)| a.0 == b.0);
            let distances: Vec<i64> = common.map(|(a, b)| b.1 - a.1).collect();
            let key = (source.op.index(), target.op.index(), distances.iter().position(|&distance| distance != 0));
            let ranges: &mut Vec<_> = found.entry(key).or_insert_with(|| vec![(i64::MAX, i64::MIN); distances.len()]);
            ranges
                .iter_mut()
                .zip(distances)
                .for_each(|(range, distance)| *range = (distance.min(range.0), distance.max(range.1)));
        }
    }
    found
}

/// Returns how many dependences occur. Without symbols, `loose` gets those that the analysis assumes in vain, or
/// whose distances it makes wider than they are.
fn check(seed: u64, scope: Scope, loose: &mut Vec<String>) -> usize {
    let text = program(seed, scope);
    let (ir, module) = &crate::read(&text);
    let (dependences, mut count) = (Dependences::new(ir, *module), 0);
    let body = ir.entry_block(ir.regions(ir.children(*module).next().unwrap())[0]).unwrap();
    for nest in ir.ops(body).filter_map(|op| ir.cast::<For>(op)) {
        let mut claimed = BTreeMap::new();
        for dependence in dependences.all(ir, nest.op()).unwrap() {
            let distances = dependence.distances();
            let carrier = distances.iter().position(|distance| distance.direction() != "=");
            let ranges: Vec<_> =
                distances.iter().map(|each| (each.low.unwrap_or(i64::MIN), each.high.unwrap_or(i64::MAX))).collect();
            claimed.insert((dependence.source.index(), dependence.target.index(), carrier), (ranges, dependence));
        }
        for sizes in [[MOST, MOST], [3, 5], [4, 1]].into_iter().take(if scope == Scope::Constant { 1 } else { 3 }) {
            let real = enumerate(ir, nest.op(), ir.arguments(body)[3..].iter().copied().zip(sizes).collect());
            for (key, ranges) in &real {
                let (wider, dependence) =
                    claimed.get(key).unwrap_or_else(|| panic!("seed {seed} misses {key:?}\n{text}"));
                let is_within = ranges.iter().zip(wider).all(|(real, wider)| wider.0 <= real.0 && real.1 <= wider.1);
                assert!(is_within, "seed {seed}: {ranges:?} is not within the {dependence}\n{text}");
            }
            for (key, (ranges, dependence)) in claimed.iter().filter(|_| scope == Scope::Constant) {
                let real = real.get(key);
                assert!(
                    real.is_some() || dependence.to_string().starts_with("assumed"),
                    "seed {seed}: {dependence}\n{text}"
                );
                loose.extend((real != Some(ranges)).then(|| format!("seed {seed}: {dependence}, for {real:?}")));
            }
            count += real.len();
        }
    }
    count
}

#[test]
fn constant_nests_have_exactly_the_dependences_that_occur() {
    let mut loose = Vec::new();
    let count: usize = crate::seeds(60).map(|seed| check(seed, Scope::Constant, &mut loose)).sum();
    println!("{count} dependences, {} loose", loose.len());
    // Each question has a limit on its work, which only a long run reaches.
    assert!(count > 100 && loose.len() <= count / 10_000, "{loose:#?}");
}

#[test]
fn symbolic_nests_have_all_dependences_that_occur() {
    let count: usize = crate::seeds(30).map(|seed| check(seed, Scope::Symbolic, &mut Vec::new())).sum();
    println!("{count} dependences");
    assert!(count > 100);
}
