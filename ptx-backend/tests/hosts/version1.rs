//! Launch plans of version 1 must open, and mean the same, in every release. Never edit the files in `version1/`.

use ptxir_backend::plan::{DType, Plan, Program};

use crate::harness::{run, scalar, tensor, try_run};

/// Doubles a cell and adds a number to it, so that the result tells the order of the launches.
const PTX: &str = "
.version 8.0
.target sm_80
.address_size 64
.visible .entry add(.param .b64 cell, .param .b64 number) {
    .reg .b64 %rd<3>;
    ld.param.b64 %rd0, [cell];
    ld.param.b64 %rd1, [number];
    ld.global.b64 %rd2, [%rd0];
    mad.lo.s64 %rd2, %rd2, 2, %rd1;
    st.global.b64 [%rd0], %rd2;
    ret;
}";

/// What the operators in `steps.json` give, in its order.
const RESULTS: [i64; 26] =
    [-7, -5, -9, -14, -3, -1, -4, 4, i64::MAX - 3, 1, -7, 2, 2, 7, 5, -14, -4, 15, 1, 0, 1, 1, 0, 1, -56, 4];

#[test]
fn optional_keys_may_be_left_out() {
    let plan = Plan::from_json(include_str!("version1/least.json")).unwrap();
    let launch = plan.all_launches().next().unwrap();
    assert_eq!((launch.shared_bytes, launch.persistent, plan.prologue.len(), &plan.weights), (0, false, 0, &None));
}

/// Between them, these have every key, type, role, argument, step and operator.
#[test]
fn plans_are_written_as_they_were_read() {
    for text in [include_str!("version1/arguments.json"), include_str!("version1/steps.json")] {
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(json(&Plan::from_json(text).unwrap().to_json()), json(text));
    }
}

#[test]
fn steps_and_operators_keep_their_meaning() {
    let plan = Plan::from_json(include_str!("version1/steps.json")).unwrap();
    let program = Program::new(PTX, plan, Default::default()).unwrap();
    // The `for` adds 1, 3 and 5, the `while` takes the cell from 15 to 45 and 135, and the two `if`s add 1 and 2.
    let added = [1, 3, 5, 15, 45, 1, 2].into_iter().chain(RESULTS);
    let expected = added.fold(0_i64, |cell, number| cell.wrapping_mul(2).wrapping_add(number));
    let outputs = run(&program, &[tensor(DType::I64, &[1], &[0]), scalar(DType::I32, 6)]);
    assert_eq!(outputs["arg0"].to_vec::<i64>().unwrap(), [expected]);

    let error = try_run(&program, &[tensor(DType::I64, &[0], &[]), scalar(DType::I32, 6)]).unwrap_err();
    assert!(error.to_string().contains("arg0 is empty"), "{error}");
}

/// The format grows by new words, so a reader must refuse one that it does not know rather than run without it.
#[test]
fn what_a_later_release_adds_is_refused_by_name() {
    let (arguments, steps) = (include_str!("version1/arguments.json"), include_str!("version1/steps.json"));
    for (text, known, later) in [
        (arguments, r#""weights""#, r#""novel""#),
        (arguments, r#""role""#, r#""novel": 1, "role""#),
        (arguments, r#""temp""#, r#""novel""#),
        (arguments, r#""dtype": "f64""#, r#""dtype": "novel""#),
        (arguments, r#""persistent""#, r#""novel""#),
        (arguments, r#"{"i16":"#, r#"{"novel":"#),
        (arguments, r#""offset_bytes""#, r#""novel""#),
        (steps, r#""allocate""#, r#""novel""#),
        (steps, r#""else""#, r#""novel""#),
        (steps, r#""op": "wrap""#, r#""op": "novel""#),
    ] {
        let error = Plan::from_json(&text.replacen(known, later, 1)).unwrap_err().to_string();
        assert!(error.contains("`novel`"), "{known}: {error}");
    }
}
