//! `cruller doctor`: looks at each thing that Cruller depends on, and says how to mend it.

use crate::{Error, cache, implementation, install, show};
use cruller_cpu::cache::Cache;
use cruller_llvm::Llvm;
use cruller_test::Platform;
use cruller_test::opencl::{self, Device, Range, Session};
use opencl_sys::{CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU};
use std::path::Path;
use std::process::ExitCode;

enum Finding {
    Good(String),
    /// Programs work, but not as well as they could.
    Advice(String),
    Broken(String),
}

fn library() -> Finding {
    let load = || {
        let path = install::library()?;
        Platform::from_library(&path, None)?;
        Ok::<_, Error>(path.display().to_string())
    };
    load().map_or_else(|error| Finding::Broken(error.to_string()), Finding::Good)
}

fn registration() -> Finding {
    match Platform::installed("Cruller") {
        Ok(_) => Finding::Good("the system's ICD loader finds Cruller".into()),
        Err(error @ opencl::Error::Load(_)) => Finding::Broken(format!(
            "{error}\nInstall an ICD loader: Debian's ocl-icd-libopencl1, or Fedora's ocl-icd."
        )),
        Err(_) => {
            let mut text = String::from(
                "the system's ICD loader does not find Cruller\n\
                 Run `sudo cruller install`, or start programs with `cruller run -- PROGRAM`.",
            );
            if let Some(vendors) = std::env::var_os("OCL_ICD_VENDORS") {
                text += &format!("\nOCL_ICD_VENDORS limits the loader to {}.", vendors.display());
            }
            Finding::Broken(text)
        }
    }
}

fn llvm() -> Finding {
    match Llvm::get() {
        Ok(llvm) => {
            let [major, minor, patch] = llvm.release();
            let whose = if llvm.is_bundled() { "Cruller's own" } else { "this machine's" };
            let text = format!(
                "the optimiser is {whose} LLVM {major}.{minor}.{patch}, {}",
                llvm.path().display()
            );
            let targets = cruller_cpu::compile::host::targets();
            if llvm.miscompiles_avx512() && targets.llvm != targets.llvm_without_avx512 {
                return Finding::Advice(format!(
                    "{text}\nThis release has a fault with AVX-512, so kernels use AVX2. Install another, or a package of Cruller."
                ));
            }
            Finding::Good(text)
        }
        Err(error) => Finding::Advice(format!(
            "the optimiser is Cranelift: {error}\nKernels run about twice as fast with LLVM, and a GPU needs it."
        )),
    }
}

fn kernel_cache() -> Finding {
    let Some(cache) = Cache::get() else {
        return Finding::Advice("it is off, so every process optimises its kernels anew".into());
    };
    let folder = cache.directory();
    if let Err(error) = cache.check_private()
        && folder.exists()
    {
        return Finding::Advice(format!(
            "{} is not used: {error}\nRun `chmod go-w` on it, or set CRULLER_CACHE to a folder of \
             your own.",
            folder.display()
        ));
    }
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Finding::Good(cache::describe(cache)),
        Err(error) => Finding::Advice(format!(
            "cannot write to {}: {error}\nSet CRULLER_CACHE to a folder that you can write to.",
            folder.display()
        )),
    }
}

fn gpu(devices: &[Device]) -> Finding {
    const HAS_TIME_LIMIT: u32 = 0x4005;
    let mut gpus = devices
        .iter()
        .filter(|device| device.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0)
        .peekable();
    if gpus.peek().is_some() {
        match gpus.find(|gpu| gpu.number(HAS_TIME_LIMIT) != 0) {
            None => Finding::Good("found".into()),
            Some(gpu) => Finding::Advice(format!(
                "{} drives a display, so its driver ends any kernel after a few seconds\n\
                 That ends all work on it in the process. Split long launches, or use another card.",
                gpu.name()
            )),
        }
    } else if ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"]
        .iter()
        .any(|path| Path::new(path).exists())
    {
        Finding::Advice(
            "there is an NVIDIA driver, but no device came of it\n\
             Check `nvidia-smi`, and that libcuda.so.1 and LLVM are installed. CRULLER_LOG=info gives the reason."
                .into(),
        )
    } else {
        Finding::Good("there is no NVIDIA driver, so only the CPU is used".into())
    }
}

fn squares_are_right(device: Device) -> Result<bool, opencl::Error> {
    const SOURCE: &[u8] =
        b"kernel void square(global uchar *x) { size_t i = get_global_id(0); x[i] *= x[i]; }";
    let session = Session::new(device)?;
    let kernel = session.build_source(SOURCE, "")?.kernel("square")?;
    let numbers: Vec<u8> = (0..16).collect();
    let buffer = session.buffer(&numbers)?;
    kernel.set_memory(0, &buffer)?;
    session.launch(&kernel, &Range::line(numbers.len()))?;
    Ok(session.read(&buffer)?.into_iter().eq(numbers.iter().map(|x| x * x)))
}

fn trial(device: Device) -> Finding {
    let name = device.name();
    match squares_are_right(device) {
        Ok(true) => Finding::Good(format!("a kernel runs on {name}")),
        Ok(false) => Finding::Broken(format!("a kernel gives wrong results on {name}")),
        Err(error) => {
            Finding::Broken(format!("{name}: {error}\nCRULLER_LOG=info gives the reason."))
        }
    }
}

pub fn run() -> Result<ExitCode, Error> {
    let devices = implementation::own()?.devices()?;
    let fixed = [
        ("library", library()),
        ("loader", registration()),
        ("LLVM", llvm()),
        ("cache", kernel_cache()),
        ("GPU", gpu(&devices)),
    ];
    let mut status = ExitCode::SUCCESS;
    for (subject, finding) in fixed.into_iter().chain(devices.iter().map(|&d| ("device", trial(d))))
    {
        let (label, text) = match finding {
            Finding::Good(text) => ("ok", text),
            Finding::Advice(text) => ("note", text),
            Finding::Broken(text) => {
                status = ExitCode::FAILURE;
                ("FAIL", text)
            }
        };
        show(&format!("{label:5}{subject:9}{}\n", text.replace('\n', &format!("\n{:14}", ""))));
    }
    Ok(status)
}
