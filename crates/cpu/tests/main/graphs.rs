//! Random graphs of commands over several queues must act like the same commands in sequence.

use crate::rig::{self, Rig, launch, pointer, set_buffer, set_word};
use crate::separate_memory;
use cruller_cpu::settings::Tier;
use cruller_runtime::*;
use std::sync::Arc;

const MIX: &str = "kernel void k(global uint *to, global const uint *from, uint salt) {
    size_t i = get_global_id(0);
    to[i] = to[i] * 31 + from[i] + salt;
}";

/// One sub-buffer, what it should hold, and the commands that the next must wait for.
struct Tracked {
    buffer: Arc<Mem>,
    model: Vec<u32>,
    writer: Option<Arc<Event>>,
    readers: Vec<Arc<Event>>,
}

fn check_random_graph(rig: &Rig, seed: u64, words: usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let bytes = 4 * words as u64;
    let whole = rig.buffer(&vec![1; 4 * words]);
    let track = |index| {
        let buffer = whole.sub_buffer(MemFlags::empty(), index * bytes, bytes).unwrap();
        Tracked { buffer, model: vec![1; words], writer: None, readers: Vec::new() }
    };
    let mut tracked = [0, 1, 2, 3].map(track);
    let devices = 0..rig.context.devices.len();
    let queues: Vec<_> =
        devices.flat_map(|n| [false, true].map(|mode| rig::queue(&rig.context, n, mode))).collect();
    let kernel = rig.kernel(MIX);
    let mut gates = Vec::<Arc<Event>>::new();
    let mut snapshots = Vec::new();

    for _ in 0..200 {
        let first = random.usize(..4);
        let salt = random.u32(..);
        let [to, from] =
            tracked.get_disjoint_mut([first, (first + random.usize(1..4)) % 4]).unwrap();
        let queue = random.choice(&queues).unwrap();
        let region = |tracked: &Tracked| tracked.buffer.linear_region(0, bytes).unwrap();
        let command = match random.u8(..7) {
            0 => {
                to.model.fill(salt);
                Command::fill(region(to), &salt.to_ne_bytes()).unwrap()
            }
            1 => {
                to.model.clone_from(&from.model);
                Command::copy(region(from), region(to)).unwrap()
            }
            2 => {
                let (actual, _) = snapshots.push_mut((vec![0; words], from.model.clone()));
                Command::copy(region(from), Region::host(pointer(actual), bytes).unwrap()).unwrap()
            }
            3 if random.bool() => Command::barrier(),
            3 => Command::migrate(std::slice::from_ref(&to.buffer), random.bool(), true),
            _ => {
                for (to, from) in to.model.iter_mut().zip(&from.model) {
                    *to = to.wrapping_mul(31).wrapping_add(*from).wrapping_add(salt);
                }
                set_buffer(&kernel, 0, &to.buffer);
                set_buffer(&kernel, 1, &from.buffer);
                set_word(&kernel, 2, salt);
                launch(&kernel, queue, words, 32)
            }
        };
        let mut after = std::mem::take(&mut to.readers);
        after.extend(to.writer.iter().chain(&from.writer).cloned());
        if random.u8(..20) == 0 {
            after.push(gates.push_mut(Event::user(&rig.context, 0)).clone());
        }
        let event = queue
            .enqueue(command, Request { after: &after, wants_event: true, ..Request::default() });
        to.writer = event.unwrap();
        from.readers.extend(to.writer.clone());
        if random.u8(..15) == 0 {
            random.shuffle(&mut gates);
            gates.drain(..).for_each(|gate| gate.settle(Status::COMPLETE).unwrap());
            queue.finish().unwrap();
        }
    }

    std::thread::spawn(move || {
        gates.iter().for_each(|gate| gate.settle(Status::COMPLETE).unwrap())
    });
    queues.iter().for_each(|queue| queue.finish().unwrap());
    assert!(snapshots.iter().all(|(actual, expected)| actual == expected), "a read of seed {seed}");
    assert!(rig.read(&whole) == tracked.map(|part| part.model).concat(), "the end of seed {seed}");
}

#[test]
fn on_one_device() {
    let rig = Rig::new(rig::cpu(Tier::Fast));
    // Commands that run on the calling thread, and commands that the pool shares out.
    (0..30).for_each(|seed| check_random_graph(&rig, seed, if seed % 3 == 0 { 49152 } else { 64 }));
}

#[test]
fn across_three_memories() {
    let rig = Rig::with_others(
        rig::cpu(Tier::Fast),
        &[separate_memory::device(), separate_memory::device()],
    );
    (0..20).for_each(|seed| check_random_graph(&rig, seed, 256));
}

#[test]
fn a_long_chain_behind_a_user_event_needs_no_deep_stack() {
    let rig = Rig::new(rig::cpu(Tier::Fast));
    let gate = [Event::user(&rig.context, 0)];
    let marker = || {
        rig.queue.enqueue(
            Command::marker(),
            Request { after: &gate, wants_event: true, ..Request::default() },
        )
    };
    let last = (0..100_000).fold(None, |_, _| marker().unwrap()).unwrap();
    gate[0].settle(Status(-1)).unwrap();
    assert_eq!(last.wait(), Status(Code::FailedEventInWaitList as i32));
}

#[test]
fn a_fence_waits_for_all_before_it_through_a_few_edges() {
    let rig = Rig::new(rig::cpu(Tier::Fast));
    let queue = rig::queue(&rig.context, 0, true);
    let enqueue = |command, after: &[Arc<Event>]| {
        let request = Request { after, wants_event: true, ..Request::default() };
        queue.enqueue(command, request).unwrap().unwrap()
    };
    for fence in [Command::barrier, Command::marker] {
        let [first_gate, gate] = [(); 2].map(|()| [Event::user(&rig.context, 0)]);
        enqueue(Command::nothing(), &first_gate);
        // With a wait list, a fence stands for nothing else.
        enqueue(fence(), &gate);
        let rounds = (0..1000).map(|_| {
            enqueue(Command::nothing(), &gate);
            enqueue(fence(), &[])
        });
        let fences: Vec<_> = rounds.collect();
        // Each edge holds the event that waits.
        assert!(fences.iter().all(|fence| Arc::strong_count(fence) < 10));
        gate[0].settle(Status::COMPLETE).unwrap();
        assert!(!fences.iter().any(|fence| fence.is_finished()));
        first_gate[0].settle(Status::COMPLETE).unwrap();
        fences[999].wait();
        assert!(fences.iter().all(|fence| fence.is_finished()));
    }
}
