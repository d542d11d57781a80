//! Short ways to compile.

use cruller_clc::{DeviceFeatures, Input, Options, Output, STACK_BYTES};
use cruller_ir::Module;
use proptest::test_runner::{Config, RngSeed};

/// Compiles on as much stack as the front end asks for, and verifies the module.
pub fn compile_with(source: &[u8], options: &str, headers: &[(&str, &str)]) -> Output {
    let names = |text: &str| text.split(' ').map(String::from).collect();
    let input = Input {
        name: "test.cl",
        source,
        headers: &headers
            .iter()
            .map(|&(name, text)| (name.into(), text.into()))
            .collect::<Vec<_>>(),
        options: &Options::parse(options).unwrap(),
        target: &DeviceFeatures {
            inline_ptx: false,
            keep_source: false,
            is_debugged: false,
            opencl_version: 310,
            extensions: names("cl_khr_fp16 cl_khr_fp64"),
            features: names(
                "__opencl_c_generic_address_space __opencl_c_program_scope_global_variables",
            ),
            images: true,
            largest_group: 1024,
            sub_group_size: 8,
            sub_group_sizes: vec![8],
        },
        signatures: cruller_builtins::signatures(),
    };
    let output = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, || cruller_clc::compile(&input)).unwrap().join().unwrap()
    });
    match &output.module {
        Some(module) => cruller_ir::verify(module).unwrap(),
        None => assert!(output.log.contains("error"), "a failed build says why"),
    }
    output
}

pub fn compile(source: &str, options: &str) -> Output {
    compile_with(source.as_bytes(), options, &[])
}

/// The module of a source that compiles with an empty log.
#[track_caller]
pub fn clean(source: &str, options: &str) -> Module {
    let Output { module, log, .. } = compile(source, options);
    assert!(log.is_empty(), "{log}");
    module.unwrap()
}

/// Checks that the build fails, and that its first message has these words.
#[track_caller]
pub fn assert_refused(source: &str, options: &str, words: &str) {
    let Output { module, log, .. } = compile(source, options);
    let first = log.lines().next().unwrap_or("");
    assert!(
        module.is_none() && first.contains(words),
        "expected `{words}` for `{:.200}`, but got: {log:.600}",
        source
    );
}

/// The initial bytes of the variable `x`.
pub fn bytes_of_x(module: &Module) -> Vec<u8> {
    let global = module.globals.values().find(|global| global.name == "x").unwrap();
    let mut bytes = global.init.clone();
    bytes.resize(global.size as usize, 0);
    bytes
}

/// Makes a property test try the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
