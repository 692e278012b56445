//! Host functions that are written by hand.

use ptxir_backend::plan::DType::{I1, I8, I32, I64};
use ptxir_backend::plan::{Plan, Program, Step};

use crate::harness::{compile, run, scalar, tensor, try_run, words};

/// A host function that can launch `@add`, in which block `i` does `out[i] = in[i] + amount`.
fn host(signature: &str, body: &str) -> Program {
    compile(&format!(
        "func.func @add(%in: memref<?xi32>, %out: memref<?xi32>, %amount: i32) attributes {{ptx.kernel, no_inline, ptx.block = array<i64: 1, 1, 1>}} {{
           %block = ptx.special ctaid.x
           %i = arith.index_cast %block : i32 to index
           %x = memref.load %in[%i] : memref<?xi32>
           %y = arith.addi %x, %amount : i32
           memref.store %y, %out[%i] : memref<?xi32>
           return
         }}
         func.func @main{signature} attributes {{ptx.host}} {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %zero = arith.constant 0 : i32
           %one = arith.constant 1 : i32
           {}
         }}",
        body.replace("ADD", "ptx.launch @add grid [%n, 1, 1] block [1, 1, 1]")
            .replace("TYPES", ": memref<?xi32>, memref<?xi32>, i32")
    ))
}

#[test]
fn sizes_come_from_the_inputs() {
    let program = host(
        "(%x: memref<?x2xi32> {ptx.readonly}, %k: i32) -> memref<?x2xi32>",
        "%flat = memref.collapse_shape %x [[0, 1]] : memref<?x2xi32> into memref<?xi32>
         %n = memref.dim %flat, %c0 : memref<?xi32>
         %rows = memref.dim %x, %c0 : memref<?x2xi32>
         %c4 = arith.constant 4 : index
         %bytes = arith.muli %n, %c4 : index
         %pool = memref.alloc(%bytes) : memref<?xi8>
         %t = memref.view %pool[%c0][%n] : memref<?xi8> to memref<?xi32>
         %y = memref.alloc(%n) : memref<?xi32>
         ADD (%flat, %t, %k) TYPES
         ADD (%t, %y, %one) TYPES
         %z = memref.expand_shape %y [[0, 1]] output_shape [%rows, 2] : memref<?xi32> into memref<?x2xi32>
         return %z : memref<?x2xi32>",
    );
    assert_eq!(program.plan.launches.len(), 2);
    let results = run(&program, &[tensor(I32, &[2, 2], &[1, 2, 3, 4]), scalar(I32, -10)]);
    assert_eq!(results.into_values().collect::<Vec<_>>(), [tensor(I32, &[2, 2], &[-8, -7, -6, -5])]);
    assert_eq!(run(&program, &[tensor(I32, &[0, 2], &[]), scalar(I32, 0)])["result0"], tensor(I32, &[0, 2], &[]));
    let error = try_run(&program, &[tensor(I32, &[1, 3], &[1, 2, 3]), scalar(I32, 0)]).unwrap_err().to_string();
    assert_eq!(error, "error: input `arg0` is tensor<1x3xi32>, but the program needs tensor<?x2xi32>");
}

#[test]
fn errors_name_the_inputs_that_they_depend_on() {
    let program = host(
        "(%x: memref<?xi32>, %y: memref<?xi32>, %d: index) -> memref<?xi32>",
        r#"%m = memref.dim %x, %c0 : memref<?xi32>
           %p = memref.dim %y, %c0 : memref<?xi32>
           %same = arith.cmpi eq, %m, %p : index
           cf.assert %same, "the \"lengths\" differ"
           %n = arith.divsi %m, %d : index
           %z = memref.alloc(%n) : memref<?xi32>
           ADD (%x, %z, %one) TYPES
           return %z : memref<?xi32>"#,
    );
    let error = |y: &[i64], d| try_run(&program, &[words(&[1, 2]), words(y), scalar(I64, d)]).unwrap_err().to_string();
    let (problem, notes) = error(&[1], 1).split_once('\n').map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
    assert!(problem.starts_with("error: assertion failed: the \"lengths\" differ (at test.mlir:"), "{problem}");
    assert_eq!(notes, "note: input `arg0` is tensor<2xi32>\nnote: input `arg1` is tensor<1xi32>");
    assert_eq!(error(&[1, 2], 0), "error: the program divides by zero\nnote: input `arg2` is 0");
    assert!(error(&[1, 2], -1).starts_with("error: `result0` cannot have the shape [-2]\nnote: input `arg0`"));
}

