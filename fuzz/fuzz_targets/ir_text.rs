//! The IR's text form: what is valid prints, and parses back the same.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(module) =
        cruller_ir::parse(text).ok().filter(|module| cruller_ir::verify(module).is_ok())
    {
        let again = cruller_ir::parse(&module.to_string()).unwrap();
        assert_eq!(again.functions.len(), module.functions.len());
        cruller_fuzz::check(module);
    }
});
