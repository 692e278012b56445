//! Instructions that the lanes of a warp run together.

use crate::harness::kernel;

#[track_caller]
fn check(code: &str, expected: impl Fn(u32) -> u32) {
    kernel(32, &format!("{code} st.global.u32 [mine], r1;")).writes(expected);
}

#[test]
fn shuffles_stay_in_their_segment() {
    check("shfl.sync.down.b32 r1, t, 3, 0x181f, -1;", |t| if t % 8 < 5 { t + 3 } else { t });
    check("shfl.sync.up.b32 r1|p0, t, 3, 0x1000, -1; @!p0 mov.u32 r1, 99;", |t| if t % 16 >= 3 { t - 3 } else { 99 });
    check("mov.u32 r1, t; shfl.sync.bfly.b32 r1, r1, 5, 31, -1;", |t| t ^ 5);
    check("add.u32 r2, t, 1; shfl.sync.idx.b32 r1, t, r2, 0x1c1f, -1;", |t| t / 4 * 4 + (t + 1) % 4);
}

#[test]
fn a_shuffle_joins_both_sides_of_a_branch() {
    let code = "setp.lt.u32 p0, t, 16; @p0 bra LOW; shfl.sync.bfly.b32 r1, t, 16, 31, -1; bra END;
        LOW: add.u32 r2, t, 100; shfl.sync.bfly.b32 r1, r2, 16, 31, -1; END:";
    check(code, |t| if t < 16 { t + 16 } else { t + 84 });
}

#[test]
fn votes_count_only_members() {
    let halves = "setp.lt.u32 p0, t, 16; selp.b32 r2, 0xffff, 0xffff0000, p0; setp.lt.u32 p1, t, 20;";
    check(&format!("{halves} vote.sync.ballot.b32 r1, !p1, r2;"), |t| if t < 16 { 0 } else { 0xfff0_0000 });
    check(&format!("{halves} vote.sync.all.pred p2, p1, r2; selp.u32 r1, 1, 0, p2;"), |t| (t < 16).into());
    check(&format!("{halves} vote.sync.uni.pred p2, p0, r2; selp.u32 r1, 1, 0, p2;"), |_| 1);
    check(&format!("{halves} redux.sync.add.u32 r1, t, r2;"), |t| if t < 16 { 120 } else { 376 });
}

#[test]
fn exited_lanes_are_not_waited_for() {
    check("setp.ge.u32 p0, t, 4; @p0 ret; vote.sync.ballot.b32 r1, 1, -1;", |t| if t < 4 { 15 } else { 0 });
}

#[test]
fn matches_reductions_and_elections() {
    check("and.b32 r2, t, 1; match.any.sync.b32 r1, r2, -1;", |t| 0x5555_5555 << (t % 2));
    check("match.all.sync.b32 r1|p0, b, -1;", |_| u32::MAX);
    check("match.all.sync.b64 r1, mine, -1;", |_| 0);
    check("sub.u32 r2, t, 3; redux.sync.min.s32 r1, r2, -1;", |_| -3i32 as u32);
    check("elect.sync _|p0, -1; selp.u32 r1, 1, 0, p0;", |t| (t == 0).into());
}
