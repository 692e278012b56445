use ptxir_core::{Ir, Location, Mapping, Op, Type};

use crate::{append, branch, holder, setup};

#[test]
fn a_copy_has_its_own_cycles() {
    let (mut ir, root, block) = setup();
    let (first, a) = append(&mut ir, block, &[]);
    let (_, b) = append(&mut ir, block, &[a]);
    let own = ir.result(root, 0);
    ir.set_operands(first, &[b, a, own]);

    let check = |ir: &Ir, copy: Op| {
        let ops: Vec<Op> = ir.children(copy).collect();
        let results = [ops[1], ops[0], copy].map(|op| ir.result(op, 0));
        assert_eq!(ir.operands(ops[0]), results);
        assert_eq!(ir.operands(ops[1]), [results[1]]);
    };
    let copy = ir.clone_op(root, &mut Mapping::new());
    check(&ir, copy);
    assert_eq!(ir.uses(a).count(), 2);
    let mut other = Ir::new(ir.context().clone());
    let imported = other.import(&ir, root);
    check(&other, imported);
}

#[test]
fn a_copy_of_an_op_that_uses_itself_uses_the_copy() {
    let (mut ir, _, block) = setup();
    let (op, result) = append(&mut ir, block, &[]);
    ir.set_operands(op, &[result]);
    let copy = ir.clone_op(op, &mut Mapping::new());
    assert_eq!(ir.operands(copy), [ir.result(copy, 0)]);
}

#[test]
fn a_copy_branches_to_its_own_blocks() {
    let (mut ir, root, entry) = setup();
    let head = ir.add_block(ir.regions(root)[0], &[Type::I32]);
    branch(&mut ir, entry, &[head]);
    branch(&mut ir, head, &[head, head]);
    let mut mapping = Mapping::new();
    ir.clone_op(root, &mut mapping);
    let copy = mapping.block(head);
    assert_ne!(copy, head);
    assert_eq!(ir.block_successors(copy), [copy, copy]);
    assert_eq!((ir.predecessors(copy).count(), ir.predecessors(head).count()), (3, 3));
}

#[test]
fn a_mapping_substitutes_all_at_once() {
    let (mut ir, _, block) = setup();
    let [a, b, c] = [(); 3].map(|()| ir.add_argument(block, Type::I32, Location::UNKNOWN));
    let (op, body) = holder(&mut ir);
    append(&mut ir, body, &[a, b, c]);
    let mut mapping = Mapping::new();
    mapping.insert_all([a, b], [b, a]);
    let copy = ir.clone_op(op, &mut mapping);
    assert_eq!(ir.captures(copy), [b, a, c]);
}
