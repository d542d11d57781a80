//! PTX that the driver has compiled.

use crate::card::{Card, Current};
use crate::driver::{Raw, call};
use cruller_gpu::{ENTRY, Ptx};
use cruller_runtime::os::on_compiler_stack;
use cruller_runtime::{Result, ensure};
use std::ffi::CStr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// The most memory of its own that CUDA gives a thread.
const MOST_PRIVATE_BYTES: i32 = 512 << 10;

/// A loaded variant of a kernel.
pub struct Function {
    card: Arc<Card>,
    module: Raw,
    pub entry: Raw,
    pub local_bytes: u64,
    pub groups_per_block: [u32; 3],
    pub has_images_in_memory: bool,
    pub samples_textures: bool,
}

/// What a function is held to.
#[derive(Clone, Copy)]
pub struct Limits {
    pub local_bytes: u64,
    pub registers: Option<u32>,
}

impl Function {
    pub fn load(
        card: &Arc<Card>,
        current: &Current,
        ptx: &Ptx,
        limits: Limits,
    ) -> Result<Function> {
        const PRIVATE_BYTES: u32 = 3;
        const MOST_DYNAMIC_SHARED_BYTES: u32 = 8;
        let mut function = Function {
            card: card.clone(),
            module: compile(current, ptx, limits.registers)?,
            entry: Raw::default(),
            local_bytes: ptx.local_bytes,
            groups_per_block: ptx.groups_per_block,
            has_images_in_memory: ptx.has_images_in_memory,
            samples_textures: cruller_gpu::samples_textures(ptx),
        };
        let name = format!("{ENTRY}\0");
        let mut private_bytes = 0;
        // SAFETY: The name ends in NUL, the module is loaded, and the pointers are valid for writing.
        unsafe {
            call!(
                current.driver,
                cuModuleGetFunction(&mut function.entry, function.module, name.as_ptr())
            )?;
            call!(
                current.driver,
                cuFuncGetAttribute(&mut private_bytes, PRIVATE_BYTES, function.entry)
            )?;
            // Inline assembly may have declared some of its own, and the launch then says what is wrong.
            (current.driver.cuFuncSetAttribute)(
                function.entry,
                MOST_DYNAMIC_SHARED_BYTES,
                limits.local_bytes as i32,
            );
        }
        ensure!(
            private_bytes <= MOST_PRIVATE_BYTES,
            OutOfResources,
            "a work-item needs {private_bytes} bytes of private memory, and a GPU's limit is {MOST_PRIVATE_BYTES}"
        );
        Ok(function)
    }
}

fn compile(current: &Current, ptx: &Ptx, registers: Option<u32>) -> Result<Raw> {
    const ERROR_LOG_AND_ITS_SIZE: [u32; 2] = [5, 6];
    // The assembler takes the least of this and what the size of the group allows.
    let directive =
        registers.map_or(String::new(), |count| format!(".maxnreg {}\n", count.clamp(24, 255)));
    let bounds = [".reqntid", ".maxntid"].iter().find_map(|word| ptx.text.find(word));
    let (before, after) = ptx.text.split_at(bounds.unwrap_or(0));
    let text = format!("{before}{directive}{after}\0");
    let mut module = Raw::default();
    let mut log = vec![0u8; 4096];
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1];
    // SAFETY: The text ends in NUL, and the options describe `log`.
    let loaded = on_compiler_stack(AssertUnwindSafe(|| unsafe {
        call!(
            current.driver,
            cuModuleLoadDataEx(
                &mut module,
                text.as_ptr(),
                2,
                ERROR_LOG_AND_ITS_SIZE.as_ptr(),
                values.as_mut_ptr()
            )
        )
    }));
    loaded.map(|()| module).map_err(|mut error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        error.reason = format!("{error}\n{log}").trim_end().to_owned();
        error
    })
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: A launch keeps its kernel alive, so none is running.
        self.card.release(|driver| unsafe { (driver.cuModuleUnload)(self.module) });
    }
}
