//! What the checker needs to be told, since the IR would hide it. None of it is emitted otherwise.
//!
//! A mark is a call of a library function that does nothing, and that the checker knows by name.

use super::function::{Home, Lowering};
use crate::ast::{Func, Var};
use crate::types::Ty;
use cruller_front::{Signature, link_name};
use cruller_ir::*;

impl<'a> Lowering<'_, '_, 'a> {
    pub fn is_checked(&self) -> bool {
        self.linker.as_ref().is_some_and(|linker| linker.is_checked)
    }

    /// `param` is the type of the function's one parameter, as the library spells it.
    fn mark(&mut self, name: &'static str, param: &str, arg: Value) {
        let ty = self.emit.ty(arg);
        let linker = self.linker.as_mut().expect("constant expressions are not checked");
        let callee = *linker.marks.entry(name).or_insert_with(|| {
            let name = link_name(Signature::PREFIX, name, [param].into_iter());
            self.module.functions.push(Function::declare(&name, &[ty], &[], Linkage::Imported))
        });
        self.emit.call(callee, &[arg], &[]);
    }

    /// A variable that never changes is left alone, since it may not need memory at all.
    pub fn begin_variable(&mut self, var: &'a Var<'a>) {
        if var.may_change.get() {
            let address = self.variable(var).address;
            self.locate(var.span);
            self.mark("__check_begin", "private void *", address);
        }
    }

    pub fn end_variable(&mut self, var: &'a Var<'a>) {
        if let (Some(Home::Memory(place)), true) = (self.home(var), var.may_change.get()) {
            self.mark("__check_end", "private void *", place.address);
        }
    }

    /// Comes before `index` picks from `whole`, which may be a vector.
    pub fn check_component(&mut self, whole: Ty, index: Value) {
        if self.is_checked() && whole.is_vector() {
            let is_inside = self.emit.compare_const(CompareOp::ULt, index, whole.lanes().into());
            let is_inside = self.emit.resize(is_inside, Type::I8, false);
            self.mark("__check_component", "bool", is_inside);
        }
    }

    /// Ends a function whose last statement is no `return`. For the checker, the result is read from a
    /// variable that is never set, so that only a use of it is reported.
    pub fn fall_off(&mut self, func: &Func) {
        let types = self.emit.func.results.clone();
        let Some(&ty) = types.first().filter(|_| self.is_checked()) else {
            return self.emit.return_zeros();
        };
        let unset = self.emit.slot(&format!("return {}", func.name), ty.size(), ty.size());
        let value = self.emit.load(ty, unset, Mem::new(Space::Private, ty.size()));
        self.emit.ret(&vec![value; types.len()]);
    }
}
