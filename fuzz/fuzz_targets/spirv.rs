//! SPIR-V modules.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = cruller_spirv::translate(bytes, &[(1, 2)], &[8]) {
        cruller_fuzz::check(module);
    }
});
