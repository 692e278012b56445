//! Generates two of the installed MLIR's dialects, and one of our own that uses more of ODS.

#[cfg(feature = "mlir")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sources: [&[&str]; 3] = [
        &["mlir/Dialect/Index/IR/IndexOps.td"],
        &["mlir/Dialect/Complex/IR/ComplexOps.td", "mlir/Dialect/Complex/IR/ComplexAttributes.td"],
        &["stream.td"],
    ];
    for files in sources {
        let dialect = ptx_tblgen::Dialect::read(files, &[], None)?;
        std::fs::write(format!("{}/{}.rs", std::env::var("OUT_DIR")?, dialect.name()), dialect.to_rust())?;
    }
    println!("cargo::rerun-if-changed=stream.td");
    Ok(())
}

#[cfg(not(feature = "mlir"))]
fn main() {}
