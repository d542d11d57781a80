//! A function of the application's as a task for the pool.

use crate::job::{Chunks, Task};
use cruller_runtime::Native;
use cruller_runtime::sync::Mutex;
use std::ops::Range;
use std::time::Duration;

pub struct NativeTask(Mutex<Option<Native>>);

impl NativeTask {
    pub fn new(native: Native) -> NativeTask {
        NativeTask(Mutex::new(Some(native)))
    }
}

impl Task for NativeTask {
    fn units(&self) -> Range<u64> {
        0..1
    }

    fn estimate(&self) -> Option<Duration> {
        None
    }

    fn work(&self, chunks: &mut Chunks) {
        chunks.each(|_| {
            let native = self.0.lock().take();
            if let Some(Native { function, buffers: _kept }) = native {
                function();
            }
            Ok(Duration::ZERO)
        });
    }

    fn finish(self: Box<Self>, _busy: Duration) {}
}
