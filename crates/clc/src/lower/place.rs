//! Objects in memory: their addresses, loads, stores and initialisation.

use super::constant::{initial_value, read_constant};
use super::function::{Home, Lowering};
use crate::ast::{Expr, ExprKind, Initializer, Storage, Var};
use crate::types::Ty;
use cruller_ir::*;

/// A private array that never changes moves to constant memory if its size is in this range.
const TABLE_BYTES: std::ops::Range<u64> = 64..1 << 20;
/// A sparser one stays private, so that the module grows in step with the source.
const TABLE_BYTES_PER_PART: u64 = 256;

/// An object, or some components of a vector.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub address: Value,
    pub mem: Mem,
    /// The components, if they are not simply all.
    lanes: Option<&'a [u8]>,
}

impl Place<'_> {
    pub fn new(address: Value, mem: Mem) -> Self {
        Place { address, mem, lanes: None }
    }

    pub fn private(address: Value, ty: Ty) -> Self {
        Place::new(address, Mem::new(Space::Private, ty.align()))
    }
}

fn mem_of(ty: Ty, align: u64) -> Mem {
    Mem { volatile: ty.quals.is_volatile, ..Mem::new(ty.space(), align) }
}

impl<'a> Lowering<'_, '_, 'a> {
    /// Where the object that `expr` designates is. Any other value is put in a new one.
    pub fn place(&mut self, expr: Expr<'a>) -> Place<'a> {
        let ty = expr.ty;
        let mut place = match expr.kind {
            ExprKind::Var(var) => self.variable(var),
            ExprKind::Deref(pointer) => Place::new(self.scalar(pointer), mem_of(ty, ty.align())),
            ExprKind::Member(whole, offset) => {
                let whole = self.place(whole);
                self.locate(expr.span);
                self.offset(whole, offset)
            }
            ExprKind::Element(container, index) => {
                let whole = self.place(container);
                let index = self.scalar(index);
                self.locate(expr.span);
                self.check_component(container.ty, index);
                let offset = self.emit.known(index).unwrap_or(1).wrapping_mul(ty.size());
                let address = self.emit.ptr_add(whole.address, index, ty.size());
                Place::new(address, whole.mem.at_offset(offset))
            }
            ExprKind::Swizzle(whole, lanes) => Place { lanes: Some(lanes), ..self.place(whole) },
            ExprKind::Temporary(var, initializer) if self.linker.is_some() => {
                self.initialize(var, initializer);
                self.variable(var)
            }
            _ if ty.is_aggregate() => return self.aggregate(expr),
            _ => {
                let values = self.values(expr);
                self.spill(&values, ty)
            }
        };
        place.mem.volatile |= ty.quals.is_volatile;
        place
    }

    /// Whether `expr` is an object in memory already.
    pub fn is_in_memory(&self, expr: Expr<'a>) -> bool {
        match expr.kind {
            ExprKind::Var(Var { storage: Storage::Private(index), .. }) => {
                !matches!(self.homes.get(*index as usize), Some(Home::Values(_)))
            }
            ExprKind::Var(_)
            | ExprKind::Deref(_)
            | ExprKind::Member(..)
            | ExprKind::Element(..) => true,
            _ => false,
        }
    }

    /// Evaluates a struct or union that is not an lvalue.
    fn aggregate(&mut self, expr: Expr<'a>) -> Place<'a> {
        match expr.kind {
            ExprKind::Convert(same) => self.place(same),
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.place(second)
            }
            ExprKind::Conditional(condition, yes, no) => {
                let result = self.temporary(expr.ty);
                self.choose(condition, &[], |this, is_true| {
                    let chosen = this.place(if is_true { yes } else { no });
                    this.copy(result, chosen, expr.ty.size());
                    Values::new()
                });
                result
            }
            _ if self.linker.is_none() => {
                self.is_dynamic = true;
                self.temporary(expr.ty)
            }
            ExprKind::Assign(target, value) => {
                let value = self.place(value);
                let target = self.place(target);
                self.locate(expr.span);
                self.copy(target, value, expr.ty.size());
                target
            }
            ExprKind::Statements(statements, Some(value)) => {
                self.statements(statements);
                self.place(value)
            }
            _ => Place::private(self.values(expr)[0], expr.ty),
        }
    }

    pub fn variable(&mut self, var: &'a Var<'a>) -> Place<'a> {
        let ty = var.ty.get();
        let mem = mem_of(ty, var.align);
        let home = match var.storage {
            Storage::Static(global) => {
                let address = self.emit.global(global);
                self.show(var, address);
                return Place::new(address, mem);
            }
            Storage::Private(index) => self.homes.get(index as usize),
        };
        match home {
            Some(Home::Memory(place)) => *place,
            Some(Home::Values(values)) => self.spill(&values.clone(), ty),
            _ => {
                let place = Place::new(self.emit.slot(var.name, ty.size(), var.align), mem);
                self.settle(var, Home::Memory(place));
                place
            }
        }
    }