#[test]
fn loops_carry_scalars_and_read_results_back() {
    let program = host(
        "(%x: memref<?xi32>, %trips: index, %limit: i32) -> memref<?xi32>",
        "%n = memref.dim %x, %c0 : memref<?xi32>
         %r:2 = scf.for %i = %c0 to %trips step %c1 iter_args(%a = %zero, %b = %one) -> (i32, i32) {
           ADD (%x, %x, %b) TYPES
           %sum = arith.addi %a, %b : i32
           scf.yield %b, %sum : i32, i32
         }
         %count = scf.while (%k = %c0) : (index) -> index {
           %first = memref.load %x[%c0] : memref<?xi32>
           %more = arith.cmpi slt, %first, %limit : i32
           scf.condition(%more) %k : index
         } do {
         ^bb0(%k: index):
           ADD (%x, %x, %r#0) TYPES
           %next = arith.addi %k, %c1 : index
           scf.yield %next : index
         }
         %y = memref.alloc(%count) : memref<?xi32>
         ptx.launch @add grid [%count, 1, 1] block [1, 1, 1] (%x, %y, %zero) TYPES
         return %y : memref<?xi32>",
    );
    // 1 + 1 + 2 + 3 + 5 is 12, and two more steps of 5 pass 20.
    let results = run(&program, &[words(&[0, 100, 200]), scalar(I64, 5), scalar(I32, 20)]);
    assert_eq!((&results["arg0"], &results["result0"]), (&words(&[22, 122, 222]), &words(&[22, 122])));
    assert_eq!(Step::walk(&program.plan.launches).filter_map(Step::allocated).count(), 1);
    let endless = try_run(&program, &[words(&[0]), scalar(I64, 0), scalar(I32, 1)]).unwrap_err();
    assert_eq!(endless.to_string(), "error: the loops of the plan did not end within 20000 trips");
}

#[test]
fn the_host_computes_what_arith_defines() {
    type Meaning = fn(i8, i8) -> i8;
    let ops: [(&str, Meaning); 16] = [
        ("addi", i8::wrapping_add),
        ("muli", i8::wrapping_mul),
        ("divsi", |a, b| a / b),
        ("remsi", |a, b| a % b),
        ("floordivsi", |a, b| (f64::from(a) / f64::from(b)).floor() as i8),
        ("ceildivsi", |a, b| (f64::from(a) / f64::from(b)).ceil() as i8),
        ("divui", |a, b| (a as u8 / b as u8) as i8),
        ("remui", |a, b| (a as u8 % b as u8) as i8),
        ("ceildivui", |a, b| (a as u8).div_ceil(b as u8) as i8),
        ("minui", |a, b| (a as u8).min(b as u8) as i8),
        ("maxui", |a, b| (a as u8).max(b as u8) as i8),
        ("maxsi", i8::max),
        ("shli", |a, b| a << b),
        ("shrui", |a, b| (a as u8 >> b) as i8),
        ("cmpi ugt,", |a, b| -i8::from(a as u8 > b as u8)),
        ("cmpi sle,", |a, b| -i8::from(a <= b)),
    ];
    for (op, meaning) in ops {
        let program = host(
            "(%x: memref<?xi32>, %a: i8, %b: i8, %go: i1)",
            &format!(
                "%n = arith.index_castui %go : i1 to index
                 %c = arith.{op} %a, %b : i8
                 %wide = arith.extsi %c : {} to i32
                 ADD (%x, %x, %wide) TYPES
                 return",
                if op.starts_with("cmpi") { "i1" } else { "i8" }
            ),
        );
        let pairs = [(100, 7), (-100, 7), (-6, 3), (100, -7), (-100, -7)];
        for (a, b) in pairs.into_iter().filter(|&(_, b)| b > 0 || !op.starts_with("sh")) {
            let results = run(&program, &[words(&[0]), scalar(I8, a.into()), scalar(I8, b.into()), scalar(I1, 1)]);
            assert_eq!(results["arg0"], words(&[meaning(a, b).into()]), "{op} {a} {b}");
        }
    }
}

#[test]
fn a_plan_with_steps_is_checked() {
    let json = r#"{
  "version": 1,
  "buffers": [
    {"name": "x", "dtype": "f32", "shape": ["n"], "role": "input"},
    {"name": "y", "dtype": "f32", "shape": ["m"], "role": "output"}
  ],
  "prologue": [
    {"let": {"name": "m", "op": "add", "args": ["n", 1]}}
  ],
  "launches": [
    {"for": {"name": "i", "from": 0, "to": "m", "step": 1, "do": [
      {"kernel": "k", "grid": ["n", 1, 1], "block": [1, 1, 1], "shared_bytes": 0, "args": [{"i64": "i"}]}
    ]}}
  ]
}
"#;
    assert_eq!(Plan::from_json(json).unwrap().to_json(), json);
    for (old, new, message) in [
        (r#"["n", 1]"#, r#"["i", 1]"#, "uses `i`, which has no value yet"),
        (r#"["n", 1]"#, r#"["n"]"#, "needs 2 arguments"),
        (r#"["m"]"#, r#"["i"]"#, "buffer `y` uses `i`"),
        (r#"["m"]"#, "[-1]", "negative extent"),
        (r#"{"i64": "i"}"#, r#"{"i64": "j"}"#, "launch 0 of `k`: uses `j`"),
        (r#""for""#, r#""until""#, "unknown variant `until`"),
        (r#""step""#, r#""stride""#, "unknown field `stride`"),
        (
            r#""let": {"name": "m", "op": "add", "args": ["n", 1]}"#,
            r#""allocate": {"buffer": "y"}"#,
            "needs the device",
        ),
    ] {
        let error = Plan::from_json(&json.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
