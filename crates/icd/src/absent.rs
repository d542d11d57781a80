//! Entry points of optional features that Cruller lacks. Each gives the specified refusal.

use crate::prelude::*;

/// A parameter that is not looked at.
type Unused = usize;

pub extern "C" fn clCreateProgramWithBuiltInKernels<'n>(
    context: Handle<Context>,
    count: Count<'n>,
    devices: Array<'n, Handle<Device>>,
    _: Unused,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithBuiltInKernels", status, || {
        context.get().and(devices.objects(count, Code::InvalidValue))?;
        bail!(InvalidValue, "there are no built-in kernels")
    })
}

pub extern "C" fn clSetProgramReleaseCallback(
    program: Handle<Program>,
    _: Unused,
    _: Unused,
) -> cl_int {
    entry("clSetProgramReleaseCallback", || {
        program
            .get()
            .and(Err(error!(InvalidOperation, "program-scope variables have no destructors")))
    })
}

/// Loaders export the graphics and device-fission extensions whether or not a platform has them.
/// A C caller removes its own arguments, so these take only those that they need.
pub extern "C" fn unsupported() -> cl_int {
    entry("an extension's function", || bail!(InvalidOperation, "the extension is not supported"))
}

/// The same for a function whose status is its last parameter, after the listed ones.
macro_rules! unsupported_creators {
    ($($name:ident($($parameter:ty),*);)*) => {$(
        pub extern "C" fn $name($(_: $parameter,)* status: Out<cl_int>) -> Handle<Mem> {
            create(stringify!($name), status, || bail!(InvalidContext, "the context shares nothing with graphics"))
        }
    )*};
}

unsupported_creators! {
    clCreateFromGLBuffer(Unused, cl_mem_flags, cl_uint);
    clCreateFromGLTexture(Unused, cl_mem_flags, cl_uint, cl_int, cl_uint);
    clCreateEventFromGLsyncKHR(Unused, Unused);
    clCreateFromEGLImageKHR(Unused, Unused, Unused, cl_mem_flags, Unused);
    clCreateEventFromEGLSyncKHR(Unused, Unused, Unused);
}
