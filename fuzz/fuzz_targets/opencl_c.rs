//! OpenCL C 3.0.

#![no_main]

use cruller_clc::Options;

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    cruller_fuzz::compile(source, &[], &Options { version: Some(300), ..Options::default() });
});
