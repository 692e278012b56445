//! Kernels written in the `ptx` dialect itself.

use crate::harness::run_on_words;

/// Runs a kernel in which each thread has `%tid`, the address `%own` of its word, and constants `%c0` to `%c4`.
fn run(threads: u32, body: &str) -> Vec<i32> {
    run_on("sm_80", threads, body)
}

fn run_on(target: &str, threads: u32, body: &str) -> Vec<i32> {
    let constants: String = (0..5).map(|n| format!("%c{n} = ptx.constant {n} : i32\n")).collect();
    let text = format!(
        "module attributes {{ptx.target = \"{target}\"}} {{ ptx.entry @k reqntid [{threads}, 1, 1] {{
        ^entry(%pointer: i64):
            {constants}
            %tid = ptx.special tid.x
            %base = ptx.cvta.to.global %pointer
            %own = ptx.mad.wide %tid, %c4, %base
            {body}
        }} }}"
    );
    run_on_words(&text, threads, threads as usize)
}

/// Ends a kernel by storing `%r`.
const STORE: &str = "\nptx.st global [%own] = %r : i64, i32\nptx.ret";

/// Gives `%r` the value `%p + 2 * %q`.
const BOTH: &str = "\n%p1 = ptx.selp %c1, %c0, %p : i32\n%q2 = ptx.selp %c2, %c0, %q : i32\n%r = ptx.or %p1, %q2 : i32";

#[test]
fn setp_combines_both_results() {
    type Combine = fn(bool, bool) -> bool;
    let combines: [(&str, Combine); 4] =
        [("", |t, _| t), ("and", |t, c| t & c), ("or", |t, c| t | c), ("xor", |t, c| t ^ c)];
    for (name, combine) in combines {
        for not in ["", "not"].into_iter().take(if name.is_empty() { 1 } else { 2 }) {
            let with = if name.is_empty() { String::new() } else { format!("{name} {not} (%odd)") };
            let body = format!(
                "%bit = ptx.and %tid, %c1 : i32\n%odd = ptx.setp ne %bit, %c0 : i32
                 %p, %q = ptx.setp lt %tid, %c2 {with} : i32 | i1{BOTH}{STORE}"
            );
            let expected = (0..4).map(|tid| {
                let (test, other) = (tid < 2, (tid % 2 == 1) == not.is_empty());
                i32::from(combine(test, other)) + 2 * i32::from(combine(!test, other))
            });
            assert_eq!(run(4, &body), expected.collect::<Vec<_>>(), "{with}");
        }
    }
}

#[test]
fn the_complement_of_an_ordered_comparison_holds_for_nan() {
    let body = format!(
        "%x = ptx.cvt rn %tid : i32 to f32\n%ratio = ptx.div %x, %x : f32\n%two = ptx.constant 2.0 : f32
         %p, %q = ptx.setp ne %ratio, %two : f32 | i1{BOTH}{STORE}"
    );
    assert_eq!(run(2, &body), [2, 1]);
}

#[test]
fn guards_on_branches_returns_and_stores() {
    for (not, expected) in [("", [1, 1, 2, 2]), ("not", [2, 2, 1, 1])] {
        let low = "%low = ptx.setp lo %tid, %c2 : i32";
        let branch =
            format!("{low}\nptx.bra_if {not} %low, ^taken, ^join(%c2 : i32)\n^taken:\nptx.bra ^join(%c1 : i32)");
        assert_eq!(run(4, &format!("{branch}\n^join(%r: i32):{STORE}")), expected);
        let (one, two) = ("ptx.st global [%own] = %c1", "ptx.st global [%own] = %c2 : i64, i32");
        assert_eq!(run(4, &format!("{low}\n{one} : i64, i32\nptx.ret_if {not} %low\n{two}\nptx.ret")), expected);
        assert_eq!(run(4, &format!("{low}\n{two}\n{one} if {not} %low : i64, i32\nptx.ret")), expected);
    }
    let uniform = "%p = ptx.setp ge %tid, %c0 : i32\nptx.bra_if uni %p, ^join(%c3 : i32), ^join(%c4 : i32)";
    assert_eq!(run(2, &format!("{uniform}\n^join(%r: i32):{STORE}")), [3, 3]);
}

