//! The front end, from source text to IR and build log. What kernels compute is tested by the
//! files in `tests/kernels/language`.

mod constants;
mod diagnostics;
mod extensions;
mod kernels;
mod limits;
mod options;
mod preprocessor;
mod properties;
mod refusals;
mod support;
mod warnings;
mod wide;
