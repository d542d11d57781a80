//! A header, a macro from the options and a source that uses both, split at NUL bytes.

#![no_main]

use cruller_clc::Options;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = data.splitn(3, |&byte| byte == 0);
    let [header, define, source] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let options = Options {
        defines: vec![format!("A{}", String::from_utf8_lossy(define))],
        ..Options::default()
    };
    let source = [b"#include \"h\"\n", source].concat();
    cruller_fuzz::compile(&source, &[("h".to_owned(), header.to_vec())], &options);
});
