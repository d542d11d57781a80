//! Kernel objects: setting arguments, and checking a launch.

use crate::launch::{Indirect, local_layout};
use crate::offspring::Offspring;
use crate::os::{AlignedBytes, HostPointer};
use crate::program::{Instance, scalar_bits};
use crate::sync::Mutex;
use crate::{
    Argument, Command, Device, Header, Launch, Mem, MemFlags, NdRange, Program, Queue, Result,
    Sampler, Work, bail, ensure, error,
};
use cruller_ir::{Access, ArgKind, ArgObject, Embedded, KernelArg, Space, Usage};
use std::sync::{Arc, Weak};

/// A value for [`Kernel::set_arg`].
pub enum ArgValue<'a> {
    Bytes(&'a [u8]),
    /// The size of a piece of local memory.
    Local(u64),
    Memory(Option<Arc<Mem>>),
    Sampler(Arc<Sampler>),
    Queue(Arc<Queue>),
    /// A pointer to shared virtual memory, which the device must be able to reach.
    Shared(HostPointer),
    /// Any address at all.
    Address(u64),
}

/// A way for the application to say what a kernel reaches other than through its arguments. Each replaces
/// what was last said in that way.
#[derive(Clone, Copy)]
pub enum Indirection {
    SvmPointers,
    UsmPointers,
    DevicePointers,
    SystemMemory,
    HostAllocations,
    DeviceAllocations,
    SharedAllocations,
}

#[derive(Clone)]
enum Slot {
    Unset,
    Bits(u64),
    Bytes(Arc<AlignedBytes>),
    Local(u64),
    /// The specification forbids a kernel to keep its arguments alive.
    Memory {
        object: Weak<Mem>,
        written: bool,
    },
    Queue(Weak<Queue>),
    Shared(u64),
    Address(u64),
}

#[derive(Clone, Default)]
struct Arguments {
    slots: Vec<Slot>,
    /// The addresses that it was given in each way.
    indirect_pointers: Vec<(u8, u64)>,
    /// A bit for each way in which it may reach all allocations of some kind.
    indirect_kinds: u8,
}

impl Arguments {
    fn local_sizes(&self) -> impl Iterator<Item = u64> {
        self.slots.iter().filter_map(|slot| match slot {
            Slot::Local(bytes) => Some(*bytes),
            _ => None,
        })
    }

    fn queues(&self) -> impl Iterator<Item = Arc<Queue>> {
        self.slots.iter().filter_map(|slot| match slot {
            Slot::Queue(queue) => queue.upgrade(),
            _ => None,
        })
    }
}

/// A kernel and the arguments set so far.
#[repr(C)]
pub struct Kernel {
    pub header: Header,
    pub program: Arc<Program>,
    /// One per device of the program.
    instances: Vec<Option<Instance>>,
    /// Any of them: they agree on the arguments.
    model: Instance,
    arguments: Mutex<Arguments>,
    /// While there is one, the program cannot be built again.
    attachment: Arc<()>,
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Kernel>> {
        let (instances, attachment) = program.instantiate(name)?;
        let model = instances.iter().flatten().next().cloned();
        let model =
            model.ok_or_else(|| error!(InvalidKernelName, "there is no kernel `{name}`"))?;
        let kinds = |instance: &Instance| -> Vec<_> {
            instance.definition().args.iter().map(|arg| arg.kind).collect()
        };
        let agree = instances.iter().flatten().all(|instance| kinds(instance) == kinds(&model));
        ensure!(agree, InvalidKernelDefinition, "the arguments of `{name}` differ between devices");
        let slots = vec![Slot::Unset; model.definition().declared_args().len()];
        Ok(Arc::new(Kernel {
            header: Header::default(),
            program: program.clone(),
            instances,
            model,
            arguments: Mutex::new(Arguments { slots, ..Arguments::default() }),
            attachment,
        }))
    }

