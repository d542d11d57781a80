//! Calls of the module's functions and of the built-in library's.

use super::{Body, Val};
use crate::binary::Inst;
use crate::library::{Choice, conversion_named, demangle};
use crate::routine::{ASSERTION, Callee};
use crate::types::{Ty, stored, value_type};
use crate::{OrFail, Result, fail, require};
use cruller_front::{Base, Form, Num, Shape};
use cruller_ir::{CompareOp, FuncId, Space, Type, Value, Values};

/// An argument of a built-in function.
#[derive(Clone)]
pub struct Arg {
    pub shape: Shape,
    pub parts: Values,
}

impl Arg {
    pub fn shape(num: Num, lanes: usize) -> Shape {
        Shape::of(Base::Num(num, lanes as u8))
    }

    pub fn numbers(num: Num, parts: &[Value]) -> Arg {
        Arg { shape: Arg::shape(num, parts.len()), parts: Values::from_slice(parts) }
    }
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let routine =
            self.program.routines.get(&inst.word()?).cloned().or_fail("it calls no function")?;
        let callee = match &routine.callee {
            Callee::Function(callee) => *callee,
            Callee::PointerIfIn(space) => {
                let address = self.pointer(&mut inst)?.address;
                return Ok(Values::from_slice(&[self.emit.pointer_if_in(*space, address)]));
            }
            Callee::Assertion => {
                let mut args = self.args(&mut inst)?;
                // Its strings may be in any address space.
                for arg in args.iter_mut().filter(|arg| arg.shape.pointer.is_some()) {
                    arg.shape = Shape::pointer_to(Base::Void, Space::Generic);
                }
                return self.builtin(ASSERTION, &args, self.shape(ty)?, true);
            }
            Callee::Mangled(symbol) => {
                let (name, signed) = demangle(symbol).or_fail("it calls no function")?;
                return match conversion_named(name) {
                    Some((to, mode)) => self.named_conversion(&mut inst, signed, (to, ty), mode),
                    None => self.forward(name, &mut inst, ty, signed),
                };
            }
        };
        let mut args = Vec::new();
        for (_, param) in &routine.params {
            args.extend(self.operand_of(&mut inst, param)?.into_iter().map(|part| self.pack(part)));
        }
        Ok(self.call_with(callee, &args, &routine.result))
    }

    pub(super) fn call_indirectly(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let mut args = vec![self.pointer(&mut inst)?.address];
        for val in self.operands(&mut inst)? {
            args.extend(val.parts.into_iter().map(|part| self.pack(part)));
        }
        let params: Vec<_> = args[1..].iter().map(|&arg| self.emit.ty(arg)).collect();
        let results: Vec<_> = ty.leaf_types().into_iter().map(stored).collect();
        self.program.spend_on_search(self.program.module.functions.len())?;
        let callee = self.program.module.indirect_callee(&params, &results);
        Ok(self.call_with(callee, &args, ty))
    }

    fn call_with(&mut self, callee: FuncId, args: &[Value], result: &Ty) -> Values {
        let types = result.leaf_types();
        let results =
            self.emit.call(callee, args, &types.iter().copied().map(stored).collect::<Vec<_>>());
        results.into_iter().zip(types).map(|(result, ty)| self.unpack(result, ty)).collect()
    }

    /// The type in the table of built-in functions. A pointer to anything else points to `void`.
    pub(super) fn shape(&self, ty: &Ty) -> Result<Shape> {
        let Some(space) = ty.space() else {
            return ty.base().map(Shape::of).or_fail("an operand or the result has the wrong type");
        };
        Ok(Shape::pointer_to(self.program.pointee(ty)?.base().unwrap_or(Base::Void), space))
    }

    pub(super) fn arg(&self, val: &Val) -> Result<Arg> {
        require(!val.parts.is_empty(), "an operand has no value")?;
        Ok(Arg { shape: self.shape(&val.ty)?, parts: val.parts.clone() })
    }

    /// The next operand as an argument.
    pub(super) fn next_arg(&mut self, inst: &mut Inst) -> Result<Arg> {
        let val = self.operand(inst)?;
        self.arg(&val)
    }

    /// The remaining operands as arguments.
    pub(super) fn args(&mut self, inst: &mut Inst) -> Result<Vec<Arg>> {
        self.operands(inst)?.iter().map(|val| self.arg(val)).collect()
    }

    pub(super) fn number(&mut self, num: Num, bits: u64) -> Arg {
        Arg::numbers(num, &[self.emit.constant(num.ir(), bits)])
    }

    /// Calls a built-in function with the remaining operands.
    pub(super) fn forward(
        &mut self,
        name: &str,
        inst: &mut Inst,
        ty: &Ty,
        signed: bool,
    ) -> Result<Values> {
        let args = self.args(inst)?;
        self.builtin(name, &args, self.shape(ty)?, signed)
    }

    /// Calls the overload of a built-in function that fits best, once for each component if it
    /// takes scalars and is given vectors.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        args: &[Arg],
        result: Shape,
        signed: bool,
    ) -> Result<Values> {
        let shapes: Vec<Shape> = args.iter().map(|arg| arg.shape).collect();
        let Some(Choice { signature, calls }) =
            self.program.library.choose(name, &shapes, result, signed)
        else {
            let types: Vec<String> = shapes.iter().map(Shape::to_string).collect();
            return fail(format!("there is no function {result} {name}({})", types.join(", ")));
        };
        let callee = self.program.library.imports.get(&mut self.program.module, name, &signature);
        let (param_types, result_types) = signature.ir();
        let is_mask = calls > 1 && signature.form == Form::Mask;
        let mut results = Values::new();
        for lane in 0..usize::from(calls) {
            let mut parts: Values =
                args.iter().flat_map(|arg| self.lane_of(arg, lane, calls)).collect();
            for (part, &ty) in parts.iter_mut().zip(&param_types) {
                *part = self.fit(*part, ty, signed);
            }
            for mut value in self.emit.call(callee, &parts, &result_types) {
                if is_mask {
                    value = self.fit(value, Type::BOOL, false);
                }
                results.push(match result.base {
                    Base::Num(num, _) if result.pointer.is_none() => {
                        self.fit(value, value_type(num), is_mask)
                    }
                    _ => value,
                });
            }
        }
        Ok(results)
    }

    /// What one of several calls gets of an argument.
    fn lane_of(&mut self, arg: &Arg, lane: usize, calls: u8) -> Values {
        match (arg.shape.base, arg.shape.pointer) {
            (Base::Num(_, lanes), None) if lanes == calls => Values::from_slice(&[arg.parts[lane]]),
            (Base::Num(num, lanes), Some(_)) if lanes == calls => {
                Values::from_slice(&[self.emit.ptr_offset(arg.parts[0], lane as u64 * num.size())])
            }
            _ => arg.parts.clone(),
        }
    }

    /// Converts between integers and truth values of any width; other values stay as they are.
    fn fit(&mut self, value: Value, to: Type, signed: bool) -> Value {
        match self.emit.ty(value) {
            from if from.is_int() && to.is_bool() => {
                self.emit.compare_const(CompareOp::Ne, value, 0)
            }
            from if (from.is_int() || from.is_bool()) && to.is_int() => {
                self.emit.resize(value, to, signed)
            }
            _ => value,
        }
    }
}
