//! The IR's text form: what is valid prints, and parses back the same.

#![no_main]

use std::collections::HashMap;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) = cruller_ir::parse(text) {
        let printed = module.to_string();
        let again = cruller_ir::parse(&printed).unwrap();
        assert_eq!(renumbered(&again.to_string()), renumbered(&printed));
        // Text that the printer left out would be missing on both sides above.
        assert_eq!(again.kernels, module.kernels);
        assert_eq!(again.globals, module.globals);
        cruller_fuzz::check(module);
    }
});

/// The text with each function's values and blocks numbered as they first appear, since parsing
/// keeps neither number.
fn renumbered(text: &str) -> String {
    let mut numbers = HashMap::new();
    let mut result = String::new();
    let mut in_string = false;
    for piece in text.split_inclusive(is_separator) {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        if !in_string && word == "function" {
            numbers.clear();
        }
        let is_id = word.strip_prefix(['v', 'b']).is_some_and(|rest| rest.parse::<u32>().is_ok());
        if !in_string && is_id {
            let next = numbers.len();
            result += &format!("{}{}{separator}", &word[..1], numbers.entry(word).or_insert(next));
        } else {
            result += piece;
        }
        // A quote within a string is printed as an escape.
        if piece.matches('"').count() % 2 == 1 {
            in_string = !in_string;
        }
    }
    result
}

fn is_separator(character: char) -> bool {
    " ,:()\n".contains(character)
}
