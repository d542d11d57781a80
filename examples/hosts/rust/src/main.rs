//! Finds the longest Collatz sequence below a million: `cruller run -- cargo run`

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_DEFAULT, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_WRITE_ONLY};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const COUNT: usize = 1_000_000;
const SOURCE: &str = "
kernel void count_steps(global uint *steps) {
    uint count = 0;
    for (ulong n = get_global_id(0); n > 1; n = n % 2 ? 3 * n + 1 : n / 2) count++;
    steps[get_global_id(0)] = count;
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = *get_all_devices(CL_DEVICE_TYPE_DEFAULT)?.first().ok_or("no OpenCL device")?;
    let context = Context::from_device(&Device::new(device))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "count_steps")?;
    let mut steps = vec![0u32; COUNT];
    // SAFETY: The buffer has an element for each work-item, and the read waits for the kernel.
    unsafe {
        let buffer =
            Buffer::<u32>::create(&context, CL_MEM_WRITE_ONLY, COUNT, std::ptr::null_mut())?;
        let mut launch = ExecuteKernel::new(&kernel);
        launch.set_arg(&buffer).set_global_work_size(COUNT).enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut steps, &[])?;
    }
    let (start, count) = steps.iter().enumerate().max_by_key(|pair| pair.1).ok_or("no results")?;
    println!("{start} takes {count} steps");
    Ok(())
}
