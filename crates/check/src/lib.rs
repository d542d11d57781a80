//! Finds bugs in running kernels.
//!
//! [`Instrumented::new`] rewrites a kernel so that it asks the host before each access to
//! memory, and a [`Checker`] answers for one launch. The top bits of a pointer name the object
//! that it was derived from, so an access that strays into a neighbour is still caught. Each
//! value has a taint beside it, which names the uninitialised memory that it came from.
//!
//! Groups run one after another on one thread, so reports do not depend on timing.

#![warn(missing_docs)]

mod barriers;
mod checker;
mod hooks;
mod instrument;
mod launch;
mod marks;
mod names;
mod objects;
mod races;
mod report;
mod request;
mod rewrite;
mod sites;
mod turns;
mod variables;

pub use checker::Checker;
pub use hooks::{host_function, untagged};
pub use instrument::{Error, Instrumented};
pub use launch::CheckedLaunch;
pub use names::demangled;
pub use objects::{Argument, Buffer, Written};
pub use report::{misuse, reports};

/// What is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Everything, but work-items may store the same value to one place.
    Usual,
    /// Even those stores are a race.
    Strict,
}
