//! Branches, assertions and kernel names.

use std::collections::HashSet;

use ptx_sim::Error;

use crate::harness::{compile, launch, run_on_words};

/// The exit reads the arguments that the back edge would overwrite.
#[test]
fn copies_are_parallel_and_on_the_taken_edge_only() {
    let text = "func.func @k(%out: memref<32xi32>) attributes {ptx.kernel} {
        %tid = ptx.special tid.x
        %c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %c2 = arith.constant 2 : i32
        %c4 = arith.constant 4 : i32
        %true = arith.constant true
        %false = arith.constant false
        cf.br ^loop(%c0, %c0, %c1, %c2, %true, %false : i32, i32, i32, i32, i1, i1)
    ^exit(%first: i32):
        %flag = arith.extui %p : i1 to i32
        %at = arith.muli %tid, %c4 : i32
        ptx.write %out[%at] = %first, %b, %c, %flag : memref<32xi32>, i32
        return
    ^loop(%i: i32, %a: i32, %b: i32, %c: i32, %p: i1, %q: i1):
        %next = arith.addi %i, %c1 : i32
        %more = arith.cmpi slt, %i, %tid : i32
        cf.cond_br %more, ^loop(%next, %b, %c, %a, %q, %p : i32, i32, i32, i32, i1, i1), ^exit(%a : i32)
    }";
    let expected: Vec<_> = (0..8).flat_map(|i| [i % 3, (i + 1) % 3, (i + 2) % 3, 1 - i % 2]).collect();
    assert_eq!(run_on_words(text, 8, 32), expected);
}

#[test]
fn one_block_on_both_edges_and_an_unreachable_cycle() {
    let text = "func.func @k(%out: memref<4xi32>) attributes {ptx.kernel} {
        %tid = ptx.special tid.x
        %odd = arith.trunci %tid : i32 to i1
        %half = arith.constant 2.0 : f16
        %other = arith.constant 3.0 : f16
        cf.cond_br %odd, ^join(%half : f16), ^join(%other : f16)
    ^dead:
        %cycle = arith.addf %cycle, %cycle : f16
        cf.br ^join(%cycle : f16)
    ^join(%x: f16):
        %n = arith.fptosi %x : f16 to i32
        ptx.write %out[%tid] = %n : memref<4xi32>, i32
        return
    }";
    assert_eq!(run_on_words(text, 4, 4), [3, 2, 3, 2]);
}

#[test]
fn a_switch_compares_only_the_bits_of_its_type() {
    let text = "func.func @k(%out: memref<6xi32>) attributes {ptx.kernel} {
        %tid = ptx.special tid.x
        %step = arith.constant 255 : i32
        %product = arith.muli %tid, %step : i32
        %flag = arith.trunci %product : i32 to i8
        %ten = arith.constant 10 : i32
        cf.switch %flag : i8, [default: ^join(%tid : i32), -1: ^join(%ten : i32), 0: ^skip, -3: ^join(%step : i32)]
    ^join(%x: i32):
        ptx.write %out[%tid] = %x : memref<6xi32>, i32
        cf.br ^skip
    ^skip:
        return
    }";
    assert_eq!(run_on_words(text, 6, 6), [-1, 10, 2, 255, 4, 5]);
}

#[test]
fn an_assertion_reports_its_message_and_place() {
    let ptx = compile(
        r#"func.func @k() attributes {ptx.kernel} {
        %tid = ptx.special tid.x
        %limit = arith.constant 40 : i32
        %fits = arith.cmpi ult, %tid, %limit : i32
        cf.assert %fits, "too \"many\"; }\n é" loc("model.py":12:3)
        cf.assert %fits, "never reached"
        return
    }"#,
    );
    launch(&ptx, "k", [1, 40], &mut [], &[]).unwrap();
    let Err(Error::Assertion { message, file, line, site, .. }) = launch(&ptx, "k", [1, 41], &mut [], &[]) else {
        panic!("the assertion holds in {ptx}");
    };
    assert_eq!((&*message, &*file, line, site.thread[0]), ("too \"many\"; }\n é", "model.py", 12, 40));
}

#[test]
fn any_symbol_names_its_own_kernel() {
    let symbols = [
        "add",
        "ret",
        "sm_80",
        "a.b",
        "a$2Eb",
        "_$a$2Eb",
        "a b;",
        "9",
        "_",
        "%r1",
        "$str0",
        "é",
        "WARP_SZ",
        "inlined_at",
        "function_name",
        "__assertfail",
        "message",
    ];
    let kernel = |(number, symbol)| {
        format!(
            r#"func.func @"{symbol}"(%out: memref<i8>) attributes {{ptx.kernel}} {{
                %number = arith.constant {number} : i8
                memref.store %number, %out[] : memref<i8>
                %true = arith.constant true
                cf.assert %true, ""
                return
            }}
            "#
        )
    };
    let ptx = compile(&symbols.iter().enumerate().map(kernel).collect::<String>());
    let names: Vec<&str> =
        ptx.lines().filter_map(|line| line.strip_prefix(".visible .entry ")?.strip_suffix('(')).collect();
    for (number, name) in names.iter().enumerate() {
        let mut buffers = [vec![0xff]];
        launch(&ptx, name, [1, 1], &mut buffers, &[]).unwrap();
        assert_eq!(buffers[0], [number as u8]);
    }
    assert_eq!(HashSet::<&str>::from_iter(names).len(), symbols.len());
}
