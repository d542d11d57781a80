//! Strings of build options.

use cruller_clc::{OptionError, Options};

#[test]
fn values_may_be_attached_apart_or_quoted() {
    let options =
        Options::parse(r#"  -DA -D S(x)=#x  -I"a b" -I c\ d -D T=\"t\" -DC='c' -cl-std=CL3.1"#)
            .unwrap();
    assert_eq!(options.defines, ["A", "S(x)=#x", "T=\"t\"", "C='c'"]);
    assert_eq!(options.include_dirs, ["a b", "c d"].map(std::path::PathBuf::from));
    assert_eq!(options.version, Some(310));
}

#[test]
fn faults_are_named() {
    assert_eq!(Options::parse("-O3"), Err(OptionError::Unknown("-O3".into())));
    assert_eq!(Options::parse("-w -D"), Err(OptionError::MissingValue("-D".into())));
    assert_eq!(Options::parse("-cl-std=CL1.5"), Err(OptionError::Version("-cl-std=CL1.5".into())));
    assert_eq!(Options::parse("-I \"a"), Err(OptionError::OpenQuote));
    assert_eq!(
        Options::parse("-create-library"),
        Err(OptionError::Unknown("-create-library".into()))
    );
}

#[test]
fn linking_has_its_own_options() {
    assert!(Options::parse_link("-create-library -enable-link-options").unwrap().create_library);
    assert_eq!(
        Options::parse_link("-enable-link-options"),
        Err(OptionError::LinkOptionsWithoutLibrary)
    );
    assert_eq!(Options::parse_link("-DA"), Err(OptionError::Unknown("-DA".into())));
}
