//! Compiles `cl/library.cl` into two archives: its signatures and its functions.

use cruller_clc::{DeviceFeatures, Input, Options};
use cruller_ir::Archive;
use std::error::Error;
use std::path::PathBuf;

const SOURCE: &str = "cl/library.cl";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=cl");
    let input = Input {
        name: SOURCE,
        source: &std::fs::read(SOURCE)?,
        headers: &[],
        options: &Options::parse("-cl-std=CL3.0 -Werror -I cl")?,
        target: &DeviceFeatures::default(),
        signatures: Archive::new(&[0; 4]),
    };
    let library = cruller_clc::compile_library(&input).map_err(|log| {
        eprintln!("{log}");
        "the built-in library does not compile"
    })?;
    cruller_ir::verify(&library.module)?;
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("signatures"), Archive::write(&library.signatures))?;
    std::fs::write(out.join("functions"), Archive::write(&library.module.split_library()))?;
    Ok(())
}