    /// Makes another kernel with the same arguments.
    pub fn duplicate(&self) -> Arc<Kernel> {
        Arc::new(Kernel {
            header: Header::default(),
            program: self.program.clone(),
            instances: self.instances.clone(),
            model: self.model.clone(),
            arguments: Mutex::new(self.arguments.lock().clone()),
            attachment: self.attachment.clone(),
        })
    }

    pub fn definition(&self) -> &cruller_ir::Kernel {
        self.model.definition()
    }

    pub fn arg(&self, index: u32) -> Result<&KernelArg> {
        let name = &self.definition().name;
        let missing = || error!(InvalidArgIndex, "`{name}` has no argument {index}");
        self.definition().declared_args().get(index as usize).ok_or_else(missing)
    }

    /// What the kernel's code needs on `device`.
    pub fn usage(&self, device: &Device) -> Result<&Usage> {
        Ok(self.instance(device)?.usage())
    }

    /// The local memory of a group on `device`, with the arguments set so far.
    pub fn local_bytes(&self, device: &Device) -> Result<u64> {
        Ok(local_layout(self.usage(device)?.local_bytes, self.arguments.lock().local_sizes()).1)
    }

    pub(crate) fn has_all_arguments(&self) -> bool {
        self.arguments.lock().slots.iter().all(|slot| !matches!(slot, Slot::Unset))
    }

    pub(crate) fn check_local_memory(&self, queue: &Queue) -> Result<()> {
        self.launchable_instance(queue)?
            .check_local_memory(&queue.device, self.arguments.lock().local_sizes())
    }

    pub fn set_arg(&self, index: u32, value: ArgValue) -> Result<()> {
        let arg = self.arg(index)?;
        let name = &arg.name;
        if let Some(limit) = self.model.executable.size_limit(self.model.index, index as usize) {
            let bytes = match &value {
                ArgValue::Local(bytes) => *bytes,
                ArgValue::Memory(Some(object)) => object.size,
                _ => 0,
            };
            ensure!(
                bytes <= limit,
                MaxSizeExceeded,
                "`{name}` takes at most {limit} bytes, not {bytes}"
            );
        }
        let slot = match (arg.kind, value) {
            (_, value) if let Some(object) = arg.object => self.object_slot(name, object, value)?,
            (ArgKind::Scalar { size } | ArgKind::Bytes { size, .. }, ArgValue::Bytes(bytes))
                if size != bytes.len() as u64 =>
            {
                bail!(InvalidArgSize, "`{name}` has {size} bytes, not {}", bytes.len())
            }
            (ArgKind::Scalar { .. }, ArgValue::Bytes(bytes)) => Slot::Bits(scalar_bits(bytes)),
            (ArgKind::Bytes { .. }, ArgValue::Bytes(bytes)) => {
                Slot::Bytes(Arc::new(AlignedBytes::new(bytes)))
            }
            (ArgKind::Pointer(Space::Local), ArgValue::Local(bytes)) => Slot::Local(bytes),
            (ArgKind::Pointer(Space::Local), _) => bail!(InvalidArgValue, "`{name}` is local"),
            (ArgKind::Pointer(_), ArgValue::Memory(None)) => Slot::Bits(0),
            (ArgKind::Pointer(_), ArgValue::Shared(pointer)) => Slot::Shared(pointer.address()),
            (ArgKind::Pointer(_), ArgValue::Address(address)) => Slot::Address(address),
            (ArgKind::Pointer(space), ArgValue::Memory(Some(buffer))) => {
                ensure!(buffer.is_buffer(), InvalidMemObject, "`{name}` needs a buffer");
                self.memory_slot(&buffer, space != Space::Constant)?
            }
            (ArgKind::Image(kind, access), ArgValue::Memory(image)) => {
                let fits = |object: &Arc<Mem>| object.image.as_ref().is_some_and(|i| i.suits(kind));
                let wrong = || error!(InvalidMemObject, "`{name}` needs an {}", arg.type_name);
                let image = image.filter(fits).ok_or_else(wrong)?;
                let forbidden = match access {
                    Access::ReadOnly => MemFlags::WRITE_ONLY,
                    Access::WriteOnly => MemFlags::READ_ONLY,
                    Access::ReadWrite => MemFlags::empty(),
                };
                let allowed = !image.flags.intersects(forbidden);
                ensure!(allowed, InvalidArgValue, "the image's flags forbid the use of `{name}`");
                self.memory_slot(&image, access != Access::ReadOnly)?
            }
            (ArgKind::Sampler, ArgValue::Sampler(sampler)) => {
                self.program.context.check_owns(&sampler.context, "sampler")?;
                Slot::Bits(sampler.bits())
            }
            _ => bail!(InvalidArgValue, "the value does not suit `{} {name}`", arg.type_name),
        };
        self.arguments.lock().slots[index as usize] = slot;
        Ok(())
    }

