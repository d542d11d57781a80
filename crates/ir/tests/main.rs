//! The text form, the verifier and the linker.

use cruller_ir::*;
use proptest::prelude::*;

const SAMPLE: &str = r#"file "a.cl"
variable g0 "table" Internal constant 16 8 "\01\3bx", 8 g0 -4
kernel "k" f1 uniform "" (4, 1, 1)
    argument "p" "int*" pointer global const restrict

function f0 "helper" Imported Auto (f32) -> (i32, i32) {
}

function f1 "k" Exported Auto (ptr) -> () {
    slot s0 "x" 4 4
b0(v0: ptr):
    v1: i64 = global_id.0 @0:3:9
    v3: void = call.f0 0x3f800000:f32
    v4: i32 = result.1 v3
    jump b1(v4)
b1(v6: i32): Never
    v7: i32 = atomic_add.global v0, v6
    v8: i32 = load.constant.4.volatile g0
    store.private.4 s0, v8
    v11: bool = slt v7, -1:i32
    branch v11, b1(v8), b2() @0:4:1
b2():
    return
}
"#;

const HELPER: &str = r#"function f0 "helper" Exported Auto (f32) -> (i32, i32) {
b0(v0: f32):
    return 1:i32, 2:i32
}"#;

fn error_of(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

#[test]
fn text_and_bytes_read_back() {
    let module = parse(SAMPLE).unwrap();
    let unnumbered = |text: &str| {
        text.split('v')
            .map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()))
            .collect::<String>()
    };
    assert_eq!(unnumbered(&module.to_string()), unnumbered(SAMPLE));
    assert_eq!(Module::from_bytes(&module.to_bytes()).unwrap().to_string(), module.to_string());
}

#[test]
fn the_verifier_names_the_fault() {
    assert!(
        error_of(&SAMPLE.replace("slt v7, -1:i32", "slt v7, v1")).contains("wrong types in `v")
    );
    assert!(error_of(&SAMPLE.replace("b1(v8)", "b1()")).contains("passes the wrong types to b1"));
    assert!(error_of(&SAMPLE.replace("s0, v8", "s1, v8")).contains("s1 does not exist"));
    let skipping = SAMPLE
        .replace("jump b1(v4)", "branch 1:bool, b1(v4), b2()")
        .replace("    return", "    store.global.4 v0, v8\n    return");
    assert!(error_of(&skipping).contains("does not dominate"));
    assert_eq!(error_of("\nnonsense"), "line 2: `nonsense` starts no item");
}

#[test]
fn linking_resolves_imports_once() {
    let user = parse(SAMPLE).unwrap();
    let helper = parse(HELPER).unwrap();
    let linked = link(vec![user.clone(), helper.clone()]).unwrap();
    assert!(linked.functions.values().all(Function::is_defined));
    verify(&linked).unwrap();
    assert_eq!(
        link(vec![helper.clone(), helper]).unwrap_err(),
        LinkError::Duplicate("helper".into())
    );
    let other = parse(&HELPER.replace("f32", "f64")).unwrap();
    assert_eq!(link(vec![user, other]).unwrap_err(), LinkError::Mismatch("helper".into()));
}

#[test]
fn a_library_supplies_what_is_missing() {
    let bytes = Archive::write(&parse(HELPER).unwrap().split_library());
    let mut module = parse(SAMPLE).unwrap();
    module.import_from(Archive::new(&bytes)).unwrap();
    assert!(module.functions.values().all(Function::is_defined));
    let mut module = parse(&SAMPLE.replace("helper", "absent")).unwrap();
    assert_eq!(
        module.import_from(Archive::new(&bytes)),
        Err(LinkError::Undefined("absent".into()))
    );
}

#[test]
fn initial_values_hold_addresses() {
    let module = parse(SAMPLE).unwrap();
    let mut bytes = [0xff; 16];
    DataLayout::of(&module).write(&module, &mut bytes, 0x1004);
    assert_eq!(bytes, *b"\x01;x\0\0\0\0\0\0\x10\0\0\0\0\0\0");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn damaged_text_is_refused_or_valid(at in 0..SAMPLE.len(), length in 0..4usize, with in "[ -~\n]{0,3}") {
        let text = format!("{}{with}{}", &SAMPLE[..at], &SAMPLE[(at + length).min(SAMPLE.len())..]);
        if let Ok(module) = parse(&text) {
            prop_assert!(parse(&module.to_string()).is_ok());
        }
    }

    #[test]
    fn damaged_bytes_are_refused_or_valid(at: prop::sample::Index, byte: u8) {
        let mut bytes = parse(SAMPLE).unwrap().to_bytes();
        *at.get_mut(&mut bytes) = byte;
        if let Ok(module) = Module::from_bytes(&bytes) {
            prop_assert!(verify(&module).is_ok());
        }
    }
}

#[test]
fn a_slice_has_only_its_kernel_and_keeps_the_places_of_its_variables() {
    const KERNELS: usize = 100;
    let mut text = String::new();
    for n in 0..KERNELS {
        text += &format!("variable g{n} \"v{n}\" Internal global 12 8 \"\"\n");
        text += &format!("kernel \"k{n}\" f{n} uniform \"\" (1, 1, 1)\n");
    }
    for n in 0..KERNELS {
        text += &format!(
            "function f{n} \"k{n}\" Exported Auto () -> () {{\nb0():\n\
             store.global.4 g{n}, 1:i32\nreturn\n}}\n"
        );
    }
    let program = parse(&text).unwrap();
    let slicer = Slicer::new(&program);
    for (n, kernel) in program.kernels.iter().enumerate() {
        let part = slicer.slice(&program, kernel);
        verify(&part).unwrap();
        assert!(part.functions.len() == 1 && part.globals.len() <= 2);
        let [used] = part.reach([part.kernels[0].func]).globals[..] else { panic!("{part}") };
        assert_eq!(part.globals[used].name, format!("v{n}"));
        assert_eq!(DataLayout::of(&part).offset(used), 16 * n as u64);
    }
}

#[test]
fn the_example_in_the_manual_is_valid() {
    let example = include_str!("../../../docs/ir.md").split("```").nth(1).unwrap();
    verify(&parse(example).unwrap()).unwrap();
}
