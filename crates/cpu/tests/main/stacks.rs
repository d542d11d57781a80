//! Code that runs out of stack stops at the guard, and never writes to the memory below it.

use crate::rig::has_llvm;
use cruller_cpu::compile::{self, Code, LaunchHeader, Mapping};
use cruller_runtime::os::{OwnStack, on_compiler_stack};
use std::os::unix::process::ExitStatusExt;

/// It touches only the low end of a large frame.
const SOURCE: &str = "kernel void k(global uint *p) {
    volatile uint big[1 << 18];
    big[*p] = 7;
    *p = big[*p];
}";

/// Runs one work-item in a forked child with so much stack, and gives the signal that ended it.
fn fatal_signal(code: &Code, stack_bytes: usize) -> Option<i32> {
    let mut stack = OwnStack::new(8 << 20, stack_bytes).unwrap();
    let one = [1; 3];
    let mut launch = LaunchHeader {
        global_size: one,
        local_size: one,
        num_groups: one,
        work_dim: 1,
        ..LaunchHeader::default()
    };
    let mut word = 0u32;
    let mut status = -1;
    let argument = &raw mut word as u64;
    let head = stack.head();
    let end = stack.end();
    // SAFETY: The child takes no lock. Its kernel has a word, and scratch memory at the head.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::prctl(libc::PR_SET_DUMPABLE, 0u64);
            stack.run(|| (code.entry)(&mut launch, &argument, head, head, end, 0, 1));
            libc::_exit(0);
        }
        libc::waitpid(child, &mut status, 0);
    }
    std::process::ExitStatus::from_raw(status).signal()
}

#[test]
fn a_frame_does_not_step_over_the_guard() {
    let target = cruller_runtime::features::of_cpu();
    let (module, _) =
        cruller_runtime::build_source("k.cl", SOURCE.as_bytes(), "", &target).unwrap();
    let kernel = &module.kernels[0];
    let mut codes = vec![on_compiler_stack(|| {
        Ok(compile::first_tier(&module, kernel).unwrap().load(Vec::new).unwrap())
    })];
    if has_llvm() {
        let facts = compile::usual_facts(None);
        codes.push(on_compiler_stack(|| {
            let object = compile::Compiler {
                target: &compile::host::targets().llvm,
                module: &module,
                kernel,
                facts: &facts,
                effort: cruller_opt::Effort::Full,
                mapping: Some(Mapping::plain(1)),
            }
            .object(&Default::default());
            Ok(object.unwrap().load(Vec::new).unwrap())
        }));
    }
    for code in codes {
        let code = code.unwrap();
        assert_eq!(fatal_signal(&code, code.stack_bytes as usize + 4096), None);
        assert_eq!(fatal_signal(&code, 64 << 10), Some(libc::SIGSEGV));
    }
}
