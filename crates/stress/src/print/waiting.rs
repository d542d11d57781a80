//! Locks, flags and semaphores as lines of OpenCL C. What is waited on is always called `word`.

use super::function::Functions;
use crate::model::*;

/// Which side of a hand-over an atomic operation is on.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Taking,
    Giving,
}

use Side::*;

pub fn locked(functions: &mut Functions, locked: &Locked) -> Vec<String> {
    let Locked { lock, style, protocol, free, index, value, repeats, by_leaders } = locked;
    let (load, swap) = (protocol.load(), protocol.swap("operand", "operand ^ 1"));
    let exchange = protocol.exchange(Taking, "operand ^ 1");
    let take = match style {
        LockStyle::CompareAndSwap => format!("while (!{swap}) {{}}"),
        LockStyle::Exchange => format!("while ({exchange} != operand) {{}}"),
        LockStyle::Ticket => format!("for (seen = atomic_inc(word + 1); {load} != seen;) {{}}"),
        LockStyle::TestFirst => {
            format!("do {{ while ({load} != operand) {{}} }} while ({exchange} != operand);")
        }
        LockStyle::SwapSeen => format!(
            "do seen = {load}; while (seen != operand || !{});",
            protocol.swap("seen", "seen ^ 1")
        ),
        LockStyle::UntilDone => String::new(),
    };
    let give = match style {
        LockStyle::Ticket => protocol.add(Giving, "1"),
        _ => protocol.store("operand"),
    };
    let (take, give) = (protocol.wait(functions, &take), protocol.signal(functions, &give));
    let mut section = format!("{take} *data += value; {give}");
    if *style == LockStyle::UntilDone {
        section =
            format!("for (bool done = false; !done;) if ({swap}) {{ {section} done = true; }}");
    }
    if *repeats > 1 {
        section = format!("for (int i = 0; i < {repeats}; i++) {{ {section} }}");
    }
    if *by_leaders {
        section = format!("if (get_sub_group_local_id() == 0) {{ {section} }}");
    }
    vec![
        format!("uint operand = {free}, value = {value}, seen, expected;"),
        protocol.word("locks", 2 * lock),
        protocol.data("guarded", format!("{} + {index}", lock * COUNTERS)),
        section,
    ]
}

pub fn relay(functions: &mut Functions, relay: &Relay) -> Vec<String> {
    let Relay { protocol, is_packed, waits, from, to, value, result } = relay;
    let wait = protocol.wait(functions, &format!("while (!(seen = {})) {{}}", protocol.load()));
    let signal = protocol.signal(functions, &protocol.store("operand"));
    let (word, data) = (|at| protocol.word("flags", at), |at| protocol.data("payloads", at));
    let (read, write) = match is_packed {
        true => ("sum += seen >> 1;".to_owned(), "operand = sum << 1 | 1;".to_owned()),
        false => (format!("{} sum += *data;", data(from)), format!("{} *data = sum;", data(to))),
    };
    vec![
        format!("uint operand = 1, sum = {value}, seen;"),
        format!("if ({waits}) {{ {} {wait} {read} }}", word(from)),
        "sum &= 0x7fffffff;".to_owned(),
        format!("{} {write} {signal}", word(to)),
        format!("{result} = sum;"),
    ]
}

pub fn semaphore(functions: &mut Functions, semaphore: &Semaphore) -> Vec<String> {
    let Semaphore { style, protocol, all_wait, value, result } = semaphore;
    let take = match style {
        SemaphoreStyle::CompareAndSwap => format!(
            "do seen = {}; while (seen == 0 || !{});",
            protocol.load(),
            protocol.swap("seen", "seen - 1")
        ),
        SemaphoreStyle::Borrow => {
            format!(
                "while ((int){} <= 0) {};",
                protocol.add(Taking, "-1"),
                protocol.add(Giving, "1")
            )
        }
        SemaphoreStyle::Exchange => format!("while (!{}) {{}}", protocol.exchange(Taking, "0")),
        SemaphoreStyle::Watch => format!("while (!{}) {{}}", protocol.load()),
    };
    let wait = protocol.wait(functions, &take);
    let post = protocol.signal(functions, &protocol.add(Giving, "operand"));
    let (count, waits) =
        if *all_wait { ("get_num_sub_groups()", "true") } else { ("1", "get_sub_group_id() == 0") };
    let own = if protocol.is_local { "0" } else { "GROUP_ID" };
    vec![
        format!("uint operand = {count}, value = {value}, seen, expected;"),
        protocol.word("flags", own),
        protocol.data("payloads", own),
        "if (get_sub_group_local_id() == 0) {".to_owned(),
        format!(
            "    if (get_sub_group_id() == get_num_sub_groups() - 1) {{ *data = value; {post} }}"
        ),
        format!("    if ({waits}) {{ {wait} {result} = *data; }}"),
        "}".to_owned(),
    ]
}

