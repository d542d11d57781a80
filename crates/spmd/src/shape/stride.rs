//! The stride of an operation's result, from those of its operands.
//!
//! Besides its step, a stride knows how many low bits of the first lane are zero. If the lanes differ
//! only within those, they lie in one aligned block, and nothing carries out of it. With 8 lanes from a
//! multiple of 8, `id & 63` keeps its step, `id >> 3` is uniform, and a narrow `id` cannot wrap.

use cruller_ir::*;
use cruller_opt::addresses::IndexLimits;

/// Lane `k` holds `first + k * step`, in the wrapping arithmetic of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    pub step: i64,
    /// The number of low bits of the first lane that are zero.
    pub zeros: u32,
}

/// The size, as a power of two, of an aligned block of numbers that holds every lane.
fn block_bits(a: Stride, width: u16) -> Option<u32> {
    let span = u64::try_from(a.step).ok()?.checked_mul(u64::from(width) - 1)?;
    Some(64 - span.leading_zeros()).filter(|&bits| bits <= a.zeros)
}

pub fn binary(
    op: BinaryOp,
    ty: Type,
    a: Stride,
    b: Stride,
    constant: Option<i64>,
    width: u16,
) -> Option<Stride> {
    use BinaryOp::*;
    // Whether the lanes differ only below this bit.
    let below = |bit: u32| block_bits(a, width).is_some_and(|bits| bits <= bit);
    let (step, zeros) = match (op, constant) {
        (Add, _) => (a.step.wrapping_add(b.step), a.zeros.min(b.zeros)),
        (Sub, _) => (a.step.wrapping_sub(b.step), a.zeros.min(b.zeros)),
        (Mul, Some(factor)) => (a.step.wrapping_mul(factor), a.zeros + b.zeros),
        (Mul, None) if a.step == 0 && b.step == 0 => (0, a.zeros + b.zeros),
        (Shl, Some(count)) => {
            let count = count as u32 % ty.bits();
            (a.step << count, a.zeros + count)
        }
        (Or | Xor, _) if b.step == 0 && below(b.zeros) => (a.step, a.zeros.min(b.zeros)),
        (Or | Xor, _)
            if a.step == 0 && block_bits(b, width).is_some_and(|bits| bits <= a.zeros) =>
        {
            (b.step, a.zeros.min(b.zeros))
        }
        (And, Some(mask)) if below(mask.trailing_ones()) => (a.step, a.zeros),
        (And, _) if b.step == 0 && below(b.zeros) => (0, a.zeros.max(b.zeros)),
        (LShr | AShr, Some(count)) if below(count as u32 % ty.bits()) => (0, 0),
        (UDiv, Some(1..)) if below(b.zeros) => (0, 0),
        (URem, Some(1..)) if below(b.zeros) => (a.step, a.zeros.min(b.zeros)),
        _ => return None,
    };
    Some(Stride { step: ty.signed(step as u64), zeros: zeros.min(64) })
}

pub fn cast(op: CastOp, from: Type, to: Type, a: Stride, width: u16) -> Option<Stride> {
    match op {
        CastOp::Trunc => Some(Stride { step: to.signed(a.step as u64), ..a }),
        CastOp::ZExt | CastOp::SExt
            if block_bits(a, width).is_some_and(|bits| bits < from.bits()) =>
        {
            Some(a)
        }
        // The first lane may be inactive, but it is near an active one, which is far from wrapping.
        CastOp::Index => {
            let span = a.step.unsigned_abs().saturating_mul(width.into());
            IndexLimits { ty: from }.is_small_span(span).then_some(a)
        }
        CastOp::Bitcast if from.is_ptr() || to.is_ptr() => Some(a),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u16 = 4;

    /// Each stride of a byte with a small step, with each first lane that it allows.
    fn strided_bytes() -> impl Iterator<Item = (Stride, u64)> + Clone {
        let steps = [0, 1, 2, 3, 16, -1].into_iter();
        steps.flat_map(|step| {
            (0..256u64).map(move |first| (Stride { step, zeros: first.trailing_zeros() }, first))
        })
    }

    fn lanes(stride: Stride, first: u64, ty: Type) -> [u64; WIDTH as usize] {
        std::array::from_fn(|lane| {
            first.wrapping_add((stride.step * lane as i64) as u64) & ty.mask()
        })
    }

    fn holds(stride: Stride, actual: [u64; WIDTH as usize], ty: Type) -> bool {
        actual == lanes(stride, actual[0], ty) && actual[0].trailing_zeros() >= stride.zeros
    }

    #[test]
    fn the_stride_of_an_operation_holds_for_every_pair_of_bytes() {
        let ty = Type::I8;
        for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
            for (a, x) in strided_bytes() {
                for (b, y) in strided_bytes().filter(|(b, _)| b.step == 0 || b.step == 1) {
                    let constants = [None, (b.step == 0).then(|| ty.signed(y))];
                    for stride in
                        constants.into_iter().filter_map(|c| binary(op, ty, a, b, c, WIDTH))
                    {
                        let [left, right] = [lanes(a, x, ty), lanes(b, y, ty)];
                        let actual =
                            std::array::from_fn(|k| fold::binary(op, ty, left[k], right[k]));
                        assert!(holds(stride, actual, ty), "{op:?} {x} {a:?} {y} {b:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_stride_of_an_extension_holds_for_every_byte() {
        for op in [CastOp::ZExt, CastOp::SExt, CastOp::Index] {
            for (a, first) in strided_bytes() {
                let Some(stride) = cast(op, Type::I8, Type::I64, a, WIDTH) else { continue };
                let actual =
                    lanes(a, first, Type::I8).map(|x| fold::cast(op, Type::I8, Type::I64, x));
                // An index promises that some lane is a distance, less a few constants.
                let is_promised = actual.iter().any(|&x| (x as i64).abs() < 64 + 8 * 4);
                let is_exempt = op == CastOp::Index && !is_promised;
                assert!(is_exempt || holds(stride, actual, Type::I64), "{op:?} {first} {a:?}");
            }
        }
    }
}
