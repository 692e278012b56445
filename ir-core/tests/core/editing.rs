use fastrand::Rng;
use ptxir_core::{Block, Change, InsertPoint, Ir, Location, Op, Type, Use, Value, ValueDef};

use crate::{append, branch, holder, setup};

#[test]
fn use_lists_mirror_operands_under_random_edits() {
    for seed in 0..20 {
        let (mut rng, (mut ir, _, block)) = (Rng::with_seed(seed), setup());
        let mut values = vec![ir.add_argument(block, Type::I32, Location::UNKNOWN)];
        let mut model: Vec<(Op, Vec<Value>)> = Vec::new();
        for _ in 0..300 {
            let picked: Vec<Value> = (0..rng.usize(2..5)).map(|_| values[rng.usize(..values.len())]).collect();
            let position = rng.usize(..model.len().max(1));
            let replace = |model: &mut [(Op, Vec<Value>)], old, new| {
                model
                    .iter_mut()
                    .flat_map(|entry| &mut entry.1)
                    .filter(|used| **used == old)
                    .for_each(|used| *used = new);
            };
            match if model.is_empty() { 0 } else { rng.u8(..6) } {
                0 | 1 => {
                    let (op, result) = append(&mut ir, block, &picked);
                    values.push(result);
                    model.push((op, picked));
                }
                2 => {
                    ir.set_operand(model[position].0, 1, picked[0]);
                    model[position].1[1] = picked[0];
                }
                3 => {
                    ir.set_operands(model[position].0, &picked);
                    model[position].1 = picked;
                }
                4 => {
                    ir.replace_uses(picked[0], picked[1]);
                    replace(&mut model, picked[0], picked[1]);
                }
                _ => {
                    let (op, _) = model.remove(position);
                    let result = ir.result(op, 0);
                    ir.replace_op(op, &[values[0]]);
                    replace(&mut model, result, values[0]);
                    values.retain(|&value| value != result);
                }
            }
        }
        for (op, operands) in &model {
            assert_eq!(ir.operands(*op), operands, "seed {seed}");
        }
        for value in values {
            let slots = model.iter().flat_map(|(user, used)| (0..used.len()).map(|index| Use { user: *user, index }));
            let expected: Vec<Use> = slots.filter(|slot| ir.operands(slot.user)[slot.index] == value).collect();
            let mut found: Vec<Use> = ir.uses(value).collect();
            found.sort_by_key(|used| (used.user.index(), used.index));
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}

fn assert_order(ir: &Ir, block: Block, expected: &[Op]) {
    assert_eq!(ir.ops(block).collect::<Vec<_>>(), expected);
    assert!(expected.windows(2).all(|pair| ir.is_before(pair[0], pair[1]) && !ir.is_before(pair[1], pair[0])));
}

#[test]
fn order_survives_insertions_that_use_up_every_gap() {
    let places: [fn(usize) -> usize; 5] = [|_| 0, |_| 1, |len| len - 1, |len| len / 2, |len| len * 7919 % 31 % len];
    for place in places {
        let (mut ir, _, block) = setup();
        let mut ops = vec![append(&mut ir, block, &[]).0, append(&mut ir, block, &[]).0];
        for count in 0..3000 {
            let (op, position) = (append(&mut ir, block, &[]).0, place(ops.len()));
            ir.move_op(op, InsertPoint::Before(ops[position]));
            ops.insert(position, op);
            if count % 97 == 0 {
                assert_order(&ir, block, &ops);
            }
        }
        assert_order(&ir, block, &ops);
    }
}

#[test]
fn splitting_and_joining_blocks_keeps_the_order() {
    let (mut ir, root, block) = setup();
    let ops: Vec<Op> = (0..6).map(|_| append(&mut ir, block, &[]).0).collect();
    let tail = ir.split_block(ops[4]);
    assert_eq!(ir.blocks(ir.regions(root)[0]).collect::<Vec<_>>(), [block, tail]);
    assert_order(&ir, tail, &ops[4..]);
    ir.move_ops(tail, InsertPoint::Before(ops[1]));
    assert_order(&ir, block, &[ops[0], ops[4], ops[5], ops[1], ops[2], ops[3]]);
    assert_eq!(ir.first_op(tail), None);
}

#[test]
fn erasing_an_op_releases_what_is_inside_it() {
    let (mut ir, _, block) = setup();
    let (_, outer) = append(&mut ir, block, &[]);
    let (op, body) = holder(&mut ir);
    ir.move_op(op, InsertPoint::End(block));
    let (inner, result) = append(&mut ir, body, &[outer]);
    ir.erase_op(op);
    assert!(!ir.is_used(outer) && !ir.is_live(inner) && !ir.is_block_live(body));
    assert_eq!(ir.value_def(result), ValueDef::None);
}

#[test]
fn cycles_of_ops_and_of_blocks_are_erased_together() {
    let (mut ir, root, entry) = setup();
    let (first, a) = append(&mut ir, entry, &[]);
    let (second, b) = append(&mut ir, entry, &[a]);
    ir.set_operands(first, &[b]);
    ir.erase_ops(&[first, second]);
    assert_eq!(ir.first_op(entry), None);

    let region = ir.regions(root)[0];
    let [left, right, kept] = [(); 3].map(|()| ir.add_block(region, &[]));
    branch(&mut ir, left, &[right, kept]);
    branch(&mut ir, right, &[left]);
    ir.erase_blocks(&[left, right]);
    assert_eq!(ir.blocks(region).collect::<Vec<_>>(), [entry, kept]);
    assert_eq!(ir.predecessors(kept).count(), 0);
}

#[test]
fn erasing_arguments_renumbers_the_rest() {
    let (mut ir, _, block) = setup();
    let arguments = [Type::I1, Type::I32, Type::F32].map(|ty| ir.add_argument(block, ty, Location::UNKNOWN));
    ir.erase_arguments(block, |index| index == 1);
    assert_eq!(ir.arguments(block), [arguments[0], arguments[2]]);
    assert_eq!(ir.value_def(arguments[2]), ValueDef::Argument(block, 1));
}

#[test]
fn the_journal_lists_each_edit() {
    let (mut ir, _, block) = setup();
    let (old, a) = append(&mut ir, block, &[]);
    let (user, _) = append(&mut ir, block, &[a]);
    let revision = ir.revision();
    ir.record_changes(true);
    let (new, b) = append(&mut ir, block, &[]);
    ir.replace_op(old, &[b]);
    let mut changes = Vec::new();
    ir.take_changes(&mut changes);
    assert_eq!(changes, [Change::Inserted(new), Change::LostUse(a), Change::Modified(user), Change::Erased(old)]);
    assert!(ir.revision() > revision);
}
