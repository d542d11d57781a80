//! Calls of functions, and the IR operations that the library names directly.

use super::function::Lowering;
use crate::ast::{Expr, ExprKind, Func};
use crate::types::Ty;
use cruller_front::{Form, Num, PrintfArg};
use cruller_ir::*;
use smallvec::SmallVec;

impl<'a> Lowering<'_, '_, 'a> {
    pub fn call(&mut self, expr: Expr<'a>) -> Values {
        let (func, args) = match expr.kind {
            ExprKind::Operation(op, args) => return self.operation(*op, args, expr),
            ExprKind::Call(func, args)
            | ExprKind::CallEach(func, args)
            | ExprKind::Printf(func, args) => (func, args),
            _ => unreachable!("it is not a call"),
        };
        let linker = self.linker.as_mut().expect("constant expressions make no calls");
        let callee = linker.id(self.module, func, expr.span);
        let values: SmallVec<[Values; 4]> = args.iter().map(|arg| self.argument(arg)).collect();
        self.locate(expr.span);
        match expr.kind {
            ExprKind::CallEach(..) => self.call_each(func, callee, args, &values, expr),
            ExprKind::Printf(..) => {
                let mut items = Vec::new();
                for (arg, values) in args.iter().zip(&values).skip(1) {
                    items.extend(values.iter().map(|&value| printf_arg(arg, value)));
                }
                Values::from_slice(&[self.emit.printf(callee, values[0][0], &items)])
            }
            _ => {
                let mut flat: SmallVec<[Value; 16]> = values.into_iter().flatten().collect();
                let (ty, count) = expr.ty.ir();
                if !expr.ty.is_aggregate() {
                    return self.emit.call(callee, &flat, &[ty; 16][..count]);
                }
                let result = self.temporary(expr.ty).address;
                flat.push(result);
                self.emit.call(callee, &flat, &[]);
                Values::from_slice(&[result])
            }
        }
    }

    /// An argument's values. An aggregate is copied, and the callee owns the copy.
    fn argument(&mut self, arg: Expr<'a>) -> Values {
        if !arg.ty.is_aggregate() {
            return self.values(arg);
        }
        let source = self.place(arg);
        let copy = self.temporary(arg.ty.unqualified());
        self.copy(copy, source, arg.ty.size());
        Values::from_slice(&[copy.address])
    }

    fn call_each(
        &mut self,
        func: &Func,
        callee: FuncId,
        args: &[Expr],
        values: &[Values],
        expr: Expr,
    ) -> Values {
        let (result, count) = func.prototype.get().result.ir();
        let is_mask = func.attributes.get().form == Form::Mask;
        let lanes =
            args.iter().map(|arg| arg.ty.pointee().unwrap_or(arg.ty).lanes()).max().unwrap_or(1);
        let mut results = Values::new();
        for lane in 0..lanes {
            let component =
                |(arg, values): (&Expr, &Values)| match arg.ty.pointee().and_then(Ty::num) {
                    Some((num, 2..)) => {
                        self.emit.ptr_offset(values[0], u64::from(lane) * num.size())
                    }
                    _ => *values.get(usize::from(lane)).unwrap_or(&values[0]),
                };
            let own: Values = args.iter().zip(values).map(component).collect();
            for mut value in self.emit.call(callee, &own, &[result][..count]) {
                if is_mask {
                    let truth = self.emit.compare_const(CompareOp::Ne, value, 0);
                    value = self.emit.resize(truth, expr.ty.ir().0, true);
                }
                results.push(value);
            }
        }
        results
    }

    fn operation(&mut self, op: Op, args: &[Expr<'a>], expr: Expr<'a>) -> Values {
        let takes_truth = matches!(op, Op::Select | Op::SubGroupBallot);
        let evaluate = |(index, arg)| {
            if takes_truth && index == 0 { self.truth(arg) } else { self.scalar(arg) }
        };
        let mut values: Values = args.iter().copied().enumerate().map(evaluate).collect();
        self.locate(expr.span);
        let (ty, count) = expr.ty.ir();
        let result = match op {
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Mad => {
                let num = expr.ty.scalar().expect("arithmetic gives a number");
                values.iter_mut().for_each(|value| *value = self.emit.widen(*value, num));
                let wide = self.emit.ty(values[0]);
                let wide = self.emit.inst(op, wide, &values);
                self.emit.narrow(wide, num)
            }
            Op::GlobalAddr(global) => self.emit.global(global),
            Op::InSpace(_) => {
                let truth = self.emit.inst(op, Type::BOOL, &values);
                self.emit.resize(truth, ty, false)
            }
            Op::Atomic(atomic, _) if atomic != AtomicOp::FAdd => {
                let bits = Type::int_of_size(ty.size());
                for value in &mut values[1..] {
                    *value = self.emit.reinterpret(*value, bits);
                }
                let old = self.emit.inst(op, bits, &values);
                self.emit.reinterpret(old, ty)
            }
            _ => self.emit.inst(op, ty, &values),
        };
        Values::from_elem(result, count)
    }
}

fn printf_arg(arg: Expr, value: Value) -> PrintfArg {
    match (arg.ty.num(), arg.ty.pointee()) {
        (Some((num, _)), _) => PrintfArg::Number(num, value),
        (_, Some(pointee))
            if pointee.space() == Space::Constant
                && matches!(pointee.scalar(), Some(Num::Char | Num::UChar)) =>
        {
            PrintfArg::String(value)
        }
        _ => PrintfArg::Pointer(value),
    }
}
