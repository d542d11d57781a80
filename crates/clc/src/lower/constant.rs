//! Constant expressions. One is lowered into a function that is then thrown away: it is a
//! constant if folding leaves a constant, or a variable's address plus a constant.

use super::function::Lowering;
use crate::ast::{Expr, ExprKind, Initializer, Part};
use crate::source::Span;
use cruller_front::Emitter;
use cruller_ir::*;

/// The initial value of a static variable.
#[derive(Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub pointers: Vec<InitPointer>,
    /// The end of the furthest pointer.
    pointers_reach: u64,
}

impl Data {
    /// The bytes at `offset`, to be overwritten.
    fn open(&mut self, offset: u64, size: u64) -> &mut [u8] {
        let end = offset + size;
        if offset < self.pointers_reach {
            self.pointers.retain(|pointer| pointer.at + 8 <= offset || pointer.at >= end);
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        &mut self.bytes[offset as usize..end as usize]
    }

    fn write(&mut self, offset: u64, ty: Type, bits: u64) {
        self.open(offset, ty.size()).copy_from_slice(&bits.to_le_bytes()[..ty.size() as usize]);
    }

    fn point(&mut self, at: u64, target: GlobalId, addend: i64) {
        self.write(at, Type::PTR, 0);
        self.pointers_reach = self.pointers_reach.max(at + 8);
        self.pointers.push(InitPointer { at, target, addend });
    }
}

/// The bits of a scalar, if it is a constant.
pub fn evaluate(module: &mut Module, expr: Expr) -> Option<u128> {
    let mut scratch = Lowering::new(module, None, Function::default());
    let words = scratch.values(expr);
    scratch.known_bits(&words).filter(|_| !scratch.is_dynamic)
}

/// The value of an initialiser, or the place of a part of it that is not a constant.
pub fn initial_value(module: &mut Module, initializer: &Initializer) -> Result<Data, Span> {
    let mut scratch = Lowering::new(module, None, Function::default());
    let mut data = Data::default();
    for part in initializer.parts {
        scratch
            .write_part(part, &mut data)
            .filter(|()| !scratch.is_dynamic)
            .ok_or(part.value.span)?;
    }
    let length = data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    data.bytes.truncate(length.max(data.pointers_reach as usize));
    Ok(data)
}

impl<'a> Lowering<'_, '_, 'a> {
    fn write_part(
        &mut self,
        &Part { offset, size, value }: &Part<'a>,
        data: &mut Data,
    ) -> Option<()> {
        if let (ExprKind::Const(bits), (ty, 1)) = (value.kind, value.ty.ir()) {
            data.write(offset, ty, bits);
        } else if value.ty.is_aggregate() {
            let source = self.place(value);
            let (global, start) = readable(self.module, &self.emit, source.address, size)?;
            read_bytes(global, start, data.open(offset, size));
            for pointer in
                global.pointers.iter().filter(|pointer| (start..start + size).contains(&pointer.at))
            {
                data.point(offset + pointer.at - start, pointer.target, pointer.addend);
            }
        } else {
            for (index, component) in (0..).zip(self.values(value)) {
                let ty = self.emit.ty(component);
                let at = offset + index * ty.size();
                if let Some(bits) = self.emit.known(component) {
                    data.write(at, ty, bits);
                } else {
                    let (target, addend) = self.emit.known_address(component)?;
                    (self.module.globals[target].space != Space::Local).then_some(())?;
                    data.point(at, target, addend as i64);
                }
            }
        }
        Some(())
    }
}

/// The constant variable that holds `size` bytes at `address`, and their offset in it.
fn readable<'m>(
    module: &'m Module,
    emit: &Emitter,
    address: Value,
    size: u64,
) -> Option<(&'m Global, u64)> {
    let (id, offset) = emit.known_address(address)?;
    let global = &module.globals[id];
    let is_final = global.space == Space::Constant
        && matches!(global.linkage, Linkage::Internal | Linkage::Exported);
    (is_final && offset.checked_add(size)? <= global.size).then_some((global, offset))
}

fn read_bytes(global: &Global, offset: u64, bytes: &mut [u8]) {
    let given = global.init.get(offset as usize..).unwrap_or_default();
    let length = given.len().min(bytes.len());
    bytes.fill(0);
    bytes[..length].copy_from_slice(&given[..length]);
}

/// What a load from constant memory gives, if that is known.
pub fn read_constant(
    module: &Module,
    emit: &mut Emitter,
    address: Value,
    ty: Type,
) -> Option<Value> {
    let (global, offset) = readable(module, emit, address, ty.size())?;
    match global.pointers.iter().find(|pointer| pointer.at.abs_diff(offset) < 8) {
        Some(pointer) if pointer.at == offset && ty.is_ptr() => {
            let target = emit.global(pointer.target);
            Some(emit.ptr_offset(target, pointer.addend as u64))
        }
        Some(_) => None,
        None => {
            let mut bytes = [0; 8];
            read_bytes(global, offset, &mut bytes[..ty.size() as usize]);
            Some(emit.constant(ty, u64::from_le_bytes(bytes)))
        }
    }
}
