//! Runs that reach their end.

use std::{fs, io};

use ptx_run::summarize;
use ptxir_backend::plan::read_tensors;

use crate::{Folder, INPUT, RESULT, named};

const SUMMARY: &str = "result0: tensor<2x3xf32> = [3.0, 13.0, 23.0, 33.0, 43.0, 53.0]\n";

#[test]
fn results_go_to_a_file() {
    let folder = Folder::new();
    assert_eq!(folder.succeed("--device=sim --inputs in.safetensors --outputs out.safetensors"), "");
    assert_eq!(read_tensors(&folder.path("out.safetensors")).unwrap(), named("result0", &[2, 3], &RESULT));
}

#[test]
fn without_a_gpu_the_simulator_runs_and_says_so() {
    let output = Folder::new().command("--inputs in.safetensors").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), SUMMARY);
    assert!(output.stderr.starts_with(b"note: running on the simulator: "));
}

#[test]
fn byte_order_marks_and_crlf_change_nothing() {
    let folder = Folder::new().edit("k.ptx", ".version", "\u{feff}.version").edit("k.json", "{\n", "\u{feff}{\n");
    let folder = folder.edit("k.ptx", "\n", "\r\n").edit("k.json", "\n", "\r\n");
    assert_eq!(folder.succeed("--inputs in.safetensors"), SUMMARY);
}

#[test]
fn npy_files_go_by_position() {
    let folder = Folder::new();
    let header = b"\x93NUMPY\x01\x00\x39\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}";
    fs::write(folder.path("x.npy"), [&header[..], INPUT.map(f32::to_le_bytes).as_flattened()].concat()).unwrap();
    folder.succeed("--inputs x.npy --outputs y.npy");
    assert!(fs::read(folder.path("y.npy")).unwrap().ends_with(RESULT.map(f32::to_le_bytes).as_flattened()));
    assert!(folder.succeed("--inputs x.npy --expect y.npy").ends_with("as expected: result0\n"));
}

#[test]
fn inout_and_empty_buffers_come_back() {
    let empty = r#""buffers": [{"name": "none", "dtype": "i8", "shape": [0, 7], "role": "output"},"#;
    let folder = Folder::new().edit("k.json", "\"input\"", "\"inout\"").edit("k.json", "\"buffers\": [", empty);
    let others = "none: tensor<0x7xi8> = []\narg0: tensor<2x3xf32> = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]\n";
    assert_eq!(folder.succeed("--inputs in.safetensors"), format!("{others}{SUMMARY}"));
}

#[test]
fn random_inputs_follow_the_seed() {
    let folder = Folder::new();
    assert_eq!(folder.succeed(""), folder.succeed("--seed=0"));
    assert_ne!(folder.succeed(""), folder.succeed("--seed=1"));
}

#[test]
fn expect_names_the_first_difference() {
    let folder = Folder::new();
    let flags = "--inputs in.safetensors --expect want.safetensors";
    folder.save("want.safetensors", &named("result0", &[2, 3], &[3.0001, 13.0, 23.0, 33.5, 43.0, 53.5]));
    folder.fail(flags, "error: result0[1, 0] is 33.0, but 33.5 is expected (2 of 6 elements differ)");
    folder.fail(&format!("{flags} --rtol=0"), "result0[0, 0] is 3.0, but 3.0001 is expected");
    folder.succeed(&format!("{flags} --atol=0.5"));

    folder.save("want.safetensors", &named("result0", &[6], &RESULT));
    folder.fail(flags, "`result0` is tensor<2x3xf32>, but tensor<6xf32> is expected");
    folder.save("want.safetensors", &named("result1", &[2, 3], &RESULT));
    folder.fail(flags, "`result1` is expected, but the program has no such result");
}

#[test]
fn stats_count_all_launches() {
    let stats = Folder::new().succeed("--stats");
    assert!(stats.contains("launches: 2\nwarp instructions: 24\nthread instructions: 144\n"), "{stats}");
    assert_eq!(stats.lines().last().unwrap().split_whitespace().collect::<Vec<_>>(), ["total", "4", "2", "4", "2"]);
}

#[test]
fn a_long_summary_sets_nan_apart() {
    let tensors = named("x", &[9], &[f32::NAN, 1.0, -2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    let summary = "tensor<9xf32> = [NaN, 1.0, -2.0, 3.0, ...], min -2.0, max 8.0, mean 4.0, 1 NaN";
    assert_eq!(summarize(&tensors["x"]), summary);
}

#[cfg(unix)]
#[test]
fn standard_output_holds_only_the_tensors_and_is_not_replaced() {
    for name in ["-", "/dev/stdout"] {
        let folder = Folder::new();
        let mut file = fs::File::create_new(folder.path("out")).unwrap();
        let mut command = folder.command(&format!("--inputs in.safetensors --stats --outputs {name}"));
        assert!(command.stdout(file.try_clone().unwrap()).output().unwrap().status.success());
        assert_eq!(read_tensors(&folder.path("out")).unwrap(), named("result0", &[2, 3], &RESULT));
        assert_ne!(io::Seek::seek(&mut file, io::SeekFrom::End(0)).unwrap(), 0);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for flags in ["--stats", "--outputs -", "--help"] {
        let (_, writer) = io::pipe().unwrap();
        let folder = Folder::new();
        let status = folder.command(flags).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert!(status.success(), "{flags}: {status}");
    }
}