    pub fn home(&self, var: &Var) -> Option<&Home<'a>> {
        if let Storage::Private(index) = var.storage {
            self.homes.get(index as usize)
        } else {
            None
        }
    }

    pub fn settle(&mut self, var: &'a Var<'a>, home: Home<'a>) {
        if let Home::Memory(place) = home {
            self.show(var, place.address);
        }
        if let Storage::Private(index) = var.storage
            && let Some(entry) = self.homes.get_mut(index as usize)
        {
            *entry = home;
        }
    }

    pub fn temporary(&mut self, ty: Ty) -> Place<'a> {
        Place::private(self.emit.slot("", ty.size(), ty.align()), ty)
    }

    fn spill(&mut self, values: &[Value], ty: Ty) -> Place<'a> {
        let place = self.temporary(ty);
        self.store(place, values);
        place
    }

    fn offset(&mut self, whole: Place, bytes: u64) -> Place<'a> {
        Place::new(self.emit.ptr_offset(whole.address, bytes), whole.mem.at_offset(bytes))
    }

    fn component(&mut self, whole: Place, index: usize, ty: Type) -> Place<'a> {
        let lane = whole.lanes.map_or(index, |lanes| lanes[index].into());
        self.offset(whole, lane as u64 * ty.size())
    }

    pub fn load(&mut self, place: Place, ty: Ty) -> Values {
        let (ty, count) = ty.ir();
        let load = |index| {
            let Place { address, mem, .. } = self.component(place, index, ty);
            let is_constant = mem.space == Space::Constant && !mem.volatile;
            let known =
                is_constant.then(|| read_constant(self.module, &mut self.emit, address, ty));
            known.flatten().unwrap_or_else(|| self.emit.load(ty, address, mem))
        };
        (0..count).map(load).collect()
    }

    pub fn store(&mut self, place: Place, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            let target = self.component(place, index, self.emit.ty(value));
            self.emit.store(target.address, value, target.mem);
        }
    }

    pub fn copy(&mut self, to: Place, from: Place, size: u64) {
        if !self.is_hopeless() {
            self.emit.copy(to.address, to.mem, from.address, from.mem, size);
        }
    }

    /// Gives a variable that is not an aggregate its value, at a point that every use follows.
    pub fn set_first_value(&mut self, var: &'a Var<'a>, values: Values) {
        let is_unused = matches!(self.home(var), Some(Home::Unknown));
        let needs_memory = var.may_change.get() || var.ty.get().quals.is_volatile;
        if is_unused && !needs_memory && !self.shows_variables() {
            return self.settle(var, Home::Values(values));
        }
        let place = self.variable(var);
        self.store(place, &values);
    }

    pub fn initialize(&mut self, var: &'a Var<'a>, initializer: &Initializer<'a>) {
        let ty = var.ty.get();
        if let [only] = initializer.parts
            && self.inits_dominate
            && !ty.is_aggregate()
        {
            let values = self.values(only.value);
            self.locate(var.span);
            return self.set_first_value(var, values);
        }
        if self.make_table(var, initializer) {
            return;
        }
        let whole = self.variable(var);
        self.locate(var.span);
        if initializer.is_partial {
            self.emit.zero(whole.address, whole.mem, ty.size());
        }
        for part in initializer.parts {
            let target = self.offset(whole, part.offset);
            if part.value.ty.is_aggregate() {
                let source = self.place(part.value);
                self.copy(target, source, part.size);
            } else {
                let values = self.values(part.value);
                self.store(target, &values);
            }
        }
    }

    /// Moves a table of constants to constant memory, so that no work-item has to fill it.
    fn make_table(&mut self, var: &'a Var<'a>, initializer: &Initializer<'a>) -> bool {
        let ty = var.ty.get();
        let is_table = TABLE_BYTES.contains(&ty.size())
            && ty.is_aggregate()
            && !var.may_change.get()
            && !ty.quals.is_volatile
            && matches!(self.home(var), Some(Home::Unknown))
            && initializer.parts.iter().all(|part| part.value.looks_constant);
        if !is_table || initializer.reach() > TABLE_BYTES_PER_PART * initializer.parts.len() as u64
        {
            return false;
        }
        let Ok(data) = initial_value(self.module, initializer) else {
            return false;
        };
        let global = self.module.globals.push(Global {
            name: var.name.to_owned(),
            linkage: Linkage::Internal,
            space: Space::Constant,
            size: ty.size(),
            align: var.align,
            init: data.bytes,
            pointers: data.pointers,
        });
        let table = Place::new(self.emit.global(global), Mem::new(Space::Constant, var.align));
        self.settle(var, Home::Memory(table));
        true
    }
}
