//! Calls of the OpenCL API as data.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The number of a call in its script. It also names the object, event, mapping or callback that
/// the call makes, so it stays when other calls are taken out.
pub type Id = usize;

/// The context and the program are made before any call.
pub const CONTEXT: Id = 0;
pub const PROGRAM: Id = 1;

/// What the origin of a sub-buffer is a multiple of.
pub const ALIGNMENT: usize = 128;

/// The program. Each round gives another result, so a launch that runs twice or too early shows.
pub const SOURCE: &str = "
#define PARAMETERS global const uchar *from, uint from_start, global uchar *to, uint to_start, uint rounds
void mix_byte(global uchar *to, uchar byte, uint rounds) {
    for (uint round = 0; round < rounds; round++) *to = *to * 5 + byte + round;
}
kernel void mix_in(PARAMETERS) {
    size_t i = get_global_id(0);
    mix_byte(to + to_start + i, from[from_start + i], rounds);
}
kernel void through_children(PARAMETERS, queue_t queue) {
    size_t first = get_global_id(0), count = min(get_global_size(0) - first, 100UL);
    if (first % 100 == 0)
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(count), ^{
            size_t i = first + get_global_id(0);
            mix_byte(to + to_start + i, from[from_start + i], rounds);
        });
}
kernel void through_pipe(PARAMETERS, write_only pipe uint2 sink, read_only pipe uint2 tap) {
    uint2 packet = (uint2)(get_global_id(0), from[from_start + get_global_id(0)]);
    while (write_pipe(sink, &packet)) {}
    while (read_pipe(tap, &packet)) {}
    mix_byte(to + to_start + packet.x, packet.y, rounds);
}";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Call {
    CreateQueue {
        is_out_of_order: bool,
        is_profiled: bool,
    },
    /// It starts with [`content`]. A lent one uses the host's memory.
    CreateBuffer {
        size: usize,
        is_lent: bool,
    },
    CreateSubBuffer(Span),
    CreateKernel,
    /// Whether it will be set to an error is decided here, so that what depends on it is known.
    CreateUserEvent {
        fails: bool,
    },
    SetUserEvent(Id),
    Enqueue(Enqueue),
    /// Sets a callback, which may in turn set a user event.
    OnEvent {
        event: Id,
        trigger: Trigger,
        sets: Option<Id>,
    },
    /// Reads what is mapped, and overwrites it with [`content`] if it was mapped for writing.
    UseMapping(Id),
    Wait(Vec<Id>),
    Flush(Id),
    Finish(Id),
    Retain(Id),
    Release(Id),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Enqueue {
    pub queue: Id,
    pub command: Command,
    pub after: Vec<Id>,
    pub wants_event: bool,
    /// Only reads, writes and maps can.
    pub blocks: bool,
    pub route: Route,
}

/// A way to have a command done that leaves its effect the same. One that does not suit the command is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Route {
    Direct,
    /// In a command buffer, which is released at once. A launch gets its size only by an update.
    Recorded,
    Native,
    ThroughChildren,
    ThroughPipe,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Read(Span),
    /// It writes [`content`].
    Write(Span),
    /// The pattern is so many bytes of [`content`].
    Fill(Span, usize),
    Copy {
        from: Span,
        to: Span,
    },
    Launch {
        kernel: Id,
        from: Span,
        to: Span,
        rounds: u32,
    },
    Map(Span, MapMode),
    Unmap(Id),
    Marker,
    Barrier,
}

/// Some bytes of a buffer or a sub-buffer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub buffer: Id,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MapMode {
    Read,
    Write,
    /// For writing, without the old content.
    Invalidate,
}

/// The state for which a callback is set, with the API's value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trigger {
    Submitted = 2,
    Running = 1,
    Complete = 0,
}

/// The bytes that the host supplies in a call.
pub fn content(id: Id, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(id as u64).fill(&mut bytes);
    bytes
}
