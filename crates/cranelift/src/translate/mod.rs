//! Translates one function to Cranelift's IR.
//!
//! A `Bool` is an `i8` that is 0 or 1. Every vector has a register of 128 bits, and one with fewer lanes than
//! fit has anything in the others.

mod vector;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cruller_ir::*;
use cruller_target::Target;

/// Cranelift aligns a stack slot no further than this.
pub const STACK_ALIGN: u64 = 16;

const REGISTER_BYTES: u64 = 16;

fn machine_type(ty: Type) -> clif::Type {
    let lane = match ty.scalar {
        Scalar::Void | Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    };
    let lanes = if ty.is_vector() { REGISTER_BYTES / ty.size() } else { 1 };
    lane.by(lanes as u32).expect("that is a power of two")
}

fn integer_condition(op: CompareOp) -> IntCC {
    match op {
        CompareOp::Eq => IntCC::Equal,
        CompareOp::Ne => IntCC::NotEqual,
        CompareOp::SLt => IntCC::SignedLessThan,
        CompareOp::SLe => IntCC::SignedLessThanOrEqual,
        CompareOp::ULt => IntCC::UnsignedLessThan,
        _ => IntCC::UnsignedLessThanOrEqual,
    }
}

fn signature(params: &[Type], results: &[Type], isa: &dyn TargetIsa) -> clif::Signature {
    let abi = |&ty: &Type| {
        let param = clif::AbiParam::new(machine_type(ty));
        if ty.size() < 4 { param.uext() } else { param }
    };
    clif::Signature {
        params: params.iter().map(abi).collect(),
        returns: results.iter().map(abi).collect(),
        call_conv: isa.default_call_conv(),
    }
}

struct Translator<'a> {
    b: FunctionBuilder<'a>,
    module: &'a Module,
    func: &'a Function,
    target: &'a Target,
    isa: &'a dyn TargetIsa,
    values: SecondaryMap<Value, Option<clif::Value>>,
    calls: SecondaryMap<Value, Option<clif::Inst>>,
    slots: Vec<clif::StackSlot>,
    hosts: Vec<String>,
}

/// Fills `into`. A near call names its callee by id, and a far one by its index in the result. Slots keep
/// their numbers, and [`loc_of`] reads the locations.
pub fn function(
    module: &Module,
    func: &Function,
    target: &Target,
    into: &mut clif::Function,
    isa: &dyn TargetIsa,
) -> Vec<String> {
    into.signature = signature(&func.params, &func.results, isa);
    let mut context = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(into, &mut context);
    let slots = func.slots.values().map(|slot| {
        let size = slot.size + slot.align.saturating_sub(STACK_ALIGN);
        b.create_sized_stack_slot(clif::StackSlotData::new(
            clif::StackSlotKind::ExplicitSlot,
            size as u32,
            slot.align.min(STACK_ALIGN).ilog2() as u8,
        ))
    });
    let slots = slots.collect();
    let mut t = Translator {
        b,
        module,
        func,
        target,
        isa,
        values: SecondaryMap::new(),
        calls: SecondaryMap::new(),
        slots,
        hosts: Vec::new(),
    };
    let cfg::Flow { cfg: cfg::Cfg { order, .. }, loops, .. } = cfg::Flow::new(func);
    let blocks: PrimaryMap<Block, _> = func.blocks.keys().map(|_| t.b.create_block()).collect();
    for &block in &order {
        for &param in &func.blocks[block].params {
            t.values[param] =
                Some(t.b.append_block_param(blocks[block], machine_type(func.ty(param))));
        }
    }
    for block in order {
        t.b.switch_to_block(blocks[block]);
        for &inst in &func.blocks[block].insts {
            t.b.set_srcloc(clif::SourceLoc::new(inst.as_u32()));
            t.values[inst] = t.inst(inst);
        }
        t.b.set_srcloc(clif::SourceLoc::new(func.values.len() as u32 + block.as_u32()));
        let exit = &func.blocks[block].exit;
        let operands = t.values_of(exit.operands());
        let passed = exit
            .edges()
            .iter()
            .map(|edge| t.values_of(&edge.args).into_iter().map(clif::BlockArg::from).collect());
        let passed: Vec<Vec<_>> = passed.collect();
        match exit {
            Exit::Jump(edge) => t.b.ins().jump(blocks[edge.to], &passed[0]),
            // Cranelift lays out all that follows the second edge first. A body that came after the
            // rest of the function would have its values seem to live through all that.
            Exit::Branch(_, [yes, no])
                if loops.of(block).is_none_or(|own| loops.contains(own, yes.to)) =>
            {
                let zero = t.int(Type::BOOL, 0);
                let fails = t.b.ins().icmp(IntCC::Equal, operands[0], zero);
                t.b.ins().brif(fails, blocks[no.to], &passed[1], blocks[yes.to], &passed[0])
            }
            Exit::Branch(_, [yes, no]) => {
                t.b.ins().brif(operands[0], blocks[yes.to], &passed[0], blocks[no.to], &passed[1])
            }
            Exit::Return(_) => t.b.ins().return_(&operands),
        };
    }
    t.b.seal_all_blocks();
    t.b.finalize(isa.frontend_config());
    t.hosts
}

