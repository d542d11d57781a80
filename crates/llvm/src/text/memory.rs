//! Addresses, memory accesses and atomics.

use super::{Dialect, Operand, Writer, constant, list, suffix, type_name};
use cruller_ir::*;

impl Writer<'_> {
    pub fn memory(&mut self, func: &Function, inst: Value, x: &[Operand]) -> Operand {
        let Inst { op, ty, .. } = func.values[inst];
        let (name, unaligned) = (type_name(ty), constant(Type::I32, 1));
        // Programs cast pointers freely, which costs nothing on a CPU if no alignment is claimed.
        let align = |mem: Mem| if self.dialect == Dialect::Gpu { mem.align.max(1) } else { 1 };
        let volatile = |mem: Mem| if mem.volatile { "volatile " } else { "" };
        match op {
            Op::PtrAdd(scale) => self.address(func, inst, scale, x),
            Op::Load(mem) => {
                let align = align(mem);
                let loaded = self.define(
                    ty,
                    format_args!("load {}{name}, {}, align {align}", volatile(mem), x[0]),
                );
                self.keep_order(mem, "acquire");
                // LLVM would take what comes from an unset variable for any value at each use.
                let maybe_unset =
                    matches!(mem.space, Space::Private | Space::Generic) && !func.slots.is_empty();
                if maybe_unset { self.define(ty, format_args!("freeze {loaded}")) } else { loaded }
            }
            Op::Store(mem) => {
                let align = align(mem);
                self.keep_order(mem, "release");
                self.line(format_args!(
                    "  store {}{}, {}, align {align}",
                    volatile(mem),
                    x[1],
                    x[0]
                ));
                constant(ty, 0)
            }
            Op::Stream(mem) => {
                self.line(format_args!(
                    "  store {}, {}, align {}, !nontemporal !{{i32 1}}",
                    x[1], x[0], mem.align
                ));
                constant(ty, 0)
            }
            Op::MaskedLoad(_) | Op::Gather(_) => {
                let kind = if x[0].ty.is_vector() { "gather" } else { "load" };
                self.external(
                    ty,
                    &format!("llvm.masked.{kind}.{}.{}", suffix(ty), suffix(x[0].ty)),
                    &[&x[0], &unaligned, &x[1], &constant(ty, 0)],
                )
            }
            Op::MaskedStore(_) | Op::Scatter(_) => {
                let kind = if x[0].ty.is_vector() { "scatter" } else { "store" };
                let mask = if kind == "store" { self.hidden(&x[2], x[1].ty) } else { x[2].clone() };
                self.external(
                    ty,
                    &format!("llvm.masked.{kind}.{}.{}", suffix(x[1].ty), suffix(x[0].ty)),
                    &[&x[1], &x[0], &unaligned, &mask],
                )
            }
            Op::Atomic(op, _) => self.atomic(op, ty, x),
            Op::Fence(_) => {
                self.line(format_args!("  fence seq_cst"));
                constant(ty, 0)
            }
            _ => panic!("`{op}` was not lowered before code generation"),
        }
    }

    /// Keeps LLVM from moving other accesses across a volatile one that another thread may see. Old
    /// programs publish data that way, and the processor keeps their order.
    fn keep_order(&mut self, mem: Mem, order: &str) {
        let is_shared = matches!(mem.space, Space::Global | Space::Generic);
        if mem.volatile && is_shared && self.dialect != Dialect::Gpu {
            self.line(format_args!("  fence syncscope(\"singlethread\") {order}"));
        }
    }

    /// A mask for storing `ty` that LLVM cannot see through. With AVX-512, LLVM 22 merges a truncation
    /// into a masked store, and if it then finds that one lane is set, stores that lane untruncated.
    fn hidden(&mut self, mask: &Operand, ty: Type) -> Operand {
        let may_truncate = ty.is_int() && ty.size() < 8;
        if !may_truncate || !matches!(self.dialect, Dialect::Cpu { mask_registers: true, .. }) {
            return mask.clone();
        }
        // Not every version lets assembly take a mask register.
        let (lanes, word) = (mask.ty.lanes, Type::I64);
        let [widen, narrow] = if lanes == 64 { ["bitcast"; 2] } else { ["zext", "trunc"] };
        let bits = self.define(word, format_args!("bitcast {mask} to i{lanes}")).name;
        let plain = self.define(word, format_args!("{widen} i{lanes} {bits} to i64"));
        let opaque =
            self.call(word, format_args!("i64 asm \"\", \"=r,0\"({plain}) nounwind readnone"));
        let bits = self.define(word, format_args!("{narrow} {opaque} to i{lanes}")).name;
        self.define(mask.ty, format_args!("bitcast i{lanes} {bits} to {}", type_name(mask.ty)))
    }

    /// Keeps a scalar base and 32-bit indices in sight, which is what a gather instruction takes.
    fn address(&mut self, func: &Function, inst: Value, scale: u64, x: &[Operand]) -> Operand {
        let inner = |at: usize, op| {
            (x[0].ty.is_vector() && func.op(func.args(inst)[at]) == op)
                .then(|| func.args(func.args(inst)[at])[0])
        };
        let base = inner(0, Op::Splat).map_or(x[0].clone(), |base| self.value(func, base));
        if scale > u32::MAX.into() {
            let offset = self.simple("mul", &x[1], &constant(x[1].ty, scale));
            return self.define(x[0].ty, format_args!("getelementptr i8, {base}, {offset}"));
        }
        let index =
            inner(1, Op::Cast(CastOp::SExt)).map_or(x[1].clone(), |index| self.value(func, index));
        self.define(x[0].ty, format_args!("getelementptr [{scale} x i8], {base}, {index}"))
    }

    fn atomic(&mut self, op: AtomicOp, ty: Type, x: &[Operand]) -> Operand {
        let (name, size) = (type_name(ty), ty.size());
        // The strongest order is the same instruction on the CPU, and keeps LLVM from moving a
        // critical section out from between the atomics of a lock that has no fences.
        let order = if self.dialect == Dialect::Gpu { "monotonic" } else { "seq_cst" };
        let load = |this: &mut Self| {
            this.define(
                ty,
                format_args!("load atomic volatile {name}, {} {order}, align {size}", x[0]),
            )
        };
        let (kind, already) = match op {
            AtomicOp::Load => return load(self),
            AtomicOp::CompareExchange => {
                let pair = self.define(
                    ty,
                    format_args!("cmpxchg volatile {} {order} {order}, align {size}", list(x)),
                );
                return self
                    .define(ty, format_args!("extractvalue {{{name}, i1}} {}, 0", pair.name));
            }
            AtomicOp::Exchange => ("xchg", None),
            AtomicOp::SMin => ("min", Some("icmp sle")),
            AtomicOp::SMax => ("max", Some("icmp sge")),
            AtomicOp::UMin => ("umin", Some("icmp ule")),
            AtomicOp::UMax => ("umax", Some("icmp uge")),
            _ => (op.name().trim_start_matches("atomic_"), None),
        };
        let update = |this: &mut Self| {
            this.define(ty, format_args!("atomicrmw {kind} {} {order}, align {size}", list(x)))
        };
        let Some(already) = already.filter(|_| self.dialect != Dialect::Gpu) else {
            return update(self);
        };
        // A minimum or maximum seldom changes anything, and a load does not take the cache line
        // from the other cores.
        let seen = load(self);
        let settled = self.compare(already, &seen, &x[1]);
        let (before, label) = (self.label.clone(), format!("a{}", self.temporaries));
        self.line(format_args!("  br {settled}, label %{label}.done, label %{label}\n{label}:"));
        let old = update(self);
        self.line(format_args!("  br label %{label}.done\n{label}.done:"));
        self.label = format!("{label}.done");
        self.define(
            ty,
            format_args!("phi {name} [{}, %{before}], [{}, %{label}]", seen.name, old.name),
        )
    }
}
