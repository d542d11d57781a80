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
mod objects;
mod races;
mod report;
mod request;
mod rewrite;
mod sites;
mod variables;

pub use checker::Checker;
pub use hooks::host_function;
pub use instrument::{Error, Instrumented};
pub use launch::Launch;
pub use objects::{Argument, Buffer, Written};
pub use report::{misuse, reports};

use std::sync::LazyLock;

/// What is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Everything, but work-items may store the same value to one place.
    Usual,
    /// Even those stores are a race.
    Strict,
}

/// The mode that the user asked for, if any. A bad value is reported and then ignored.
pub fn mode() -> Option<Mode> {
    static MODE: LazyLock<Option<Mode>> = LazyLock::new(|| {
        let mode = cruller_env::CHECK.parse(|text| match text {
            "0" | "off" | "false" => Some(None),
            "1" | "on" | "true" => Some(Some(Mode::Usual)),
            "strict" => Some(Some(Mode::Strict)),
            _ => None,
        });
        mode.flatten()
    });
    *MODE
}
