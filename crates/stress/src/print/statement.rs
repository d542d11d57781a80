//! Statements as OpenCL C.

use super::expression::{combined, word};
use super::function::Functions;
use super::waiting;
use crate::evaluate::TICKET;
use crate::model::*;
use std::fmt::Display;

pub const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

/// Writes the statements of one function, and knows what `break`, `continue` and `return` would leave.
pub struct Printer<'f, 'c> {
    functions: &'f mut Functions<'c>,
    text: String,
    depth: usize,
    innermost_breakable: usize,
    innermost_loop: usize,
    /// The function's label, and the statement that leaves it.
    exit: (usize, &'f str),
}

impl<'f, 'c> Printer<'f, 'c> {
    pub fn print(
        functions: &'f mut Functions<'c>,
        exit: (usize, &'f str),
        body: &[Stmt],
    ) -> String {
        let mut printer = Printer {
            functions,
            text: String::new(),
            depth: 0,
            innermost_breakable: 0,
            innermost_loop: 0,
            exit,
        };
        printer.block(body);
        printer.text
    }

    fn line(&mut self, line: impl Display) {
        self.text += &format!("{}{line}\n", "    ".repeat(self.depth));
    }

    fn block(&mut self, body: &[Stmt]) {
        self.depth += 1;
        body.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    fn scope(&mut self, lines: Vec<String>) {
        self.line("{");
        lines.iter().for_each(|line| self.line(format!("    {line}")));
        self.line("}");
    }

    /// Writes a label if something jumps to it.
    fn label(&mut self, name: String) {
        if self.text.contains(&format!("goto {name};")) {
            self.line(format!("{name}:;"));
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        let outer = (self.innermost_breakable, self.innermost_loop);
        match statement {
            Stmt::If(condition, yes, no) => {
                self.line(format!("if ({condition}) {{"));
                self.block(yes);
                if !no.is_empty() {
                    self.line("} else {");
                    self.block(no);
                }
                self.line("}");
            }
            Stmt::Loop(iteration) => {
                self.iteration(iteration);
                self.label(format!("after{}", iteration.label));
            }
            Stmt::Switch { label, value, arms } => {
                self.innermost_breakable = *label;
                self.line(format!("switch ({value}) {{"));
                for (index, arm) in arms.iter().enumerate() {
                    self.line(if index + 1 == arms.len() {
                        "default:;".to_owned()
                    } else {
                        format!("case {index}:")
                    });
                    self.block(arm);
                }
                self.line("}");
                self.label(format!("after{label}"));
            }
            Stmt::Block(label, body) => {
                body.iter().for_each(|statement| self.statement(statement));
                self.label(format!("after{label}"));
            }
            Stmt::Call { label, attribute, takes_ids, body } => {
                let call = self.functions.call(*label, *attribute, *takes_ids, body);
                self.line(call);
            }
            Stmt::Locked(locked) => {
                let lines = waiting::locked(self.functions, locked);
                self.scope(lines);
            }
            Stmt::Relay(relay) => {
                let lines = waiting::relay(self.functions, relay);
                self.scope(lines);
            }
            Stmt::Semaphore(semaphore) => {
                let lines = waiting::semaphore(self.functions, semaphore);
                self.scope(lines);
            }
            Stmt::Ticket if self.functions.case.pipes_tickets => {
                self.line(ticket("while (write_pipe(sink, &n)) {} while (read_pipe(tap, &n)) {} "));
            }
            Stmt::Leave(label) if *label == self.exit.0 => self.line(self.exit.1),
            Stmt::Leave(label) if *label == self.innermost_breakable => self.line("break;"),
            Stmt::Leave(label) => self.line(format!("goto after{label};")),
            Stmt::Continue(label) if *label == self.innermost_loop => self.line("continue;"),
            Stmt::Continue(label) => self.line(format!("goto next{label};")),
            _ => self.line(simple(statement)),
        }
        (self.innermost_breakable, self.innermost_loop) = outer;
    }

    fn iteration(&mut self, Loop { label, counter, first, more, next, form, body }: &Loop) {
        (self.innermost_breakable, self.innermost_loop) = (*label, *label);
        let LoopForm::EnteredAt(start, condition) = form else {
            self.line(format!("for ({counter} = {first}; {more}; {counter} = {next}) {{"));
            self.block(body);
            self.label(format!("next{label}"));
            return self.line("}");
        };
        let (top, rest) = body.split_at((*start).min(body.len()));
        self.line(format!("{counter} = {first};"));
        self.line(format!("if ({condition}) goto inside{label};"));
        self.line("do {");
        self.block(top);
        self.label(format!("inside{label}"));
        self.block(rest);
        self.label(format!("next{label}"));
        self.line(format!("}} while ({counter} = {next}, {more});"));
    }
}

/// `exchange` may swap the number `n` for another work-item's.
fn ticket(exchange: &str) -> String {
    format!(
        "{{ uint n = atomic_inc(&counters[{TICKET}]); {exchange}atomic_add(&counters[{}], n * n); }}",
        TICKET + 1
    )
}

fn simple(statement: &Stmt) -> String {
    match statement {
        Stmt::Assign(place, value) if place.is_moved_by_components() => {
            format!("vstore{}({value}, 0, &{place});", place.ty.lanes)
        }
        Stmt::Assign(place, value) => format!("{place} = {value};"),
        Stmt::AssignEither(condition, [yes, no], value) => {
            format!("*({condition} ? ({0} *)&{yes} : ({0} *)&{no}) = {value};", value.ty)
        }
        Stmt::Copy(to, from) => format!("{to} = {from};"),
        Stmt::Return => "return;".to_owned(),
        Stmt::Publish { condition, value, target } => format!(
            "{{ uint value = {value}; bool writes = {condition}; {BARRIER} \
             if (writes) {target} = value; {BARRIER} }}"
        ),
        Stmt::Fold(op) => format!(
            "{BARRIER} for (uint i = get_local_linear_id(), s = {}; s > 0; s >>= 1) {{ \
             if (i < s && i + s < GROUP_ITEMS) shared[i] = {}; {BARRIER} }}",
            MAX_GROUP / 2,
            combined(*op, "shared[i]", "shared[i + s]")
        ),
        Stmt::Count { operator, is_local, form, index, value } => {
            let (op, array) =
                (COUNTER_OPERATORS[*operator], if *is_local { "tallies" } else { "counters" });
            let (name, address) =
                (word(op), format!("&{array}[{} + {index}]", operator * COUNTERS));
            match form {
                AtomicForm::Plain => format!("atomic_{name}({address}, {value});"),
                AtomicForm::Explicit => format!(
                    "atomic_fetch_{name}_explicit((atomic_uint *){address}, {value}, memory_order_relaxed);"
                ),
                AtomicForm::Retried => format!(
                    "for (uint value = {value}, old = 0, seen; \
                     (seen = atomic_cmpxchg({address}, old, {})) != old; old = seen) {{}}",
                    combined(op, "old", "value")
                ),
            }
        }
        Stmt::Ticket => ticket(""),
        Stmt::Fetch { old, target, operator, value } => {
            format!("{old} = atomic_{}(&{target}, {value});", operator.map_or("xchg".into(), word))
        }
        Stmt::Together(place, team, collective, value) => {
            let (prefix, first) = match team {
                Team::SubGroup => ("sub_group", "0"),
                Team::Group => ("work_group", "0, 0, 0"),
            };
            let rest = match collective {
                Collective::Reduce(op) => format!("reduce_{}({value})", word(op)),
                Collective::InclusiveSum => format!("scan_inclusive_add({value})"),
                Collective::Shuffle(distance) => format!(
                    "shuffle({value}, (get_sub_group_local_id() + {distance}) % get_sub_group_size())"
                ),
                Collective::Broadcast => format!("broadcast({value}, {first})"),
                Collective::Any => format!("any({value}) != 0"),
            };
            format!("{place} = {prefix}_{rest};")
        }
        _ => BARRIER.to_owned(),
    }
}
