//! `ldmatrix`, `stmatrix` and `mma.sync`, against the index formulas of the PTX manual.

use ptx_sim::FaultKind::{Barrier, Misaligned, Race, Uninitialized};

use crate::harness::{Kernel, kernel};

/// Fills 32 rows, `pitch` bytes apart, so that each 16-bit element holds `8 * row + column`. `r1` is the lane's row.
fn rows(pitch: u32) -> String {
    format!(
        "mov.u32 r1, tile; mad.lo.u32 r1, t, {pitch}, r1; mad.lo.u32 r4, t, 0x80008, 0x10000; add.u32 r5, r4, 0x20002;
         add.u32 r6, r5, 0x20002; add.u32 r7, r6, 0x20002; st.shared.v4.b32 [r1], {{r4, r5, r6, r7}};"
    )
}

fn load(pitch: u32, modifiers: &str) -> Kernel {
    let load = format!("ldmatrix.sync.aligned.m8n8.x4{modifiers}.shared.b16 {{r8, r9, r10, r11}}, [r1];");
    kernel(32, &format!("{} {load} st.u32 [mine], r10;", rows(pitch)))
}

#[test]
fn a_quad_loads_a_row_or_a_column() {
    let pair = |low: u32, high: u32| (128 + high) << 16 | (128 + low);
    load(16, "").writes(|t| pair(2 * t, 2 * t + 1));
    load(16, ".trans").writes(|t| pair(16 * (t % 4) + t / 4, 16 * (t % 4) + 8 + t / 4));
}

#[test]
fn a_store_undoes_a_load() {
    for modifiers in ["", ".trans"] {
        let shape = format!("sync.aligned.m8n8.x4{modifiers}.shared.b16");
        let body = format!(
            "{} ldmatrix.{shape} {{r8, r9, r10, r11}}, [r1]; stmatrix.{shape} [r1+512], {{r8, r9, r10, r11}};
             ld.shared.u32 r2, [r1+516]; st.u32 [mine], r2;",
            rows(16)
        );
        kernel(32, &body).writes(|t| t * 0x80008 + 0x30002);
    }
}

#[test]
fn the_rows_of_one_tile_can_conflict() {
    // The store that fills the rows has as many conflicts as the load.
    assert_eq!([16, 32, 128, 112].map(|pitch| load(pitch, "").stats().bank_conflicts), [0, 8, 56, 0]);
}

#[test]
fn only_the_lanes_of_its_tiles_need_an_address() {
    let load = |count| {
        let registers = if count == 1 { "r8" } else { "r8, r9" };
        let body = format!(
            "{} setp.ge.u32 p0, t, 8; @p0 add.u32 r1, r1, 2;
             ldmatrix.sync.aligned.m8n8.x{count}.shared.b16 {{{registers}}}, [r1]; st.u32 [mine], r8;",
            rows(16)
        );
        kernel(32, &body)
    };
    load(1).writes(|t| t * 0x20002 + 0x10000);
    load(2).faults(Misaligned, "thread [8, 0, 0]");
}

#[test]
fn a_load_needs_its_whole_warp_and_finished_copies() {
    let load = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r8}, [tile];";
    kernel(32, &format!("setp.lt.u32 p0, t, 16; @p0 {load}")).faults(Barrier, "never reach this instruction");
    let copy = "cp.async.ca.shared.global [cell], [given], 4; cp.async.commit_group;";
    kernel(32, &format!("{copy} {load}")).faults(Race, "has not been waited for");
    kernel(32, &format!("{copy} cp.async.wait_group 0; {load} st.u32 [mine], r8;")).writes(|t| t % 4);
}

fn left(row: u32, k: u32) -> f32 {
    ((row * 5 + k * 3) % 7) as f32 - 2.0
}

fn right(k: u32, column: u32) -> f32 {
    ((k * k + column * 2) % 5) as f32
}

/// Runs an `m16n8` product whose lanes hold these words of `a` and `b`, with each row's number in `c`.
fn check_product(types: &str, depth: u32, words: impl Fn(u32, u32) -> [u32; 6]) {
    let body = format!(
        "mad.wide.u32 d0, t, 32, in; ld.v4.b32 {{r1, r2, r3, r4}}, [d0]; ld.v4.b32 {{r5, r6, r7, r8}}, [d0+16];
         mma.sync.aligned.m16n8k{depth}.row.col.f32.{types}.f32 {{r9, r10, r11, r12}}, {{r1, r2, r3, r4}}, {{r5, r6}},
             {{r7, r7, r8, r8}};
         mad.wide.u32 d0, t, 16, out; st.v4.b32 [d0], {{r9, r10, r11, r12}};"
    );
    let lane = |t: u32| words(t / 4, t % 4).into_iter().chain([t / 4, t / 4 + 8].map(|row| (row as f32).to_bits()));
    let output = Kernel { input: (0..32).flat_map(lane).collect(), ..kernel(32, &body) }.output();
    for index in 0..128 {
        let (row, column) = (index / 16 + index % 4 / 2 * 8, index / 4 % 4 * 2 + index % 2);
        let sum: f32 = (0..depth).map(|k| left(row, k) * right(k, column)).sum();
        assert_eq!(f32::from_bits(output[index as usize]), sum + row as f32, "{types} at {row}, {column}");
    }
}

#[test]
fn products_of_halves_and_of_tf32() {
    let pair = |element: &dyn Fn(u32) -> f32, k: u32| element(k).to_bits() >> 16 | element(k + 1).to_bits();
    check_product("bf16.bf16", 16, |group, t| {
        let a = |row, k| pair(&|k| left(row, k), k);
        let b = |k| pair(&|k| right(k, group), k);
        [a(group, 2 * t), a(group + 8, 2 * t), a(group, 2 * t + 8), a(group + 8, 2 * t + 8), b(2 * t), b(2 * t + 8)]
    });
    check_product("tf32.tf32", 8, |group, t| {
        let (a, b) = (left, right);
        let values = [a(group, t), a(group + 8, t), a(group, t + 4), a(group + 8, t + 4), b(t, group), b(t + 4, group)];
        values.map(|value| value.to_bits() | 0x1fff)
    });
}

#[test]
fn a_product_of_doubles() {
    let body = "cvt.rn.f64.u32 d0, t; mov.f64 d1, 1.0; mov.f64 d2, 0.5;
        mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d3, d4}, {d0}, {d1}, {d2, d1};
        cvt.rzi.u32.f64 r1, d4; st.u32 [mine], r1;";
    kernel(32, body).writes(|t| t / 4 * 16 + 7);
}

#[test]
fn an_unwritten_factor_spoils_only_its_row() {
    let store_if = |condition: &str| {
        let body = format!(
            "mov.b32 r1, 0; setp.eq.u32 p0, t, 5; @p0 ld.shared.b32 r1, [cell];
             mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {{r2, r3}}, {{r1, 0}}, {{0}}, {{0, 0}};
             shr.u32 r4, t, 2; setp.{condition}.u32 p0, r4, 1; selp.b32 r2, r2, r3, p0; st.u32 [mine], r2;"
        );
        kernel(32, &body)
    };
    store_if("ne").writes(|_| 0);
    store_if("eq").faults(Uninitialized, "offset 20 of shared variable `tile`");
}
