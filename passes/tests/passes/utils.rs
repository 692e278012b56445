//! The utilities that passes are made of.

use ptxir_core::{Ir, Mapping, Op, Value};
use ptxir_passes::utils::*;

use crate::{print, read};

/// The op that has a unit attribute with this name.
fn marked(ir: &Ir, module: Op, name: &str) -> Op {
    ir.walk(module).find(|&op| ir.attr(op, name).is_some()).unwrap()
}

fn value(ir: &Ir, module: Op, name: &str) -> Value {
    ir.result(marked(ir, module, name), 0)
}

fn arguments(ir: &Ir, op: Op) -> Vec<Value> {
    ir.arguments(ir.entry_block(ir.regions(op)[0]).unwrap()).to_vec()
}

fn main_of(ir: &Ir, module: Op) -> Op {
    ir.children(module).last().unwrap()
}

const LOOP: &str = "func.func @main(%n: index, %x: i32, %y: i32) -> i32 {
  %start = arith.addi %y, %y {start} : i32
  %total = scf.for %i = %n to %n step %n iter_args(%sum = %start) -> i32 {
    %next = arith.subi %x, %y {next} : i32
    scf.yield %next : i32
  } {total}
  return %total : i32
}";

#[test]
fn defs_and_uses_have_the_order_of_the_text() {
    let (ir, module) = read(LOOP);
    let [start, total, next] = ["start", "total", "next"].map(|name| value(&ir, module, name));
    let (first, repeat) = (marked(&ir, module, "start"), marked(&ir, module, "total"));
    let ([n, x, y], [i, sum]) = (&arguments(&ir, main_of(&ir, module))[..], &arguments(&ir, repeat)[..]) else {
        panic!()
    };

    let both = DefsAndUses::of(&ir, &[first, repeat]);
    assert_eq!(both.defs, [start, total, *i, *sum, next]);
    assert_eq!(both.leaf_defs, [start, next]);
    assert_eq!(both.uses, [*y, *n, start, *x, next]);
    assert_eq!((both.captures, both.escaping), (vec![*y, *n, *x], vec![total]));

    let body = DefsAndUses::of_region(&ir, ir.regions(repeat)[0]);
    assert_eq!((&body.defs[..], &body.captures[..]), (&[*i, *sum, next][..], &[*x, *y][..]));
    assert_eq!(body, DefsAndUses::of_block(&ir, ir.defining_block(next).unwrap()));
}