    fn object_slot(&self, name: &str, wanted: ArgObject, value: ArgValue) -> Result<Slot> {
        match (wanted, value) {
            (ArgObject::DeviceQueue, ArgValue::Queue(queue)) if queue.mode.on_device.is_some() => {
                self.program.context.check_owns(&queue.context, "queue")?;
                Ok(Slot::Queue(Arc::downgrade(&queue)))
            }
            (ArgObject::DeviceQueue, _) => {
                bail!(InvalidDeviceQueue, "`{name}` needs a queue on the device")
            }
            (_, ArgValue::Memory(Some(pipe))) if pipe.pipe.is_some() => {
                self.memory_slot(&pipe, true)
            }
            _ => bail!(InvalidMemObject, "`{name}` needs a pipe"),
        }
    }

    fn memory_slot(&self, object: &Arc<Mem>, writable: bool) -> Result<Slot> {
        self.program.context.check_owns(&object.context, "memory object")?;
        let written = writable && !object.flags.contains(MemFlags::READ_ONLY);
        Ok(Slot::Memory { object: Arc::downgrade(object), written })
    }

    /// Notes that the kernel follows pointers to what these addresses are in.
    pub fn reach_pointers(&self, way: Indirection, addresses: impl Iterator<Item = u64>) {
        let pointers = &mut self.arguments.lock().indirect_pointers;
        pointers.retain(|&(own, _)| own != way as u8);
        pointers.extend(addresses.map(|address| (way as u8, address)));
    }

    /// Notes whether the kernel may follow pointers to any memory of some kind.
    pub fn reach_all(&self, way: Indirection, is_allowed: bool) {
        let kinds = &mut self.arguments.lock().indirect_kinds;
        *kinds = *kinds & !(1 << way as u8) | u8::from(is_allowed) << way as u8;
    }

    /// The size of its sub-groups on `device`.
    pub fn sub_group_size(&self, device: &Device) -> Result<u32> {
        let required = self.instance(device)?.definition().required_sub_group_size;
        Ok(required.unwrap_or(device.info().target.sub_group_size))
    }

