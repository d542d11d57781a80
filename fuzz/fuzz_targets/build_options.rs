//! Strings of options for building and for linking.

#![no_main]

use cruller_clc::Options;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = Options::parse_link(text);
    if let Ok(options) = Options::parse(text) {
        cruller_fuzz::compile(b"kernel void k(global int *p) { *p = A + B(1); }", &[], &options);
    }
});
