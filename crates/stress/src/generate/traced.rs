//! Integer expressions whose possible values are known, so that an index can be built at random and
//! then be seen to need a guard or not.

use crate::model::*;
use crate::number::{LONG, Type, convert};
use crate::operation::Operator;

/// An expression, and the bits that it may have in each launch. All that is computed from one
/// root has its values in the same order. What is fixed for a launch has just one.
#[derive(Clone)]
pub struct Traced {
    pub expr: Expr,
    pub values: Vec<Vec<u64>>,
}

impl Traced {
    pub fn to(self, ty: Type) -> Traced {
        let Traced { expr, mut values } = self;
        values.iter_mut().flatten().for_each(|bits| *bits = convert(expr.ty, ty, *bits));
        Traced { expr: expr.to(ty), values }
    }

    /// The divisor of a division must be over zero.
    pub fn with(self, op: Operator, right: Traced) -> Traced {
        let (ty, right) = (self.expr.ty, right.to(self.expr.ty));
        let combine = |(left, right): (&Vec<u64>, &Vec<u64>)| {
            let pairs = left.iter().cycle().zip(right.iter().cycle());
            let results =
                pairs.map(|(&a, &b)| op.apply(ty, a, b).expect("the divisor is positive"));
            results.take(left.len().max(right.len())).collect()
        };
        let values = self.values.iter().zip(&right.values).map(combine).collect();
        Traced { expr: self.expr.with(op, right.expr), values }
    }

    pub fn with_constant(self, op: Operator, value: i128) -> Traced {
        let right = self.constant(value);
        self.with(op, right)
    }

    /// A literal of the same type.
    pub fn constant(&self, value: i128) -> Traced {
        let ty = self.expr.ty;
        Traced {
            expr: Expr::constant(ty, value),
            values: vec![vec![ty.wrap(value)]; self.values.len()],
        }
    }

    /// The values of `self - other`, without wrapping in their own types.
    pub fn distance_from(&self, other: &Traced) -> Vec<Vec<u64>> {
        self.clone().to(LONG).with(Operator::Sub, other.clone()).values
    }

    /// The values in all launches, as a pointer would move by them.
    pub fn offsets(&self) -> impl Iterator<Item = i64> {
        self.values.iter().flatten().map(|&bits| self.expr.ty.value(bits) as i64)
    }
}
