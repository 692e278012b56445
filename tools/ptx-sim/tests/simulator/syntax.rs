//! Text as compilers and people write it, and text that must be refused.

use ptx_sim::{Arg, Launch, Machine, Module};

use crate::harness::{kernel, text};

#[test]
fn errors_have_a_line_and_column() {
    for (body, expected) in [
        ("  wmma.mma.sync r1;", "2:3: error: unsupported instruction `wmma.mma.sync`"),
        ("add.fast.s32 r1, r1, 1;", "2:1: error: unsupported modifier `.fast` in `add.fast.s32`"),
        ("fma.f32 r1, r1, r1, r1;", "2:1: error: unsupported instruction `fma.f32`: expected .rn or .rz or .rm or .rp"),
        ("add.s32 r1, r16, 1;", "2:13: error: `r16` is not a declared register"),
        ("add.s32 r1, d1, 1;", "2:13: error: `d1` holds 64 bits, but `add.s32` needs 32 bits here"),
        ("add.f32 r1, r1, 1;", "2:17: error: this constant has the wrong type for `add.f32`"),
        ("add.s32 r1, r1;", "2:1: error: too few operands for `add.s32`"),
        ("ret 1;", "2:5: error: too many operands for `ret`"),
        ("add.s32 r1, r1, 1\nret;", "3:1: error: expected `,` or `;`"),
        ("{ L: } bra L;", "2:12: error: label `L` is not defined"),
        ("ld.global.u32 r1, [tile];", "2:20: error: `tile` is in `.shared`, not `.global`"),
        ("mov.u64 d0, 99999999999999999999;", "2:13: error: `99999999999999999999` is not a 64-bit integer"),
        (".shared .b8 big[4294967296][4294967296];", "2:13: error: `big` is larger than the limit of 1073741824 bytes"),
        ("call outside;", "2:6: error: `outside` is called but not defined"),
    ] {
        assert_eq!(Module::parse(&text(".extern .func outside();", body)).unwrap_err().to_string(), expected);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let error = Module::parse(&text("", &"{".repeat(100_000))).unwrap_err();
    assert_eq!(error.message, "braces nest more than 256 deep");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = |body| format!("\u{feff}{}", text("", body).replace('\n', "\r\n"));
    assert_eq!(Module::parse(&saved("\tret; // done")).unwrap().kernels().collect::<Vec<_>>(), ["test"]);
    assert_eq!(
        Module::parse(&saved("\n\tnope;")).unwrap_err().to_string(),
        "3:2: error: unsupported instruction `nope`"
    );
}

#[test]
fn debug_information_and_every_kind_of_number_are_read() {
    let body = ".loc 1 2 3, function_name $L__info, inlined_at 1 5 1\n.pragma \"nounroll\"; /* } */
        add.u32 r1, 010, 0b11; add.u32 r1, r1, 0X10U; cvt.rzi.u32.f32 r2, 1e2; add.u32 r1, r1, r2; st.u32 [ mine + 0 ], { r1 };";
    kernel(1, body).declaring(".file 1 \"a.cu\"\n.section .debug_info { .b8 1 }").writes(|_| 127);
}

#[test]
fn damaged_text_never_panics() {
    let original = text(
        ".global .u32 g[2][2] = {{1}, {2, 3}}; .func (.param .b32 y) f(.reg .b32 x) { st.param.b32 [y], x; }",
        "ld.global.v2.u32 {r1, r2}, [g+8]; call (r3), f, (r1); st.shared.u32 [cell], r3; bar.sync 0;
         L: shfl.sync.up.b32 r1|p0, r1, 1, 0, -1; cp.async.ca.shared.global [cell+256], [given], 4, 2; cp.async.wait_all;
         atom.add.u32 r1, [in+200], 1; cvt.rn.f16.s32 h0, r1; setp.lt.u32 p0, r1, 99; @p0 bra L; st.u32 [mine], r2;",
    );
    let tokens: Vec<_> = original.split_inclusive([' ', '.', '[', ']', '+', ';']).collect();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let mut damaged = tokens.clone();
        damaged[random.usize(..tokens.len())] = if random.bool() { tokens[random.usize(..tokens.len())] } else { "" };
        let damaged = damaged.concat();
        match Module::parse(&damaged) {
            Err(error) => assert!(error.line as usize <= damaged.lines().count() + 1, "{error}"),
            Ok(module) => {
                let mut machine = Machine::new();
                machine.set_instruction_limit(2000);
                let buffer = machine.allocate("data", 256);
                machine.write(buffer, &[0; 256]);
                let args = &[Arg::Buffer(buffer), Arg::Buffer(machine.allocate("out", 256)), Arg::Bytes(vec![0; 128])];
                let launch = Launch::new("test", [1; 3], [40, 1, 1], args);
                accepted += usize::from(machine.launch(&module, &launch).is_ok());
            }
        }
    }
    assert!(accepted > 0);
}
