//! Loads, stores, allocations and parameters.

use ptx_sim::Arg;

use crate::harness::{compile, launch, run_on_words, words};
use crate::scalars::{BOOL, FLOATS, INTS, Scalar};

/// Threads reverse a run of elements each, through shared memory. Odd threads do not store theirs.
#[test]
fn every_width_of_access_is_one_instruction() {
    let rng = &mut fastrand::Rng::with_seed(2);
    for ty in INTS.into_iter().chain(FLOATS).chain([Scalar::Index]) {
        let size = ty.width().div_ceil(8) as usize;
        for (count, offset) in
            [1, 2, 4, 8, 16].into_iter().filter(|count| count * size <= 16).zip(["i32", "i64"].iter().cycle())
        {
            let (global, shared) = (format!("memref<33x{count}x{ty}>"), format!("memref<{}x{ty}, 3>", 32 * count));
            let list = |name: &str| (0..count).map(|i| format!("%{name}#{i}")).collect::<Vec<_>>();
            let reversed = list("v").into_iter().rev().collect::<Vec<_>>().join(", ");
            let (kept, types) = (list("w").join(", "), vec![ty.to_string(); count].join(", "));
            let ptx = compile(&format!(
                "func.func @k(%in: {global} {{ptx.readonly}}, %out: {global}) attributes {{ptx.kernel}} {{
                    %tile = memref.alloca() : {shared}
                    %tid = ptx.special tid.x
                    %index = arith.index_cast %tid : i32 to index
                    %thread = arith.index_cast %index : index to {offset}
                    %count = arith.constant {count} : {offset}
                    %at = arith.muli %thread, %count : {offset}
                    %before = arith.subi %at, %count : {offset}
                    %v:{count} = ptx.read %in[%at + {count}] : {global}, {offset} -> {types}
                    ptx.write %tile[%before + {count}] = {reversed} : {shared}, {offset}
                    %w:{count} = ptx.read %tile[%at] : {shared}, {offset} -> {types}
                    %odd = arith.trunci %tid : i32 to i1
                    %true = arith.constant true
                    %even = arith.xori %odd, %true : i1
                    ptx.write %out[%at] = {kept} if %even : {global}, {offset}
                    return
                }}"
            ));
            for instruction in ["ld.global.nc", "st.shared", "ld.shared", "st.global"] {
                assert_eq!(ptx.matches(instruction).count(), 1, "{instruction} in {ptx}");
            }
            assert!(!ptx.contains("bra"), "{ptx}");
            let run = count * size;
            let input: Vec<u8> = (0..33 * run).map(|_| if ty == BOOL { rng.u8(..2) } else { rng.u8(..) }).collect();
            let mut expected = vec![0xaa; input.len()];
            for thread in (0..32).step_by(2) {
                let reversed = input[(thread + 1) * run..][..run].chunks(size).rev().collect::<Vec<_>>().concat();
                expected[thread * run..][..run].copy_from_slice(&reversed);
            }
            let mut buffers = [input, vec![0xaa; expected.len()]];
            launch(&ptx, "k", [1, 32], &mut buffers, &[]).unwrap_or_else(|error| panic!("{error}\n{ptx}"));
            assert_eq!(buffers[1], expected, "{ptx}");
        }
    }
}

#[test]
fn offsets_beyond_an_immediate_or_below_zero() {
    let text = "func.func @k(%out: memref<4xi32>) attributes {ptx.kernel} {
        %zero = ptx.special tid.x
        %far = arith.constant -1500000000 : i32
        %low = arith.subi %far, %zero : i32
        ptx.write %out[%low + 1500000001] = %far : memref<4xi32>, i32
        %nine = arith.constant 9 : i32
        %high = arith.ori %zero, %nine : i32
        ptx.write %out[%high + -6] = %nine : memref<4xi32>, i32
        %min = arith.constant -2147483648 : i32
        %top = arith.ori %zero, %min : i32
        %wrapped = arith.addi %top, %min : i32
        ptx.write %out[%wrapped] = %min : memref<4xi32>, i32
        %unsigned = arith.extui %top : i32 to i64
        ptx.write %out[%unsigned + -2147483646] = %zero : memref<4xi32>, i64
        return
    }";
    assert_eq!(run_on_words(text, 1, 4), [i32::MIN, -1_500_000_000, 0, 9]);
}

