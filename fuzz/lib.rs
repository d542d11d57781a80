//! What the fuzz targets share.

use cruller_clc::{Input, Options};
use cruller_ir::Module;

/// Compiles OpenCL C, and checks what comes of it.
pub fn compile(source: &[u8], headers: &[(String, Vec<u8>)], options: &Options) {
    let target = &cruller_runtime::features::all_features(8);
    let signatures = cruller_builtins::signatures();
    let input = Input { name: "fuzz.cl", source, headers, options, target, signatures };
    let output =
        cruller_runtime::os::on_compiler_stack(|| Ok(cruller_clc::compile(&input))).unwrap();
    match output.module {
        Some(module) => check(module),
        None => assert!(output.log.contains("error"), "a failed build says why"),
    }
}

/// A module that a front end accepts must be valid, also once it has its built-in functions.
pub fn check(mut module: Module) {
    cruller_ir::verify(&module).unwrap();
    if cruller_builtins::link(&mut module, cruller_ir::LARGEST_GROUP, 8).is_ok() {
        cruller_ir::verify(&module).unwrap();
    }
}
