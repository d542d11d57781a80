//! Random chains of launches give what they would one by one, whether or not they may run block by block.

use crate::rig::*;
use cruller_cpu::settings::Tier;
use cruller_runtime::recording::{CommandBuffer, Fields, Setting};
use cruller_runtime::*;
use std::sync::Arc;

const WIDTH: usize = 512;
const HEIGHT: usize = 256;
const ITEMS: usize = WIDTH * HEIGHT;

/// A sub-buffer begins at this element of its buffer.
const VIEW_ORIGIN: usize = 32;

/// An index as the kernel spells it, and the same from a work-item's coordinates. No two work-items get the same.
type Index = (&'static str, fn(usize, usize) -> usize);

const INDICES: [Index; 8] = [
    ("y * 512 + x", |x, y| y * WIDTH + x),
    ("get_global_id(1) * get_global_size(0) + get_global_id(0)", |x, y| y * WIDTH + x),
    ("y * 512 + x + 1", |x, y| y * WIDTH + x + 1),
    ("(y + 1) * 512 + x", |x, y| (y + 1) * WIDTH + x),
    ("2 * (y * 512 + x)", |x, y| 2 * (y * WIDTH + x)),
    ("x * 256 + y", |x, y| x * HEIGHT + y),
    ("131071 - y * 512 - x", |x, y| ITEMS - 1 - y * WIDTH - x),
    ("(y * 512 + x) ^ 4096", |x, y| (y * WIDTH + x) ^ 4096),
];

/// A buffer, the element at which the argument begins in it, and one of [`INDICES`].
type Operand = (usize, usize, usize);

fn source(to: usize, from: usize) -> String {
    let (to, from) = (INDICES[to].0, INDICES[from].0);
    format!(
        "kernel void k(global uint *to, global const uint *from) {{
            int x = get_global_id(0), y = get_global_id(1);
            to[{to}] = to[{to}] * 3 + from[{from}];
        }}"
    )
}

fn perform(memory: &mut [Vec<u32>], to: Operand, from: Operand) {
    for (x, y) in (0..HEIGHT).flat_map(|y| (0..WIDTH).map(move |x| (x, y))) {
        let [(to, to_at), (from, from_at)] =
            [to, from].map(|(buffer, origin, index)| (buffer, origin + INDICES[index].1(x, y)));
        memory[to][to_at] = memory[to][to_at].wrapping_mul(3).wrapping_add(memory[from][from_at]);
    }
}

/// Runs `kernels` in order, as a recording or else as launches that wait behind one another.
fn run_all(rig: &Rig, kernels: &[Arc<Kernel>], local: [usize; 2], is_recorded: bool) {
    let global = [WIDTH, HEIGHT];
    if is_recorded {
        let recording = CommandBuffer::new(rig.queue.clone(), false, Vec::new()).unwrap();
        for kernel in kernels {
            let setting = Setting {
                kernel: kernel.clone(),
                offset: vec![0; 2],
                global: global.into(),
                local: Some(local.into()),
            };
            recording.record_launch(setting, Fields::empty(), Vec::new(), &[]).unwrap();
        }
        recording.finalise().unwrap();
        return rig.run(recording.replay(&rig.queue).unwrap());
    }
    let gate = Event::user(&rig.context, 0);
    let mut events = vec![gate.clone()];
    for kernel in kernels {
        let range = kernel.range(&rig.queue, None, &global, Some(&local)).unwrap();
        let request =
            Request { after: &events[events.len() - 1..], wants_event: true, ..Request::default() };
        let event = rig.queue.enqueue(kernel.launch(&rig.queue, range).unwrap(), request).unwrap();
        events.extend(event);
    }
    gate.settle(Status::COMPLETE).unwrap();
    Event::wait_for_all(&events).unwrap();
}

fn check(tier: Tier, is_recorded: bool) {
    let rig = Rig::new(cpu(tier));
    let mut random = fastrand::Rng::with_seed(is_recorded.into());
    let mut memory =
        [0; 3].map(|_| (0..2 * ITEMS + VIEW_ORIGIN).map(|_| random.u32(..)).collect::<Vec<_>>());
    let buffers = memory.each_ref().map(|words| rig.buffer(words));
    let mut built = std::collections::HashMap::new();
    for round in 0..24 {
        let usual = [0, 0, 1, 4, 5][random.usize(..5)];
        let mut operand = |buffer| {
            let origin = if random.u8(..10) == 0 { VIEW_ORIGIN } else { 0 };
            (
                buffer,
                origin,
                if random.u8(..6) == 0 { random.usize(..INDICES.len()) } else { usual },
            )
        };
        let steps = [0, 1, 2, 0, 2, 1].map(|buffer| [operand(buffer), operand((buffer + 2) % 3)]);
        let arguments = steps.map(|step| {
            step.map(|(buffer, origin, _)| {
                buffers[buffer]
                    .sub_buffer(MemFlags::empty(), 4 * origin as u64, 8 * ITEMS as u64)
                    .unwrap()
            })
        });
        let kernels = steps.iter().zip(&arguments).map(|([to, from], arguments)| {
            let kernel = built
                .entry((to.2, from.2))
                .or_insert_with(|| rig.kernel(&source(to.2, from.2)))
                .duplicate();
            (0..).zip(arguments).for_each(|(index, buffer)| set_buffer(&kernel, index, buffer));
            kernel
        });
        let kernels: Vec<_> = kernels.collect();
        // A kernel is chained only once its speed is known.
        for _ in 0..2 {
            run_all(&rig, &kernels, [[64, 1], [16, 16]][round % 2], is_recorded);
            steps.iter().for_each(|&[to, from]| perform(&mut memory, to, from));
        }
        assert!(buffers.each_ref().map(|buffer| rig.read(buffer)) == memory, "{steps:?}");
    }
    assert!(rig.cpu.statistics().chained_launches.get() > 0);
}

#[test]
fn recorded() {
    [Tier::Fast, Tier::Opt].into_iter().for_each(|tier| check(tier, true));
}

#[test]
fn queued() {
    [Tier::Fast, Tier::Opt].into_iter().for_each(|tier| check(tier, false));
}