/// Cranelift's location is the number of a value or, past those, of the block that it is the exit of.
pub fn loc_of(func: &Function, place: clif::SourceLoc) -> Loc {
    match (place.bits() as usize).checked_sub(func.values.len()) {
        None => func.values[Value::from_u32(place.bits())].loc,
        Some(_) if place.is_default() => Loc::default(),
        Some(block) => func.blocks[Block::new(block)].exit_loc,
    }
}

impl Translator<'_> {
    fn int(&mut self, ty: Type, bits: u64) -> clif::Value {
        if ty.is_vector() {
            return self.constant_vector(ty, std::iter::repeat(bits));
        }
        self.b.ins().iconst(machine_type(ty), (bits & ty.mask()) as i64)
    }

    fn value(&mut self, value: Value) -> clif::Value {
        let ty = self.func.ty(value);
        match (self.func.op(value), ty.scalar) {
            (Op::Const(bits), _) if ty.is_vector() => self.int(ty, bits),
            (Op::Const(bits), Scalar::F32) => self.b.ins().f32const(Ieee32::with_bits(bits as u32)),
            (Op::Const(bits), Scalar::F64) => self.b.ins().f64const(Ieee64::with_bits(bits)),
            (Op::Const(bits), _) => self.int(ty, bits),
            // At each use it can be an operand in memory, and holds no register.
            (Op::Build, _) if let Some(lanes) = self.constant_lanes(value) => {
                self.constant_vector(ty, lanes.into_iter().cycle())
            }
            (Op::SlotAddr(slot), _) => {
                let align = self.func.slots[slot].align;
                let address = self.b.ins().stack_addr(
                    types::I64,
                    self.slots[slot.index()],
                    align.saturating_sub(STACK_ALIGN) as i32,
                );
                if align <= STACK_ALIGN {
                    return address;
                }
                let mask = self.int(ty, align.wrapping_neg());
                self.b.ins().band(address, mask)
            }
            _ => self.values[value].expect("a definition comes before its uses"),
        }
    }

    fn values_of(&mut self, values: &[Value]) -> Vec<clif::Value> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn inst(&mut self, inst: Value) -> Option<clif::Value> {
        let Inst { op, ty, ref args, .. } = self.func.values[inst];
        if let Op::Result(index) = op {
            return Some(self.b.inst_results(self.calls[args[0]]?)[usize::from(index)]);
        }
        let flags = MemFlagsData::new().with_notrap();
        if let Some(result) = self.vector_inst(inst, flags) {
            return result;
        }
        let x = self.values_of(args);
        Some(match op {
            Op::Unary(op) => self.unary(op, x[0]),
            Op::Binary(op) => self.binary(op, x[0], x[1]),
            Op::Bare(op) => self.bare(op, x[0], x[1]),
            Op::Compare(op) | Op::MaskOf(op) => self.compare(op, x[0], x[1]),
            Op::Cast(op) => self.cast(op, self.func.ty(args[0]), ty, x[0]),
            Op::Fma => self.b.ins().fma(x[0], x[1], x[2]),
            Op::Select => self.b.ins().select(x[0], x[1], x[2]),
            Op::PtrAdd(scale) => {
                let offset = match self.func.as_const(args[1]) {
                    Some(index) => self.int(ty, index.wrapping_mul(scale)),
                    None if scale == 1 => x[1],
                    None if scale.is_power_of_two() => {
                        let count = self.int(Type::I32, scale.ilog2().into());
                        self.b.ins().ishl(x[1], count)
                    }
                    None => {
                        let scale = self.int(ty, scale);
                        self.b.ins().imul(x[1], scale)
                    }
                };
                self.b.ins().iadd(x[0], offset)
            }
            // Cranelift has no volatile loads, but never merges or drops an atomic one.
            // Arm's would need alignment. There, a fence follows those that others may see.
            Op::Load(mem) if mem.volatile && !self.target.reorders_accesses() => {
                let bits = self.b.ins().atomic_load(machine_type(ty).as_int(), flags, x[0]);
                self.bitcast(ty, bits)
            }
            Op::Load(_) => self.b.ins().load(machine_type(ty), flags, x[0], 0),
            Op::Store(_) => {
                self.b.ins().store(flags, x[1], x[0], 0);
                return None;
            }
            Op::Atomic(op, _) => self.atomic(op, ty, &x),
            Op::Fence(_) => {
                self.b.ins().fence();
                return None;
            }
            Op::Call(id) => {
                let callee = &self.module.functions[id];
                let name = if callee.is_defined() { Ok(id) } else { Err(callee.name.as_str()) };
                self.calls[inst] = Some(self.call(name, &callee.params, &callee.results, &x));
                return None;
            }
            _ => unreachable!("`{op}` is not machine-ready"),
        })
    }

    /// Calls a function of the module, or else of the host.
    fn call(
        &mut self,
        callee: Result<FuncId, &str>,
        params: &[Type],
        results: &[Type],
        args: &[clif::Value],
    ) -> clif::Inst {
        let (namespace, index) = match callee {
            Ok(id) => (0, id.index()),
            Err(name) => {
                self.hosts.push(name.to_owned());
                (1, self.hosts.len() - 1)
            }
        };
        let name = self
            .b
            .func
            .declare_imported_user_function(clif::UserExternalName::new(namespace, index as u32));
        let signature = self.b.import_signature(signature(params, results, self.isa));
        let data = clif::ExtFuncData {
            name: clif::ExternalName::user(name),
            signature,
            colocated: callee.is_ok(),
            patchable: false,
        };
        let callee = self.b.import_function(data);
        self.b.ins().call(callee, args)
    }

    fn bitcast(&mut self, to: Type, a: clif::Value) -> clif::Value {
        if self.b.func.dfg.value_type(a) == machine_type(to) {
            return a;
        }
        let order = MemFlagsData::new().with_endianness(clif::Endianness::Little);
        self.b.ins().bitcast(machine_type(to), order, a)
    }

    fn unary(&mut self, op: UnaryOp, a: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match op {
            UnaryOp::FNeg => ins.fneg(a),
            UnaryOp::FAbs => ins.fabs(a),
            UnaryOp::Sqrt => ins.sqrt(a),
            UnaryOp::Floor => ins.floor(a),
            UnaryOp::Ceil => ins.ceil(a),
            UnaryOp::FTrunc => ins.trunc(a),
            UnaryOp::Rint => ins.nearest(a),
            UnaryOp::Clz => ins.clz(a),
            UnaryOp::Ctz => ins.ctz(a),
            UnaryOp::Popcount => ins.popcnt(a),
        }
    }

    fn bare(&mut self, op: BareOp, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match op {
            BareOp::SDiv => ins.sdiv(a, b),
            BareOp::UDiv => ins.udiv(a, b),
            BareOp::SRem => ins.srem(a, b),
            BareOp::URem => ins.urem(a, b),
            _ => unreachable!("Cranelift's shifts and conversions are safe as they are"),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: clif::Value, b: clif::Value) -> clif::Value {
        use BinaryOp::*;
        let ins = self.b.ins();
        match op {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            SMulHi => ins.smulhi(a, b),
            UMulHi => ins.umulhi(a, b),
            SDiv | UDiv | SRem | URem => unreachable!("the legaliser makes it bare"),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            LShr => ins.ushr(a, b),
            AShr => ins.sshr(a, b),
            Rotl => ins.rotl(a, b),
            SMin => ins.smin(a, b),
            SMax => ins.smax(a, b),
            UMin => ins.umin(a, b),
            UMax => ins.umax(a, b),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            CopySign => ins.fcopysign(a, b),
        }
    }

    fn compare(&mut self, op: CompareOp, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.b.ins();
        match op {
            CompareOp::FEq => ins.fcmp(FloatCC::Equal, a, b),
            CompareOp::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            CompareOp::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            CompareOp::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            _ => ins.icmp(integer_condition(op), a, b),
        }
    }

    fn cast(&mut self, op: CastOp, from: Type, to: Type, a: clif::Value) -> clif::Value {
        let target = machine_type(to);
        match op {
            CastOp::Trunc => self.b.ins().ireduce(target, a),
            CastOp::SExt if from.is_bool() => self.b.ins().bmask(target, a),
            CastOp::ZExt if to == Type::I8 => a,
            CastOp::ZExt => self.b.ins().uextend(target, a),
            CastOp::SExt | CastOp::Index => self.b.ins().sextend(target, a),
            CastOp::FConvert if to == Type::F64 => self.b.ins().fpromote(target, a),
            CastOp::FConvert => self.b.ins().fdemote(target, a),
            CastOp::SToF => self.b.ins().fcvt_from_sint(target, a),
            CastOp::UToF => self.b.ins().fcvt_from_uint(target, a),
            CastOp::FToS => self.b.ins().fcvt_to_sint_sat(target, a),
            CastOp::FToU => self.b.ins().fcvt_to_uint_sat(target, a),
            CastOp::Bitcast => self.bitcast(to, a),
            CastOp::HalfToFloat | CastOp::FloatToHalf => unreachable!("the legaliser expands it"),
        }
    }

    fn atomic(&mut self, op: AtomicOp, ty: Type, x: &[clif::Value]) -> clif::Value {
        let flags = MemFlagsData::trusted();
        let word = machine_type(ty).as_int();
        let op = match op {
            AtomicOp::Load => return self.b.ins().atomic_load(word, flags, x[0]),
            AtomicOp::CompareExchange => return self.b.ins().atomic_cas(flags, x[0], x[1], x[2]),
            AtomicOp::FAdd => unreachable!("the legaliser expands it"),
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
        };
        self.b.ins().atomic_rmw(word, flags, op, x[0], x[1])
    }
}
