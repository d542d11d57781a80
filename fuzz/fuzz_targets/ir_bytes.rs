//! The IR's binary form, as it is inside a program binary.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = cruller_ir::Module::from_bytes(bytes) {
        cruller_fuzz::check(module);
    }
});
