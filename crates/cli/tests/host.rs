//! Tests the commands that start a program, with this very executable as the program.

use opencl_sys::*;
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

const SOURCE: &std::ffi::CStr = c"kernel void twice(global const int *in, global int *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}
typedef struct { global int *data; } link;
kernel void follow(global link *links, global int *data, int index) {
    link made = {data};
    links[1] = made;
    links[0].data[index] = data[-1];
}
kernel void poke(ulong address) {
    *(global int *)address = 1;
}";

/// Calls an entry point of Cruller's.
macro_rules! cl {
    ($name:ident($($argument:expr),*)) => { table().$name.unwrap()($($argument),*) };
}

fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    // SAFETY: There is room for one platform.
    unsafe { cruller::clIcdGetPlatformIDsKHR(1, &mut platform, null_mut()) };
    platform
}

fn table() -> &'static cl_icd::_cl_icd_dispatch {
    // SAFETY: A platform begins with a pointer to its dispatch table.
    unsafe { *platform().cast() }
}

/// A context, a queue, and the kernel with this name.
fn set_up(name: &std::ffi::CStr) -> (cl_context, cl_command_queue, cl_kernel) {
    let mut device = null_mut();
    // SAFETY: Each call gets live handles and memory of the size that it is told.
    unsafe {
        cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()));
        let context = cl!(clCreateContext(null(), 1, &device, None, null_mut(), null_mut()));
        let queue = cl!(clCreateCommandQueue(context, device, 0, null_mut()));
        let program =
            cl!(clCreateProgramWithSource(context, 1, &mut SOURCE.as_ptr(), null(), null_mut()));
        cl!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        (context, queue, cl!(clCreateKernel(program, name.as_ptr(), null_mut())))
    }
}

/// Passes a pointer to the element `start` of four in shared memory, and stores at `index` through
/// a pointer to the first that lies in memory.
fn share(start: usize, index: i32) {
    let (context, queue, kernel) = set_up(c"follow");
    let flags = CL_MEM_SVM_FINE_GRAIN_BUFFER;
    // SAFETY: The host stays within its allocations, and the checker keeps the kernel in them.
    unsafe {
        let data = cl!(clSVMAlloc(context, flags, 16, 0)).cast::<i32>();
        let links = cl!(clSVMAlloc(context, flags, 16, 0)).cast::<*mut i32>();
        (*data, *links) = (7, data);
        cl!(clSetKernelArgSVMPointer(kernel, 0, links.cast()));
        cl!(clSetKernelArgSVMPointer(kernel, 1, data.add(start).cast()));
        cl!(clSetKernelArg(kernel, 2, 4, (&raw const index).cast()));
        cl!(clEnqueueTask(queue, kernel, 0, null(), null_mut()));
        cl!(clFinish(queue));
        println!("last: {}, pointer kept: {}", *data.add(3), *links.add(1) == data.add(start));
    }
}

/// Doubles four numbers, and makes the named mistake on the way.
fn double(mistake: &str) {
    let mut numbers = [1, 2, 3, 4];
    let size = size_of_val(&numbers);
    let data = numbers.as_mut_ptr().cast();
    let (context, queue, kernel) = set_up(c"twice");
    // SAFETY: Each call gets live handles and memory of the size that it is told. The mistakes
    // are ones that Cruller refuses or that stay within its buffers.
    unsafe {
        let flags = if mistake == "read-only" { CL_MEM_READ_ONLY } else { CL_MEM_READ_WRITE };
        let buffers =
            [(); 2].map(|()| cl!(clCreateBuffer(context, flags, size, null_mut(), null_mut())));
        for (index, buffer) in (0..).zip(&buffers) {
            cl!(clSetKernelArg(
                kernel,
                index,
                size_of::<cl_mem>(),
                std::ptr::from_ref(buffer).cast()
            ));
        }
        let [input, output] = buffers;
        let written = if mistake == "short-write" { size - 4 } else { size };
        cl!(clEnqueueWriteBuffer(queue, input, 1, 0, written, data, 0, null(), null_mut()));
        let part = cl_buffer_region { origin: 0, size: 4 };
        let kind = CL_BUFFER_CREATE_TYPE_REGION;
        let part = (&raw const part).cast();
        let part = cl!(clCreateSubBuffer(output, 0, kind, part, null_mut()));
        let mapping = match mistake {
            "mapped" => Some((output, CL_MAP_READ)),
            "mapped-part" => Some((part, CL_MAP_WRITE)),
            _ => None,
        };
        if let Some((buffer, flags)) = mapping {
            cl!(clEnqueueMapBuffer(
                queue,
                buffer,
                1,
                flags,
                0,
                4,
                0,
                null(),
                null_mut(),
                null_mut()
            ));
        }
        cl!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &4, null(), 0, null(), null_mut()));
        let offset = if mistake == "long-read" { 4 } else { 0 };
        cl!(clEnqueueReadBuffer(queue, output, 1, offset, size, data, 0, null(), null_mut()));
    }
    println!("{numbers:?}");
}

