use ptxir_core::{Ir, Op, Rewriter, Type};
use ptxir_dialects::arith::{AddI, MulI, SubI, XOrI};
use ptxir_passes::{Conversion, Greedy, PatternSet, convert_types};

use crate::{print, read};

const PROGRAM: &str = "
func.func @f(%a: i32, %b: i32) -> i32 {
  %0 = arith.muli %a, %b : i32
  %1 = arith.muli %0, %b : i32
  return %1 : i32
}";

/// Declares patterns that turn one binary op into another. Meaning does not matter here.
macro_rules! renamings {
    ($($name:ident: $from:ty => $to:ty;)*) => {$(
        fn $name(op: $from, rw: &mut Rewriter) -> Option<()> {
            let new = <$to>::emit(rw, op.lhs(rw), op.rhs(rw));
            rw.replace_op(op, &[new]);
            Some(())
        }
    )*};
}

renamings! {
    mul_to_sub: MulI => SubI;
    sub_to_mul: SubI => MulI;
    sub_to_xor: SubI => XOrI;
}

fn is_legal(ir: &Ir, op: Op) -> bool {
    !ir.is::<MulI>(op) && !ir.is::<SubI>(op)
}

#[test]
fn greedy_rewrites_what_its_patterns_make() {
    // `(a ^ b) ^ b` would fold away, so the second op gets an operand of its own.
    let (mut ir, module) = read(&PROGRAM.replace("%b: i32", "%b: i32, %c: i32").replace("%0, %b", "%0, %c"));
    assert!(Greedy::default().run(&mut ir, module, PatternSet::new().add(mul_to_sub).add(sub_to_xor)));
    assert_eq!(print(&ir, module).matches("arith.xori").count(), 2);
}

#[test]
fn greedy_gives_up_on_patterns_that_undo_each_other() {
    let (mut ir, module) = read(PROGRAM);
    assert!(!Greedy::default().run(&mut ir, module, PatternSet::new().add(mul_to_sub).add(sub_to_mul)));
    assert_eq!(ptxir_core::verify(&ir, module), Ok(()));
}

#[test]
fn greedy_ends_when_a_pattern_chases_a_cycle() {
    let (mut ir, module) = read(r#"%a = "t.a"() : () -> i32  %0 = arith.addi %0, %a : i32  "t.use"(%0) : (i32) -> ()"#);
    let skip_producer = |op: AddI, rw: &mut Rewriter| {
        let farther = rw.producer::<AddI>(op.lhs(rw))?.lhs(rw);
        rw.set_operand(op, 0, farther);
        Some(())
    };
    assert!(!Greedy::default().run(&mut ir, module, PatternSet::new().add(skip_producer)));
}

#[test]
fn greedy_rewrites_a_function_that_a_pattern_adds_from_inside_another() {
    let (mut ir, module) = read(PROGRAM);
    let is_copied = std::cell::Cell::new(false);
    let copy_function = |op: MulI, rw: &mut Rewriter| {
        let func = rw.parent_op(op).filter(|_| !is_copied.replace(true))?;
        let copy = Rewriter::before(rw, func).insert_clone(func, &mut Default::default());
        let name = rw.string_attr("copy");
        rw.set_attr(copy, "sym_name", Some(name));
        Some(())
    };
    assert!(Greedy::default().run(&mut ir, module, PatternSet::new().add(copy_function).add(mul_to_sub)));
    assert_eq!(print(&ir, module).matches("arith.subi").count(), 4);
}

#[test]
fn greedy_stays_inside_its_root() {
    let (mut ir, module) = read(&format!("{PROGRAM}{}", PROGRAM.replace("@f", "@g")));
    let first = ir.children(module).next().unwrap();
    Greedy::default().run(&mut ir, first, PatternSet::new().add(mul_to_sub));
    let text = print(&ir, module);
    assert_eq!((text.matches("arith.subi").count(), text.matches("arith.muli").count()), (2, 2));
}

#[test]
fn conversion_legalizes_new_ops_in_either_direction() {
    for (backwards, expected) in [(false, [true, false]), (true, [false, true])] {
        let (mut ir, module) = read(PROGRAM);
        let reads_argument = std::cell::RefCell::new(Vec::new());
        let mut conversion = Conversion::new(is_legal);
        conversion.pattern(sub_to_xor).pattern(|op: MulI, rw| {
            reads_argument.borrow_mut().push(rw.defining_op(op.lhs(rw)).is_none());
            mul_to_sub(op, rw)
        });
        if backwards {
            conversion.backwards();
        }
        assert_eq!(conversion.run(&mut ir, module), Ok(()));
        assert_eq!(print(&ir, module).matches("arith.xori").count(), 2);
        assert_eq!(*reads_argument.borrow(), expected);
    }
}

#[test]
fn conversion_names_the_op_that_it_cannot_legalize() {
    let (mut ir, module) = read(PROGRAM);
    let error = Conversion::new(is_legal).pattern(mul_to_sub).run(&mut ir, module).unwrap_err();
    assert_eq!(error.message, "failed to legalize operation 'arith.subi'");
    assert_eq!(error.location.position(&ir).unwrap().1, 3);

    let error = Conversion::new(is_legal).pattern(mul_to_sub).pattern(sub_to_mul).run(&mut ir, module).unwrap_err();
    assert!(error.notes[0].message.contains("limit of 256"));
    let error = Conversion::new(is_legal).lower(|op: SubI, rw| Err(rw.error(op, "is too odd"))).run(&mut ir, module);
    assert_eq!(error.unwrap_err().message, "'arith.subi' op is too odd");
}

#[test]
fn conversion_erases_illegal_ops_that_end_up_dead() {
    let (mut ir, module) = read(&PROGRAM.replace("return %1", "return %a"));
    assert_eq!(Conversion::new(is_legal).run(&mut ir, module), Ok(()));
    assert!(!print(&ir, module).contains("arith"));
}

#[test]
fn types_are_converted_in_place() {
    let (mut ir, module) = read(PROGRAM);
    convert_types(&mut ir, module, |_, ty| (ty == Type::I32).then_some(Type::I64));
    let used: Vec<Type> = ir.types(ir.walk(module).flat_map(|op| ir.operands(op)));
    assert_eq!(used, [Type::I64; 5]);
}
