//! The frame around every entry point: panics stop here, and errors become logged codes.

use crate::ffi::Out;
use crate::handle::{Handle, Object};
use cruller_runtime::os::heap;
use cruller_runtime::{Error, Result};
use opencl_sys::{CL_SUCCESS, cl_int};
use std::sync::Arc;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Runs an entry point that returns its status.
pub fn entry(name: &str, body: impl FnOnce() -> Result<()>) -> cl_int {
    Error::catch(body).map_or_else(|error| refuse(name, &error), |()| CL_SUCCESS)
}

/// Runs an entry point that returns a value, or null, and stores its status.
pub fn produce<T: Default>(name: &str, status: Out<cl_int>, body: impl FnOnce() -> Result<T>) -> T {
    let outcome = heap::check_room().and_then(|()| Error::catch(body));
    status.set(outcome.as_ref().map_or_else(|error| refuse(name, error), |_| CL_SUCCESS));
    outcome.unwrap_or_default()
}

/// Runs an entry point that makes an object.
pub fn create<T: Object>(
    name: &str,
    status: Out<cl_int>,
    body: impl FnOnce() -> Result<Arc<T>>,
) -> Handle<T> {
    produce(name, status, || body().map(Handle::give))
}

/// Logs the reason for an error, and returns its code.
#[cold]
pub fn refuse(name: &str, error: &Error) -> cl_int {
    tracing::warn!("{name} returns {:?} ({}): {error}", error.code, error.code as cl_int);
    // Programs probe the other entry points on purpose.
    let is_command = ["clEnqueue", "clCommand", "clSet", "clRelease", "clRetain"]
        .iter()
        .any(|p| name.starts_with(p));
    if is_command && crate::platform::is_checked() {
        cruller_check::misuse(&format!("{name} returns {:?}: {error}", error.code));
    }
    error.code as cl_int
}

/// Sends the log to standard error if `CRULLER_LOG` asks for it.
pub fn start_logging() {
    let Some(targets) = cruller_env::LOG.parse(|text| text.parse::<Targets>().ok()) else { return };
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = lines.with_timer(tracing_subscriber::fmt::time::uptime());
    // A Rust program that links us in may have a subscriber of its own, which then stays.
    let _ = tracing_subscriber::registry().with(lines).with(targets).try_init();
}
