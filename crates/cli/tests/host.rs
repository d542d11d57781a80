//! Tests the commands that start a program, with this very executable as the program.

use opencl_sys::*;
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

const SOURCE: &std::ffi::CStr = c"kernel void twice(global const int *in, global int *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}";

/// Doubles four numbers, and makes the named mistake on the way.
fn be_a_host(mistake: &str) {
    let mut numbers = [1, 2, 3, 4];
    let (size, data) = (size_of_val(&numbers), numbers.as_mut_ptr().cast());
    let (mut platform, mut device) = (null_mut(), null_mut());
    // SAFETY: Each call gets live handles and memory of the size that it is told. The mistakes
    // are ones that Cruller refuses or that stay within its buffers.
    unsafe {
        cruller::clIcdGetPlatformIDsKHR(1, &mut platform, null_mut());
        let table: &cl_icd::_cl_icd_dispatch = *platform.cast();
        macro_rules! cl {
            ($name:ident($($argument:expr),*)) => { table.$name.unwrap()($($argument),*) };
        }
        cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()));
        let context = cl!(clCreateContext(null(), 1, &device, None, null_mut(), null_mut()));
        let queue = cl!(clCreateCommandQueue(context, device, 0, null_mut()));
        let program =
            cl!(clCreateProgramWithSource(context, 1, &mut SOURCE.as_ptr(), null(), null_mut()));
        cl!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        let kernel = cl!(clCreateKernel(program, c"twice".as_ptr(), null_mut()));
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
        if mistake == "mapped" {
            let (flags, none) = (CL_MAP_READ, null_mut());
            cl!(clEnqueueMapBuffer(queue, output, 1, flags, 0, size, 0, null(), none, null_mut()));
        }
        cl!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &4, null(), 0, null(), null_mut()));
        let offset = if mistake == "long-read" { 4 } else { 0 };
        cl!(clEnqueueReadBuffer(queue, output, 1, offset, size, data, 0, null(), null_mut()));
    }
    println!("{numbers:?}");
}

#[track_caller]
fn expect(folder: &Path, arguments: &[&str], status: i32, fragment: &str) {
    let mut command = Command::new(folder.join("cruller"));
    let output =
        command.current_dir(folder).env("CRULLER_CACHE", "off").args(arguments).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.code() == Some(status) && text.contains(fragment),
        "{arguments:?}:\n{text}"
    );
}

fn main() {
    if let [_, flag, mistake] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--host"
    {
        return be_a_host(mistake);
    }
    let this = std::env::current_exe().unwrap();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (folder, host) = (folder.path(), this.to_str().unwrap());
    std::fs::copy(env!("CARGO_BIN_EXE_cruller"), folder.join("cruller")).unwrap();
    expect(folder, &["run", "--", "true"], 2, "other programs need libcruller.so");
    std::fs::copy(this.with_file_name("libcruller.so"), folder.join("libcruller.so")).unwrap();
    expect(
        folder,
        &["run", "--", "sh", "-c", "echo $OCL_ICD_VENDORS; exit 7"],
        7,
        "/libcruller.so",
    );

    expect(folder, &["check", "--", host, "--host", "none"], 0, "[2, 4, 6, 8]");
    for (mistake, report) in [
        ("read-only", "to read-only memory at offset 0 of `out`"),
        ("read-only", "<source>:2:"),
        ("short-write", "uninitialised value is stored to global memory, from offset 12 of `in`"),
        ("mapped", "API misuse: `twice` is launched while `out` is mapped"),
        ("long-read", "API misuse: clEnqueueReadBuffer returns"),
    ] {
        expect(folder, &["check", "--", host, "--host", mistake], 1, report);
    }

    expect(folder, &["profile", "--trace=t.json", "--", host, "--host", "none"], 0, "write (16 B)");
    let trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("t.json")).unwrap()).unwrap();
    let mut events = trace["traceEvents"].as_array().unwrap().iter();
    assert!(events.any(|event| event["cat"] == "kernel" && event["name"] == "twice"));

    expect(folder, &["install", "--vendors=vendors"], 0, "registered");
    let entry = std::fs::read_to_string(folder.join("vendors/cruller.icd")).unwrap();
    expect(folder, &["devices", "--icd", entry.trim_end()], 0, "Cruller");
    expect(folder, &["uninstall", "--vendors=vendors"], 0, "removed");
    assert!(!folder.join("vendors/cruller.icd").exists());
}
