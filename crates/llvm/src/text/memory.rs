//! Addresses, memory accesses and atomics.

use super::{Operand, Writer, constant, list, suffix, type_name};
use cruller_ir::*;
use cruller_target::Quirk;

impl Writer<'_> {
    pub fn memory(&mut self, func: &Function, inst: Value, x: &[Operand]) -> Operand {
        let Inst { op, ty, .. } = func.values[inst];
        let name = type_name(ty);
        let unaligned = constant(Type::I32, 1);
        // Programs cast pointers freely, which costs nothing on a CPU if no alignment is claimed.
        let is_gpu = self.is_gpu();
        let align = |mem: Mem| if is_gpu { mem.align.max(1) } else { 1 };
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
            Op::MaskedLoad(..) | Op::Gather(..) => {
                let mask = self.truths(&x[1]);
                let kind = if x[0].ty.is_vector() { "gather" } else { "load" };
                self.external(
                    ty,
                    &format!("llvm.masked.{kind}.{}.{}", suffix(ty), suffix(x[0].ty)),
                    &[&x[0], &unaligned, &mask, &constant(ty, 0)],
                )
            }
            Op::MaskedStore(..) | Op::Scatter(..) => {
                let kind = if x[0].ty.is_vector() { "scatter" } else { "store" };
                let mask = if kind == "store" { self.hidden(&x[2], x[1].ty) } else { x[2].clone() };
                let mask = self.truths(&mask);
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
            _ => unreachable!("`{op}` is not machine-ready"),
        }
    }

    fn is_gpu(&self) -> bool {
        !self.target.runs_items_in_lanes()
    }

    /// Keeps LLVM from moving other accesses across a volatile one that another thread may see. Old
    /// programs publish data that way, and the processor or `legalise::ordering` keeps their order.
    fn keep_order(&mut self, mem: Mem, order: &str) {
        let is_shared = matches!(mem.space, Space::Global | Space::Generic);
        if mem.volatile && is_shared && !self.is_gpu() {
            self.line(format_args!("  fence syncscope(\"singlethread\") {order}"));
        }
    }

    /// A mask for storing `ty` that LLVM cannot see through, if it is in a mask register.
    fn hidden(&mut self, mask: &Operand, ty: Type) -> Operand {
        let may_truncate = ty.is_int() && ty.size() < 8;
        if !may_truncate
            || !mask.ty.is_bool()
            || !self.target.has(Quirk::MaskedStoreSkipsTruncation)
        {
            return mask.clone();
        }
        // Not every version lets assembly take a mask register.
        let lanes = mask.ty.lanes;
        let word = Type::I64;
        let [widen, narrow] = if lanes == 64 { ["bitcast"; 2] } else { ["zext", "trunc"] };
        let bits = self.define(word, format_args!("bitcast {mask} to i{lanes}")).name;
        let plain = self.define(word, format_args!("{widen} i{lanes} {bits} to i64"));
        let opaque = self.opaque(&plain);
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
        let name = type_name(ty);
        let size = ty.size();
        // The strongest order keeps LLVM and the processor from moving a
        // critical section out from between the atomics of a lock that has no fences.
        let order = if self.is_gpu() { "monotonic" } else { "seq_cst" };
        let kind = match op {
            AtomicOp::Load => {
                return self.define(
                    ty,
                    format_args!("load atomic volatile {name}, {} {order}, align {size}", x[0]),
                );
            }
            AtomicOp::CompareExchange => {
                let pair = self.define(
                    ty,
                    format_args!("cmpxchg volatile {} {order} {order}, align {size}", list(x)),
                );
                return self
                    .define(ty, format_args!("extractvalue {{{name}, i1}} {}, 0", pair.name));
            }
            AtomicOp::Exchange => "xchg",
            AtomicOp::SMin => "min",
            AtomicOp::SMax => "max",
            _ => op.name().trim_start_matches("atomic_"),
        };
        self.define(ty, format_args!("atomicrmw {kind} {} {order}, align {size}", list(x)))
    }
}
