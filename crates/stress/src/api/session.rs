//! Makes the calls of a script through the C API. It judges nothing.
//!
//! The `unsafe` code relies on the model having accepted each call: the handles are alive, the spans
//! are within their buffers, and nothing races.

use super::call::*;
use super::model::Kind;
use super::routes::Destination;
use opencl_sys::*;
use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::mpsc::Sender;

pub type Handle = *mut c_void;

/// The error is the API's code.
pub type Outcome<T = ()> = Result<T, cl_int>;

/// What the target of a read holds before it, and lent memory once its buffer is gone.
pub const UNWRITTEN: u8 = 0xa5;

/// Calls an entry point that returns its status.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let function = dispatch_table().$name.expect("the dispatch table is full");
        // SAFETY: The module's header says why.
        outcome(unsafe { function($($argument),*) })
    }};
}

/// Calls an entry point whose last parameter is its status.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let (function, mut status) = (dispatch_table().$name.expect("the dispatch table is full"), 1);
        // SAFETY: The module's header says why.
        let made = unsafe { function($($argument,)* &mut status) };
        outcome(status).map(|()| made)
    }};
}

pub(super) use {call, create};

pub fn outcome(status: cl_int) -> Outcome {
    if status == CL_SUCCESS { Ok(()) } else { Err(status) }
}

pub fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    // SAFETY: There is room for one platform.
    let status = unsafe { cruller::clIcdGetPlatformIDsKHR(1, &mut platform, null_mut()) };
    outcome(status).map(|()| platform).expect("Cruller has a platform")
}

pub fn dispatch_table() -> &'static cl_icd::cl_icd_dispatch {
    // SAFETY: Each object of an ICD begins with a pointer to its table, which is static.
    unsafe { *platform().cast() }
}

/// What a callback reports.
pub struct Notice {
    /// The call that set it, or for a destructor the object.
    pub id: Id,
    /// For an event: the status that the callback was told, and the one that it found.
    pub statuses: Option<[cl_int; 2]>,
}

/// A callback's data.
struct Errand {
    id: Id,
    notices: Sender<Notice>,
    /// A user event that it holds a reference to, and the status to give that.
    sets: Option<(Handle, cl_int)>,
    lent: Option<*mut [u8]>,
}

extern "C" fn on_event(event: Handle, told: cl_int, errand: *mut c_void) {
    // SAFETY: The session keeps its errands until all have been done.
    let Errand { id, notices, sets, .. } = unsafe { &*errand.cast() };
    let found = status(event).expect("an event is valid in its callback");
    if let Some((user, status)) = *sets {
        let done = call!(clSetUserEventStatus(user, status)).and(call!(clReleaseEvent(user)));
        done.expect("a callback may set a user event");
    }
    // The errand may be freed as soon as the notice is there.
    notices.clone().send(Notice { id: *id, statuses: Some([told, found]) }).ok();
}

extern "C" fn on_destruction(_: Handle, errand: *mut c_void) {
    // SAFETY: The session keeps its errands until all have been done.
    let Errand { id, notices, lent, .. } = unsafe { &*errand.cast() };
    if let Some(lent) = *lent {
        // SAFETY: The session keeps the memory, and the buffer has given it back.
        unsafe { (*lent).fill(UNWRITTEN) };
    }
    notices.clone().send(Notice { id: *id, statuses: None }).ok();
}

fn status(event: Handle) -> Outcome<cl_int> {
    let (mut status, query) = (0, CL_EVENT_COMMAND_EXECUTION_STATUS);
    call!(clGetEventInfo(event, query, size_of::<cl_int>(), (&raw mut status).cast(), null_mut()))?;
    Ok(status)
}

/// It must not be dropped before the context's destructor and every other callback have been called.
pub struct Session {
    device: Handle,
    objects: HashMap<Id, (Kind, Handle)>,
    /// The status that each user event is to get.
    endings: HashMap<Id, cl_int>,
    /// The host's memory that each call was given.
    arrays: HashMap<Id, Vec<u8>>,
    mappings: HashMap<Id, (Handle, *mut [u8], MapMode)>,
    #[expect(clippy::vec_box, reason = "callbacks hold their addresses")]
    errands: Vec<Box<Errand>>,
    notices: Sender<Notice>,
}

