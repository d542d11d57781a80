//! Program binaries outlive the process and the release that made them.

use crate::rig::{self, Rig, launch, set_buffer};
use cruller_cpu::settings::Tier;
use cruller_runtime::*;
use std::sync::Arc;

/// What [`linked_binary`] gave in format 1. It is never to be made anew.
const STORED: &[u8] = include_bytes!("format-1.bin");

fn linked_binary(rig: &Rig) -> Vec<u8> {
    let headers = [("scale.h".to_owned(), b"uint scale(uint x);\n#define BASE 100\n".to_vec())];
    let sources = [
        "#include \"scale.h\"\nkernel void k(global uint *p) { size_t i = get_global_id(0); p[i] = BASE + scale(p[i]); }",
        "uint scale(uint x) { return max(x, 2u) * FACTOR; }",
    ];
    let parts = sources.map(|source| {
        let part = Program::from_source(&rig.context, source.into());
        part.compile(&[], "-DFACTOR=3", &headers).unwrap();
        part
    });
    let (program, outcome) = Program::link(&rig.context, &[], "", &parts).unwrap();
    outcome.unwrap();
    program.executable().unwrap().binary(rig.context.devices[0].info()).to_vec()
}

fn load(rig: &Rig, binary: &[u8]) -> Result<Arc<Program>> {
    Program::from_binaries(&rig.context, &rig.context.devices, &[binary], |_, _| ())
}

fn check_runs(rig: &Rig, binary: &[u8]) {
    let program = load(rig, binary).unwrap();
    program.build(&[], "").unwrap();
    let kernel = Kernel::new(&program, "k").unwrap();
    let buffer = rig.buffer(&[1, 2, 3, 4]);
    set_buffer(&kernel, 0, &buffer);
    rig.run(launch(&kernel, &rig.queue, 4, 2));
    assert_eq!(rig.read(&buffer), [106, 106, 109, 112]);
}

#[test]
fn a_fresh_binary_runs() {
    let rig = Rig::new(rig::cpu(Tier::Fast));
    check_runs(&rig, &linked_binary(&rig));
}

#[test]
fn a_binary_of_an_earlier_release_is_rebuilt_and_runs() {
    let cpu = cruller_cpu::Cpu::new("a later release", &Default::default());
    check_runs(&Rig::new(Arc::new(cpu)), STORED);
}

#[test]
fn every_cut_and_flipped_bit_is_refused() {
    let rig = Rig::new(rig::cpu(Tier::Fast));
    for at in 1..STORED.len() {
        let mut flipped = STORED.to_vec();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &STORED[..at]] {
            assert_eq!(
                load(&rig, damaged).err().map(|error| error.code),
                Some(Code::InvalidBinary)
            );
        }
    }
}

#[test]
fn damage_behind_a_right_checksum_is_refused_or_builds() {
    const HEADER_BYTES: usize = 12;
    let rig = Rig::new(rig::cpu(Tier::Fast));
    let mut random = fastrand::Rng::with_seed(1);
    for original in [STORED, &linked_binary(&rig)] {
        for _ in 0..500 {
            let mut body = original[HEADER_BYTES + blake3::OUT_LEN..].to_vec();
            let at = random.usize(..body.len());
            body[at] = random.u8(..);
            let binary =
                [&original[..HEADER_BYTES], blake3::hash(&body).as_bytes(), &body].concat();
            match load(&rig, &binary) {
                Ok(program) => {
                    let code = program.build(&[], "").err().map(|error| error.code);
                    assert!(matches!(code, None | Some(Code::BuildProgramFailure)), "{code:?}");
                }
                Err(error) => assert_eq!(error.code, Code::InvalidBinary, "{}", error.reason),
            }
        }
    }
}