/// Sets a handler for faults, which ends the process with the status 42, and then makes one.
fn fault(place: &str) {
    extern "C" fn handle(_: libc::c_int) {
        // SAFETY: Handlers may call it.
        unsafe { libc::_exit(42) }
    }
    let handler = handle as extern "C" fn(_) as usize;
    let (_, queue, kernel) = set_up(c"poke");
    let mut word = 0;
    // SAFETY: The handles are live. A write to the first page faults, which is the purpose.
    unsafe {
        let poke = |address: usize| {
            cl!(clSetKernelArg(kernel, 0, 8, (&raw const address).cast()));
            cl!(clEnqueueTask(queue, kernel, 0, null(), null_mut()));
            cl!(clFinish(queue));
        };
        let valid = (&raw mut word).expose_provenance();
        poke(valid);
        libc::signal(libc::SIGSEGV, handler);
        poke(valid);
        assert_eq!(libc::signal(libc::SIGSEGV, handler), handler, "the host's handler is back");
        // After so many launches, Cruller's handler stays.
        let launches = if place.starts_with("late") { 1500 } else { 0 };
        (0..launches).for_each(|_| poke(valid));
        if place.ends_with("kernel") {
            poke(16);
        }
        std::ptr::without_provenance_mut::<u32>(16).write_volatile(1);
    }
}

/// Gives the output.
#[track_caller]
fn expect(folder: &Path, arguments: &[&str], status: i32, fragment: &str) -> String {
    let mut command = Command::new(folder.join("cruller"));
    let output =
        command.current_dir(folder).env("CRULLER_CACHE", "off").args(arguments).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.code() == Some(status) && text.contains(fragment),
        "{arguments:?}:\n{text}"
    );
    text
}

fn main() {
    if let [_, flag, mistake] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--host"
    {
        return match mistake.as_str() {
            "shared" => share(1, 3),
            "before-shared" => share(0, 3),
            "past-shared" => share(1, 4),
            "kernel" | "late-kernel" | "host" | "late-host" => fault(mistake),
            _ => double(mistake),
        };
    }
    let this = std::env::current_exe().unwrap();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path();
    let host = this.to_str().unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_cruller"), folder.join("cruller")).unwrap();
    expect(folder, &["run", "--", "true"], 2, "other programs need libcruller.so");
    std::fs::copy(env!("CARGO_BIN_EXE_cruller-opencl"), folder.join("cruller-opencl")).unwrap();
    expect(folder, &["run", "--", host, "--host", "none"], 0, "[2, 4, 6, 8]");
    std::fs::copy(this.with_file_name("libcruller.so"), folder.join("libcruller.so")).unwrap();
    expect(
        folder,
        &["run", "--", "sh", "-c", "echo $OCL_ICD_VENDORS; exit 7"],
        7,
        "/libcruller.so",
    );

    expect(folder, &["check", "--", host, "--host", "none"], 0, "[2, 4, 6, 8]");
    expect(folder, &["check", "--", host, "--host", "shared"], 0, "last: 7, pointer kept: true");
    for (mistake, report) in [
        ("before-shared", "read of 4 bytes at offset -4 of `data` (global, 16 bytes)"),
        ("past-shared", "write of 4 bytes at offset 16 of an SVM or USM allocation (16 bytes)"),
        ("mapped-part", "API misuse: `twice` is launched while `out` is mapped"),
        ("mapped-part", "API misuse: a transfer reads mapped memory"),
        ("read-only", "to read-only memory at offset 0 of `out`"),
        ("read-only", "<source>:2:"),
        ("short-write", "uninitialised value is stored to global memory, from offset 12 of `in`"),
        ("mapped", "API misuse: `twice` is launched while `out` is mapped"),
        ("long-read", "API misuse: clEnqueueReadBuffer returns"),
    ] {
        expect(folder, &["check", "--", host, "--host", mistake], 1, report);
    }

    for place in ["kernel", "late-kernel"] {
        let report = "kernel `poke` crashed on a bad memory access\n  at <source>:11:";
        expect(folder, &["run", "--", host, "--host", place], 42, report);
    }
    for place in ["host", "late-host"] {
        assert_eq!(expect(folder, &["run", "--", host, "--host", place], 42, ""), "");
    }
    if Command::new("gdb").arg("--version").output().is_ok() {
        let commands = ["-x", "break twice if global_id[0] == 2", "-x", "run", "-x", "print in[2]"];
        let arguments = [&["debug", "--batch"][..], &commands, &["--", host, "--host", "none"]];
        let line = "2\t    out[get_global_id(0)] = 2 * in[get_global_id(0)];\n$1 = 3\n";
        expect(folder, &arguments.concat(), 0, line);
    } else {
        cruller_skip::missing_software("gdb");
    }

    expect(folder, &["profile", "--trace=t.json", "--", host, "--host", "none"], 0, "write (16 B)");
    let trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("t.json")).unwrap()).unwrap();
    let mut events = trace["traceEvents"].as_array().unwrap().iter();
    assert!(events.any(|event| event["cat"] == "kernel" && event["name"] == "twice"));

    let fill = ["cache", "fill", "--", host, "--host", "none"];
    expect(folder, &fill, 2, "the kernel cache is off");
    let with_cache = ["run", "--", "env", "CRULLER_CACHE=cache", "CRULLER_LOG=info"];
    expect(folder, &[&with_cache[..], &["./cruller"], &fill].concat(), 0, "1 entries");
    expect(folder, &[&with_cache[..], &fill[3..]].concat(), 0, "loaded `twice` from the cache");

    expect(folder, &["install", "--vendors=vendors"], 0, "registered");
    expect(folder, &["devices", "--icd", "vendors/cruller.icd"], 0, "Cruller");
    expect(folder, &["uninstall", "--vendors=vendors"], 0, "removed");
    assert!(!folder.join("vendors/cruller.icd").exists());
}
