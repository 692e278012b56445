use ptxir_dialects::interpreter::FaultKind::*;

use crate::{faults, gives};

/// Launches two blocks of 64 threads, whose `body` may write the four elements of `%out`.
fn launching(body: &str) -> String {
    format!(
        "func.func @kernel(%out: memref<4xi32>) {{ CONSTANTS
          %thread = ptx.special tid.x  %block = ptx.special ctaid.x
          %zero = arith.constant 0 : i32  %one = arith.constant 1 : i32  %five = arith.constant 5 : i32
          %clamp = arith.constant 31 : i32  %all = arith.constant -1 : i32
          {body}
          return
        }}
        func.func @main() -> memref<4xi32> {{
          %out = memref.alloc() : memref<4xi32>
          ptx.launch @kernel grid [2, 1, 1] block [64, 1, 1] (%out) : memref<4xi32>
          return %out : memref<4xi32>
        }}"
    )
}

#[test]
fn threads_exchange_values_by_shuffles_and_shared_memory() {
    let body = "
        %own = arith.addi %thread, %block : i32
        %sum = scf.for %i = %zero to %five step %one iter_args(%part = %own) -> i32 : i32 {
          %mask = arith.shli %one, %i : i32
          %other = ptx.shfl.sync bfly %part, %mask, %clamp, %all : i32
          %both = arith.addi %part, %other : i32
          scf.yield %both : i32
        }
        %shared = memref.alloca() : memref<2xi32, 3>
        %warp = arith.shrui %thread, %five : i32
        ptx.write %shared[%warp] = %sum : memref<2xi32, 3>, i32
        ptx.bar.sync
        %sums:2 = ptx.read %shared[%zero] : memref<2xi32, 3>, i32 -> i32, i32
        %first = arith.cmpi eq, %thread, %zero : i32
        %start = arith.addi %block, %block : i32
        ptx.write %out[%start] = %sums#0, %sums#1 if %first : memref<4xi32>, i32";
    gives("496 1520 528 1552", &launching(body));
}

#[test]
fn a_fault_names_its_thread() {
    let text = launching("ptx.write %out[%thread] = %one : memref<4xi32>, i32");
    faults(OutOfBounds, "it takes 4..5 of 4", &text);
    faults(OutOfBounds, "note: in thread 4 of block [0, 0, 0]", &text);
}

#[test]
fn threads_at_different_barriers_do_not_hang() {
    let body = "%odd = arith.andi %thread, %one : i32  ptx.bar.sync id %odd";
    faults(Undefined, "'ptx.bar.sync' op waits for threads that never come", &launching(body));
}