impl Session {
    /// The context and each buffer report their destruction.
    pub fn new(notices: Sender<Notice>) -> Outcome<Session> {
        let mut device = null_mut();
        call!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()))?;
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()))?;
        let program = create!(clCreateProgramWithSource(
            context,
            1,
            &mut SOURCE.as_ptr().cast(),
            &SOURCE.len()
        ))?;
        call!(clBuildProgram(program, 0, null(), c"-cl-std=CL2.0".as_ptr(), None, null_mut()))?;
        let mut session = Session {
            device,
            objects: HashMap::from([
                (CONTEXT, (Kind::Context, context)),
                (PROGRAM, (Kind::Program, program)),
            ]),
            endings: HashMap::new(),
            arrays: HashMap::new(),
            mappings: HashMap::new(),
            errands: Vec::new(),
            notices,
        };
        let errand = session.errand(CONTEXT, None, None);
        call!(clSetContextDestructorCallback(context, Some(on_destruction), errand))?;
        Ok(session)
    }

    pub fn callbacks(&self) -> impl Iterator<Item = Id> {
        self.errands.iter().map(|errand| errand.id)
    }

    pub fn status(&self, event: Id) -> Outcome<cl_int> {
        status(self.handle(event))
    }

    /// What a read that is over, or a use of a mapping, gave.
    pub fn seen(&self, id: Id) -> &[u8] {
        &self.arrays[&id]
    }

    /// Overwrites the source of a write that is over.
    pub fn reuse_source(&mut self, id: Id) {
        self.arrays.get_mut(&id).expect("a write has a source").fill(UNWRITTEN);
    }

    fn handle(&self, id: Id) -> Handle {
        self.objects[&id].1
    }

    fn handles(&self, ids: &[Id]) -> Vec<Handle> {
        ids.iter().map(|&id| self.handle(id)).collect()
    }

    fn array(&mut self, id: Id, bytes: Vec<u8>) -> *mut [u8] {
        self.arrays.entry(id).or_insert(bytes).as_mut_slice()
    }

    fn errand(
        &mut self,
        id: Id,
        sets: Option<(Handle, cl_int)>,
        lent: Option<*mut [u8]>,
    ) -> *mut c_void {
        let errand = Box::new(Errand { id, notices: self.notices.clone(), sets, lent });
        (&raw mut **self.errands.push_mut(errand)).cast()
    }

    fn keep(&mut self, id: Id, kind: Kind, handle: Handle) {
        self.objects.insert(id, (kind, handle));
    }

    fn keep_buffer(&mut self, id: Id, buffer: Handle, lent: Option<*mut [u8]>) -> Outcome {
        self.keep(id, Kind::Buffer, buffer);
        let errand = self.errand(id, None, lent);
        call!(clSetMemObjectDestructorCallback(buffer, Some(on_destruction), errand))
    }

    pub fn make(&mut self, id: Id, call: &Call) -> Outcome {
        let context = self.handle(CONTEXT);
        match *call {
            Call::CreateQueue { is_out_of_order, is_profiled } => {
                let order =
                    if is_out_of_order { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
                let mode = order | if is_profiled { CL_QUEUE_PROFILING_ENABLE } else { 0 };
                self.keep(
                    id,
                    Kind::Queue,
                    create!(clCreateCommandQueue(context, self.device, mode))?,
                );
            }
            Call::CreateBuffer { size, is_lent } => {
                let array = self.array(id, content(id, size));
                let flags = if is_lent { CL_MEM_USE_HOST_PTR } else { CL_MEM_COPY_HOST_PTR };
                let buffer = create!(clCreateBuffer(context, flags, size, array.cast()))?;
                self.keep_buffer(id, buffer, is_lent.then_some(array))?;
            }
            Call::CreateSubBuffer(Span { buffer, ref bytes }) => {
                let region = cl_buffer_region { origin: bytes.start, size: bytes.len() };
                let (parent, by_region) = (self.handle(buffer), CL_BUFFER_CREATE_TYPE_REGION);
                let part =
                    create!(clCreateSubBuffer(parent, 0, by_region, (&raw const region).cast()))?;
                self.keep_buffer(id, part, None)?;
            }
            Call::CreateKernel => {
                self.keep(
                    id,
                    Kind::Kernel,
                    create!(clCreateKernel(self.handle(PROGRAM), c"mix_in".as_ptr()))?,
                );
            }
            Call::CreateUserEvent { fails } => {
                self.keep(id, Kind::Event, create!(clCreateUserEvent(context))?);
                self.endings.insert(id, if fails { -1000 } else { CL_COMPLETE });
            }
            Call::SetUserEvent(event) => {
                call!(clSetUserEventStatus(self.handle(event), self.endings[&event]))?
            }
            Call::Enqueue(ref enqueue) => self.enqueue(id, enqueue)?,
            Call::OnEvent { event, trigger, sets } => {
                let sets = sets.map(|user| (self.handle(user), self.endings[&user]));
                sets.map_or(Ok(()), |(user, _)| call!(clRetainEvent(user)))?;
                let errand = self.errand(id, sets, None);
                call!(clSetEventCallback(
                    self.handle(event),
                    trigger as cl_int,
                    Some(on_event),
                    errand
                ))?;
            }
            Call::UseMapping(mapping) => {
                let (_, bytes, mode) = self.mappings[&mapping];
                // SAFETY: The map is over and the unmap is yet to come, so the host may read.
                self.array(id, unsafe { (*bytes).to_vec() });
                if mode != MapMode::Read {
                    // SAFETY: Nothing else uses what is mapped for writing.
                    unsafe { (*bytes).copy_from_slice(&content(id, bytes.len())) };
                }
            }
            Call::Wait(ref events) => {
                call!(clWaitForEvents(events.len() as u32, self.handles(events).as_ptr()))?
            }
            Call::Flush(queue) => call!(clFlush(self.handle(queue)))?,
            Call::Finish(queue) => call!(clFinish(self.handle(queue)))?,
            Call::Retain(object) => retain(self.objects[&object])?,
            Call::Release(object) => release(self.objects[&object])?,
        }
        Ok(())
    }

    fn enqueue(
        &mut self,
        id: Id,
        Enqueue { queue, command, after, wants_event, blocks, route }: &Enqueue,
    ) -> Outcome {
        let (queue, after, blocks) =
            (self.handle(*queue), self.handles(after), cl_bool::from(*blocks));
        let (count, list) =
            (after.len() as u32, if after.is_empty() { null() } else { after.as_ptr() });
        let mut made = null_mut();
        let event = if *wants_event { &raw mut made } else { null_mut() };
        let parts = |span: &Span| (self.handle(span.buffer), span.bytes.start, span.bytes.len());
        let destination = Destination { queue, count, list, event };
        match command {
            Command::Copy { from, to } if *route == Route::Recorded => {
                destination.recorded_copy(parts(from), parts(to))
            }
            Command::Launch { from, to, rounds, .. } if *route == Route::Native => {
                destination.native(parts(from), parts(to), *rounds)
            }
            Command::Read(span) => {
                let (buffer, start, size) = parts(span);
                let array = self.array(id, vec![UNWRITTEN; size]).cast();
                call!(clEnqueueReadBuffer(
                    queue, buffer, blocks, start, size, array, count, list, event
                ))
            }
            Command::Write(span) => {
                let (buffer, start, size) = parts(span);
                let array = self.array(id, content(id, size)).cast();
                call!(clEnqueueWriteBuffer(
                    queue, buffer, blocks, start, size, array, count, list, event
                ))
            }
            Command::Fill(span, length) => {
                let ((buffer, start, size), bytes) = (parts(span), content(id, *length));
                let pattern = bytes.as_ptr().cast();
                call!(clEnqueueFillBuffer(
                    queue, buffer, pattern, *length, start, size, count, list, event
                ))
            }
            Command::Copy { from, to } => {
                let ((from, source, size), (to, target, _)) = (parts(from), parts(to));
                call!(clEnqueueCopyBuffer(
                    queue, from, to, source, target, size, count, list, event
                ))
            }
            Command::Launch { kernel, from, to, rounds } => {
                destination.launch(*route, self.handle(*kernel), parts(from), parts(to), *rounds)
            }
            Command::Map(span, mode) => {
                let (buffer, start, size) = parts(span);
                let flags = match mode {
                    MapMode::Read => CL_MAP_READ,
                    MapMode::Write => CL_MAP_READ | CL_MAP_WRITE,
                    MapMode::Invalidate => CL_MAP_WRITE_INVALIDATE_REGION,
                };
                let at = create!(clEnqueueMapBuffer(
                    queue, buffer, blocks, flags, start, size, count, list, event
                ))?;
                self.mappings.insert(
                    id,
                    (buffer, std::ptr::slice_from_raw_parts_mut(at.cast(), size), *mode),
                );
                Ok(())
            }
            Command::Unmap(mapping) => {
                let (buffer, bytes, _) = self.mappings[mapping];
                call!(clEnqueueUnmapMemObject(queue, buffer, bytes.cast(), count, list, event))
            }
            Command::Marker => call!(clEnqueueMarkerWithWaitList(queue, count, list, event)),
            Command::Barrier => call!(clEnqueueBarrierWithWaitList(queue, count, list, event)),
        }?;
        self.keep(id, Kind::Event, made);
        Ok(())
    }
}

fn retain((kind, handle): (Kind, Handle)) -> Outcome {
    match kind {
        Kind::Context => call!(clRetainContext(handle)),
        Kind::Program => call!(clRetainProgram(handle)),
        Kind::Kernel => call!(clRetainKernel(handle)),
        Kind::Queue => call!(clRetainCommandQueue(handle)),
        Kind::Buffer => call!(clRetainMemObject(handle)),
        Kind::Event => call!(clRetainEvent(handle)),
    }
}

fn release((kind, handle): (Kind, Handle)) -> Outcome {
    match kind {
        Kind::Context => call!(clReleaseContext(handle)),
        Kind::Program => call!(clReleaseProgram(handle)),
        Kind::Kernel => call!(clReleaseKernel(handle)),
        Kind::Queue => call!(clReleaseCommandQueue(handle)),
        Kind::Buffer => call!(clReleaseMemObject(handle)),
        Kind::Event => call!(clReleaseEvent(handle)),
    }
}
