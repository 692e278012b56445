//! Lowered loops and index arithmetic against the same computations in Rust.

use super::{run, transform};
use crate::read;

/// Lowers `@f(%a, %b) -> ty`, with and without canonicalization, and checks it at every pair of `samples`.
fn check(ty: &str, body: &str, samples: &[i128], wanted: impl Fn(i128, i128) -> i128) {
    let constants = [0, 1, 2, 3].map(|n| format!("%c{n} = arith.constant {n} : {ty}\n")).concat();
    let text = format!("func.func @f(%a: {ty}, %b: {ty}) -> {ty} {{\n{constants}{body}\nreturn %r : {ty}\n}}");
    for pipeline in ["lower-affine, convert-scf-to-cf", "canonicalize, lower-affine, canonicalize, convert-scf-to-cf, canonicalize"] {
        let (mut ir, module) = read(&text);
        transform(&mut ir, module, pipeline);
        for (a, b) in samples.iter().flat_map(|&a| samples.iter().map(move |&b| (a, b))) {
            assert_eq!(run(&ir, module, &[a, b]).unwrap()[0].signed(), wanted(a, b), "{a}, {b} in\n{text}");
        }
    }
}

const SMALL: &[i128] = &[-7, -4, -1, 0, 1, 2, 5, 8];

#[test]
fn affine_division_rounds_down_or_up() {
    let body = "%r = affine.apply affine_map<(d0)[s0] -> ((d0 floordiv 4) * 100 + (s0 ceildiv 4) * 10 + d0 mod 3)>(%a)[%b]";
    check("index", body, SMALL, |a, b| a.div_euclid(4) * 100 - (-b).div_euclid(4) * 10 + a.rem_euclid(3));
}

#[test]
fn affine_loop_with_bounds_condition_and_memory() {
    let body = "%m = memref.alloca() : memref<2xindex>
        affine.store %c0, %m[1] : memref<2xindex>
        %n = affine.for %i = max affine_map<()[s0] -> (s0, -3)>()[%a] to min affine_map<()[s0] -> (s0, 6)>()[%b] step 2
            iter_args(%count = %c0) -> index {
          affine.if affine_set<(d0) : (d0 + 1 >= 0, d0 mod 3 == 0)>(%i) {
            %old = affine.load %m[%i mod 3 + 1] : memref<2xindex>
            %new = arith.addi %old, %i : index
            affine.store %new, %m[1] : memref<2xindex>
          }
          %next = arith.addi %count, %c1 : index
          affine.yield %next : index
        }
        %sum = affine.load %m[1] : memref<2xindex>
        %r = affine.apply affine_map<(d0, d1) -> (d0 * 100 + d1)>(%n, %sum)";
    let trip = |i: i128| 100 + if i >= -1 && i % 3 == 0 { i } else { 0 };
    check("index", body, SMALL, |a, b| (a.max(-3)..b.min(6)).step_by(2).map(trip).sum());
}

#[test]
fn parallel_loops_reduce() {
    let body = r#"%both:2 = affine.parallel (%i, %j) = (0, symbol(%a)) to (min(symbol(%b), 4), 3) step (1, 2)
            reduce ("addi", "maxs") -> (i32, i32) {
          %k = affine.apply affine_map<(d0, d1) -> (d0 * 10 + d1)>(%i, %j)
          %x = arith.index_cast %k : index to i32
          affine.yield %x, %x : i32, i32
        }
        %mixed = arith.xori %both#0, %both#1 : i32
        %r = arith.index_cast %mixed : i32 to index"#;
    let points = |a: i128, b: i128| (0..b.min(4)).flat_map(move |i| (a..3).step_by(2).map(move |j| i * 10 + j));
    check("index", body, SMALL, |a, b| points(a, b).sum::<i128>() ^ points(a, b).max().unwrap_or(i32::MIN.into()));
}

#[test]
fn digits_split_and_join() {
    let body = "%d:3 = affine.delinearize_index %a into (2, 3) : index, index, index
        %r = affine.linearize_index [%d#0, %d#1, %d#2, %b] by (9, 10, 10, %c3) : index";
    check("index", body, SMALL, |a, b| (a.div_euclid(6) * 100 + a.div_euclid(3).rem_euclid(2) * 10 + a.rem_euclid(3)) * 3 + b);
}

#[test]
fn a_narrow_counter_does_not_wrap() {
    let body = |kind| {
        format!(
            "%r = scf.for {kind} %i = %a to %b step %c3 iter_args(%count = %c0) -> i8 : i8 {{
              %next = arith.addi %count, %c1 : i8
              scf.yield %next : i8
            }}"
        )
    };
    let (ends, trips) = ([-128, -2, -1, 0, 100, 126, 127], |a: i128, b| (a..b).step_by(3).count() as i128);
    check("i8", &body(""), &ends, trips);
    check("i8", &body("unsigned"), &ends, |a, b| trips(a & 255, b & 255));
}

#[test]
fn switch_inside_forall_inside_while() {
    let body = "%m = memref.alloca() : memref<index>
        memref.store %c0, %m[] : memref<index>
        %last = scf.while (%n = %a) : (index) -> index {
          %more = arith.cmpi slt, %n, %b : index
          scf.condition(%more) %n : index
        } do {
        ^bb0(%n: index):
          scf.forall (%i, %j) = (%n, 0) to (3, 4) step (1, 2) {
            %x = scf.index_switch %i -> index
            case -1 { scf.yield %j : index }
            case 2 { scf.yield %c3 : index }
            default {
              %y = scf.execute_region -> index { cf.br ^next  ^next: scf.yield %c1 : index }
              scf.yield %y : index
            }
            %old = memref.load %m[] : memref<index>
            %new = arith.addi %old, %x : index
            memref.store %new, %m[] : memref<index>
          }
          %next = arith.addi %n, %c2 : index
          scf.yield %next : index
        }
        %r = memref.load %m[] : memref<index>";
    let row = |i| [0, 2].map(|j| if i == -1 { j } else if i == 2 { 3 } else { 1 });
    check("index", body, SMALL, |a, b| (a..b).step_by(2).flat_map(|n| n..3).flat_map(row).sum());
}
