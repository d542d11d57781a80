//! What programs find through the system's ocl-icd loader once Cruller is installed.
//!
//! The machine is made of the C files in `loader/`: a program and a vendor's platform. Its card is the stand-in.

use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

const HEADER: &str = "/usr/include/CL/cl_icd.h";

struct Machine(TempDir);

impl Machine {
    /// It has Cruller, perhaps a card, and perhaps a vendor's platform with so many GPUs.
    fn new(has_card: bool, vendor_gpus: Option<u32>) -> Option<Machine> {
        if !Path::new(HEADER).exists() {
            cruller_skip::missing_software("Debian's ocl-icd-opencl-dev");
            return None;
        }
        let machine = Machine(TempDir::new().unwrap());
        machine.compile("host.c", "host", ["-lOpenCL".to_owned()]);
        machine.register(&std::env::current_exe().unwrap().with_file_name("libcruller.so"));
        if let Some(gpus) = vendor_gpus {
            machine.compile(
                "vendor.c",
                "libvendor.so",
                ["-shared".to_owned(), format!("-DGPUS={gpus}")],
            );
            machine.register(&machine.0.path().join("libvendor.so"));
        }
        match has_card {
            true => crate::stand_in::build_driver(machine.0.path()),
            // A driver that lacks functions is passed over, and hides the real machine's.
            false => machine.compile(
                "vendor.c",
                "libcuda.so.1",
                ["-shared".to_owned(), "-DGPUS=0".to_owned()],
            ),
        }
        Some(machine)
    }

    fn compile(&self, source: &str, product: &str, options: impl IntoIterator<Item = String>) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/main/loader").join(source);
        let mut command = Command::new("cc");
        command.arg("-fPIC").arg(source).arg("-o").arg(self.0.path().join(product)).args(options);
        assert!(command.status().unwrap().success());
    }

    fn register(&self, library: &Path) {
        let entry = self.0.path().join(library.file_name().unwrap()).with_extension("icd");
        std::fs::write(entry, format!("{}\n", library.display())).unwrap();
    }

    /// The lines with which `host.c` answers.
    fn ask(&self, questions: &str, settings: &[(&str, &str)]) -> Vec<String> {
        let folder = self.0.path();
        let mut host = Command::new(folder.join("host"));
        host.env_clear().env("OCL_ICD_VENDORS", folder).env("LD_LIBRARY_PATH", folder);
        // It only has to be named, since nothing is built.
        host.env("CRULLER_LLVM", "libLLVM.so").envs(settings.iter().copied());
        let output = host.args(questions.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
    }
}

#[test]
fn programs_keep_their_gpu_and_its_driver() {
    let Some(machine) = Machine::new(true, Some(1)) else { return };
    assert_eq!(machine.ask("first all default", &[]), ["Vendor", "all: GPU", "default: GPU"]);
    // The first call names no platform, and the loader starts within it.
    assert_eq!(machine.ask("default first", &[]), ["default: GPU", "Vendor"]);
    assert_eq!(machine.ask("Cruller cpus", &[]), ["cpus: CPU"]);
    assert_eq!(machine.ask("Cruller gpus all", &[]), ["CUDA starts", "gpus: GPU", "all: GPU CPU"]);

    let unranked = machine.ask("first all default", &[("OCL_ICD_PLATFORM_SORT", "none")]);
    assert!(unranked.iter().any(|line| line.starts_with("all: GPU")), "{unranked:?}");
    assert_eq!(unranked.last().unwrap(), "default: GPU");
}

#[test]
fn a_card_comes_before_the_cpu_if_it_can_build() {
    for vendor_gpus in [None, Some(0)] {
        let Some(machine) = Machine::new(true, vendor_gpus) else { return };
        let ask = |settings| machine.ask("first all default", settings);
        assert_eq!(ask(&[]), ["Cruller", "CUDA starts", "all: GPU CPU", "default: GPU"]);
        assert_eq!(ask(&[("CRULLER_LLVM", "off")]), ["Cruller", "all: CPU", "default: CPU"]);
        assert_eq!(machine.ask("gpus", &[]), ["CUDA starts", "gpus: GPU"]);
    }
}

#[test]
fn without_a_gpu_programs_find_the_cpu() {
    for vendor_gpus in [None, Some(0)] {
        let Some(machine) = Machine::new(false, vendor_gpus) else { return };
        assert_eq!(machine.ask("first all default", &[]), ["Cruller", "all: CPU", "default: CPU"]);
    }
}

#[test]
fn devices_describe_their_hardware() {
    let Some(machine) = Machine::new(true, None) else { return };
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    let cpu = |settings| machine.ask("Cruller cpu", settings).remove(0);
    for (maker, id) in [("GenuineIntel", "8086"), ("AuthenticAMD", "1022")] {
        assert_eq!(cpu(&[]).starts_with(&format!("vendor {id},")), processors.contains(maker));
    }
    assert_eq!(cpu(&[]).ends_with("FMA 1"), is_x86_feature_detected!("fma"));
    assert!(cpu(&[("CRULLER_PROCESSOR", "sse2")]).ends_with("FMA 0"));
    assert_eq!(machine.ask("Cruller gpu", &[])[1], "vendor 10de, timer 500, ECC 1, FMA 1");
}