#[test]
fn a_use_before_its_definition_is_no_capture() {
    let (ir, module) = read(r#"%0 = "test.a"(%1) : (i1) -> i1  %1 = "test.b"(%0) : (i1) -> i1"#);
    assert_eq!(DefsAndUses::of(&ir, &[module]).captures, []);
}

#[test]
fn substitution_is_simultaneous_and_keeps_types() {
    let (mut ir, module) = read(LOOP);
    let (main, next) = (main_of(&ir, module), marked(&ir, module, "next"));
    let [n, x, y] = arguments(&ir, main)[..] else { panic!() };
    let mut mapping = Mapping::new();
    mapping.insert_all([x, y], [y, x]);
    substitute(&mut ir, &[main], &mapping).unwrap();
    assert_eq!(ir.operands(next), [y, x]);

    mapping.insert(y, n);
    let before = print(&ir, module);
    assert!(substitute(&mut ir, &[main], &mapping).unwrap_err().message.contains("cannot take a 'index'"));
    assert_eq!(print(&ir, module), before);
}

const BUFFERS: &str = "
memref.global \"private\" @table : memref<4xf32>
func.func @main(%given: memref<4xf32>, %c: i1, %n: index, %x: f32) {
  %a = memref.alloc() {a} : memref<4xf32>
  %b = memref.alloc() {b} : memref<4xf32>
  %freed = memref.alloc() {freed} : memref<4xf32>
  %tile = memref.alloc() {tile} : memref<4xf32, 3>
  %first = memref.get_global @table : memref<4xf32> {first}
  %again = memref.get_global @table : memref<4xf32>
  %swapped:2 = scf.for %i = %n to %n step %n iter_args(%p = %a, %q = %b) -> (memref<4xf32>, memref<4xf32>) {
    scf.yield %q, %p : memref<4xf32>, memref<4xf32>
  } {swapped}
  cf.cond_br %c, ^join(%swapped#0 : memref<4xf32>), ^join(%given : memref<4xf32>)
^join(%joined: memref<4xf32>):
  %view = memref.subview %joined[1] [2] [1] {view} : memref<4xf32> to memref<2xf32, strided<[1], offset: 1>>
  memref.store %x, %view[%n] : memref<2xf32, strided<[1], offset: 1>>
  memref.copy %again, %tile : memref<4xf32> to memref<4xf32, 3>
  %y = memref.load %a[%n] : memref<4xf32>
  %cast = memref.cast %freed : memref<4xf32> to memref<?xf32>
  memref.dealloc %cast : memref<?xf32>
  return
}";

#[test]
fn a_memref_leads_back_to_a_set_of_roots() {
    let (ir, module) = read(BUFFERS);
    let [a, b, swapped, view] = ["a", "b", "swapped", "view"].map(|name| value(&ir, module, name));
    let given = arguments(&ir, main_of(&ir, module))[0];
    let set = |values: &[Value]| values.iter().copied().collect::<std::collections::HashSet<_>>();
    assert_eq!(set(&roots(&ir, swapped)), set(&[a, b]));
    assert_eq!(set(&roots(&ir, view)), set(&[a, b, given]));
}

#[test]
fn each_buffer_is_listed_once() {
    let (ir, module) = read(BUFFERS);
    let [a, b, freed, tile, first] = ["a", "b", "freed", "tile", "first"].map(|name| value(&ir, module, name));
    let main = main_of(&ir, module);
    let (given, body) = (arguments(&ir, main)[0], ir.children(main).collect::<Vec<_>>());
    let listed = |buffers: &Buffers| buffers.all().iter().map(|buffer| buffer.root).collect::<Vec<_>>();

    let mut buffers = Buffers::new();
    buffers.add(&ir, arguments(&ir, main)).unwrap();
    buffers.add_scope(&ir, &body).unwrap();
    assert_eq!(listed(&buffers), [given, a, b, freed, tile, first]);
    let spaces: Vec<_> = buffers.outside_global_memory().map(|buffer| buffer.space.unwrap().as_int(&ir)).collect();
    assert_eq!(spaces, [Some(3)]);

    let used = listed(&Buffers::in_use(&ir, &body).unwrap());
    assert!(used.len() == 5 && !used.contains(&freed), "{used:?}");
}

#[test]
fn a_buffer_lies_in_one_space() {
    let (ir, module) = read(
        "func.func @main(%tile: memref<4xf32, 3>) {
           %flat = memref.memory_space_cast %tile : memref<4xf32, 3> to memref<4xf32>
           return
         }",
    );
    let error = Buffers::new().add_scope(&ir, &[module]).unwrap_err();
    assert_eq!(error.message, "a buffer in space 3 is also seen in global memory");
}

#[test]
fn accesses_follow_views_and_globals() {
    let (ir, module) = read(BUFFERS);
    let accesses = Accesses::of(&ir, &ir.children(main_of(&ir, module)).collect::<Vec<_>>());
    let found = ["a", "b", "tile", "first"].map(|name| accesses.to(&ir, value(&ir, module, name)));
    assert_eq!(found, [Access::InOut, Access::Out, Access::Out, Access::In].map(Some));
}

#[test]
fn what_is_not_understood_is_an_access() {
    let access = |op: &str| {
        let (ir, module) = read(&format!("func.func @main(%m: memref<f32>, %x: f32) {{\n{op}\nreturn }}"));
        let main = main_of(&ir, module);
        Accesses::of(&ir, &ir.children(main).collect::<Vec<_>>()).to(&ir, arguments(&ir, main)[0])
    };
    assert_eq!(access("%rank = memref.rank %m : memref<f32>"), None);
    assert_eq!(access("%p = memref.extract_aligned_pointer_as_index %m : memref<f32> -> index"), Some(Access::In));
    assert_eq!(access(r#""test.unknown"(%m) : (memref<f32>) -> ()"#), Some(Access::InOut));
    let hidden = "%alias = builtin.unrealized_conversion_cast %m : memref<f32> to memref<f32>
                  memref.store %x, %alias[] : memref<f32>";
    assert_eq!(access(hidden), Some(Access::InOut));
}

const SCATTERED: &str = "func.func @main(%m: memref<i32>, %x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %scale = arith.muli %x, %two {scale} : i32
  %loaded = memref.load %m[] {loaded} : memref<i32>
  memref.store %x, %m[] : memref<i32>
  %sum = arith.addi %loaded, %scale {sum} : i32
  %last = arith.xori %sum, %x {last} : i32
  return %last : i32
}";

#[test]
fn an_outliner_clones_what_it_is_told_to() {
    let (mut ir, module) = read(SCATTERED);
    let (scope, loaded) = (["sum", "last"].map(|name| marked(&ir, module, name)), value(&ir, module, "loaded"));
    let x = arguments(&ir, main_of(&ir, module))[1];
    let outlined = Outliner::new(&ir, module).cloning(|_, _| true).outline(&mut ir, &scope, "main").unwrap();
    ptxir_core::verify(&ir, module).unwrap();
    assert_eq!((outlined.func.sym_name(&ir), ir.operands(outlined.call)), ("main_1", &[loaded, x][..]));
    let names: Vec<&str> = ir.children(outlined.func).map(|op| ir.name(op)).collect();
    assert_eq!(names, ["arith.constant", "arith.muli", "arith.addi", "arith.xori", "func.return"]);
}

#[test]
fn a_scope_does_not_move_past_what_needs_it() {
    for (names, reason) in [(["scale", "last"], "uses a result"), (["loaded", "sum"], "has effects between")] {
        let (mut ir, module) = read(SCATTERED);
        let (scope, revision) = (names.map(|name| marked(&ir, module, name)), ir.revision());
        let error = Outliner::new(&ir, module).outline(&mut ir, &scope, "part").unwrap_err();
        assert!(error.message.contains(reason), "{error}");
        assert_eq!(ir.revision(), revision);
    }
}

#[test]
fn unique_hints_keep_their_names() {
    assert_eq!(unique_names(&["x", "x_1", "x", "x_1", "y", "x"]), ["x", "x_1", "x_2", "x_1_1", "y", "x_3"]);
    assert_eq!(GeneratedName::new("__a_b___c", "scope", 1).to_string(), "a_b__scope_v1");
}
