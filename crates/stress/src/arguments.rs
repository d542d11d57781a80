//! Makes the buffers and values of one launch, and gives them to the kernel.

use crate::model::{Case, Launch};
use crate::number::{Type, ULONG};
use crate::parameter::{Argument, Parameter};
use crate::sparse;
use cruller_runtime::os::HostPointer;
use cruller_runtime::{ArgValue, Context, Kernel, Mem, MemFlags, Pipe, Result, Sharing};
use memmap2::MmapMut;
use std::sync::Arc;

/// The words of `struct View`.
type View = [u64; 5];

/// What a launch needs to stay alive.
pub struct Arguments<'c> {
    context: &'c Arc<Context>,
    /// Both outputs come first, whether or not they are parameters.
    pub buffers: Vec<(Parameter, Arc<Mem>)>,
    /// The host's memory that the kernel gets pointers to. It is dropped after the buffers over it.
    lent: Vec<MmapMut>,
    /// In every other case it gets unified allocations instead, and so keeps its facts.
    unified: Option<Vec<u64>>,
}

impl Drop for Arguments<'_> {
    fn drop(&mut self) {
        for &address in self.unified.iter().flatten() {
            self.context.free_shared(address, true).expect("it is an allocation");
        }
    }
}

impl<'c> Arguments<'c> {
    pub fn set(
        context: &'c Arc<Context>,
        kernel: &Kernel,
        case: &Case,
        parameters: &[Parameter],
        launch: &Launch,
    ) -> Result<Self> {
        let unified = case.seed.is_multiple_of(2).then(Vec::new);
        let mut arguments = Arguments { context, buffers: Vec::new(), lent: Vec::new(), unified };
        let lends = parameters.iter().any(|parameter| parameter.holds_pointers());
        let outputs = arguments.outputs(case, launch, lends)?;
        let view = if lends { arguments.view(&outputs, case, launch) } else { View::default() };
        for (index, &parameter) in (0..).zip(parameters) {
            let pass = |bytes: &[u8]| kernel.set_arg(index, ArgValue::Bytes(bytes));
            let buffer = match (parameter, case.argument(parameter, launch)) {
                (Parameter::Output(which), _) => {
                    kernel.set_arg(index, ArgValue::Memory(Some(outputs[which].clone())))?;
                    continue;
                }
                (_, Argument::Value(ty, components)) => {
                    pass(&bytes_of(ty, &components))?;
                    continue;
                }
                (Parameter::View | Parameter::Address, _) => {
                    let words = if parameter == Parameter::View { &view[..] } else { &view[..1] };
                    pass(&bytes_of(ULONG, words))?;
                    continue;
                }
                (_, Argument::Buffer { ty, pattern, length }) => {
                    let bytes = bytes_of(ty, &pattern).repeat(length.div_ceil(pattern.len()));
                    arguments.buffer(MemFlags::COPY_HOST_PTR, &bytes[..length * ty.size()])?
                }
                (Parameter::Sink, _) => {
                    // Each work-item has at most one packet in it.
                    let pipe = Pipe { packet_bytes: 4, capacity: launch.items() as u32 };
                    Mem::pipe(context, MemFlags::empty(), pipe, Vec::new())?
                }
                (Parameter::Tap, _) => {
                    arguments.buffers.last().expect("the sink comes just before").1.clone()
                }
                (Parameter::Far, Argument::Host) => {
                    let length = sparse::bytes_through(case.far_element, launch.far_start);
                    arguments
                        .buffer(MemFlags::USE_HOST_PTR, &sparse::mapping()[..length as usize])?
                }
                (_, Argument::Host) => {
                    arguments.buffer(MemFlags::COPY_HOST_PTR, &bytes_of(ULONG, &view))?
                }
            };
            kernel.set_arg(index, ArgValue::Memory(Some(buffer.clone())))?;
            arguments.buffers.push((parameter, buffer));
        }
        Ok(arguments)
    }

    /// With `lends`, they are made over memory of the host's.
    fn outputs(&mut self, case: &Case, launch: &Launch, lends: bool) -> Result<[Arc<Mem>; 2]> {
        let bytes = bytes_of(case.output, &case.argument(Parameter::Output(0), launch).elements());
        let mut output = || match lends {
            true => {
                let start = self.lend(&bytes);
                self.buffer_at(MemFlags::USE_HOST_PTR, start, bytes.len())
            }
            false => self.buffer(MemFlags::COPY_HOST_PTR, &bytes),
        };
        let first = output()?;
        let second = match launch.aliased {
            true => first.sub_buffer(MemFlags::empty(), 0, first.size)?,
            false => output()?,
        };
        let outputs = [first, second];
        self.buffers.extend((0..).map(Parameter::Output).zip(outputs.clone()));
        Ok(outputs)
    }

    fn view(&mut self, [first, second]: &[Arc<Mem>; 2], case: &Case, launch: &Launch) -> View {
        // The type's definition mentions it once.
        let is_followed = case.source().matches("sparse").count() > 1;
        let sparse = if is_followed { sparse::mapping().as_ptr() as u64 } else { 0 };
        let mut view = [first.host_address(), second.host_address(), sparse, 0, launch.far_start];
        view[3] = self.lend(&bytes_of(ULONG, &view)) as u64;
        view
    }

    /// The address of a copy that lasts as long as the arguments.
    fn lend(&mut self, bytes: &[u8]) -> *mut u8 {
        if let Some(unified) = &mut self.unified {
            let address = self.context.allocate_shared(Sharing::Host, bytes.len() as u64, 0, 0);
            let start =
                *unified.push_mut(address.expect("there is memory for a small buffer")) as *mut u8;
            // SAFETY: The allocation is new, and has this size.
            unsafe { start.copy_from(bytes.as_ptr(), bytes.len()) };
            return start;
        }
        let mut copy = MmapMut::map_anon(bytes.len()).expect("there is memory for a small buffer");
        copy.copy_from_slice(bytes);
        self.lent.push_mut(copy).as_mut_ptr()
    }

    /// A buffer that copies these bytes, or that uses them and is never written.
    fn buffer(&self, flags: MemFlags, bytes: &[u8]) -> Result<Arc<Mem>> {
        self.buffer_at(flags, bytes.as_ptr().cast_mut(), bytes.len())
    }

    fn buffer_at(&self, flags: MemFlags, start: *mut u8, length: usize) -> Result<Arc<Mem>> {
        // SAFETY: The bytes are copied at once, or are lent or the sparse mapping's and so outlive
        // the buffer.
        let pointer = unsafe { HostPointer::new(start.cast()) };
        Mem::buffer(self.context, flags, length as u64, pointer, Vec::new())
    }
}

fn bytes_of(ty: Type, components: &[u64]) -> Vec<u8> {
    components
        .iter()
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.times(1).size()))
        .collect()
}
