//! Contexts.

use crate::ffi::{Properties, required_callback};
use crate::platform::Platform;
use crate::prelude::*;

type Notify = extern "C" fn(*const u8, *const u8, usize, UserData);

fn new_context(
    properties: PropertyList,
    devices: impl FnOnce() -> Result<Vec<Arc<Device>>>,
    notify: Option<Notify>,
    user_data: UserData,
) -> Result<Arc<Context>> {
    let [platform, user_sync] =
        [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC].map(|name| name as u64);
    let properties = Properties::read(properties, &[platform, user_sync], Code::InvalidProperty)?;
    let ours = Arc::as_ptr(Platform::get()) as u64;
    ensure!(
        properties.get(platform).is_none_or(|given| given == ours),
        InvalidPlatform,
        "the platform is not Cruller"
    );
    ensure!(
        properties.get(user_sync).is_none_or(|flag| flag <= 1),
        InvalidProperty,
        "a flag is not a cl_bool"
    );
    user_data.check(notify.is_some())?;
    let observer = notify.map(|notify| {
        Box::new(move |reason: &str| {
            notify(format!("{reason}\0").as_ptr(), std::ptr::null(), 0, user_data)
        }) as _
    });
    Context::new(&devices()?, properties.raw, observer)
}

pub extern "C" fn clCreateContext<'n>(
    properties: PropertyList,
    count: Count<'n>,
    devices: Array<'n, Handle<Device>>,
    notify: Option<Notify>,
    user_data: UserData,
    status: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContext", status, || {
        new_context(
            properties,
            || Ok(devices.objects(count, Code::InvalidValue)?.to_vec()),
            notify,
            user_data,
        )
    })
}

pub extern "C" fn clCreateContextFromType(
    properties: PropertyList,
    wanted: cl_device_type,
    notify: Option<Notify>,
    user_data: UserData,
    status: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContextFromType", status, || {
        new_context(properties, || Platform::get().devices(wanted), notify, user_data)
    })
}

pub extern "C" fn clRetainContext(context: Handle<Context>) -> cl_int {
    entry("clRetainContext", || context.retain())
}

pub extern "C" fn clReleaseContext(context: Handle<Context>) -> cl_int {
    entry("clReleaseContext", || context.release())
}

pub extern "C" fn clGetContextInfo<'v>(
    context: Handle<Context>,
    query: cl_context_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetContextInfo", || {
        let context = context.get()?;
        let answer = Answer(room, value, size);
        match query {
            CL_CONTEXT_REFERENCE_COUNT => answer.references(&context),
            CL_CONTEXT_NUM_DEVICES => answer.uint(context.devices.len() as u32),
            CL_CONTEXT_DEVICES => answer.objects(&context.devices),
            CL_CONTEXT_PROPERTIES => answer.list(&context.properties),
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    notify: Option<extern "C" fn(Handle<Context>, UserData)>,
    user_data: UserData,
) -> cl_int {
    entry("clSetContextDestructorCallback", || {
        let object = context.get()?;
        let notify = required_callback(notify)?;
        object.on_destruction(Box::new(move || notify(context, user_data)));
        Ok(())
    })
}
