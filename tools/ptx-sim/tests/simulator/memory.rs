//! State spaces, atomics and asynchronous copies.

use ptx_sim::{Arg, Launch, Machine, Module};

use crate::harness::{Kernel, kernel};

#[test]
fn narrow_loads_extend_by_their_type() {
    let body = "st.shared.u32 [cell], 0x80ff; ld.shared.v2.s8 {r1, r2}, [cell]; ld.shared.u8 r3, [cell];
        add.u32 r1, r1, r2; add.u32 r1, r1, r3; st.u32 [mine], r1;";
    kernel(2, body).writes(|_| 126);
}

#[test]
fn one_generic_access_reaches_a_different_space_in_each_lane() {
    let body = ".local .b32 own; st.local.u32 [own], t; st.shared.u32 [cell], 50; mov.u64 d0, given;
        setp.eq.u32 p0, t, 1; @p0 cvta.shared.u64 d0, tile+4; setp.eq.u32 p0, t, 2; @p0 cvta.const.u64 d0, table+8;
        setp.gt.u32 p0, t, 2; @p0 cvta.local.u64 d0, own; ld.u32 r1, [d0]; isspacep.local p0, d0;
        @p0 add.u32 r1, r1, 100; st.u32 [mine], r1;";
    let declarations = ".const .u32 table[2][2] = {{1}, {60, 2}};";
    kernel(5, body).declaring(declarations).writes(|t| [0, 50, 60, 103, 104][t as usize]);
}

#[test]
fn dynamic_shared_arrays_share_one_aligned_start() {
    let body = "st.shared.u32 [one+60], 5; ld.shared.u32 r1, [two+60]; mov.u32 r2, one; and.b32 r2, r2, 1023;
        mov.u32 r3, %dynamic_smem_size; add.u32 r1, r1, r2; add.u32 r1, r1, r3; st.u32 [mine], r1;";
    let declarations = ".extern .shared .align 16 .b8 one[]; .extern .shared .b32 two[];";
    Kernel { shared_bytes: 64, ..kernel(1, body).declaring(declarations) }.writes(|_| 69);
}

#[test]
fn global_variables_last_from_launch_to_launch() {
    let module = Module::parse(
        ".global .u32 count = 5; .global .u64 pointer = generic(count);
         .entry k(.param .u64 out) { .reg .b32 r; .reg .b64 d;
            ld.global.u64 d, [pointer]; atom.add.u32 r, [d], 1; ld.param.u64 d, [out]; st.u8 [d], r; }",
    )
    .unwrap();
    let mut machine = Machine::new();
    let out = machine.allocate("out", 2);
    assert_eq!(machine.first_unwritten(out), Some(0));
    let args = [Arg::Buffer(out)];
    let launch = Launch::new("k", [1; 3], [1; 3], &args);
    for expected in [5, 6] {
        machine.launch(&module, &launch).unwrap();
        assert_eq!(machine.read(out), [expected, 0]);
    }
    assert_eq!((machine.first_unwritten(out), machine.stats().launches), (Some(1), 2));
    machine.free(out);
    assert!(machine.launch(&module, &launch).unwrap_err().to_string().starts_with("error[out-of-bounds]"));
}

#[test]
fn atomics_apply_once_for_each_thread() {
    let body = "red.global.add.u32 [in], t; sub.u32 r1, t, 9; red.min.s32 [in+4], r1; red.max.u32 [in+8], r1;
        red.inc.u32 [in+12], 9; red.dec.u32 [in+16], 9; red.xor.b32 [in+20], 1; red.add.f32 [in+24], 0.5;
        mov.b32 r1, 0x3c004000; red.add.noftz.f16x2 [in+28], r1; red.global.add.v2.f32 [in+32], {1.0, 2.0};";
    let expected =
        [2 * 561, -9i32 as u32, u32::MAX, 1, 6, 5, 34f32.to_bits(), 0x5440_5840, 68f32.to_bits(), 136f32.to_bits()];
    assert_eq!(kernel(34, body).blocks(2).input_after()[..10], expected);
}

#[test]
fn an_update_in_place_happens_once() {
    // The last block's write makes the simulator start over, which must undo the earlier blocks' work.
    let body = "red.add.u32 [count], 1; ld.u32 r1, [given]; setp.lt.u32 p0, b, 2; @p0 ret;
        add.u32 r1, r1, 1000; st.u32 [given], r1; atom.add.u32 r1, [count], 0; st.u32 [mine], r1;";
    let ([input, output], _) = kernel(32, body).declaring(".global .u32 count;").blocks(3).launch().unwrap();
    assert_eq!((input[63], input[64], output[64]), (63, 1064, 96));
}

#[test]
fn a_short_copy_is_filled_with_zeros() {
    let body = "mad.lo.u32 cell, t, 12, cell; mul.lo.u32 r1, t, 4; setp.eq.u32 p0, t, 0; add.u64 d0, in, 16; @p0 mov.u64 d0, 3;
        cp.async.cg.shared.global [cell], [d0], 16, r1; cp.async.wait_all; ld.shared.v4.u32 {r1, r2, r3, r4}, [cell];
        add.u32 r1, r1, r2; add.u32 r1, r1, r3; add.u32 r1, r1, r4; st.u32 [mine], r1;";
    kernel(5, body).writes(|t| (4..4 + t).sum());
}
