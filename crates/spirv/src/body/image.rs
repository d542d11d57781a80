//! Reads, writes and queries of images.

use super::call::Arg;
use super::{Body, Val, components, is_integer};
use crate::binary::Inst;
use crate::types::Ty;
use crate::{Result, fail};
use cruller_front::{Base, Num, Shape};
use cruller_ir::{BinaryOp, CompareOp, ImageKind, Value, Values};
use spirv::{ImageOperands, Op};

/// The API's first channel order and first channel type. SPIR-V counts both from zero.
const FIRST_ORDER: u64 = 0x10B0;
const FIRST_TYPE: u64 = 0x10D0;
/// `CL_SIGNED_INT8`, which the other two signed integer types follow.
const FIRST_SIGNED_TYPE: u64 = 0x10D7;

impl Body<'_, '_> {
    pub(super) fn image(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        let (name, first) = match inst.op {
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                return self.read_image(inst, ty).map(Some);
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                return self.image_size(inst, ty).map(Some);
            }
            Op::ImageQueryOrder => ("get_image_channel_order", FIRST_ORDER),
            Op::ImageQueryFormat => ("get_image_channel_data_type", FIRST_TYPE),
            _ => return Ok(None),
        };
        let image = self.next_arg(&mut inst)?;
        let (num, _) = components(ty, is_integer)?;
        let value = self.query_image(name, &image, num)?;
        Ok(Some(Values::from_slice(&[self.emit.binary_const(BinaryOp::Sub, value, first)])))
    }

    fn query_image(&mut self, name: &str, image: &Arg, num: Num) -> Result<Value> {
        Ok(self.builtin(name, std::slice::from_ref(image), Arg::shape(num, 1), true)?[0])
    }

    fn image_size(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let image = self.next_arg(&mut inst)?;
        let (num, lanes) = components(ty, is_integer)?;
        let names: &[&str] = match image.shape.base {
            Base::Image(ImageKind::D1 | ImageKind::D1Buffer, _) => &["width"],
            Base::Image(ImageKind::D1Array, _) => &["width", "array_size"],
            Base::Image(ImageKind::D2 | ImageKind::D2Depth, _) => &["width", "height"],
            Base::Image(ImageKind::D3, _) => &["width", "height", "depth"],
            _ => &["width", "height", "array_size"],
        };
        let query = |name| self.query_image(&format!("get_image_{name}"), &image, num);
        names.iter().take(lanes).map(query).collect()
    }

    fn read_image(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let source = self.operand(&mut inst)?;
        let mut args = Vec::new();
        if inst.op == Op::ImageRead {
            args.push(self.arg(&source)?);
        } else {
            for index in 0..2 {
                let element = source.ty.element(index)?;
                let parts = source.parts[element.leaves].into();
                args.push(self.arg(&Val { ty: element.ty.clone(), parts })?);
            }
        }
        args.push(self.coordinates(&mut inst)?);
        let (num, _) = components(ty, |_| true)?;
        self.access_image("read_image", &args, self.shape(ty)?, num, inst)
    }

    pub(super) fn write_image(&mut self, mut inst: Inst) -> Result {
        let args =
            [self.next_arg(&mut inst)?, self.coordinates(&mut inst)?, self.next_arg(&mut inst)?];
        let Base::Num(num, _) = args[2].shape.base else {
            return fail("its texel is not made of numbers");
        };
        self.access_image("write_image", &args, Shape::of(Base::Void), num, inst).map(drop)
    }

    /// Reads coordinates, of which the library takes four where there are three.
    fn coordinates(&mut self, inst: &mut Inst) -> Result<Arg> {
        let mut val = self.operand(inst)?;
        let (num, lanes) = components(&val.ty, |_| true)?;
        if lanes == 3 {
            val.parts.push(val.parts[0]);
        }
        Ok(Arg::numbers(num, &val.parts))
    }

    /// Calls the function for texels of this type; `inst` has its image operands left.
    fn access_image(
        &mut self,
        stem: &str,
        args: &[Arg],
        result: Shape,
        texel: Num,
        mut inst: Inst,
    ) -> Result<Values> {
        let operands = ImageOperands::from_bits_truncate(inst.optional().unwrap_or(0));
        let suffix = match texel {
            Num::Float => "f",
            Num::Half => "h",
            _ if operands.contains(ImageOperands::SIGN_EXTEND) => "i",
            _ if operands.contains(ImageOperands::ZERO_EXTEND) => "ui",
            _ => return self.access_by_channel_type(stem, args, result),
        };
        self.builtin(&format!("{stem}{suffix}"), args, result, true)
    }

    /// Integers are signed if the image's channels are, which is known only at run time.
    fn access_by_channel_type(
        &mut self,
        stem: &str,
        args: &[Arg],
        result: Shape,
    ) -> Result<Values> {
        let channel_type = self.query_image("get_image_channel_data_type", &args[0], Num::UInt)?;
        let index = self.emit.binary_const(BinaryOp::Sub, channel_type, FIRST_SIGNED_TYPE);
        let is_signed = self.emit.compare_const(CompareOp::ULt, index, 3);
        let [signed, unsigned, join] = [(); 3].map(|()| self.emit.func.add_block());
        self.emit.branch(is_signed, signed, unsigned);
        for (block, suffix) in [(signed, "i"), (unsigned, "ui")] {
            self.emit.block = block;
            let texel = self.builtin(&format!("{stem}{suffix}"), args, result, true)?;
            self.emit.jump(join, &texel);
        }
        self.emit.block = join;
        Ok(result.ir().map(|ty| self.emit.func.add_param(join, ty)).collect())
    }
}
