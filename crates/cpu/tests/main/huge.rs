//! Kernels whose usual compilation would take quadratic time, and so go other ways.

use crate::rig::{self, Rig, has_llvm, launch, set_buffer};
use cruller_cpu::settings::Tier;

const ITEMS: usize = 12;

fn repeat(count: u32, each: impl Fn(u32) -> String) -> String {
    (0..count).map(each).collect()
}

/// Runs `body` on `x`, which starts as the work-item's id, and says whether LLVM compiled it.
fn check(tier: Tier, functions: &str, body: &str, expected: impl Fn(u32) -> u32) -> bool {
    let rig = Rig::new(rig::cpu(tier));
    let kernel = rig.kernel(&format!(
        "{functions} kernel void k(global uint *p) {{ uint i = get_global_id(0), x = p[i]; {body} p[i] = x; }}"
    ));
    let ids: Vec<u32> = (0..ITEMS as u32).collect();
    let buffer = rig.buffer(&ids);
    set_buffer(&kernel, 0, &buffer);
    rig.run(launch(&kernel, &rig.queue, ITEMS, ITEMS));
    assert_eq!(rig.read(&buffer), ids.into_iter().map(expected).collect::<Vec<_>>());
    rig.cpu.statistics().optimised_groups.get() > 0
}

fn digest(values: impl Iterator<Item = u32>) -> u32 {
    values.fold(0, |sum, value| sum.wrapping_mul(3).wrapping_add(value))
}

fn square(x: u32, addend: u32) -> u32 {
    x.wrapping_mul(x).wrapping_add(addend)
}

#[test]
fn many_values_live_across_many_barriers() {
    let body =
        repeat(400, |n| format!("uint v{n} = x = x * x + {n}; barrier(CLK_LOCAL_MEM_FENCE);"))
            + "x = 0;"
            + &repeat(400, |n| format!("x = x * 3 + v{n};"));
    let expected = |mut x| {
        digest((0..400).map(|n| {
            x = square(x, n);
            x
        }))
    };
    check(Tier::Fast, "", &body, expected);
    if has_llvm() {
        assert!(check(Tier::Opt, "", &body, expected));
    }
}

#[test]
fn many_barriers_that_may_be_passed_by_in_a_loop() {
    let pass_on = "s[i] = x; barrier(CLK_LOCAL_MEM_FENCE); x = s[(i + 1) % 12]; barrier(CLK_LOCAL_MEM_FENCE);";
    let steps = repeat(300, |n| format!("if (round % 7 == {}) {{ {pass_on} x += {n}; }}", n % 7));
    let body = format!(
        "local uint s[12]; for (uint round = 0; round < get_local_size(0); round++) {{ {steps} }}"
    );
    let taken = || (0..12).flat_map(|round| (0..300).filter(move |n| n % 7 == round % 7));
    check(Tier::Fast, "", &body, |id| (id + taken().count() as u32) % 12 + taken().sum::<u32>());
}

#[test]
fn a_kernel_too_large_for_llvm_stays_on_the_first_tier_even_if_that_is_ruled_out() {
    let body = repeat(600, |n| format!("uint v{n} = {n};"))
        + &format!(
            "switch (x * 54) {{ {} }} x = 0;",
            repeat(600, |n| format!("case {n}: v{n} = p[i] * 9; break;"))
        )
        + &repeat(600, |n| format!("x = x * 3 + v{n};"));
    let expected = |id| digest((0..600).map(|n| if n == id * 54 { id * 9 } else { n }));
    assert!(!check(if has_llvm() { Tier::Opt } else { Tier::Fast }, "", &body, expected));
}

#[test]
fn a_long_chain_of_calls_reaches_the_work_item() {
    let functions = "uint f0(uint x) { return x + get_local_id(0); }".to_owned()
        + &repeat(500, |n| format!("uint f{}(uint x) {{ return f{n}(x * x + 1) ^ {n}; }}", n + 1));
    let expected =
        |id| (0..500).fold((0..500).fold(id, |x, _| square(x, 1)).wrapping_add(id), |x, n| x ^ n);
    check(Tier::Fast, &functions, "x = f500(x);", expected);
}
