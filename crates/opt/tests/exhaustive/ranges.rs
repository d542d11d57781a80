use crate::{EDGES, builder, integer_comparisons, integer_ops};
use cruller_ir::*;
use cruller_opt::range::Range;

fn ranges() -> impl Iterator<Item = Range> + Clone {
    let ends = EDGES.into_iter().map(|bits| Type::I8.signed(bits));
    let pairs = ends.clone().flat_map(move |low| ends.clone().map(move |high| Range { low, high }));
    pairs.filter(|range| range.low <= range.high)
}

fn pairs(a: Range, b: Range) -> impl Iterator<Item = [u64; 2]> {
    (a.low..=a.high)
        .flat_map(move |x| (b.low..=b.high).map(move |y| [x as u8, y as u8].map(u64::from)))
}

#[test]
fn every_result_is_within_its_range() {
    let func = builder(&[Type::I8; 2], Type::I8).func;
    let args = [func.param(0), func.param(1)];
    for op in integer_ops() {
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
            let of_arg = |arg| if arg == args[0] { a } else { b };
            let range =
                Range::of(&func, Op::Binary(op), Type::I8, &args, &Facts::default(), of_arg);
            for [x, y] in pairs(a, b).take_while(|_| range != Range::full(Type::I8)) {
                let result = Type::I8.signed(fold::binary(op, Type::I8, x, y));
                assert!((range.low..=range.high).contains(&result), "{op:?} {x} {y} in {range:?}");
            }
        }
    }
}

#[test]
fn a_comparison_that_ranges_decide_goes_that_way_for_every_value() {
    for op in integer_comparisons() {
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
            let Some(truth) = Range::compare(op, a, b) else { continue };
            let agrees = |[x, y]: [u64; 2]| fold::compare(op, Type::I8, x, y) == truth;
            assert!(pairs(a, b).all(agrees), "{op:?} {a:?} {b:?}");
        }
    }
}
