//! Names as people wrote them.

use std::borrow::Cow;

/// A C++ symbol in the words of its source, and any other name as it is. SYCL names a kernel after the
/// symbol for its type's name.
pub fn demangled(name: &str) -> Cow<'_, str> {
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle().ok()).map_or(Cow::Borrowed(name), |text| {
        Cow::Owned(text.trim_start_matches("typeinfo name for ").to_owned())
    })
}
