//! One answer, worked out from the manual, for each corner of each instruction.

use crate::harness::kernel;

/// Each case leaves its result in the first operand of its last instruction.
#[track_caller]
fn check(cases: &[(&str, u64)]) {
    for &(code, expected) in cases {
        let last = code.rsplit("; ").next().unwrap();
        let widen = match last.split([' ', ',']).nth(1).unwrap() {
            "p0" => "selp.u64 d0, 1, 0, p0;",
            "h0" => "cvt.u64.u16 d0, h0;",
            "r0" => "cvt.u64.u32 d0, r0;",
            _ => "",
        };
        let output = kernel(1, &format!("{code}; {widen} st.global.u64 [out], d0;")).output();
        let result = u64::from(output[1]) << 32 | u64::from(output[0]);
        assert_eq!(result, expected, "`{code}` gave {result:#x}, not {expected:#x}");
    }
}

#[test]
fn integers() {
    check(&[
        ("add.s16 h0, 0x7fff, 2", 0x8001),
        ("add.sat.s32 r0, 0x7fffffff, 2", 0x7fff_ffff),
        ("sub.sat.s32 r0, -2147483647, 5", 0x8000_0000),
        ("add.u16x2 r0, 0x0001ffff, 0x00010001", 0x0002_0000),
        ("mul.hi.s32 r0, -2, 3", 0xffff_ffff),
        ("mul.hi.u32 r0, -2, 3", 2),
        ("mul.hi.u64 d0, -1, -1", u64::MAX - 1),
        ("mul.hi.s64 d0, -1, 5", u64::MAX),
        ("mul.wide.s16 r0, -3, 1000", 0xffff_f448),
        ("mad.wide.u32 d0, -1, 2, 3", 0x2_0000_0001),
        ("mad.hi.sat.s32 r0, 0x40000000, 8, 0x7fffffff", 0x7fff_ffff),
        ("mul24.lo.s32 r0, 0x00ffffff, 5", 0xffff_fffb),
        ("mad24.hi.u32 r0, 0x1800000, 4, 1", 0x201),
        ("div.s32 r0, -7, 2", 0xffff_fffd),
        ("rem.s16 h0, -7, 2", 0xffff),
        ("div.s64 d0, 0x8000000000000000, -1", 1 << 63),
        ("div.u32 r0, 7, 0", 0xffff_ffff),
        ("min.s32 r0, -1, 1", 0xffff_ffff),
        ("min.u32 r0, -1, 1", 1),
        ("max.relu.s16x2 r0, 0xfffe0003, 0xffff0002", 3),
        ("abs.s16 h0, -5", 5),
        ("sad.s32 r0, -3, 4, 10", 17),
        ("dp4a.s32.u32 r0, 0xff020304, 0xff010101, 1000", 754),
        ("dp2a.hi.u32.s32 r0, 0x00020003, 0xff040000, 0", 10),
    ]);
}

#[test]
fn carries() {
    check(&[
        ("add.cc.u32 r1, -1, 1; addc.u32 r0, 5, 0", 6),
        ("add.cc.u64 d1, -1, 1; addc.cc.u64 d1, -1, 0; addc.u64 d0, 0, 0", 1),
        ("sub.cc.u32 r1, 0, 1; subc.u32 r0, 5, 0", 4),
        ("sub.cc.u32 r1, 1, 1; subc.u32 r0, 5, 0", 5),
        ("sub.cc.u32 r1, 0, 1; subc.cc.u32 r1, 0, 0; subc.u32 r0, 0, 0", 0xffff_ffff),
        ("sub.cc.u32 r1, 2, 1; addc.u32 r0, 0, 0", 1),
        ("mad.lo.cc.u32 r1, -1, -1, -1; madc.hi.u32 r0, -1, -1, 0", 0xffff_ffff),
    ]);
}

