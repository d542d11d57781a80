//! A device with a context and a queue, and short ways to use them.

use cruller_cpu::Cpu;
use cruller_cpu::settings::{Settings, Tier};
use cruller_runtime::os::HostPointer;
use cruller_runtime::*;
use std::sync::Arc;

pub struct Rig {
    pub cpu: Arc<Cpu>,
    pub context: Arc<Context>,
    pub queue: Arc<Queue>,
}

pub fn cpu(tier: Tier) -> Arc<Cpu> {
    Arc::new(Cpu::new("test", &Settings { tier, ..Settings::default() }))
}

/// Whether the optimising tier can run. If not, it says that the test is skipped.
pub fn has_llvm() -> bool {
    cruller_skip::loaded("LLVM", cruller_llvm::Llvm::get()).is_some()
}

pub fn pointer(words: &mut [u32]) -> HostPointer {
    // SAFETY: Tests keep their arrays until the commands that use them have finished.
    unsafe { HostPointer::new(words.as_mut_ptr().cast()) }
}

pub fn queue(context: &Arc<Context>, device: usize, out_of_order: bool) -> Arc<Queue> {
    let mode = QueueMode { out_of_order, ..QueueMode::default() };
    Queue::new(context, &context.devices[device], mode, Vec::new()).unwrap()
}

pub fn set_buffer(kernel: &Kernel, index: u32, buffer: &Arc<Mem>) {
    kernel.set_arg(index, ArgValue::Memory(Some(buffer.clone()))).unwrap();
}

pub fn set_word(kernel: &Kernel, index: u32, word: u32) {
    kernel.set_arg(index, ArgValue::Bytes(&word.to_ne_bytes())).unwrap();
}

pub fn launch(kernel: &Kernel, queue: &Queue, items: usize, group: usize) -> Command {
    kernel.launch(queue, kernel.range(queue, None, &[items], Some(&[group])).unwrap()).unwrap()
}

impl Rig {
    pub fn new(cpu: Arc<Cpu>) -> Rig {
        Rig::with_others(cpu, &[])
    }

    pub fn with_others(cpu: Arc<Cpu>, others: &[Arc<Device>]) -> Rig {
        let devices = [&[Device::new(cpu.clone())], others].concat();
        let context = Context::new(&devices, Vec::new(), None).unwrap();
        Rig { cpu, queue: queue(&context, 0, false), context }
    }

    /// Builds `source`, whose kernel is called `k`.
    pub fn kernel(&self, source: &str) -> Arc<Kernel> {
        let program = Program::from_source(&self.context, source.into());
        program.build(&[], "").unwrap_or_else(|log| panic!("{log}"));
        Kernel::new(&program, "k").unwrap()
    }

    pub fn buffer(&self, words: &[u32]) -> Arc<Mem> {
        let size = size_of_val(words) as u64;
        let mut words = words.to_vec();
        Mem::buffer(&self.context, MemFlags::COPY_HOST_PTR, size, pointer(&mut words), Vec::new())
            .unwrap()
    }

    /// Runs `command` to its end.
    pub fn run(&self, command: Command) {
        self.queue.enqueue(command, Request { blocking: true, ..Request::default() }).unwrap();
    }

    pub fn read(&self, buffer: &Arc<Mem>) -> Vec<u32> {
        let mut words = vec![0; buffer.size as usize / 4];
        let host = Region::host(pointer(&mut words), buffer.size).unwrap();
        self.run(Command::copy(buffer.linear_region(0, buffer.size).unwrap(), host).unwrap());
        words
    }
}
