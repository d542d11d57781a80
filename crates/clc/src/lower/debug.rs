//! Describes variables to a debugger, under `-g -cl-opt-disable`.

use super::function::Lowering;
use crate::ast::Var;
use crate::names::{Name, Names};
use crate::types::{Kind, Ty};
use cruller_front::{Base, Num, Opaque};
use cruller_ir::debug::{Encoding, Member, SourceType, Variable, Visibility};
use cruller_ir::{Loc, Mem, Op, Space, Type, Value};

impl<'a> Lowering<'_, '_, 'a> {
    pub fn shows_variables(&self) -> bool {
        self.linker.as_ref().is_some_and(|linker| linker.shows_variables)
    }

    /// Notes where a variable is. Its address is known on entry to the function.
    pub fn show(&mut self, var: &'a Var<'a>, address: Value) {
        let is_new = || self.shown.iter().all(|known| !std::ptr::eq(known.0, var));
        if self.shows_variables() && !var.name.is_empty() && is_new() {
            self.shown.push((var, address));
        }
    }

    /// Gives the current line an instruction to stop at, where it would have only a jump.
    pub fn anchor_line(&mut self) {
        if self.shows_variables() {
            let (slot, zero) = (self.emit.slot("", 1, 1), self.emit.constant(Type::I8, 0));
            self.emit.store(slot, zero, Mem { volatile: true, ..Mem::new(Space::Private, 1) });
        }
    }

    /// Ties each variable to its slot. One that is elsewhere gets a slot for its address.
    pub fn describe_variables(&mut self, params: &[&Var<'a>]) {
        let Some(linker) = self.linker.as_ref().filter(|linker| linker.shows_variables) else {
            return;
        };
        let (Some(sources), names) = (linker.sources, linker.names) else { return };
        let entry = self.emit.func.entry();
        let body = std::mem::take(&mut self.emit.func.blocks[entry].insts);
        (self.emit.block, self.emit.loc) = (entry, Loc::default());
        for (var, address) in std::mem::take(&mut self.shown) {
            let mut types = Types { names, table: Vec::new(), records: Vec::new() };
            types.add(var.ty.get());
            let end = Some(var.scope_end.get()).filter(|end| end.at != 0);
            let visibility = match params.iter().any(|&param| std::ptr::eq(param, var)) {
                true => Visibility::Parameter,
                false => Visibility::Until(end.map(|end| sources.loc(end)).unwrap_or_default()),
            };
            let (mut holder, mut path) = (address, Vec::new());
            if !matches!(self.emit.func.op(address), Op::SlotAddr(_)) {
                let size = Type::PTR.size();
                (holder, path) = (self.emit.slot("", size, size), vec![0]);
                self.emit.store(holder, address, Mem::new(Space::Private, size));
            }
            let (name, declared) = (var.name.to_owned(), sources.loc(var.span));
            let variable = Variable { name, types: types.table, declared, visibility, path };
            self.emit.describe(holder, variable);
        }
        self.emit.func.blocks[entry].insts.extend(body);
    }
}

/// The table of one variable's types.
struct Types<'n, 'a> {
    names: &'n Names<'a>,
    table: Vec<SourceType>,
    /// The id and the index of each record so far, since one may point to itself.
    records: Vec<(u32, usize)>,
}

impl Types<'_, '_> {
    fn add(&mut self, ty: Ty) -> usize {
        let index = self.table.len();
        if let Kind::Record(record) = ty.kind {
            if let Some(known) = self.records.iter().find(|known| known.0 == record.id) {
                return known.1;
            }
            self.records.push((record.id, index));
        }
        self.table.push(SourceType::Void);
        self.table[index] = self.describe(ty);
        index
    }

    fn describe(&mut self, ty: Ty) -> SourceType {
        let name = ty.unqualified().to_string();
        match ty.kind {
            Kind::Base(Base::Void) | Kind::Function(_) => SourceType::Void,
            Kind::Base(Base::Num(num, 1) | Base::Atomic(num)) => {
                let encoding = match num {
                    Num::Bool => Encoding::Boolean,
                    _ if num.is_float() => Encoding::Float,
                    _ if num.is_signed() => Encoding::Signed,
                    _ => Encoding::Unsigned,
                };
                SourceType::Number { name, size: ty.size(), encoding }
            }
            Kind::Base(Base::Num(num, lanes)) => {
                let element = self.add(num.into());
                SourceType::Vector { name, element, lanes: lanes.into(), size: ty.size() }
            }
            Kind::Base(Base::Opaque(Opaque::Range)) => {
                let element = self.add(Num::ULong.into());
                SourceType::Vector { name, element, lanes: 16, size: ty.size() }
            }
            Kind::Base(_) | Kind::Pipe(_) | Kind::Block(_) => {
                SourceType::Number { name, size: ty.size(), encoding: Encoding::Unsigned }
            }
            Kind::Pointer(pointee) => SourceType::Pointer(self.add(*pointee)),
            Kind::Array(array) => SourceType::Array {
                element: self.add(array.element.into()),
                length: array.length.unwrap_or(0),
            },
            Kind::Record(record) => {
                let layout = record.layout.get();
                let members = layout.iter().flat_map(|layout| layout.fields).map(|field| {
                    let name = Some(field.name).filter(|&name| name != Name::NONE);
                    let name = name.map_or("", |name| self.names.text(name)).to_owned();
                    Member { name, offset: field.offset, ty: self.add(field.ty) }
                });
                SourceType::Record {
                    name: record.tag.to_owned(),
                    is_union: record.is_union,
                    size: layout.map_or(0, |layout| layout.size),
                    members: members.collect(),
                }
            }
        }
    }
}
