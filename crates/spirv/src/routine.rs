//! The headings of functions, and what a call of each one comes to.

use crate::binary::{Id, Inst};
use crate::program::Program;
use crate::types::{Kind, Ty, stored};
use crate::{OrFail, Result, fail, require};
use cruller_ir::{FuncId, Function, Inline, Linkage, Space, Type};
use spirv::{FunctionControl, Op};
use std::rc::Rc;

/// The most scalars in a function's parameters, or in its result.
const MAX_SCALARS: u64 = u16::MAX as u64;

/// A function of the module.
pub struct Routine<'b> {
    pub callee: Callee,
    pub result: Ty,
    pub params: Vec<(Id, Ty)>,
    /// From its first label to its end.
    pub body: Vec<Inst<'b>>,
}

pub enum Callee {
    Function(FuncId),
    /// An import by the name that C++ would give a built-in function.
    Mangled(Rc<str>),
    /// An import by Clang's name for `to_global`, `to_local` or `to_private`.
    PointerIfIn(Space),
    /// What a failed `assert` calls.
    Assertion,
}

/// DPC++ may bring a definition of its own, which tells nobody.
pub const ASSERTION: &str = "__devicelib_assert_fail";

impl<'b> Program<'b> {
    /// Reads a function's heading, and takes its instructions off `rest`.
    pub fn declare_function(&mut self, mut inst: Inst, rest: &mut &[Inst<'b>]) -> Result {
        let _result = inst.word()?;
        let id = inst.word()?;
        let control = FunctionControl::from_bits_truncate(inst.word()?);
        let prototype = self.ty(inst.word()?)?;
        let Kind::Function(result, param_types) = &prototype.kind else {
            return fail("its type is not a function's");
        };
        let (param_ids, body) = take_function(rest)?;
        require(param_ids.len() == param_types.len(), "its parameters do not match its type")?;
        let (name, linkage) = self.symbol(id);
        let is_imported = linkage == Linkage::Imported;
        require(body.is_empty() == is_imported, "a function has a body unless it is imported")?;
        let callee = if name == ASSERTION {
            Callee::Assertion
        } else if is_imported && let Some(built_in) = self.built_in_callee(&name) {
            built_in
        } else {
            let params = self.flatten(param_types)?;
            let results = self.flatten(std::slice::from_ref(result))?;
            let mut func = Function::declare(&name, &params, &results, linkage);
            // `DontInline` is only a hint, and Clang gives it to every function at -O0.
            if control.contains(FunctionControl::INLINE) {
                func.inline = Inline::Always;
            }
            Callee::Function(self.module.functions.push(func))
        };
        let params = param_ids.into_iter().zip(param_types.iter().cloned()).collect();
        let routine = Routine { callee, result: result.clone(), params, body: body.to_vec() };
        self.order.push(id);
        require(self.routines.insert(id, Rc::new(routine)).is_none(), "its id is defined twice")
    }

    /// What an import stands for, if it is a built-in function.
    fn built_in_callee(&mut self, symbol: &str) -> Option<Callee> {
        if self.library.is_mangled_built_in(symbol) {
            return Some(Callee::Mangled(symbol.into()));
        }
        symbol.strip_prefix("__to_").and_then(Space::from_name).map(Callee::PointerIfIn)
    }

    fn flatten(&mut self, types: &[Ty]) -> Result<Vec<Type>> {
        let count = types.iter().map(|ty| ty.leaves).sum();
        require(count <= MAX_SCALARS, "it takes or gives too many scalars")?;
        self.spend(count)?;
        Ok(types.iter().flat_map(|ty| ty.leaf_types()).map(stored).collect())
    }
}

/// Takes a function's instructions off `rest`, and gives its parameters' ids and its body.
fn take_function<'r, 'b>(rest: &mut &'r [Inst<'b>]) -> Result<(Vec<Id>, &'r [Inst<'b>])> {
    let end = rest.iter().position(|inst| inst.op == Op::FunctionEnd).or_fail("it has no end")?;
    let first_label = rest[..end].iter().position(|inst| inst.op == Op::Label).unwrap_or(end);
    let (heading, body) = rest[..end].split_at(first_label);
    *rest = &rest[end + 1..];
    let params = heading.iter().filter(|inst| inst.op == Op::FunctionParameter);
    let ids: Option<_> = params.map(|inst| inst.operands.get(1).copied()).collect();
    Ok((ids.or_fail("a parameter has no id")?, body))
}
