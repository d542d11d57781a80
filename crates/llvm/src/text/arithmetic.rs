//! Arithmetic and conversions.

use super::{Operand, Writer, constant, suffix, type_name, vector_of};
use cruller_ir::*;

pub fn predicate(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => "icmp eq",
        CompareOp::Ne => "icmp ne",
        CompareOp::SLt => "icmp slt",
        CompareOp::SLe => "icmp sle",
        CompareOp::ULt => "icmp ult",
        CompareOp::ULe => "icmp ule",
        CompareOp::FEq => "fcmp oeq",
        CompareOp::FNe => "fcmp une",
        CompareOp::FLt => "fcmp olt",
        CompareOp::FLe => "fcmp ole",
    }
}

impl Writer<'_> {
    /// A binary instruction of LLVM's.
    pub fn simple(&mut self, name: &str, a: &Operand, b: &Operand) -> Operand {
        self.define(a.ty, format_args!("{name} {a}, {}", b.name))
    }

    pub fn compare(&mut self, predicate: &str, a: &Operand, b: &Operand) -> Operand {
        self.define(Type::BOOL.with_lanes(a.ty.lanes), format_args!("{predicate} {a}, {}", b.name))
    }

    pub fn select(&mut self, condition: &Operand, yes: &Operand, no: &Operand) -> Operand {
        self.define(yes.ty, format_args!("select {condition}, {yes}, {no}"))
    }

    /// A cast of LLVM's, unless the value has the type already.
    pub fn convert(&mut self, name: &str, to: Type, a: &Operand) -> Operand {
        if a.ty == to {
            a.clone()
        } else {
            self.define(to, format_args!("{name} {a} to {}", type_name(to)))
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: &Operand) -> Operand {
        let zero_is_poison = constant(Type::BOOL, 0);
        match op {
            UnaryOp::FNeg => self.define(a.ty, format_args!("fneg {a}")),
            UnaryOp::FAbs | UnaryOp::Sqrt | UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Rint => {
                self.intrinsic(op.name(), &[a])
            }
            UnaryOp::FTrunc => self.intrinsic("trunc", &[a]),
            UnaryOp::Clz => self.intrinsic("ctlz", &[a, &zero_is_poison]),
            UnaryOp::Ctz => self.intrinsic("cttz", &[a, &zero_is_poison]),
            UnaryOp::Popcount => self.intrinsic("ctpop", &[a]),
        }
    }

    pub(super) fn bare(&mut self, op: BareOp, ty: Type, x: &[Operand]) -> Operand {
        match op {
            BareOp::FToS => self.convert("fptosi", ty, &x[0]),
            BareOp::FToU => self.convert("fptoui", ty, &x[0]),
            _ => self.simple(op.name(), &x[0], &x[1]),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: &Operand, b: &Operand) -> Operand {
        use BinaryOp::*;
        let ty = a.ty;
        let bits = u64::from(ty.bits());
        match op {
            Add | Sub | Mul | And | Or | Xor | FAdd | FSub | FMul | FDiv => {
                self.simple(op.name(), a, b)
            }
            SMin | SMax | UMin | UMax | CopySign => self.intrinsic(op.name(), &[a, b]),
            Rotl => self.intrinsic("fshl", &[a, a, b]),
            Shl | LShr | AShr | SDiv | SRem | UDiv | URem => {
                unreachable!("the legaliser makes it bare")
            }
            SMulHi | UMulHi => {
                let extend = if op == SMulHi { "sext" } else { "zext" };
                let double = format!("i{}", 2 * bits);
                let wide = vector_of(ty.lanes, &double);
                let [a, b, count] = [a, b, &constant(ty, bits)]
                    .map(|x| self.define(ty, format_args!("{extend} {x} to {wide}")).name);
                let product = self.define(ty, format_args!("mul {wide} {a}, {b}")).name;
                let high = self.define(ty, format_args!("lshr {wide} {product}, {count}")).name;
                self.define(ty, format_args!("trunc {wide} {high} to {}", type_name(ty)))
            }
        }
    }

    pub fn cast(&mut self, op: CastOp, to: Type, a: &Operand) -> Operand {
        let name = match op {
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt => op.name(),
            CastOp::Index => "sext",
            CastOp::FConvert if to.bits() == 64 => "fpext",
            CastOp::FConvert => "fptrunc",
            CastOp::SToF => "sitofp",
            CastOp::UToF => "uitofp",
            CastOp::Bitcast if to.is_ptr() => "inttoptr",
            CastOp::Bitcast if a.ty.is_ptr() => "ptrtoint",
            CastOp::Bitcast => "bitcast",
            CastOp::FToS | CastOp::FToU => {
                let name = if op == CastOp::FToS { "fptosi" } else { "fptoui" };
                let name = format!("llvm.{name}.sat.{}.{}", suffix(to), suffix(a.ty));
                return self.external(to, &name, &[a]);
            }
            CastOp::HalfToFloat | CastOp::FloatToHalf => return self.convert_half(op, to, a),
        };
        self.convert(name, to, a)
    }

    fn convert_half(&mut self, op: CastOp, to: Type, a: &Operand) -> Operand {
        let (first, second) =
            if op == CastOp::HalfToFloat { ("bitcast", "fpext") } else { ("fptrunc", "bitcast") };
        let half = vector_of(to.lanes, "half");
        let between = self.define(to, format_args!("{first} {a} to {half}")).name;
        self.define(to, format_args!("{second} {half} {between} to {}", type_name(to)))
    }
}
