//! Divergence, calls, barriers and the ways in which a kernel ends.

use ptx_sim::{Arg, Error, Launch, Machine, Module};

use crate::harness::kernel;

#[test]
fn lanes_meet_again_after_a_loop_whose_exit_is_laid_out_first() {
    let body = "mov.u32 r1, 0; bra LOOP;
        DONE: activemask.b32 r2; add.u32 r2, r2, r1; st.global.u32 [mine], r2; ret;
        LOOP: setp.eq.u32 p0, r1, t; @p0 bra DONE; add.u32 r1, r1, 1; bra LOOP;";
    kernel(32, body).writes(|t| t.wrapping_sub(1));
}

#[test]
fn lanes_meet_again_after_a_branch_to_the_end_and_a_break() {
    let body = "mov.u32 r1, 0;
        LOOP: and.b32 r2, t, 1; setp.eq.u32 p0, r2, 1; @p0 bra COLD;
        LATCH: add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 9; @p0 bra LOOP;
        DONE: activemask.b32 r2; st.global.u32 [mine], r2; ret;
        COLD: setp.eq.u32 p0, r1, t; @p0 bra DONE; bra LATCH;";
    kernel(20, body).writes(|_| 0xf_ffff);
}

#[test]
fn a_branch_table_sends_each_lane_its_own_way() {
    let body = "rem.u32 r1, t, 3; TABLE: .branchtargets A, B, A; brx.idx r1, TABLE;
        A: st.global.u32 [mine], 7; exit; B: st.global.u32 [mine], 8;";
    kernel(32, body).writes(|t| if t % 3 == 1 { 8 } else { 7 });
}

#[test]
fn braces_have_their_own_labels_and_registers() {
    let inner =
        "{ .reg .b32 r1; mov.u32 r1, 0; L: add.u32 r1, r1, 1; add.u32 r2, r2, 1; setp.lt.u32 p0, r1, 3; @p0 bra L; }";
    kernel(1, &format!("mov.u32 r1, 100; mov.u32 r2, 0; {inner} {inner} add.u32 r1, r1, r2; st.u32 [mine], r1;"))
        .writes(|_| 106);
}

#[test]
fn recursion_keeps_each_call_its_registers_and_frame() {
    let triangle = ".func (.param .b32 sum) triangle(.reg .b32 n) { .local .b32 kept; .reg .b32 a, b; .reg .pred zero;
        st.local.b32 [kept], n; mov.b32 a, 0; setp.eq.u32 zero, n, 0; sub.u32 b, n, 1; @!zero call (a), triangle, (b);
        ld.local.b32 b, [kept]; add.u32 a, a, b; add.u32 a, a, n; st.param.b32 [sum], a; }";
    kernel(40, "call (r1), triangle, (t); st.u32 [mine], r1;")
        .declaring(triangle)
        .blocks(2)
        .writes(|i| i % 40 * (i % 40 + 1));
}

