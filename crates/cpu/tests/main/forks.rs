//! A child that is forked just after a command has ended finds nothing locked or half done.

use crate::rig::{self, Rig, has_llvm, launch, set_buffer};
use cruller_cpu::settings::Tier;
use cruller_runtime::{Event, Kernel, Request, Status};
use std::sync::Arc;

/// The guarantee is for a process whose other threads are not in the runtime, as other tests are.
/// So this runs the calling test again by itself, and says whether that is where we are.
fn is_alone() -> bool {
    const VARIABLE: &str = "TEST_IS_ALONE";
    if std::env::var_os(VARIABLE).is_some() {
        return true;
    }
    let ended = std::process::Command::new(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact"])
        .env(VARIABLE, "1")
        .output()
        .unwrap();
    let output = String::from_utf8_lossy(&ended.stdout);
    assert!(ended.status.success() && output.contains("1 passed"), "{output}");
    false
}

/// Runs `body` in a forked child, which must neither fail nor hang.
fn in_child(body: impl FnOnce()) {
    let mut status = -1;
    // SAFETY: The child runs only `body`, and `status` is valid for writing.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
            libc::_exit(outcome.is_err().into());
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0, "the child hung or failed");
}

/// A kernel that is hot after one launch of 64 items, on any machine.
fn slow_kernel(rig: &Rig) -> Arc<Kernel> {
    let kernel = rig.kernel(
        "kernel void k(global uint *p) {
            uint x = p[get_global_id(0)];
            for (uint n = 0; n < 100000; n++) x = x * x + n;
            p[get_global_id(0)] = x;
        }",
    );
    // Arguments do not keep their buffers alive.
    set_buffer(&kernel, 0, Box::leak(Box::new(rig.buffer(&[0; 64]))));
    kernel
}

#[test]
fn a_child_optimises_the_kernels_that_were_waiting_for_the_compiler() {
    if !has_llvm() || !is_alone() {
        return;
    }
    let rigs = [(); 4].map(|()| Rig::new(rig::cpu(Tier::Auto)));
    let kernels = rigs.each_ref().map(slow_kernel);
    let run = |at: usize| rigs[at].run(launch(&kernels[at], &rigs[at].queue, 64, 64));
    // The compiler is still busy with the first when the last gets hot.
    (0..rigs.len()).for_each(run);
    in_child(|| {
        for (at, rig) in rigs.iter().enumerate() {
            while rig.cpu.statistics().optimised_groups.get() == 0 {
                run(at);
            }
        }
    });
}

#[test]
fn a_child_can_follow_an_event_that_has_only_just_ended() {
    if !is_alone() {
        return;
    }
    let rig = Rig::new(rig::cpu(Tier::Fast));
    let kernel = rig.kernel("kernel void k(global uint *p) { ++*p; }");
    let counter = rig.buffer(&[0]);
    set_buffer(&kernel, 0, &counter);
    let gate = || Event::user(&rig.context, 0);
    // Behind a gate, even a tiny launch goes to a worker.
    let enqueue = |after: &[_]| {
        let request = Request { after, wants_event: true, ..Request::default() };
        rig.queue.enqueue(launch(&kernel, &rig.queue, 1, 1), request).unwrap().unwrap()
    };
    for round in 1..=20 {
        let first = gate();
        let event = enqueue(std::slice::from_ref(&first));
        // The worker hands these on after it has set the status, which widens the moment.
        for _ in 0..2000 {
            event.notify(Status::COMPLETE, Box::new(|_, _| ())).unwrap();
        }
        first.settle(Status::COMPLETE).unwrap();
        while !event.is_finished() {
            std::hint::spin_loop();
        }
        in_child(|| {
            let second = gate();
            enqueue(&[event, second.clone()]);
            second.settle(Status::COMPLETE).unwrap();
            assert_eq!(rig.read(&counter), [round + 1]);
        });
    }
}
