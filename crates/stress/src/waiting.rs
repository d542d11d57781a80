//! Statements in which a work-item waits for another, as data.
//!
//! Each must complete where a group's work-items run one after another in linear order between
//! barriers, sub-groups make independent progress, and groups begin in ascending order.

use crate::model::{Attribute, Expr, Launch, Place};
use serde::{Deserialize, Serialize};

/// The locks in each of global and local memory. Each has two words.
pub const LOCKS: usize = 4;

/// How what is handed over is ordered with the word that announces it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fencing {
    /// There are no fences, and the data is `volatile`.
    None,
    MemFence,
    /// `read_mem_fence` after taking, and `write_mem_fence` before giving.
    ReadAndWrite,
    /// C11's atomics, with acquire and release.
    AcquireRelease,
    /// C11's atomics, with their default order.
    Sequential,
    /// C11's relaxed atomics, and `atomic_work_item_fence`.
    Relaxed,
}

/// How a wait and its signal are spelled.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Protocol {
    pub is_local: bool,
    pub fencing: Fencing,
    /// Whether the data that is handed over is `volatile`.
    pub is_volatile: bool,
    /// Whether old-style code reads and sets the word as `volatile`, and not with atomic functions.
    pub is_direct: bool,
    /// That of the functions that wait and signal, if they are functions.
    pub functions: Option<Attribute>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LockStyle {
    CompareAndSwap,
    Exchange,
    Ticket,
    /// Reads until the lock looks free, and then exchanges.
    TestFirst,
    /// Reads the lock, and swaps what it saw if that was the free value.
    SwapSeen,
    /// The critical section is within the loop, as is usual on GPUs.
    UntilDone,
}

/// Adds `value` to one of the sums that a lock guards, with a plain load and store.
#[derive(Clone, Serialize, Deserialize)]
pub struct Locked {
    pub lock: usize,
    pub style: LockStyle,
    pub protocol: Protocol,
    /// What the lock holds while it is free.
    pub free: Expr,
    pub index: Expr,
    pub value: Expr,
    /// How often this is done. A launch must last for its threads to meet.
    pub repeats: usize,
    /// Whether only the first work-item of each sub-group does this.
    pub by_leaders: bool,
}

impl Locked {
    /// Whether a lock starts at the 32-bit base, and not at zero.
    pub fn starts_at_base(lock: usize) -> bool {
        lock >= LOCKS / 2
    }

    /// What both words of a lock hold before a launch.
    pub fn first_value(lock: usize, launch: &Launch) -> u64 {
        if Locked::starts_at_base(lock) { launch.bases[1] } else { 0 }
    }
}

/// A link of a chained scan. If `waits` holds, it waits for the sum at flag `from`. It adds `value`,
/// modulo 2^31, and gives that to flag `to` and to `result`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Relay {
    pub protocol: Protocol,
    /// Whether the sum is within the flag, and not in a word of its own.
    pub is_packed: bool,
    pub waits: Expr,
    pub from: Expr,
    pub to: Expr,
    pub value: Expr,
    pub result: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SemaphoreStyle {
    /// Swaps a positive count for the next lower.
    CompareAndSwap,
    /// Subtracts one, and gives it back if there was none.
    Borrow,
    Exchange,
    /// Only waits for a count.
    Watch,
}

/// The first work-item of the last sub-group posts its `value`. That of the first sub-group, or of
/// each, waits for it and keeps it in `result`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Semaphore {
    pub style: SemaphoreStyle,
    pub protocol: Protocol,
    pub all_wait: bool,
    pub value: Expr,
    pub result: Place,
}
