//! One GPU's CUDA context, and the events that mark points in its streams.

use crate::driver::{Driver, Raw, Status, call};
use crate::pool::Pool;
use cruller_runtime::Result;
use cruller_runtime::sync::Mutex;
use std::ffi::{c_int, c_uint};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

/// A GPU. We use its primary context, which CUDA code in the same process shares.
pub struct Card {
    pub driver: &'static Driver,
    pub device: c_int,
    context: OnceLock<Raw>,
    pub pool: Pool,
    spare_untimed_events: Mutex<Vec<Raw>>,
    spare_timed_events: Mutex<Vec<Raw>>,
}

/// While this lives, the card's context is the thread's current one. Then the host's is again.
pub struct Current {
    pub driver: &'static Driver,
    _on_this_thread: PhantomData<*const ()>,
}

impl Card {
    pub fn new(driver: &'static Driver, device: c_int, memory_bytes: u64) -> Card {
        Card {
            driver,
            device,
            context: OnceLock::new(),
            pool: Pool::new(memory_bytes),
            spare_untimed_events: Mutex::default(),
            spare_timed_events: Mutex::default(),
        }
    }

    fn spare_events(&self, timed: bool) -> &Mutex<Vec<Raw>> {
        if timed { &self.spare_timed_events } else { &self.spare_untimed_events }
    }

    /// The value of a `CUdevice_attribute`.
    pub fn attribute(&self, attribute: c_uint) -> Result<u32> {
        let mut value = 0;
        // SAFETY: `value` is valid for writing.
        unsafe { call!(self.driver, cuDeviceGetAttribute(&mut value, attribute, self.device)) }?;
        Ok(value as u32)
    }

    /// Makes the context current, creating it the first time. That can fail for a while, if the GPU is full.
    pub fn enter(&self) -> Result<Current> {
        let mut context = self.context.get().copied().unwrap_or_default();
        // SAFETY: `context` is valid for writing, and the context is never released.
        unsafe {
            if context == Raw::default() {
                call!(self.driver, cuDevicePrimaryCtxRetain(&mut context, self.device))?;
                self.context.get_or_init(|| context);
            }
            call!(self.driver, cuCtxPushCurrent_v2(context))?;
        }
        Ok(Current { driver: self.driver, _on_this_thread: PhantomData })
    }

    /// Frees something. It can fail only if the context is lost, and the thing with it.
    pub fn release(&self, free: impl FnOnce(&Driver) -> Status) {
        if let Ok(current) = self.enter() {
            free(current.driver);
        }
    }

    /// Marks the present end of `stream`.
    pub fn mark(self: &Arc<Self>, current: &Current, stream: Raw, timed: bool) -> Result<Mark> {
        const WITHOUT_TIMING: c_uint = 2;
        let mut event = self.spare_events(timed).lock().pop().unwrap_or_default();
        // SAFETY: The context is current, and the stream is alive.
        unsafe {
            if event == Raw::default() {
                call!(
                    current.driver,
                    cuEventCreate(&mut event, if timed { 0 } else { WITHOUT_TIMING })
                )?;
            }
            let mark = Mark { card: self.clone(), event, timed };
            call!(current.driver, cuEventRecord(event, stream)).map(|()| mark)
        }
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: It pops what `enter` pushed on this thread.
        unsafe { (self.driver.cuCtxPopCurrent_v2)(&mut Raw::default()) };
    }
}

/// A point in a stream.
pub struct Mark {
    card: Arc<Card>,
    pub event: Raw,
    timed: bool,
}

impl Mark {
    /// The time from `earlier`. Both are timed, and have been reached.
    pub fn nanoseconds_since(&self, earlier: &Mark) -> Result<u64> {
        let current = self.card.enter()?;
        let mut milliseconds = 0.0;
        // SAFETY: Both events are alive, and `milliseconds` is valid for writing.
        unsafe {
            call!(current.driver, cuEventElapsedTime(&mut milliseconds, earlier.event, self.event))
        }?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        self.card.spare_events(self.timed).lock().push(self.event);
    }
}