#[test]
fn bits() {
    check(&[
        ("shl.b32 r0, 1, 32", 0),
        ("shr.s16 h0, 0x8000, 100", 0xffff),
        ("not.b32 r1, 0; shr.u32 r0, r1, 4", 0x0fff_ffff),
        ("shf.l.wrap.b32 r0, 0x80000000, 1, 33", 3),
        ("shf.r.clamp.b32 r0, 1, 2, 40", 2),
        ("lop3.b32 r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a),
        ("lop3.and.b32 _|p1, 1, 1, 1, 0x80, 1; mov.pred p0, p1", 1),
        ("mov.pred p1, 0; and.pred p0, !p1, 1", 1),
        ("cnot.b32 r0, 0", 1),
        ("popc.b64 r0, -1", 64),
        ("clz.b32 r0, 0", 32),
        ("brev.b32 r0, 6", 0x6000_0000),
        ("bfind.s32 r0, -5", 2),
        ("bfind.shiftamt.u64 r0, 2", 62),
        ("bfind.u32 r0, 0", 0xffff_ffff),
        ("fns.b32 r0, 0xaaaaaaaa, 3, 2", 5),
        ("fns.b32 r0, 0xaaaaaaaa, 2, -1", 1),
        ("bfe.s32 r0, 0xf0, 4, 4", 0xffff_ffff),
        ("bfe.s32 r0, 0x80000000, 40, 4", 0xffff_ffff),
        ("bfe.u32 r0, 0xabcd0000, 24, 20", 0xab),
        ("bfi.b32 r0, 0xff, 1, 28, 8", 0xf000_0001),
        ("bmsk.clamp.b32 r0, 4, 40", 0xffff_fff0),
        ("szext.wrap.s32 r0, 0x80, 40", 0xffff_ff80),
        ("prmt.b32 r0, 0x33221180, 0x77665544, 0x8741", 0xff77_4411),
        ("prmt.b32.b4e r0, 0x33221100, 0x77665544, 1", 0x6677_0011),
        ("mov.b64 d0, {1, 2, 3, -1}", 0xffff_0003_0002_0001),
        ("mov.b32 {_, h1}, 0x12345678; mov.b16 h0, h1", 0x1234),
    ]);
}

#[test]
fn comparisons() {
    check(&[
        ("setp.lt.s16 p0, -1, 0", 1),
        ("setp.lo.u64 p0, -1, 0", 0),
        ("setp.ne.f32 p0, 0f7fc00000, 1.0", 0),
        ("setp.neu.f64 p0, 0d7ff8000000000000, 1.0", 1),
        ("setp.num.f32 p0, 0f7f800000, 1.0", 1),
        ("setp.eq.ftz.f32 p0, 0f00000001, 0.0", 1),
        ("mov.pred p1, 0; setp.gt.and.s32 p2|p3, 1, 2, !p1; mov.pred p0, p3", 1),
        ("mov.pred p1, 1; setp.lt.xor.s32 p0, 1, 2, p1", 0),
        ("mov.b32 r1, 0x3c000000; mov.b32 r2, 0; setp.gt.f16x2 p1|p2, r1, r2; xor.pred p0, p1, p2", 1),
        ("set.lt.f32.s32 r0, 1, 2", 0x3f80_0000),
        ("mov.b32 r1, 0x3f800000; mov.b32 r2, 0; set.gt.u32.bf16x2 r0, r1, r2", 0xffff_0000),
        ("slct.u32.f32 r0, 1, 2, 0f80000000", 1),
        ("slct.u32.s32 r0, 1, 2, -1", 2),
        ("testp.subnormal.f32 p0, 0f00000001", 1),
        ("testp.normal.f64 p0, 0.0", 1),
    ]);
}

#[test]
fn float_modifiers() {
    check(&[
        ("mul.ftz.f32 r0, 0f80800000, 0.5", 0x8000_0000),
        ("add.sat.f32 r0, 0.75, 0.75", 0x3f80_0000),
        ("mul.sat.f32 r0, 0f7f800000, 0.0", 0),
        ("sub.f32 r0, 0f7f800000, 0f7f800000", 0x7fff_ffff),
        ("sub.rm.f32 r0, 1.0, 1.0", 0x8000_0000),
        ("min.f32 r0, 0f7fc00000, 2.0", 0x4000_0000),
        ("max.NaN.f32 r0, 2.0, 0fffc00000", 0x7fff_ffff),
        ("min.f32 r0, 0.0, 0f80000000", 0x8000_0000),
        ("max.f64 d0, 0d8000000000000000, 0.0", 0),
        ("max.f32 r0, -2.0, -1.0", 0xbf80_0000),
        ("max.xorsign.abs.f32 r0, -2.0, 1.0", 0xc000_0000),
        ("copysign.f32 r0, -1.0, 2.0", 0xc000_0000),
        ("mov.b32 r1, 0xbc004000; neg.f16x2 r0, r1", 0x3c00_c000),
        ("mov.b32 r1, 0xc0004000; mov.b32 r2, 0x3c003c00; fma.rn.relu.f16x2 r0, r1, r2, r2", 0x4200),
        ("sqrt.rp.f64 d0, 3.0", 0x3ffb_b67a_e858_4cab),
        ("sqrt.rz.f64 d0, 2.0", 0x3ff6_a09e_667f_3bcc),
        ("sqrt.rp.f32 r0, 2.0", 0x3fb5_04f4),
        ("rcp.rz.f32 r0, 3.0", 0x3eaa_aaaa),
    ]);
}

#[test]
fn approximations() {
    check(&[
        ("ex2.approx.f32 r0, -130.0", 0x0008_0000),
        ("ex2.approx.ftz.f32 r0, -130.0", 0),
        ("lg2.approx.f32 r0, 0.0", 0xff80_0000),
        ("rsqrt.approx.f32 r0, 0f80000000", 0xff80_0000),
        ("sin.approx.f32 r0, 1.0", 0x3f57_6aa4),
        ("cos.approx.f32 r0, 1.0", 0x3f0a_5140),
        ("mov.b16 h1, 0x7c00; tanh.approx.f16 h0, h1", 0x3c00),
        ("div.approx.f32 r0, 0f7f000000, 0f7f000000", 0),
        ("div.full.f32 r0, 0f7f000000, 0f7f000000", 0x3f80_0000),
        ("rcp.approx.ftz.f64 d0, 3.0", 0x3fd5_5555_0000_0000),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("cvt.s32.s8 r0, 0x180", 0xffff_ff80),
        ("cvt.s8.s32 h0, 0x180", 0xff80),
        ("cvt.sat.u8.s32 h0, -4", 0),
        ("cvt.sat.s32.u64 r0, -1", 0x7fff_ffff),
        ("cvt.rni.s32.f32 r0, 2.5", 2),
        ("cvt.rmi.s32.f32 r0, -2.5", 0xffff_fffd),
        ("cvt.rzi.u32.f32 r0, -1.0", 0),
        ("cvt.rzi.s16.f64 h0, 1e30", 0x7fff),
        ("cvt.rzi.s32.f32 r0, 0f7fc00000", 0),
        ("cvt.rzi.s64.f32 d0, 0f7fc00000", 1 << 63),
        ("cvt.rpi.f32.f32 r0, -0.5", 0x8000_0000),
        ("cvt.rn.f16x2.f32 r0, 1.0, 2.0", 0x3c00_4000),
        ("cvt.rn.relu.bf16x2.f32 r0, -1.0, 2.0", 0x4000),
        ("cvt.rn.satfinite.f16.f32 h0, -1e9", 0xfbff),
        ("cvt.rna.tf32.f32 r0, 0f3f801000", 0x3f80_2000),
        ("cvt.rn.satfinite.e4m3x2.f32 h0, 1000.0, -1.5", 0x7ebc),
        ("mov.b16 h1, 0x7e01; cvt.rn.f16x2.e4m3x2 r0, h1", 0x5f00_1800),
        ("cvt.pack.sat.s8.s32.b32 r0, 300, -300, 0x1234", 0x1234_7f80),
    ]);
}
