//! Events.

use crate::ffi::required_callback;
use crate::prelude::*;
use cruller_runtime::Status;

pub extern "C" fn clCreateUserEvent(
    context: Handle<Context>,
    status: Out<cl_int>,
) -> Handle<Event> {
    create("clCreateUserEvent", status, || Ok(Event::user(&*context.get()?, CL_COMMAND_USER)))
}

pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> cl_int {
    // A callback or a woken thread may release the event before the call is over.
    entry("clSetUserEventStatus", || event.owned()?.settle(Status(status)))
}

pub extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    entry("clRetainEvent", || event.retain())
}

pub extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    entry("clReleaseEvent", || event.release())
}

pub extern "C" fn clWaitForEvents<'n>(
    count: Count<'n>,
    events: Array<'n, Handle<Event>>,
) -> cl_int {
    entry("clWaitForEvents", || Event::wait_for_all(&events.objects(count, Code::InvalidValue)?))
}

pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    trigger: cl_int,
    notify: Option<extern "C" fn(Handle<Event>, cl_int, UserData)>,
    user_data: UserData,
) -> cl_int {
    entry("clSetEventCallback", || {
        let event = event.owned()?;
        let notify = required_callback(notify)?;
        event.notify(
            Status(trigger),
            Box::new(move |event, status| notify(Handle::of(event), status.0, user_data)),
        )
    })
}

pub extern "C" fn clGetEventInfo<'v>(
    event: Handle<Event>,
    query: cl_event_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetEventInfo", || {
        let event = event.get()?;
        let answer = Answer(room, value, size);
        match query {
            CL_EVENT_COMMAND_QUEUE => answer.object(event.queue.as_ref()),
            CL_EVENT_CONTEXT => answer.object(&event.context),
            CL_EVENT_COMMAND_TYPE => answer.uint(event.command_type),
            CL_EVENT_COMMAND_EXECUTION_STATUS => answer.int(event.status().0),
            CL_EVENT_REFERENCE_COUNT => answer.references(&event),
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clGetEventProfilingInfo<'v>(
    event: Handle<Event>,
    query: cl_profiling_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetEventProfilingInfo", || {
        let times = event.get()?.timestamps()?;
        let answer = Answer(room, value, size);
        match query {
            CL_PROFILING_COMMAND_QUEUED => answer.wide(times.queued),
            CL_PROFILING_COMMAND_SUBMIT => answer.wide(times.submitted),
            CL_PROFILING_COMMAND_START => answer.wide(times.started),
            CL_PROFILING_COMMAND_END => answer.wide(times.ended),
            CL_PROFILING_COMMAND_COMPLETE => answer.wide(times.completed),
            _ => unknown(query),
        }
    })
}
