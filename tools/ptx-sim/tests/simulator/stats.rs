//! Instruction counts, sectors and bank conflicts.

use ptx_sim::Stats;

use crate::harness::{Kernel, kernel};

/// The sectors that were requested, and those moved; of each, those read and those written.
fn sectors(stats: &Stats, name: &str) -> [(u64, u64); 2] {
    let (_, traffic) = stats.buffers.iter().find(|(buffer, _)| buffer == name).unwrap();
    [traffic.requested, traffic.moved].map(|sectors| (sectors.read, sectors.written))
}

fn read(read: u64) -> (u64, u64) {
    (read, 0)
}

#[test]
fn divergent_instructions_count_for_their_own_lanes() {
    let (empty, stats) =
        (kernel(40, "").stats(), kernel(40, "setp.lt.u32 p0, t, 8; @p0 bra END; mov.u32 r1, 0; END:").stats());
    assert_eq!(stats.warp_instructions - empty.warp_instructions, 6);
    assert_eq!(stats.thread_instructions - empty.thread_instructions, 40 + 40 + 32);
}

#[test]
fn a_request_is_the_distinct_sectors_of_a_warp() {
    let requested = |address| sectors(&kernel(32, &format!("{address} ld.global.u32 r1, [d0];")).stats(), "in")[0];
    assert_eq!(requested("mov.u64 d0, given;"), read(4));
    assert_eq!(requested("add.u64 d0, given, 4;"), read(5));
    assert_eq!(requested("mov.u64 d0, in;"), read(1));
    assert_eq!(requested("rem.u32 r1, t, 3; mad.wide.u32 d0, r1, 64, in;"), read(3));
}

#[test]
fn a_bias_stays_in_the_cache_and_a_large_tensor_does_not() {
    // Each block reads the same 1 KiB, and one of the 512 others, which two blocks share.
    let body = "mad.wide.u32 d0, t, 4, in; ld.u32 r1, [d0]; rem.u32 r2, b, 512; mad.wide.u32 d0, r2, 1024, d0;
        ld.u32 r2, [d0+1024]; st.u16 [mine], r1; st.u16 [mine+2], r2;";
    let stats = Kernel { input: vec![0; 1024 * 256], ..kernel(256, body).blocks(1024) }.stats();
    assert_eq!(sectors(&stats, "in"), [read(2 * 1024 * 32), read(32 + 1024 * 32)]);
    assert_eq!(sectors(&stats, "out"), [2 * 1024 * 32, 1024 * 32].map(|written| (0, written)));
    assert_eq!((stats.global.moved.read, stats.global.moved.written), (32 + 1024 * 32, 1024 * 32));
}

#[test]
fn bank_conflicts_follow_the_access_size() {
    let (word, pair, quad) = ("u32 r2", "u64 d0", "v2.u64 {d0, d1}");
    for (load, stride, expected) in [
        (word, 4, 0),
        (word, 0, 0),
        (word, 8, 1),
        (word, 128, 31),
        (word, 132, 0),
        ("u8 r2", 1, 0),
        (pair, 8, 0),
        (pair, 16, 2),
        (quad, 16, 0),
        (quad, 128, 28),
        (quad, 48, 0),
    ] {
        let body = format!("mov.u32 r1, wide; mad.lo.u32 r1, t, {stride}, r1; ld.shared.{load}, [r1];");
        let stats = kernel(32, &body).declaring(".shared .b8 wide[8192];").stats();
        assert_eq!(stats.bank_conflicts, expected, "{body}");
    }
}
