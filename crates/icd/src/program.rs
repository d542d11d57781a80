//! Programs. Builds are over when their call returns, whether or not there is a callback.

use crate::entry::{produce, refuse};
use crate::ffi::{Unsized, words};
use crate::prelude::*;
use cruller_runtime::callback;
use cruller_runtime::{BinaryKind, BuildStatus, Origin};

type Notify = extern "C" fn(Handle<Program>, UserData);

pub extern "C" fn clCreateProgramWithSource<'n>(
    context: Handle<Context>,
    count: Count<'n>,
    strings: Array<'n, Unsized<'n>>,
    lengths: Array<'n, usize>,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithSource", status, || {
        let context = context.get()?;
        let mut source = Vec::new();
        for (index, string) in strings.filled_list(count)?.iter().enumerate() {
            // SAFETY: A string has its length, or ends with a NUL if that is 0 or not given.
            let text = unsafe {
                match lengths.slice(count).map_or(0, |lengths| lengths[index]) {
                    0 => string.c_string(),
                    length => string.bytes(length),
                }
            };
            let text = text.ok_or_else(|| error!(InvalidValue, "string {index} is null"))?;
            source.try_reserve(text.len()).map_err(cruller_runtime::Error::no_room)?;
            // Applications often count the terminator in the length.
            source.extend(
                &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)],
            );
        }
        Ok(Program::from_source(&context, source))
    })
}

pub extern "C" fn clCreateProgramWithBinary<'n>(
    context: Handle<Context>,
    count: Count<'n>,
    devices: Array<'n, Handle<Device>>,
    lengths: Array<'n, usize>,
    binaries: Array<'n, Unsized<'n>>,
    statuses: OutArray<'n, cl_int>,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithBinary", status, || {
        let context = context.get()?;
        let devices = devices.objects(count, Code::InvalidValue)?;
        let pairs = binaries.filled_list(count)?.iter().zip(lengths.filled_list(count)?);
        // SAFETY: Each binary has its length.
        let binaries = pairs.map(|(binary, &length)| unsafe { binary.bytes(length) });
        let binaries: Vec<_> = binaries.map(Option::unwrap_or_default).collect();
        let mut codes = Vec::new();
        let program = Program::from_binaries(&context, &devices, &binaries, |_, code| {
            codes.push(code.map_or(CL_SUCCESS, |code| code as cl_int));
        });
        statuses.write(count, &codes);
        program
    })
}

pub extern "C" fn clCreateProgramWithIL<'n>(
    context: Handle<Context>,
    module: Array<'n, u8>,
    length: Size<'n>,
    status: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithIL", status, || {
        Program::from_spirv(&*context.get()?, module.slice(length).unwrap_or_default())
    })
}

pub extern "C" fn clSetProgramSpecializationConstant<'n>(
    program: Handle<Program>,
    id: cl_uint,
    size: Size<'n>,
    value: Array<'n, u8>,
) -> cl_int {
    entry("clSetProgramSpecializationConstant", || {
        // No constant is so large, so the length still shows the mistake.
        program.get()?.specialise(id, value.slice(size.at_most(16)).unwrap_or_default())
    })
}

pub extern "C" fn clRetainProgram(program: Handle<Program>) -> cl_int {
    entry("clRetainProgram", || program.retain())
}

pub extern "C" fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    entry("clReleaseProgram", || program.release())
}

/// Runs a build step, and calls back if it got as far as building.
fn run_step(
    program: Handle<Program>,
    notify: Option<Notify>,
    user_data: UserData,
    step: impl FnOnce(&Program) -> Result<()>,
) -> Result<()> {
    let object = program.owned()?;
    user_data.check(notify.is_some())?;
    let outcome = step(&object);
    let failures = [Code::BuildProgramFailure, Code::CompileProgramFailure];
    if let Some(notify) =
        notify.filter(|_| outcome.as_ref().err().is_none_or(|e| failures.contains(&e.code)))
    {
        callback::call(move || notify(Handle::of(&object), user_data));
    }
    outcome
}

pub extern "C" fn clBuildProgram<'n>(
    program: Handle<Program>,
    count: Count<'n>,
    devices: Array<'n, Handle<Device>>,
    options: Text,
    notify: Option<Notify>,
    user_data: UserData,
) -> cl_int {
    entry("clBuildProgram", || {
        run_step(program, notify, user_data, |program| {
            program.build(
                &devices.objects(count, Code::InvalidValue)?,
                &options.text().unwrap_or_default(),
            )
        })
    })
}

pub extern "C" fn clCompileProgram<'n, 'h>(
    program: Handle<Program>,
    count: Count<'n>,
    devices: Array<'n, Handle<Device>>,
    options: Text,
    header_count: Count<'h>,
    headers: Array<'h, Handle<Program>>,
    header_names: Array<'h, Text<'h>>,
    notify: Option<Notify>,
    user_data: UserData,
) -> cl_int {
    entry("clCompileProgram", || {
        run_step(program, notify, user_data, |program| {
            let names = header_names.list(header_count, Code::InvalidValue)?;
            let headers = headers.objects(header_count, Code::InvalidValue)?;
            let headers = names.iter().zip(&headers).map(|(name, header)| {
                program.context.check_owns(&header.context, "header")?;
                match (name.text(), &header.origin) {
                    (Some(name), Origin::Source(source)) => Ok((name, source.clone())),
                    (None, _) => bail!(InvalidValue, "a header's name is null"),
                    (Some(name), _) => bail!(InvalidOperation, "header `{name}` has no source"),
                }
            });
            let headers = headers.collect::<Result<Vec<_>>>()?;
            program.compile(
                &devices.objects(count, Code::InvalidValue)?,
                &options.text().unwrap_or_default(),
                &headers,
            )
        })
    })
}