#[test]
fn endless_recursion_stops() {
    let error = kernel(1, "call f;").declaring(".func f { call f; }").error();
    assert!(error.to_string().contains("1024 nested calls"), "{error}");
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_have_exited() {
    let body = "st.shared.u32 [cell], t; setp.ge.u32 p0, t, 40; @p0 ret; bar.sync 0;
        ld.shared.u32 r1, [cell+4]; st.u32 [mine], r1;";
    kernel(128, body).writes(|t| if t < 40 { t + 1 } else { 0 });
}

#[test]
fn a_producer_arrives_and_a_consumer_waits() {
    let body = "setp.lt.u32 p0, t, 32; @p0 bra CONSUME; setp.ge.u32 p0, t, 64; @p0 bra END;
        st.shared.u32 [cell], t; bar.arrive 1, 64; bra END;
        CONSUME: bar.sync 1, 64; ld.shared.u32 r1, [cell+128]; st.u32 [mine], r1; END: bar.sync 0;";
    kernel(96, body).writes(|t| if t < 32 { t + 32 } else { 0 });
}

#[test]
fn barriers_reduce_predicates() {
    let body =
        "setp.lt.u32 p0, t, 50; bar.red.popc.u32 r1, 0, !p0; bar.red.and.pred p1, 0, p0; bar.red.or.pred p2, 0, p0;
        @p1 add.u32 r1, r1, 100; @p2 add.u32 r1, r1, 1000; st.u32 [mine], r1;";
    kernel(70, body).writes(|_| 1020);
}

#[test]
fn an_unaligned_barrier_joins_both_sides_of_a_branch() {
    let body =
        "st.shared.u32 [cell], t; setp.lt.u32 p0, t, 5; @p0 bra LOW; barrier.sync 0; bra END; LOW: barrier.sync 0;
        END: ld.shared.u32 r1, [tile+160]; st.u32 [mine], r1;";
    kernel(64, body).writes(|_| 40);
}

#[test]
fn a_spin_lock_lets_its_holder_run() {
    let body = "SPIN: atom.acquire.cas.b32 r1, [in], 0, 1; setp.ne.u32 p0, r1, 0; @p0 bra SPIN;
        ld.u32 r1, [in+4]; add.u32 r1, r1, 1; st.u32 [in+4], r1; atom.release.exch.b32 r1, [in], 0;";
    assert_eq!(kernel(40, body).blocks(2).input_after()[..2], [0, 81]);
}

#[test]
fn a_runaway_kernel_stops_at_the_limit() {
    assert!(
        matches!(kernel(64, "L: bra L;").error(), Error::InstructionLimit { limit: 1_000_000, site, .. } if site.line == 2)
    );
}

#[test]
fn a_trap_names_its_thread() {
    let error = kernel(64, "setp.eq.u32 p0, t, 37; @p0 trap;").error();
    assert_eq!(
        error.to_string(),
        "error: the kernel trapped (kernel `test`, PTX line 2, block [0, 0, 0], thread [37, 0, 0])"
    );
}

#[test]
fn a_failed_assertion_has_its_message_file_and_line() {
    let declarations =
        ".extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 g, .param .b64 s);
        .global .b8 why[3] = {110, 111}; .global .b8 file[] = {97, 46, 99, 0};";
    let body = "cvta.global.u64 d0, why; mov.u64 d1, file; .param .b64 m; st.param.b64 [m], d0;
        setp.eq.u32 p0, t, 3; @p0 call __assertfail, (m, d1, 12, 0, 1);";
    let Error::Assertion { message, file, line, site, .. } = kernel(8, body).declaring(declarations).error() else {
        panic!()
    };
    assert_eq!((&*message, &*file, line, site.thread), ("no", "a.c", 12, [3, 0, 0]));
}

#[test]
fn launches_that_do_not_fit_are_refused() {
    let module = Module::parse(".entry a(.param .u32 n) .reqntid 8, 2 {} .entry b() .maxntid 64 {}").unwrap();
    let refusal = |kernel, grid, block, shared_bytes, args: &[Arg]| {
        Machine::new()
            .launch(&module, &Launch::new(kernel, grid, block, args).with_shared_bytes(shared_bytes))
            .unwrap_err()
            .to_string()
    };
    for (message, part) in [
        (refusal("c", [1; 3], [1; 3], 0, &[]), r#"only ["a", "b"]"#),
        (refusal("a", [1; 3], [16, 1, 1], 0, &[Arg::I32(0)]), "`.reqntid` requires [8, 2, 1]"),
        (refusal("a", [1; 3], [8, 2, 1], 0, &[Arg::I64(0)]), "`n` has 4 bytes, but its argument has 8"),
        (refusal("a", [1; 3], [8, 2, 1], 0, &[]), "1 parameters"),
        (refusal("b", [1; 3], [65, 1, 1], 0, &[]), "`.maxntid` allows 64"),
        (refusal("b", [1; 3], [64, 32, 1], 0, &[]), "the limit is 1024"),
        (refusal("b", [1, 0, 1], [1; 3], 0, &[]), "the grid [1, 0, 1]"),
        (refusal("b", [1; 3], [1; 3], u32::MAX, &[]), "`.shared` memory"),
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn special_registers_and_progress_follow_the_grid() {
    let module = Module::parse(
        ".entry k(.param .u64 out) { .reg .b32 r<4>; .reg .b64 d;
            mov.u32 r0, %ctaid.y; mov.u32 r1, %nctaid.x; mov.u32 r2, %ctaid.x; mad.lo.u32 r0, r0, r1, r2;
            mov.u32 r1, %laneid; mad.lo.u32 r0, r0, 12, r1; ld.param.u64 d, [out]; mad.wide.u32 d, r0, 4, d;
            mov.u32 r0, %tid.x; mov.u32 r1, %tid.y; mov.u32 r2, %tid.z; mov.u32 r3, %lanemask_le; popc.b32 r3, r3;
            st.global.v4.u8 [d], {r0, r1, r2, r3}; }",
    )
    .unwrap();
    let (mut machine, mut reports) = (Machine::new(), Vec::new());
    let out = machine.allocate("out", 4 * 12 * 4);
    let args = [Arg::Buffer(out)];
    let launch = Launch::new("k", [2, 2, 1], [2, 3, 2], &args);
    machine.launch_with_progress(&module, &launch, |done, total| reports.push((done, total))).unwrap();
    let block: Vec<u8> = (0..12).flat_map(|i| [i % 2, i / 2 % 3, i / 6, i + 1]).collect();
    assert_eq!(machine.read(out), block.repeat(4));
    assert_eq!(reports, [(1, 4), (2, 4), (3, 4), (4, 4)]);
}
