//! Writing to the host's standard streams, and formatting numbers as C does.

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Writes through C's `stdout`, so that the text keeps its place among the host's own.
pub(crate) fn write_stdout(text: &[u8]) -> std::io::Result<()> {
    // SAFETY: `text` is valid for its length, and C's streams lock themselves.
    let is_written = unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len()
            && libc::fflush(stdout) == 0
    };
    if is_written { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// A value for [`format_number`].
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Integer(i64),
    Real(f64),
}

/// Formats one conversion with C's `snprintf`, whatever the host's locale and rounding mode.
pub(crate) fn format_number(
    flags: &str,
    width: usize,
    precision: Option<usize>,
    specifier: u8,
    number: Number,
) -> Vec<u8> {
    /// More than the digits before the point of any double, with sign, prefix and exponent.
    const LONGEST: usize = 340;
    let (length, specifiers) = match number {
        Number::Integer(_) => ("ll", &b"diouxX"[..]),
        Number::Real(_) => ("", &b"fFeEgGaA"[..]),
    };
    assert!(specifiers.contains(&specifier) && flags.chars().all(|flag| "-+ #0".contains(flag)));
    let format = format!("%{flags}*.*{length}{}\0", char::from(specifier));
    let mut text = vec![0u8; width + precision.unwrap_or(0) + LONGEST];
    let start = text.as_mut_ptr().cast();
    let room = text.len();
    let format = format.as_ptr().cast();
    let width = width as libc::c_int;
    let precision = precision.map_or(-1, |n| n as libc::c_int);
    // SAFETY: The format takes two ints and then the number's type, as was asserted, and `text`
    // has `room` bytes. The thread's locale is put back before ours is freed.
    let written = super::with_default_floats(|| unsafe {
        let plain = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
        let previous = libc::uselocale(plain);
        let written = match number {
            Number::Integer(value) => libc::snprintf(start, room, format, width, precision, value),
            Number::Real(value) => libc::snprintf(start, room, format, width, precision, value),
        };
        libc::uselocale(previous);
        if !plain.is_null() {
            libc::freelocale(plain);
        }
        written
    });
    text.truncate(written.max(0) as usize);
    text
}