pub extern "C" fn clLinkProgram<'n, 'p>(
    context: Handle<Context>,
    count: Count<'n>,
    devices: Array<'n, Handle<Device>>,
    options: Text,
    part_count: Count<'p>,
    parts: Array<'p, Handle<Program>>,
    notify: Option<Notify>,
    user_data: UserData,
    status: Out<cl_int>,
) -> Handle<Program> {
    const NAME: &str = "clLinkProgram";
    let linked = produce(NAME, status, || {
        let context = context.get()?;
        let devices = devices.objects(count, Code::InvalidValue)?;
        user_data.check(notify.is_some())?;
        let parts = parts.objects(part_count, Code::InvalidValue)?;
        Program::link(&context, &devices, &options.text().unwrap_or_default(), &parts).map(Some)
    });
    let Some((program, outcome)) = linked else { return Handle::default() };
    // A failed link still gives a program, for the sake of its log.
    if let Err(error) = outcome {
        status.set(refuse(NAME, &error));
    }
    let handle = Handle::give(program.clone());
    if let Some(notify) = notify {
        callback::call(move || notify(Handle::of(&program), user_data));
    }
    handle
}

pub extern "C" fn clGetProgramInfo<'v>(
    program: Handle<Program>,
    query: cl_program_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetProgramInfo", || {
        let program = program.get()?;
        let answer = Answer(room, value, size);
        match (query, &program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => answer.references(&program),
            (CL_PROGRAM_CONTEXT, _) => answer.object(&program.context),
            (CL_PROGRAM_NUM_DEVICES, _) => answer.uint(program.devices.len() as u32),
            (CL_PROGRAM_DEVICES, _) => answer.objects(&program.devices),
            (CL_PROGRAM_SOURCE, Origin::Source(source)) => answer.text(source),
            (CL_PROGRAM_SOURCE, _) => answer.text(""),
            (CL_PROGRAM_IL, Origin::Spirv(module)) => answer.list(module),
            (CL_PROGRAM_IL, _) => answer.reserve(0),
            (CL_PROGRAM_BINARY_SIZES, _) => {
                let mut sizes = vec![0; program.devices.len()];
                for_each_binary(&program, |index, binary| sizes[index] = binary.len())?;
                answer.list(&sizes)
            }
            (CL_PROGRAM_BINARIES, _) => {
                let bytes = program.devices.len() * size_of::<*mut u8>();
                answer.reserve(bytes)?;
                let places = value.as_input().slice(room.at_most(bytes)).unwrap_or_default();
                for_each_binary(&program, |index, binary| {
                    if let Some(address @ 1..) = words(places).nth(index) {
                        let place = std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
                        // SAFETY: Each place has the room that `CL_PROGRAM_BINARY_SIZES` asked for.
                        unsafe { place.copy_from(binary.as_ptr(), binary.len()) };
                    }
                })
            }
            (CL_PROGRAM_NUM_KERNELS, _) => answer.wide(kernel_names(&program)?.len() as u64),
            (CL_PROGRAM_KERNEL_NAMES, _) => answer.text(kernel_names(&program)?.join(";")),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
                program.executable().and_then(|_| answer.flag(false))
            }
            _ => unknown(query),
        }
    })
}

pub fn kernel_names(program: &Program) -> Result<Vec<String>> {
    let executable = program.executable()?;
    let kernels = executable.module().kernels.iter().filter(|kernel| kernel.handle.is_none());
    Ok(kernels.map(|kernel| kernel.name.clone()).collect())
}

/// Calls `visit` with the index of each device that has a binary, and the binary.
fn for_each_binary(program: &Program, mut visit: impl FnMut(usize, &[u8])) -> Result<()> {
    for (index, device) in program.devices.iter().enumerate() {
        if let Some(product) = program.build_info(device)?.product {
            visit(index, product.binary(device.info()));
        }
    }
    Ok(())
}

pub extern "C" fn clGetProgramBuildInfo<'v>(
    program: Handle<Program>,
    device: Handle<Device>,
    query: cl_program_build_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetProgramBuildInfo", || {
        let build = program.get()?.build_info(&*device.get()?)?;
        let answer = Answer(room, value, size);
        match query {
            CL_PROGRAM_BUILD_STATUS => answer.int(match build.status {
                BuildStatus::None => CL_BUILD_NONE,
                BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
                BuildStatus::Failed => CL_BUILD_ERROR,
                BuildStatus::Succeeded => CL_BUILD_SUCCESS,
            }),
            CL_PROGRAM_BUILD_OPTIONS => answer.text(build.options),
            CL_PROGRAM_BUILD_LOG => answer.text(build.log),
            CL_PROGRAM_BINARY_TYPE => {
                answer.uint(match build.product.map(|product| product.kind()) {
                    None => CL_PROGRAM_BINARY_TYPE_NONE,
                    Some(BinaryKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                    Some(BinaryKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                    Some(BinaryKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                })
            }
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                let variables =
                    build.product.iter().flat_map(|product| product.module().globals.values());
                let global =
                    variables.filter(|variable| variable.space == cruller_ir::Space::Global);
                answer.wide(global.map(|variable| variable.size).sum())
            }
            _ => unknown(query),
        }
    })
}
