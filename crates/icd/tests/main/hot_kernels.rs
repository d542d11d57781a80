//! What only shows over many launches, or with the host's help, holds on each tier.

use crate::alone;
use crate::session::*;
use std::sync::atomic::{AtomicI32, Ordering};

/// Runs `test` in a process for each tier, and for the default settings.
fn on_each_tier(test: impl FnOnce(&Session)) {
    if alone::case().is_some() {
        return test(&Session::new());
    }
    for tier in alone::tiers().chain(["auto"]) {
        alone::run(0, &[("CRULLER_TIER", tier)]);
    }
}

fn launch_and_forget(session: &Session, kernel: cl_kernel, items: usize, group: usize) {
    ok!(clReleaseEvent(session.launch(kernel, items, group, &[]).unwrap()));
}

fn words(session: &Session, buffer: cl_mem) -> Vec<u32> {
    session.read(buffer).as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

/// A buffer that is the host's memory.
fn wrap<T>(session: &Session, memory: *const T, bytes: usize) -> cl_mem {
    create!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, bytes, memory as _)).unwrap()
}

#[repr(align(128))]
struct Aligned<T>(T);

#[test]
fn a_kernel_that_waits_for_the_host_does_not_run_inside_the_enqueue() {
    let source = "kernel void k(global atomic_int *flag, int round) {
        while (atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_devices) < round) {}
    }";
    on_each_tier(|session| {
        let flag = Aligned(AtomicI32::new(0));
        let kernel = session.kernel(source, "-cl-std=CL3.0", wrap(session, &flag, 4));
        // Round 0 waits for nothing, so the kernel comes to look tiny.
        for round in std::iter::repeat_n(0, 200).chain(1..200) {
            assert_eq!(set_arg(kernel, 1, round), CL_SUCCESS);
            launch_and_forget(session, kernel, 1, 1);
            flag.0.store(round, Ordering::Release);
            ok!(clFinish(session.queue));
        }
    });
}

#[test]
fn a_chained_scan_ends_launch_after_launch() {
    const GROUPS: usize = 2048;
    let source = "kernel void k(volatile global uint *sums, uint step) {
        uint group = get_group_id(0), old = sums[group];
        if (get_local_id(0) == 0) {
            while (group > 0 && sums[group - 1] == old) {}
            sums[group] = old + step;
        }
    }";
    on_each_tier(|session| {
        let sums = session.buffer(&[0; 4 * GROUPS]);
        let kernel = session.kernel(source, "", sums);
        assert_eq!(set_arg(kernel, 1, 3u32), CL_SUCCESS);
        (0..300).for_each(|_| launch_and_forget(session, kernel, 16 * GROUPS, 16));
        assert_eq!(words(session, sums), [900; GROUPS]);
    });
}

#[test]
fn a_lock_with_fences_loses_no_update() {
    const ITEMS: usize = 1 << 14;
    let source = "kernel void k(volatile global int *lock, global uint *sum) {
        for (bool done = false; !done;)
            if (atomic_cmpxchg(lock, 0, 1) == 0) {
                mem_fence(CLK_GLOBAL_MEM_FENCE);
                *sum += 1;
                mem_fence(CLK_GLOBAL_MEM_FENCE);
                atomic_xchg(lock, 0);
                done = true;
            }
    }";
    on_each_tier(|session| {
        let [lock, sum] = [(); 2].map(|()| session.buffer(&[0; 4]));
        let kernel = session.kernel(source, "", lock);
        assert_eq!(set_arg(kernel, 1, sum), CL_SUCCESS);
        (0..100).for_each(|_| launch_and_forget(session, kernel, ITEMS, 64));
        assert_eq!(words(session, sum), [100 * ITEMS as u32]);
    });
}

#[test]
fn a_loaded_pointer_may_lead_into_an_argument() {
    let source = "kernel void k(global uint *out, global uint *global const *aliases) {
        size_t id = get_global_id(0);
        out[id] = 13;
        aliases[0][id] = 42;
        out[id] += 1;
    }";
    on_each_tier(|session| {
        let mut memory = Aligned([0u32; 64]);
        let address = memory.0.as_mut_ptr();
        let out = wrap(session, address, 256);
        let kernel = session.kernel(source, "-cl-std=CL3.0", out);
        assert_eq!(set_arg(kernel, 1, session.buffer(&(address as usize).to_ne_bytes())), 0);
        launch_and_forget(session, kernel, 64, 64);
        assert_eq!(words(session, out), [43; 64]);
    });
}

#[test]
fn a_loaded_pointer_reaches_all_of_a_huge_allocation() {
    const FIRST: usize = 0x8000_0000 - 20;
    let source = "typedef struct { global uchar *data; ulong first; } View;
    kernel void k(global uchar *out, global const View *view) {
        uint id = get_global_id(0);
        out[id] = view->data[(uint)view->first + id];
    }";
    on_each_tier(|session| {
        // Only the page that is written takes memory.
        let mut huge = vec![0u8; 3 << 30];
        let expected: Vec<u8> = (1..=64).collect();
        huge[FIRST..][..64].copy_from_slice(&expected);
        let view = [huge.as_ptr() as usize, FIRST].map(usize::to_ne_bytes).concat();
        let out = session.buffer(&[0; 64]);
        let kernel = session.kernel(source, "-cl-std=CL3.0", out);
        assert_eq!(set_arg(kernel, 1, session.buffer(&view)), CL_SUCCESS);
        launch_and_forget(session, kernel, 64, 64);
        assert_eq!(session.read(out), expected);
    });
}

#[test]
fn an_overlap_is_seen_past_the_argument_between() {
    let source = "kernel void k(global uint *whole, global uint *front, global uint *back) {
        size_t id = get_global_id(0);
        back[id] = 1;
        whole[128 + id] = 2;
        front[id] = back[id];
    }";
    on_each_tier(|session| {
        let whole = session.buffer(&[0; 1024]);
        let kernel = session.kernel(source, "", whole);
        for (index, origin) in [(1, 128), (2, 512)] {
            let region = &cl_buffer_region { origin, size: 128 } as *const _ as _;
            let part = create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, region));
            assert_eq!(set_arg(kernel, index, part.unwrap()), CL_SUCCESS);
        }
        launch_and_forget(session, kernel, 32, 32);
        assert_eq!(words(session, whole)[32..64], [2; 32]);
    });
}
