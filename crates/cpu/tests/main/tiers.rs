//! Moving between tiers and variants never changes a result.

use crate::rig::{self, Rig, has_llvm, launch, set_buffer, set_word};
use cruller_cpu::Cpu;
use cruller_cpu::settings::{Settings, Tier};
use cruller_runtime::cache::{Cache, DEFAULT_CAPACITY};
use cruller_runtime::specialise::MAX_VARIANTS;
use cruller_runtime::{Command, Format, ImageShape, ImageType, Mem, MemFlags, Request};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

const ADD: &str = "kernel void k(global uint *to, global const uint *from, uint amount) {
    size_t i = get_global_id(0);
    to[i] = 0;
    to[i] += from[i] + amount + get_local_size(0);
}";

/// Runs [`ADD`] and checks it. If `aliased`, its buffers are two views of one memory.
fn check_add(
    rig: &Rig,
    kernel: &cruller_runtime::Kernel,
    amount: u32,
    group: usize,
    aliased: bool,
) {
    let items = 2 * group;
    let to = rig.buffer(&[5; 128]);
    let from = if aliased {
        to.sub_buffer(MemFlags::empty(), 0, to.size).unwrap()
    } else {
        rig.buffer(&[7; 128])
    };
    set_buffer(kernel, 0, &to);
    set_buffer(kernel, 1, &from);
    set_word(kernel, 2, amount);
    rig.run(launch(kernel, &rig.queue, items, group));
    let mut expected = vec![5; 128];
    expected[..items].fill(if aliased { 0 } else { 7 } + amount + group as u32);
    assert_eq!(rig.read(&to), expected);
}

#[test]
fn a_running_launch_switches_tiers_and_gives_the_same_bits() {
    const ITEMS: usize = 1 << 18;
    let source = "kernel void k(global float *out, volatile global uint *gate) {
        size_t i = get_global_id(0);
        if (i % 256 == 100) while (atomic_or(gate, 0) == 0) {}
        float x = i * 0.001f;
        for (uint n = 0; n < i % 7; n++) x = x * 0.9f + sin(x) / (1 + exp(-x));
        out[i] = x;
    }";
    if !has_llvm() {
        return;
    }
    let results = [Tier::Fast, Tier::Auto].map(|tier| {
        let rig = Rig::new(rig::cpu(tier));
        let kernel = rig.kernel(source);
        let out = rig.buffer(&vec![0; ITEMS]);
        let gate = rig.buffer(&[0]);
        set_buffer(&kernel, 0, &out);
        set_buffer(&kernel, 1, &gate);
        rig.queue.enqueue(launch(&kernel, &rig.queue, ITEMS, 64), Request::default()).unwrap();
        let statistics = rig.cpu.statistics();
        let begun = Instant::now();
        while tier == Tier::Auto
            && statistics.compiled_variants.get() == 0
            && begun.elapsed().as_secs() < 120
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        // SAFETY: The buffer is alive, and the kernel touches it only atomically.
        unsafe { AtomicU32::from_ptr(gate.host_address() as *mut u32) }.store(1, Ordering::SeqCst);
        let bits = rig.read(&out);
        assert!(statistics.first_tier_groups.get() > 0);
        assert_eq!(statistics.optimised_groups.get() > 0, tier == Tier::Auto);
        bits
    });
    assert!(results[0] == results[1]);
}

/// Whether a kernel's first launch, of one group of 64, began on the first tier. `body` counts its trips in `count`.
fn begins_on_first_tier(body: &str, n: u32, trips: impl Fn(u32) -> u32) -> bool {
    let rig = Rig::new(rig::cpu(Tier::Auto));
    let kernel = rig.kernel(&format!(
        "__attribute__((noinline)) uint counted(uint count, uint n) {{
            for (uint i = 0; i != n; i++) count++;
            return count;
        }}
        kernel void k(global uint *out, uint n) {{
            uint id = get_global_id(0), count = 0;
            {body}
            out[id] = count;
        }}"
    ));
    let out = rig.buffer(&[0; 64]);
    set_buffer(&kernel, 0, &out);
    set_word(&kernel, 1, n);
    rig.run(launch(&kernel, &rig.queue, 64, 64));
    assert!(rig.read(&out).into_iter().eq((0..64).map(trips)), "{body}");
    rig.cpu.statistics().first_tier_groups.get() > 0
}

#[test]
fn a_first_launch_waits_for_the_optimiser_only_if_its_groups_are_very_long() {
    let triangle = "for (uint j = id; j < n; j++) for (uint i = 0; i < j; i++) count++;";
    let strided = "for (uint i = id; i < n * n * 64; i += get_global_size(0)) count++;";
    let calling = "for (int j = n; j > 0; j -= 2) count = counted(count, 2 * n);";
    for (n, is_short) in [(100, true), (6000, false)] {
        assert_eq!(begins_on_first_tier(triangle, n, |id| (id..n).sum()), is_short);
        assert_eq!(begins_on_first_tier(calling, n, |_| n * n), is_short);
        let n = n.min(5000);
        assert_eq!(begins_on_first_tier(strided, n, |_| n * n), is_short);
    }
    let n = 1 << 30;
    assert!(begins_on_first_tier("if (id > 100) count = counted(0, n);", n, |_| 0));
    assert!(begins_on_first_tier("for (uint i = 1; i < n; i *= 2) count++;", n, |_| 30));
    let searching = "for (; count < n; count++) if (out[id] == 0) break;";
    assert!(begins_on_first_tier(searching, n, |_| 0));
}

