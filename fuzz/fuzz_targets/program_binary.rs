//! The body of a program binary, behind a header with the right checksum.

#![no_main]

use cruller_runtime::{Context, Device, Program};
use std::sync::{Arc, LazyLock};

static CONTEXT: LazyLock<Arc<Context>> = LazyLock::new(|| {
    let cpu = cruller_cpu::Cpu::new("fuzz", &Default::default());
    Context::new(&[Device::new(Arc::new(cpu))], Vec::new(), None).unwrap()
});

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let binary = [b"\x7fCRULLER\x01\0\0\0", &blake3::hash(body).as_bytes()[..], body].concat();
    if let Ok(program) = Program::from_binaries(&CONTEXT, &CONTEXT.devices, &[&binary], |_, _| {}) {
        let _ = program.build(&[], "");
    }
});