    /// Checks the shape of a launch on `queue`, and chooses the group size if none is given.
    pub fn range(
        &self,
        queue: &Queue,
        offset: Option<&[usize]>,
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Result<NdRange> {
        queue.context.check_owns(&self.program.context, "kernel")?;
        let instance = self.launchable_instance(queue)?;
        instance.range(&queue.device, offset, global, local)
    }

    /// Makes the command that runs the kernel with its present arguments over a
    /// [`range`](Kernel::range).
    pub fn launch(&self, queue: &Queue, range: NdRange) -> Result<Command> {
        self.work(queue, range).map(Command::of)
    }

    pub(crate) fn work(&self, queue: &Queue, range: NdRange) -> Result<Work> {
        let instance = self.launchable_instance(queue)?;
        let state = self.arguments.lock();
        let parameters = &instance.definition().args;
        let mut arguments = Vec::with_capacity(parameters.len());
        for (index, parameter) in parameters.iter().enumerate() {
            arguments.push(match parameter.embedded {
                None => self.argument(&state.slots[index], parameter, queue)?,
                Some(place) => self.embedded_argument(&arguments, place),
            });
        }
        let indirect = self.indirect(&state);
        let shared_memory = queue.device.info().is_checked.then(|| {
            let is_given =
                arguments.iter().any(|argument| matches!(argument, Argument::Shared(..)));
            Box::new(queue.context.shared.snapshot(is_given || indirect.is_some()))
        });
        let range = match shared_memory.is_some() || range.items() == 0 {
            true => range,
            false => instance.code.regroup(range, queue.device.compute_units),
        };
        instance.check_local_memory(&queue.device, state.local_sizes())?;
        if range.items() == 0 {
            return Ok(Work::Nothing);
        }
        let kernel = instance.code.clone();
        let mut launch =
            Launch { kernel, range, arguments, indirect, shared_memory, lineage: None };
        if instance.usage().enqueues {
            launch.lineage = Some(Offspring::of(&launch, instance, queue, state.queues()));
        }
        instance.code.foresee(&launch);
        Ok(Work::Launch(launch))
    }

    /// What a launch on `queue` passes for `parameter`.
    fn argument(&self, slot: &Slot, parameter: &KernelArg, queue: &Queue) -> Result<Argument> {
        let KernelArg { name, is_const, .. } = parameter;
        Ok(match *slot {
            Slot::Unset => bail!(InvalidKernelArgs, "argument `{name}` is not set"),
            Slot::Bits(bits) => Argument::Bits(bits),
            Slot::Bytes(ref bytes) => Argument::Bytes(bytes.clone()),
            Slot::Local(bytes) => Argument::Local(bytes),
            Slot::Memory { ref object, written } => {
                let gone = || error!(InvalidKernelArgs, "the object in `{name}` was released");
                let object = object.upgrade().ok_or_else(gone)?;
                object.check_unmapped(&(0..object.size), written && !is_const, || {
                    format!("`{}` is launched while `{name}` is mapped", self.definition().name)
                });
                Argument::Memory { address: object.host_address(), object, written }
            }
            Slot::Queue(ref queue) => {
                ensure!(
                    queue.strong_count() > 0,
                    InvalidKernelArgs,
                    "the queue in `{name}` was released"
                );
                Argument::Bits(queue.as_ptr().addr() as u64)
            }
            Slot::Shared(address) => {
                let argument = self.pointer_argument(address);
                let is_unknown = matches!(argument, Argument::Shared(_, None));
                let reachable = !is_unknown || queue.device.info().system_svm;
                ensure!(reachable, InvalidOperation, "the device cannot reach `{name}`");
                argument
            }
            Slot::Address(address) => self.pointer_argument(address),
        })
    }

    fn pointer_argument(&self, address: u64) -> Argument {
        match address {
            0 => Argument::Bits(0),
            _ => Argument::Shared(address, self.program.context.pointee(address)),
        }
    }

    fn embedded_argument(
        &self,
        earlier: &[Argument],
        Embedded { arg, offset }: Embedded,
    ) -> Argument {
        let Argument::Bytes(outer) = &earlier[arg] else {
            unreachable!("the verifier has checked it")
        };
        self.pointer_argument(scalar_bits(&outer.bytes()[offset as usize..][..8]))
    }

    fn indirect(&self, state: &Arguments) -> Option<Box<Indirect>> {
        let Arguments { indirect_pointers: pointers, indirect_kinds: kinds, .. } = state;
        let context = &self.program.context;
        (*kinds != 0 || !pointers.is_empty()).then(|| {
            Box::new(Indirect {
                named: pointers
                    .iter()
                    .filter_map(|&(_, address)| context.pointee(address))
                    .collect(),
                _all: (*kinds != 0).then(|| context.shared.lease_all()),
            })
        })
    }

    fn instance(&self, device: &Device) -> Result<&Instance> {
        let instance =
            device.position_in(&self.program.devices).and_then(|n| self.instances[n].as_ref());
        instance.ok_or_else(|| error!(InvalidDevice, "the kernel was not built for the device"))
    }

    fn launchable_instance(&self, queue: &Queue) -> Result<&Instance> {
        let instance = self.instance(&queue.device);
        instance.map_err(|error| error.with_code(crate::Code::InvalidProgramExecutable))
    }
}