#[test]
fn an_address_is_not_reused_from_another_branch() {
    let text = "func.func @k(%out: memref<2x3x4xi32>) attributes {ptx.kernel} {
        %tid = ptx.special tid.x
        %i = arith.index_cast %tid : i32 to index
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %next = arith.addi %i, %c1 : index
        %odd = arith.trunci %tid : i32 to i1
        cf.cond_br %odd, ^left, ^right
    ^left:
        memref.store %tid, %out[%c0, %i, %c1] : memref<2x3x4xi32>
        cf.br ^join
    ^right:
        memref.store %tid, %out[%c0, %i, %c0] : memref<2x3x4xi32>
        cf.br ^join
    ^join:
        memref.store %tid, %out[%c1, %i, %next] : memref<2x3x4xi32>
        return
    }";
    let mut expected = [-1; 24];
    for i in 0..3 {
        expected[4 * i + i % 2] = i as i32;
        expected[12 + 4 * i + i + 1] = i as i32;
    }
    assert_eq!(run_on_words(text, 3, 24), expected);
}

#[test]
fn local_buffers_belong_to_a_thread_and_memrefs_can_be_chosen() {
    let text = "func.func @k(%out: memref<8xi32>) attributes {ptx.kernel} {
        %own = memref.alloca() : memref<8xi32>
        %first = memref.alloca() : memref<i32, 5>
        %second = memref.alloca() : memref<i32, 5>
        %tid = ptx.special tid.x
        %i = arith.index_cast %tid : i32 to index
        %c0 = arith.constant 0 : index
        %hundred = arith.constant 100 : i32
        memref.store %tid, %own[%c0] : memref<8xi32>
        memref.store %tid, %first[] : memref<i32, 5>
        memref.store %hundred, %second[] : memref<i32, 5>
        %odd = arith.trunci %tid : i32 to i1
        %chosen = arith.select %odd, %first, %second : memref<i32, 5>
        cf.br ^next(%out : memref<8xi32>)
    ^next(%target: memref<8xi32>):
        %a = memref.load %own[%c0] : memref<8xi32>
        %b = memref.load %chosen[] : memref<i32, 5>
        %sum = arith.addi %a, %b : i32
        memref.store %sum, %target[%i] : memref<8xi32>
        return
    }";
    assert_eq!(run_on_words(text, 8, 8), [100, 2, 102, 6, 104, 10, 106, 14]);
}

#[test]
fn scalar_parameters() {
    let ptx = compile(
        "func.func @k(%out: memref<9xi32>, %a: i1, %b: i8, %c: i16, %d: i32, %e: index, %f: f16, %g: bf16, %h: f32, %i: f64)
            attributes {ptx.kernel} {
        %0 = arith.extui %a : i1 to i32
        %1 = arith.extsi %b : i8 to i32
        %2 = arith.extsi %c : i16 to i32
        %4 = arith.index_cast %e : index to i32
        %5 = arith.fptosi %f : f16 to i32
        %6 = arith.fptosi %g : bf16 to i32
        %7 = arith.fptosi %h : f32 to i32
        %8 = arith.fptosi %i : f64 to i32
        %at = arith.constant 0 : i32
        ptx.write %out[%at] = %0, %1, %2, %d : memref<9xi32>, i32
        ptx.write %out[%at + 4] = %4, %5, %6, %7 : memref<9xi32>, i32
        ptx.write %out[%at + 8] = %8 : memref<9xi32>, i32
        return
    }",
    );
    let short = |bits: u16| Arg::Bytes(bits.to_le_bytes().to_vec());
    let (bytes, halves) =
        ([Arg::Bytes(vec![1]), Arg::Bytes(vec![0xfe]), short(0xfffd)], [short(0x4600), short(0x40e0)]);
    let scalars = [&bytes[..], &[Arg::I32(4), Arg::I64(5)], &halves, &[Arg::F32(8.0), Arg::F64(9.0)]].concat();
    let mut buffers = [vec![0; 36]];
    launch(&ptx, "k", [1, 1], &mut buffers, &scalars).unwrap();
    assert_eq!(words(&buffers[0]), [1, -2, -3, 4, 5, 6, 7, 8, 9]);
}
