//! Device-side enqueue, its events, and the clock.
//!
//! LLVM's tools pass a range, and the sizes of local memory, by pointer where the specification has values. Both
//! forms are taken.

use super::call::Arg;
use super::{Body, Val};
use crate::binary::Inst;
use crate::types::{Ty, stored};
use crate::{OrFail, Result, require};
use cruller_front::{Base, Num, Opaque, Shape};
use cruller_ir::{Mem, Space, Type, Value, Values};
use spirv::Op;

/// The number of dimensions, and three each of offsets, global sizes and local sizes.
const RANGE_WORDS: usize = 10;

impl Body<'_, '_> {
    pub(super) fn device_queue(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        use Op::*;
        let (name, takes_range) = match inst.op {
            EnqueueKernel => return self.enqueue_kernel(inst, ty).map(Some),
            BuildNDRange => return self.build_range(inst, ty).map(Some),
            EnqueueMarker => return self.forward("enqueue_marker", &mut inst, ty, false).map(Some),
            GetDefaultQueue => {
                return self.forward("get_default_queue", &mut inst, ty, false).map(Some);
            }
            CreateUserEvent => {
                return self.forward("create_user_event", &mut inst, ty, false).map(Some);
            }
            IsValidEvent => return self.forward("is_valid_event", &mut inst, ty, false).map(Some),
            GetKernelWorkGroupSize => ("__get_kernel_work_group_size", false),
            GetKernelPreferredWorkGroupSizeMultiple => {
                ("__get_kernel_preferred_work_group_size_multiple", false)
            }
            GetKernelNDrangeSubGroupCount => ("__get_kernel_sub_group_count_for_ndrange", true),
            GetKernelNDrangeMaxSubGroupSize => {
                ("__get_kernel_max_sub_group_size_for_ndrange", true)
            }
            _ => return Ok(None),
        };
        let range = takes_range.then(|| self.range(&mut inst)).transpose()?;
        self.enqueued_block(&mut inst)?;
        self.builtin(name, range.as_slice(), self.shape(ty)?, false).map(Some)
    }

    pub(super) fn change_event(&mut self, mut inst: Inst) -> Result {
        let name = match inst.op {
            Op::RetainEvent => "retain_event",
            Op::ReleaseEvent => "release_event",
            Op::SetUserEventStatus => "set_user_event_status",
            _ => "capture_event_profiling_info",
        };
        let args = self.args(&mut inst)?;
        self.builtin(name, &args, Shape::of(Base::Void), true).map(drop)
    }

    pub(super) fn clock(&mut self, inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        let name = if ty.leaves == 2 { "clock_read_hilo_device" } else { "clock_read_device" };
        (inst.op == Op::ReadClockKHR)
            .then(|| self.builtin(name, &[], self.shape(ty)?, false))
            .transpose()
    }

    fn enqueue_kernel(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let word = Arg::shape(Num::ULong, 1);
        let placing =
            [self.next_arg(&mut inst)?, self.next_arg(&mut inst)?, self.range(&mut inst)?];
        let events =
            [self.next_arg(&mut inst)?, self.next_arg(&mut inst)?, self.next_arg(&mut inst)?];
        let (handle, captures) = self.enqueued_block(&mut inst)?;
        let mut draft =
            self.builtin("__enqueue_begin", &[&placing[..], &[handle]].concat(), word, false)?;
        let mut extend = |body: &mut Self, name, args: &[Arg], result| {
            draft = body.builtin(
                name,
                &[&[Arg::numbers(Num::ULong, &draft)], args].concat(),
                result,
                false,
            )?;
            Ok(draft.clone())
        };
        extend(self, "__enqueue_captures", &captures, word)?;
        while !inst.operands.is_empty() {
            let size = *self.words(&mut inst)?.first().or_fail("a size is missing")?;
            extend(self, "__enqueue_local", &[Arg::numbers(Num::ULong, &[size])], word)?;
        }
        let result = self.shape(ty)?;
        extend(self, "__enqueue_end", &events, result)
    }

    /// Reads a function with its captures. Gives its kernel's handle, and the captures' address and size.
    fn enqueued_block(&mut self, inst: &mut Inst) -> Result<(Arg, [Arg; 2])> {
        let function = inst.word()?;
        let captures = self.pointer(inst)?.address;
        let size = self.program.integer_constant(inst.word()?)?;
        let align = self.program.integer_constant(inst.word()?)?;
        let handle = self.program.block_kernel(function, size, align)?;
        let pointer = |space, address| Arg {
            shape: Shape::pointer_to(Base::Void, space),
            parts: Values::from_slice(&[address]),
        };
        let handle = pointer(Space::Global, self.emit.global(handle));
        Ok((handle, [pointer(Space::Generic, captures), self.number(Num::ULong, size)]))
    }

    fn range(&mut self, inst: &mut Inst) -> Result<Arg> {
        let mut parts = self.words(inst)?;
        require(parts.len() == RANGE_WORDS, "an operand is no range")?;
        parts.resize(Opaque::Range.ir().1.into(), self.emit.constant(Type::I64, 0));
        Ok(Arg { shape: Shape::of(Base::Opaque(Opaque::Range)), parts })
    }

    fn build_range(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let [global, local, offset] =
            [self.words(&mut inst)?, self.words(&mut inst)?, self.words(&mut inst)?];
        let zero = self.emit.constant(Type::I64, 0);
        let mut words = vec![self.emit.constant(Type::I64, global.len() as u64)];
        for sizes in [offset, global, local] {
            words.extend((0..3).map(|axis| sizes.get(axis).copied().unwrap_or(zero)));
        }
        let types = ty.leaf_types();
        require(types.iter().all(|ty| ty.is_int()), "its result is no range")?;
        Ok(words
            .into_iter()
            .zip(types)
            .map(|(word, ty)| self.emit.resize(word, ty, false))
            .collect())
    }

    /// The integers that the next operand has or points to, as `I64`.
    fn words(&mut self, inst: &mut Inst) -> Result<Values> {
        let Val { ty, mut parts } = self.operand(inst)?;
        if let Some(space) = ty.space() {
            let (content, base) = (self.program.pointee(&ty)?, parts[0]);
            require(content.leaves <= RANGE_WORDS as u64, super::WRONG_TYPE)?;
            parts.clear();
            content.each_leaf(0, &mut |offset, leaf| {
                let address = self.emit.ptr_offset(base, offset);
                parts.push(self.emit.load(stored(leaf), address, Mem::new(space, leaf.size())));
            });
        }
        require(parts.iter().all(|&part| self.emit.ty(part).is_int()), super::WRONG_TYPE)?;
        Ok(parts.into_iter().map(|part: Value| self.emit.resize(part, Type::I64, false)).collect())
    }
}
