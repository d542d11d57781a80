//! `cl_khr_command_buffer_mutable_dispatch`: changing recorded launches.

use crate::ffi::{Unsized, words};
use crate::kernel::{set_arg, set_exec_info};
use crate::prelude::*;
use cruller_runtime::ArgValue;
use cruller_runtime::recording::{CommandBuffer, Dispatch, Fields, Setting};

const DISPATCH_CONFIG: cl_uint = 0;

const COMMAND_QUEUE: cl_uint = 0x12A0;
const COMMAND_BUFFER: cl_uint = 0x12A1;
const PROPERTIES_ARRAY: cl_uint = 0x12A2;
const KERNEL: cl_uint = 0x12A3;
const DIMENSIONS: cl_uint = 0x12A4;
const GLOBAL_OFFSET: cl_uint = 0x12A5;
const GLOBAL_SIZE: cl_uint = 0x12A6;
const LOCAL_SIZE: cl_uint = 0x12A7;
const COMMAND_TYPE: cl_uint = 0x12AD;

/// `cl_mutable_dispatch_arg_khr`, and `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
struct Value<'n> {
    key: cl_uint,
    size: Size<'n>,
    bytes: Array<'n, u8>,
}

/// The former, for a pointer to shared virtual memory.
#[repr(C)]
struct SvmValue {
    index: cl_uint,
    _size: usize,
    pointer: HostPointer,
}

/// `cl_mutable_dispatch_config_khr`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Config<'a, 's, 'e, 'v> {
    command: Handle<Dispatch>,
    argument_count: Count<'a>,
    svm_count: Count<'s>,
    info_count: Count<'e>,
    dimensions: cl_uint,
    arguments: Array<'a, Value<'v>>,
    svm_arguments: Array<'s, SvmValue>,
    infos: Array<'e, Value<'v>>,
    /// The offset, the size and the group's size.
    range: [Unsized<'v>; 3],
}

impl<'a, 'e, 'v: 'a + 'e> Config<'a, '_, 'e, 'v> {
    fn apply(&self, setting: &mut Setting, updatable: Fields) -> Result<()> {
        let dimensions = setting.global.len();
        let is_same = [0, dimensions].contains(&(self.dimensions as usize));
        ensure!(is_same, InvalidOperation, "the launch has {dimensions} dimensions");
        let [offset, global, local] = self.range.map(|sizes| {
            // SAFETY: There is a size for each dimension of the launch.
            let bytes = unsafe { sizes.bytes(dimensions * size_of::<usize>()) };
            bytes.map(|bytes| words(bytes).map(|size| size as usize).collect::<Vec<_>>())
        });
        let mut wanted = Fields::empty();
        wanted.set(Fields::OFFSET, offset.is_some());
        wanted.set(Fields::GLOBAL_SIZE, global.is_some());
        wanted.set(Fields::LOCAL_SIZE, local.is_some());
        wanted.set(Fields::ARGUMENTS, self.argument_count.get() > 0 || self.svm_count.get() > 0);
        wanted.set(Fields::EXEC_INFO, self.info_count.get() > 0);
        ensure!(updatable.contains(wanted), InvalidOperation, "only {updatable:?} can be changed");

        let kernel = &setting.kernel;
        for &Value { key, size, bytes } in
            self.arguments.list(self.argument_count, Code::InvalidValue)?
        {
            set_arg(kernel, key, size, bytes)?;
        }
        for value in self.svm_arguments.list(self.svm_count, Code::InvalidValue)? {
            kernel.set_arg(value.index, ArgValue::Shared(value.pointer))?;
        }
        for &Value { key, size, bytes } in self.infos.list(self.info_count, Code::InvalidValue)? {
            set_exec_info(kernel, key, size, bytes)?;
        }
        setting.offset = offset.unwrap_or_else(|| setting.offset.clone());
        setting.global = global.unwrap_or_else(|| setting.global.clone());
        setting.local = local.or(setting.local.take());
        Ok(())
    }
}

pub extern "C" fn clUpdateMutableCommandsKHR<'n, 'a: 'n, 's: 'n, 'e: 'n, 'v: 'a + 'e>(
    buffer: Handle<CommandBuffer>,
    count: Count<'n>,
    kinds: Array<'n, cl_uint>,
    configs: Array<'n, In<'n, Config<'a, 's, 'e, 'v>>>,
) -> cl_int {
    entry("clUpdateMutableCommandsKHR", || {
        let buffer = buffer.get()?;
        buffer.check_updatable()?;
        let are_known =
            kinds.list(count, Code::InvalidValue)?.iter().all(|&kind| kind == DISPATCH_CONFIG);
        ensure!(are_known, InvalidValue, "a kind of change is unknown");
        let changes = configs.list(count, Code::InvalidValue)?.iter().map(|config| {
            let config = config.required("change")?;
            Ok((config.command.owned()?, move |setting: &mut Setting, fields| {
                config.apply(setting, fields)
            }))
        });
        buffer.update(changes.collect::<Result<_>>()?)
    })
}

pub extern "C" fn clGetMutableCommandInfoKHR<'v>(
    command: Handle<Dispatch>,
    query: cl_uint,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetMutableCommandInfoKHR", || {
        let dispatch = command.get()?;
        let buffer = dispatch
            .buffer
            .upgrade()
            .ok_or_else(|| error!(InvalidMutableCommand, "its buffer was released"))?;
        let answer = Answer(room, value, size);
        let Setting { offset, global, local, .. } = dispatch.setting();
        match query {
            COMMAND_QUEUE => answer.object(&buffer.queue),
            COMMAND_BUFFER => answer.object(&buffer),
            COMMAND_TYPE => answer.uint(CL_COMMAND_NDRANGE_KERNEL),
            PROPERTIES_ARRAY => answer.list(&dispatch.properties),
            KERNEL => answer.object(&dispatch.kernel),
            DIMENSIONS => answer.uint(global.len() as u32),
            GLOBAL_OFFSET => answer.list(&offset),
            GLOBAL_SIZE => answer.list(&global),
            LOCAL_SIZE => answer.list(&local.unwrap_or_else(|| vec![0; global.len()])),
            _ => unknown(query),
        }
    })
}
