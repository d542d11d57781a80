//! Arithmetic and conversions, with our results where LLVM's would be undefined.

use super::{Dialect, Operand, Writer, constant, type_name, vector_of};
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

fn float(ty: Type, value: f64) -> Operand {
    constant(ty, fold::from_f64(ty, value))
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

    /// `known` is the value of `b`, if that is constant.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        a: &Operand,
        b: &Operand,
        known: Option<i64>,
    ) -> Operand {
        use BinaryOp::*;
        let (ty, bits) = (a.ty, u64::from(a.ty.bits()));
        match op {
            Add | Sub | Mul | And | Or | Xor | FAdd | FSub | FMul | FDiv => {
                self.simple(op.name(), a, b)
            }
            SMin | SMax | UMin | UMax | CopySign => self.intrinsic(op.name(), &[a, b]),
            Rotl => self.intrinsic("fshl", &[a, a, b]),
            Shl | LShr | AShr => {
                let count = match known {
                    Some(count) => constant(ty, count as u64 % bits),
                    None => self.simple("and", b, &constant(ty, bits - 1)),
                };
                self.simple(op.name(), a, &count)
            }
            SDiv | SRem | UDiv | URem if known.is_some_and(|divisor| divisor > 0) => {
                self.simple(op.name(), a, b)
            }
            SDiv | SRem | UDiv | URem => self.divide(op, a, b),
            SMulHi | UMulHi => {
                let (extend, double) =
                    (if op == SMulHi { "sext" } else { "zext" }, format!("i{}", 2 * bits));
                let wide = vector_of(ty.lanes, &double);
                let [a, b, count] = [a, b, &constant(ty, bits)]
                    .map(|x| self.define(ty, format_args!("{extend} {x} to {wide}")).name);
                let product = self.define(ty, format_args!("mul {wide} {a}, {b}")).name;
                let high = self.define(ty, format_args!("lshr {wide} {product}, {count}")).name;
                self.define(ty, format_args!("trunc {wide} {high} to {}", type_name(ty)))
            }
        }
    }

    fn divide(&mut self, op: BinaryOp, a: &Operand, b: &Operand) -> Operand {
        let (ty, signed) = (a.ty, matches!(op, BinaryOp::SDiv | BinaryOp::SRem));
        let mut traps = self.compare("icmp eq", b, &constant(ty, 0));
        if signed {
            let is_least = self.compare("icmp eq", a, &constant(ty, !(ty.mask() >> 1)));
            let negates = self.compare("icmp eq", b, &constant(ty, u64::MAX));
            let overflows = self.simple("and", &is_least, &negates);
            traps = self.simple("or", &traps, &overflows);
        }
        let b = self.select(&traps, &constant(ty, 1), b);
        if !ty.is_vector() || ty.bits() == 64 {
            return self.simple(op.name(), a, &b);
        }
        // There is no vector integer division, but a float with enough digits gives the same.
        let real = if ty.bits() == 32 { Type::F64 } else { Type::F32 }.with_lanes(ty.lanes);
        let [x, y] =
            [a, &b].map(|x| self.convert(if signed { "sitofp" } else { "uitofp" }, real, x));
        let quotient = self.simple("fdiv", &x, &y);
        let quotient = self.convert(if signed { "fptosi" } else { "fptoui" }, ty, &quotient);
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
            return quotient;
        }
        let product = self.simple("mul", &quotient, &b);
        self.simple("sub", a, &product)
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
            CastOp::FToS | CastOp::FToU => return self.saturate(op == CastOp::FToS, to, a),
            CastOp::HalfToFloat | CastOp::FloatToHalf => return self.convert_half(op, to, a),
        };
        self.convert(name, to, a)
    }

    /// LLVM's own saturating conversions are done a lane at a time on x86.
    fn saturate(&mut self, signed: bool, to: Type, a: &Operand) -> Operand {
        let most = if signed { to.mask() >> 1 } else { to.mask() };
        let limit = most as f64 + 1.0;
        let low = float(a.ty, if signed { -limit } else { 0.0 });
        // This is one maximum instruction, and takes NaN to the lower bound.
        let above = self.compare("fcmp ogt", a, &low);
        let bounded = self.select(&above, a, &low);
        let result = if to.bits() < 32 {
            let high = float(a.ty, most as f64);
            let below = self.compare("fcmp olt", &bounded, &high);
            let bounded = self.select(&below, &bounded, &high);
            let whole = self.convert("fptosi", Type::I32.with_lanes(to.lanes), &bounded);
            self.convert("trunc", to, &whole)
        } else {
            let whole = self.convert(if signed { "fptosi" } else { "fptoui" }, to, &bounded);
            let too_large = self.compare("fcmp oge", a, &float(a.ty, limit));
            self.select(&too_large, &constant(to, most), &whole)
        };
        if !signed {
            return result;
        }
        let is_number = self.compare("fcmp ord", a, a);
        self.select(&is_number, &result, &constant(to, 0))
    }

    fn convert_half(&mut self, op: CastOp, to: Type, a: &Operand) -> Operand {
        if matches!(self.dialect, Dialect::Cpu { converts_half: false, .. }) {
            if !to.is_vector() {
                return self.external(to, &format!("cruller_{}", op.name()), &[a]);
            }
            let lanes = (0..to.lanes).map(|lane| {
                let lane = self.extract(a, &constant(Type::I32, lane.into()));
                self.convert_half(op, to.lane(), &lane)
            });
            let lanes: Vec<_> = lanes.collect();
            return self.insert(to, &lanes);
        }
        let (first, second) =
            if op == CastOp::HalfToFloat { ("bitcast", "fpext") } else { ("fptrunc", "bitcast") };
        let half = vector_of(to.lanes, "half");
        let between = self.define(to, format_args!("{first} {a} to {half}")).name;
        self.define(to, format_args!("{second} {half} {between} to {}", type_name(to)))
    }
}
