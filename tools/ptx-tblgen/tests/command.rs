//! The `ptx-tblgen` command.

use std::process::Command;

/// The exit status, standard output and standard error.
fn run(arguments: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_ptx-tblgen")).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
#[cfg(not(feature = "mlir"))]
fn says_what_to_install() {
    let (status, _, message) = run(&["--check"]);
    assert!(status == 1 && message.contains("libmlir-22-dev") && message.contains("-p ptx-tblgen --features mlir"));
}

#[cfg(feature = "mlir")]
mod with_mlir {
    use super::run;

    const STREAM: &str = include_str!("../generated/stream.td");

    fn run_on(text: &str, arguments: &[&str]) -> (i32, String, String) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("in.td").to_str().unwrap().to_owned();
        std::fs::write(&path, text).unwrap();
        let arguments = arguments.iter().map(|&argument| if argument == "INPUT" { &path } else { argument });
        let (status, out, messages) = run(&Vec::from_iter(arguments.chain([&*path])));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        (status, out.replace(&path, "in.td"), messages.replace(&path, "in.td"))
    }

    #[test]
    fn lists_what_is_only_in_cpp_with_its_place() {
        let (status, code, notes) = run_on(STREAM, &[]);
        let line = 1 + STREAM.lines().position(|line| line.starts_with("def Stream_PackOp")).unwrap();
        let lacks = [
            "its C++ verifier",
            "the C++ test `isPacked($_self)` on `input`",
            "its assembly format, which needs the directive `custom`",
        ];
        for what in lacks {
            assert!(notes.contains(&format!("in.td:{line}:5: note: 'stream.pack' lacks {what}")), "{notes}");
            assert!(code.contains(&format!("// Lacks {what}")), "{code}");
        }
        assert!(status == 0 && !notes.contains("stream.send"), "{notes}");
        assert!(
            code.contains("/// Makes a channel\n    ///\n    /// For example:\n    ///\n    /// ```text\n"),
            "{code}"
        );
    }

    #[test]
    fn line_ends_make_no_difference() {
        assert_eq!(run_on(&STREAM.replace('\n', "\r\n"), &[]), run_on(STREAM, &[]));
    }

    #[test]
    fn refuses_bad_input() {
        for (text, arguments, message) in [
            ("def A : Missing;", &[][..], "in.td:1:9: error: Couldn't find class 'Missing'"),
            ("", &[], "define no dialect"),
            ("\u{feff}", &[], "byte-order mark"),
            ("", &["missing.td"], "cannot read 'missing.td'"),
            (STREAM, &["--dialect=other"], "--dialect: stream"),
            (STREAM, &["-o", "INPUT"], "is also an input"),
        ] {
            let (status, out, messages) = run_on(text, arguments);
            assert!(status == 1 && out.is_empty() && messages.contains(message), "{messages}");
        }
    }

    #[test]
    fn our_dialects_match_upstream() {
        let (status, report, messages) = run(&["--check"]);
        assert!(status == 0 && report.matches(" 0 errors").count() == 10, "{report}{messages}");
    }

    #[test]
    fn check_finds_differences() {
        let text = r#"include "mlir/IR/OpBase.td"
            def D : Dialect { let name = "arith"; }
            def Absent : Op<D, "absent">;
            def Sub : Op<D, "subi", [Commutative]> {
              let arguments = (ins AnyType:$lhs, Variadic<AnyType>:$rhs, I32Attr:$carry);
              let results = (outs AnyType);
              let assemblyFormat = "$lhs `-` $rhs attr-dict `:` functional-type(operands, results)";
            }"#;
        let (status, report, _) = run_on(text, &["--check"]);
        assert_eq!(status, 1);
        for difference in [
            "in.td:3:17: error: 'arith.absent' is not declared",
            "has operands: [One, One], but TableGen has [One, Variadic]",
            "refuses `si32` for `result`",
            "lacks the attribute `carry`",
            "has the attribute `overflowFlags`",
            "has the trait Commutative: false",
            "is `Pure`",
            "in its format the words",
        ] {
            assert!(report.contains(difference), "{difference}\n{report}");
        }
    }
}