impl Protocol {
    fn space(self) -> &'static str {
        if self.is_local { "local" } else { "global" }
    }

    fn pointer(self, name: &str, array: &str, index: impl std::fmt::Display) -> String {
        let prefix = if self.is_local { "local_" } else { "" };
        format!("{} uint *{name} = {prefix}{array} + {index};", self.space())
    }

    /// Declares `word`.
    fn word(self, array: &str, index: impl std::fmt::Display) -> String {
        format!("volatile {}", self.pointer("word", array, index))
    }

    /// Declares `data`.
    fn data(self, array: &str, index: impl std::fmt::Display) -> String {
        let qualifier = if self.is_volatile { "volatile " } else { "" };
        format!("{qualifier}{}", self.pointer("data", array, index))
    }

    /// Statements that wait as `waiting` does, leave `seen` as it does, and may then read the data.
    fn wait(self, functions: &mut Functions, waiting: &str) -> String {
        let text = format!("{waiting} {}", self.fence(Taking));
        let body = format!("    uint seen = 0, expected; {text} return seen;");
        self.call(functions, "uint", &body).map_or(text, |call| format!("seen = {call}"))
    }

    /// Statements that announce the data by evaluating `signal`.
    fn signal(self, functions: &mut Functions, signal: &str) -> String {
        let text = format!("{} {signal};", self.fence(Giving));
        self.call(functions, "void", &format!("    {text}")).unwrap_or(text)
    }

    fn call(self, functions: &mut Functions, result: &str, body: &str) -> Option<String> {
        let parameters = format!("volatile {} uint *word, uint operand", self.space());
        let name = functions.define(self.functions?, result, &parameters, body);
        Some(format!("{name}(word, operand);"))
    }

    fn fence(self, side: Side) -> String {
        let flags = if self.is_local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
        let scope = if self.is_local { "work_group" } else { "device" };
        match self.fencing {
            Fencing::MemFence => format!("mem_fence({flags});"),
            Fencing::ReadAndWrite if side == Taking => format!("read_mem_fence({flags});"),
            Fencing::ReadAndWrite => format!("write_mem_fence({flags});"),
            Fencing::Relaxed => {
                format!("atomic_work_item_fence({flags}, {}, memory_scope_{scope});", side.order())
            }
            Fencing::None | Fencing::AcquireRelease | Fencing::Sequential => String::new(),
        }
    }

    /// A call of one of C11's functions on `word`, unless the protocol is old-style.
    fn c11(self, name: &str, side: Side, operands: &str) -> Option<String> {
        let word = format!("(volatile {} atomic_uint *)word{operands}", self.space());
        let order = match self.fencing {
            Fencing::Sequential => return Some(format!("atomic_{name}({word})")),
            Fencing::AcquireRelease => side.order(),
            Fencing::Relaxed => "memory_order_relaxed",
            Fencing::None | Fencing::MemFence | Fencing::ReadAndWrite => return None,
        };
        let on_failure = if name.starts_with("compare") { ", memory_order_relaxed" } else { "" };
        Some(format!("atomic_{name}_explicit({word}, {order}{on_failure})"))
    }

    fn load(self) -> String {
        let old_style = if self.is_direct { "*word" } else { "atomic_add(word, 0)" };
        self.c11("load", Taking, "").unwrap_or_else(|| old_style.to_owned())
    }

    fn store(self, value: &str) -> String {
        let old_style = || match self.is_direct {
            true => format!("*word = {value}"),
            false => self.exchange(Giving, value),
        };
        self.c11("store", Giving, &format!(", {value}")).unwrap_or_else(old_style)
    }

    fn exchange(self, side: Side, value: &str) -> String {
        let call = self.c11("exchange", side, &format!(", {value}"));
        call.unwrap_or_else(|| format!("atomic_xchg(word, {value})"))
    }

    fn add(self, side: Side, value: &str) -> String {
        let call = self.c11("fetch_add", side, &format!(", {value}"));
        call.unwrap_or_else(|| format!("atomic_add(word, {value})"))
    }

    /// Whether `word` held `old`, and now holds `new`.
    fn swap(self, old: &str, new: &str) -> String {
        match self.c11("compare_exchange_strong", Taking, &format!(", &expected, {new}")) {
            Some(call) => format!("(expected = {old}, {call})"),
            None => format!("(atomic_cmpxchg(word, {old}, {new}) == {old})"),
        }
    }
}

impl Side {
    fn order(self) -> &'static str {
        if self == Taking { "memory_order_acquire" } else { "memory_order_release" }
    }
}