/// Two warps swap words through shared memory, while the third has left or passes the barrier by.
#[test]
fn barriers() {
    for (before, barrier) in [
        ("ptx.ret_if not %in", "ptx.bar.sync"),
        ("", "ptx.bar.sync id %c3 threads %c64 if %in"),
        ("%out = ptx.not %in : i1\n%id = ptx.special ctaid.x", "ptx.bar.sync id %id threads %c64 if not %out"),
    ] {
        let body = format!(
            "%c32 = ptx.constant 32 : i32\n%c64 = ptx.constant 64 : i32\n%in = ptx.setp lt %tid, %c64 : i32
             %tile = ptx.variable shared 384 : i32\n{before}
             %mine = ptx.mad %tid, %c4, %tile : i32\nptx.st shared [%mine] = %tid : i32, i32
             {barrier}\nptx.ret_if not %in
             %other = ptx.xor %tid, %c32 : i32\n%theirs = ptx.mad %other, %c4, %tile : i32
             %r = ptx.ld shared [%theirs] : i32 -> i32{STORE}"
        );
        assert_eq!(run(96, &body), (0..96).map(|tid| if tid < 64 { tid ^ 32 } else { -1 }).collect::<Vec<_>>());
    }
}

#[test]
fn shuffles_in_every_mode_and_width() {
    for (mode, width) in ["up", "down", "bfly", "idx"].into_iter().flat_map(|mode| [(mode, 8), (mode, 32)]) {
        let clamp = (32 - width) << 8 | if mode == "up" { 0 } else { 31 };
        let body = format!(
            "%clamp = ptx.constant {clamp} : i32\n%all = ptx.constant -1 : i32\n%x = ptx.cvt rn %tid : i32 to f32
             %y, %p = ptx.shfl.sync {mode} %x, %c3, %clamp, %all : f32 | i1
             %lane = ptx.cvt rzi %y : f32 to i32\n%marked = ptx.not %lane : i32
             %r = ptx.selp %lane, %marked, %p : i32{STORE}"
        );
        let expected = (0..32).map(|lane: i32| {
            let source = match mode {
                "up" => lane - 3,
                "down" => lane + 3,
                "bfly" => lane ^ 3,
                _ => lane / width * width + 3,
            };
            if source.div_euclid(width) == lane / width { source } else { !lane }
        });
        assert_eq!(run(32, &body), expected.collect::<Vec<_>>(), "{mode} in segments of {width}");
    }
}

#[test]
fn constants_serve_wherever_registers_do() {
    let body = "%all = ptx.constant -1 : i32\n%clamp = ptx.constant 31 : i32\n%x = ptx.constant 1.5 : f32
        %y = ptx.shfl.sync idx %x, %c0, %clamp, %all : f32\n%bits = ptx.mov %x : f32 to i32
        %wide = ptx.pack %c1, %bits : i32 to i64\n%one, %high = ptx.unpack %wide : i64 to i32
        %z = ptx.mov %high : i32 to f32\n%sum = ptx.add rz %y, %z : f32\n%three = ptx.cvt rni %sum : f32 to i32
        %big = ptx.cvt unsigned %all : i32 to i64\n%ones = ptx.popc %big : i64
        %r = ptx.mad %three, %one, %ones : i32";
    assert_eq!(run(32, &format!("{body}{STORE}")), [35; 32]);
}

#[test]
fn approximations() {
    let x: f64 = 0.75;
    let single = [("ex2", x.exp2()), ("lg2", x.log2()), ("sqrt", x.sqrt()), ("sin", x.sin()), ("cos", x.cos())];
    let both = [("rcp", x.recip()), ("rsqrt", x.sqrt().recip())];
    let forms = single.iter().chain(&both).map(|&case| ("f32", case)).chain(both.map(|case| ("f64", case)));
    let forms = forms.flat_map(|form| [(form, ""), (form, "ftz")]).chain([(("f32", ("tanh", x.tanh())), "")]);
    for ((ty, (function, expected)), ftz) in forms {
        let body = format!(
            "%x = ptx.constant {x} : {ty}\n%scale = ptx.constant 1.0e4 : {ty}\n%y = ptx.approx {function} {ftz} %x : {ty}
             %scaled = ptx.mul %y, %scale : {ty}\n%r = ptx.cvt rni %scaled : {ty} to i32{STORE}"
        );
        let actual = f64::from(run(1, &body)[0]) / 1e4;
        assert!((actual - expected).abs() < 1e-3, "{function} {ftz} of {ty} gives {actual}, not {expected}");
    }
}

#[test]
fn bf16_arithmetic_on_sm_90() {
    let body = "%x = ptx.cvt rn %tid : i32 to bf16\n%two = ptx.constant 2.0 : bf16
        %square = ptx.mul rn %x, %x : bf16\n%sum = ptx.add %square, %two : bf16\n%difference = ptx.sub %x, %two : bf16
        %p = ptx.setp lt %x, %two : bf16\n%y = ptx.selp %difference, %sum, %p : bf16\n%r = ptx.cvt rzi %y : bf16 to i32";
    assert_eq!(run_on("sm_90a", 4, &format!("{body}{STORE}")), [-2, -1, 6, 11]);
}
