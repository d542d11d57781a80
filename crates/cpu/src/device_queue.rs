//! What kernels call for device-side enqueue. `enqueue.cl` declares these functions, and describes them.
//!
//! The lanes of a SIMD register draft their commands by turns, so a thread has several drafts at once.

use cruller_check::untagged;
use cruller_runtime::offspring::{Draft, Lineage, Offspring, Refusal, Timing};
use cruller_runtime::{Error, Launch, Result};
use std::cell::Cell;
use std::sync::Arc;

/// More launches than this make a wave no faster, and take memory.
const LARGEST_WAVE: usize = 4096;

/// The launch that runs on this thread.
struct Session<'a> {
    lineage: &'a Lineage,
    drafts: Vec<Option<Draft>>,
}

thread_local!(static SESSION: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) });

/// Answers the calls of the kernel that `run` runs.
pub fn serve(lineage: &Lineage, run: impl FnOnce()) {
    let mut session = Session { lineage, drafts: Vec::new() };
    let outer = SESSION.replace((&raw mut session).cast());
    run();
    SESSION.set(outer);
}

/// Gives 0 if that fails, since a panic cannot unwind through a kernel.
fn with_session(answer: impl FnOnce(&mut Session) -> Option<u64>) -> u64 {
    // SAFETY: It is set only while `serve` waits for the kernel, whose call this is part of.
    let session = unsafe { SESSION.get().cast::<Session>().as_mut() };
    Error::catch(|| Ok(session.and_then(answer))).ok().flatten().unwrap_or(0)
}

fn with_offspring(answer: impl FnOnce(&Offspring) -> u64) -> u64 {
    with_session(|session| Some(answer(&session.lineage.offspring)))
}

/// The launches that come after those so far.
pub fn next_wave(offspring: &Arc<Offspring>) -> Result<Vec<Launch>> {
    // SAFETY: A kernel has just written the same bytes, in memory that the offspring keep alive.
    offspring.next_wave(LARGEST_WAVE, |address, timing| unsafe {
        (address as *mut Timing).write_unaligned(timing)
    })
}

/// The address of a function by the name that generated code imports.
pub fn function(name: &str) -> Option<usize> {
    let function = match name.strip_prefix("cruller_queue_")? {
        "default" => default as *const (),
        "draft" => draft as _,
        "add" => add as _,
        "submit" => submit as _,
        "new_event" => new_event as _,
        "count_event" => count_event as _,
        "settle_event" => settle_event as _,
        "event_time" => event_time as _,
        "watch_event" => watch_event as _,
        "group_limit" => group_limit as _,
        _ => return None,
    };
    Some(function as usize)
}

extern "C" fn default() -> u64 {
    with_offspring(Offspring::default_queue)
}

extern "C" fn draft(queue: u64, block: u64) -> u64 {
    with_session(|Session { drafts, .. }| {
        let at = drafts.iter().position(Option::is_none).unwrap_or(drafts.len());
        drafts.resize_with(drafts.len().max(at + 1), || None);
        drafts[at] = Some(Draft { queue, block: untagged(block), ..Draft::default() });
        Some(at as u64)
    })
}

extern "C" fn add(draft: usize, part: u64, word: u64) -> u64 {
    const RANGE_PART: u64 = 0;
    const CAPTURES_PART: u64 = 1;
    const LOCAL_PART: u64 = 2;
    with_session(|session| {
        let draft = session.drafts.get_mut(draft)?.as_mut()?;
        match part {
            RANGE_PART => draft.range.push(word as usize),
            CAPTURES_PART => draft.captures.extend(untagged(word).to_le_bytes()),
            LOCAL_PART => draft.local_sizes.push(word),
            _ => draft.after.push(word),
        }
        None
    })
}

extern "C" fn submit(draft: usize, wants_event: u64) -> i64 {
    let mut outcome = Err(Refusal::Unexplained);
    with_session(|session| {
        outcome =
            session.lineage.enqueue(&session.drafts.get_mut(draft)?.take()?, wants_event != 0);
        None
    });
    outcome.map_or_else(
        |refusal| refusal as i64,
        |event| if wants_event != 0 { event as i64 } else { 0 },
    )
}

extern "C" fn new_event() -> u64 {
    with_offspring(|offspring| offspring.user_event().unwrap_or(0))
}

extern "C" fn count_event(event: u64, references: i64) -> u64 {
    with_offspring(|offspring| offspring.count(event, references as i32).into())
}

extern "C" fn settle_event(event: u64, status: i64) -> u64 {
    with_session(|session| {
        session.lineage.offspring.settle(event, status < 0);
        None
    })
}

extern "C" fn event_time(event: u64, with_children: u64) -> u64 {
    with_offspring(|offspring| offspring.timing(event)[usize::from(with_children != 0)])
}

extern "C" fn watch_event(event: u64, address: u64) -> u64 {
    with_session(|session| {
        session.lineage.offspring.watch(event, untagged(address));
        None
    })
}

extern "C" fn group_limit(which: usize) -> u64 {
    with_offspring(|offspring| {
        let info = offspring.device().info();
        [
            info.target.largest_group,
            info.preferred_group_multiple,
            info.target.sub_group_size.into(),
        ][which]
    })
}
