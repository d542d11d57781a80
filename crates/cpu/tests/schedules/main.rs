//! The real queues, events, jobs and pool, under a scheduler that explores their interleavings.
//!
//! Their source files are compiled here against stand-ins for the rest of the runtime. A lost
//! wake-up shows as a deadlock. All atomics behave as sequentially consistent.

#![allow(dead_code, reason = "the included files have more than the scenarios call")]

extern crate self as cruller_runtime;

/// A variable for each simulated thread.
macro_rules! thread_local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = const $value:block $(;)?) => {
        static $name: $crate::os::Local<$type> = {
    shuttle::thread_local!(static KEY: $type = $value);
            $crate::os::Local(&KEY)
        };
    };
}

#[path = "../../../runtime/src/callback.rs"]
mod callback;
#[path = "../../../runtime/src/error.rs"]
mod error;
#[path = "../../../runtime/src/event.rs"]
mod event;
#[path = "../../../runtime/src/graph.rs"]
mod graph;
#[path = "../../src/job.rs"]
mod job;
#[path = "../../src/pool.rs"]
mod pool;
#[path = "../../../runtime/src/queue.rs"]
mod queue;

mod command;
mod device;
mod os;
mod scenarios;
mod sync;

use command::{Command, Work};
use device::{self as backend, self as settings, Context, Device, Header};
use error::{Code, Error, Result};
use event::{Completion, Event, Status};
use queue::Queue;
