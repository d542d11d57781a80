//! No test file makes the reader panic: a damaged one is read, or is refused by name.

use cruller_test::{Settings, list};
use std::path::Path;

/// A valid description with most of the format in it.
const DESCRIPTION: &str = "/*!
[config]
name: sample
clc_version_min: 12
build_options: -D A
dimensions: 2
global_size: 4 2 0
local_size: 2 1 0
kernel_name: k

[test]
name: numbers
arg_in: 0 buffer float2[2] 1.5 -0x1p3 nan \\
    inf
arg_in: 1 buffer uchar[8] repeat 1 2
arg_in: 2 buffer int[4] NULL
arg_in: 3 buffer half[4] random
arg_out: 0 buffer float2[2] 1 2 3 4 tolerance 2 ulp

[test]
name: images
expect_test_fail: true
arg_in: 0 image uchar4 1 2 3 4 image_type 2d image_width 1 image_height 1 \\
    image_channel_order RGBA image_channel_data_type UNSIGNED_INT8
arg_in: 1 sampler normalized_coords 0 addressing_mode NONE filter_mode NEAREST
!*/";

fn read(path: &Path, text: &str) -> Result<Option<Vec<String>>, String> {
    std::fs::write(path, text).unwrap();
    list(path, &Settings::default()).map_err(|error| error.to_string())
}

#[test]
fn damaged_descriptions_are_read_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample.cl");
    assert_eq!(read(&path, DESCRIPTION), Ok(Some(vec!["numbers".into(), "images".into()])));
    let words: Vec<&str> = DESCRIPTION.split_inclusive([' ', '\n', '[', ']']).collect();
    let extras = ["", "0", "-1 ", "18446744073709551615", "é"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut damaged = words.clone();
        for _ in 0..random.usize(1..4) {
            let choices = if random.bool() { &words[..] } else { &extras };
            damaged[random.usize(..words.len())] = random.choice(choices).unwrap();
        }
        if let Err(message) = read(&path, &damaged.concat()) {
            assert!(message.contains("sample.cl"), "{message}");
        }
    }
}
