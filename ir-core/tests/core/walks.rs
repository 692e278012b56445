use ptxir_core::{InsertPoint, Ir, Op};

use crate::{setup, state};

/// An op with up to three regions of up to three blocks of up to three ops, so that any of them may be empty.
fn random_tree(ir: &mut Ir, rng: &mut fastrand::Rng, depth: usize) -> Op {
    let mut state = state(ir, &[]);
    for _ in 0..rng.usize(..=depth.min(3)) {
        let region = ir.new_region();
        for _ in 0..rng.usize(..4) {
            let block = ir.add_block(region, &[]);
            for _ in 0..rng.usize(..4) {
                let op = random_tree(ir, rng, depth - 1);
                ir.move_op(op, InsertPoint::End(block));
            }
        }
        state.regions.push(region);
    }
    ir.new_op(&state)
}

fn naive_children(ir: &Ir, op: Op) -> Vec<Op> {
    ir.regions(op).iter().flat_map(|&region| ir.blocks(region)).flat_map(|block| ir.ops(block)).collect()
}

fn naive_orders(ir: &Ir, op: Op, is_entered: bool, enter: fn(Op) -> bool, orders: &mut [Vec<Op>; 2]) {
    orders[0].push(op);
    for child in naive_children(ir, op).into_iter().filter(|_| is_entered) {
        naive_orders(ir, child, enter(child), enter, orders);
    }
    orders[1].push(op);
}

#[test]
fn walks_from_any_op_agree_with_recursion() {
    for seed in 0..100 {
        let (mut ir, ..) = setup();
        let top = random_tree(&mut ir, &mut fastrand::Rng::with_seed(seed), 3);
        for root in ir.walk(top) {
            assert_eq!(ir.children(root).collect::<Vec<_>>(), naive_children(&ir, root), "seed {seed}");
            for enter in [(|_| true) as fn(Op) -> bool, |op| op.index() % 2 == 0] {
                let mut orders = Default::default();
                naive_orders(&ir, root, true, enter, &mut orders);
                let found = [ir.walk_pruned(root, enter).collect(), ir.post_order_pruned(root, enter)];
                assert_eq!(found, orders, "seed {seed}");
            }
        }
    }
}