#[test]
fn a_long_running_kernel_is_tuned_and_gives_the_same_bits() {
    const ITEMS: usize = 1 << 16;
    let source = "kernel void k(global uint *out) {
        uint x = get_global_id(0);
        for (uint n = 0; n < 500; n++) x = x * x + n;
        out[get_global_id(0)] = x;
    }";
    if !has_llvm() {
        return;
    }
    let iterate = |id| (0..500).fold(id, |x: u32, n| x.wrapping_mul(x).wrapping_add(n));
    let expected: Vec<_> = (0..ITEMS as u32).map(iterate).collect();
    let rig = Rig::new(rig::cpu(Tier::Opt));
    let kernel = rig.kernel(source);
    let begun = Instant::now();
    while rig.cpu.statistics().contests.get() == 0 {
        assert!(begun.elapsed().as_secs() < 300, "no contest was decided");
        let out = rig.buffer(&vec![0; ITEMS]);
        set_buffer(&kernel, 0, &out);
        rig.run(launch(&kernel, &rig.queue, ITEMS, 64));
        assert!(rig.read(&out) == expected);
    }
}

#[test]
fn variants_grow_more_general_and_stay_few() {
    if !has_llvm() {
        return;
    }
    let rig = Rig::new(rig::cpu(Tier::Opt));
    let kernel = rig.kernel(ADD);
    let compiled = &rig.cpu.statistics().compiled_variants;
    (0..20).for_each(|amount| check_add(&rig, &kernel, amount, 32, false));
    assert_eq!(compiled.get(), 2, "one for the first value, and one for all");
    for aliased in [false, true] {
        (1..=64).for_each(|group| check_add(&rig, &kernel, group as u32, group, aliased));
    }
    assert!(compiled.get() <= MAX_VARIANTS as u64);
}

#[test]
fn each_image_format_keeps_a_variant_of_its_own() {
    const SIGNED_INT: [(u32, u32); 3] =
        [(0x10D7, 0xFFFF_FFA1), (0x10D8, 0xFFFF_B2A1), (0x10D9, 0xD4C3_B2A1)];
    if !has_llvm() {
        return;
    }
    let rig = Rig::new(rig::cpu(Tier::Opt));
    let kernel = rig
        .kernel("kernel void k(global int *p, image1d_t image) { *p = read_imagei(image, 0).x; }");
    let out = rig.buffer(&[0]);
    set_buffer(&kernel, 0, &out);
    for (channel_type, expected) in SIGNED_INT.repeat(2) {
        let format = Format { order: 0x10B0, channel_type };
        let shape = ImageShape { image_type: ImageType::D1, format, size: [1; 3], pitches: [0; 2] };
        let mut pixel = [0xD4C3_B2A1];
        let image = Mem::image(
            &rig.context,
            MemFlags::COPY_HOST_PTR,
            shape,
            rig::pointer(&mut pixel),
            None,
            Vec::new(),
        )
        .unwrap();
        set_buffer(&kernel, 1, &image);
        rig.run(launch(&kernel, &rig.queue, 1, 1));
        assert_eq!(rig.read(&out), [expected]);
    }
    assert_eq!(rig.cpu.statistics().compiled_variants.get(), 3);
}

#[test]
fn cached_code_is_used_by_the_same_driver_only_and_damage_costs_only_time() {
    if !has_llvm() {
        return;
    }
    let directory = tempfile::TempDir::new().unwrap();
    let compilations = |version, tier| {
        let cache = Cache::new(directory.path().to_owned(), DEFAULT_CAPACITY);
        let settings = Settings { tier, cache: Some(cache), ..Settings::default() };
        let rig = Rig::new(Arc::new(Cpu::new(version, &settings)));
        check_add(&rig, &rig.kernel(ADD), 3, 32, false);
        assert_eq!(rig.cpu.statistics().first_tier_groups.get(), 0);
        rig.cpu.statistics().compiled_variants.get()
    };
    assert_eq!(compilations("old", Tier::Opt), 1);
    assert_eq!(compilations("old", Tier::Auto), 0);
    assert_eq!(compilations("new", Tier::Opt), 1);
    for entry in std::fs::read_dir(directory.path()).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!(compilations("old", Tier::Opt), 1);
}

#[test]
fn a_launch_that_was_tiny_last_time_may_be_long_now() {
    let rig = Rig::new(rig::cpu(Tier::Fast));
    let kernel = rig.kernel(
        "kernel void k(volatile global uint *p, uint n) { while (n--) p[get_global_id(0)]++; }",
    );
    let counts = rig.buffer(&[0; 64]);
    set_buffer(&kernel, 0, &counts);
    for steps in [1, 1, 1, 1, 200_000, 1] {
        set_word(&kernel, 1, steps);
        rig.queue.enqueue(launch(&kernel, &rig.queue, 64, 1), Request::default()).unwrap();
        rig.run(Command::marker());
    }
    assert_eq!(rig.read(&counts), [200_005; 64]);
}

#[test]
fn a_program_that_is_built_again_shares_its_code_but_not_its_variables() {
    let source = "global uint count = 5;
        kernel void k(global uint *out) { *out = ++count; }";
    let rig = Rig::new(rig::cpu(Tier::Opt));
    for _ in 0..3 {
        let program = cruller_runtime::Program::from_source(&rig.context, source.into());
        program.build(&[], "-cl-std=CL3.0").unwrap();
        let kernel = cruller_runtime::Kernel::new(&program, "k").unwrap();
        let out = rig.buffer(&[0]);
        set_buffer(&kernel, 0, &out);
        (0..2).for_each(|_| rig.run(launch(&kernel, &rig.queue, 1, 1)));
        assert_eq!(rig.read(&out), [7]);
    }
    assert_eq!(rig.cpu.statistics().compiled_variants.get(), 1);
}
