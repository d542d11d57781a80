//! Arranges a function's code as a tree of inlined calls and blocks, with the variables of each.
//!
//! ```text
//! 1  float twice(float x) { return 2 * x; }      k                  lines 2 to 4, and 1
//! 2  kernel void k(global float *p) {              block: y         lines 3 and 4, and 1
//! 3      float y = p[0];                             call: x        line 1
//! 4      p[0] = twice(y); }
//! ```

use crate::map::Span;
use crate::{CodeMap, FrameVariable, FunctionCode};
use cruller_ir::Loc;
use cruller_ir::debug::Visibility;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind<'a> {
    Call {
        at: Loc,
        function: &'a str,
    },
    Block(Extent),
    /// `gdb` breaks at one address per block, so each copy of a line needs a block of its own.
    Part(u32),
}

#[derive(Default)]
pub struct Scope<'a> {
    pub ranges: Vec<Range<u32>>,
    pub variables: Vec<&'a FrameVariable>,
    pub children: BTreeMap<Kind<'a>, Scope<'a>>,
}

/// A line and a column.
type Point = (u32, u16);

/// Where a block's first variable is declared, and where the block ends.
type Extent = (Point, Point);

/// The variables of one call.
#[derive(Default)]
struct Frame<'a> {
    own: Vec<&'a FrameVariable>,
    /// By where they end.
    blocks: BTreeMap<Point, Vec<&'a FrameVariable>>,
}

fn point(loc: Loc) -> Point {
    (loc.line, loc.column)
}

impl<'a> Scope<'a> {
    pub fn of(function: &'a FunctionCode, map: &'a CodeMap) -> Scope<'a> {
        let call_around = |loc: Loc| loc.inlined(&map.inlined).map(|inlined| inlined.call);
        let mut variables: Vec<_> = function.variables.iter().collect();
        variables.sort_by_key(|own| point(own.variable.declared));
        let mut frames = BTreeMap::<Option<Loc>, Frame>::new();
        for own in variables {
            let frame = frames.entry(call_around(own.variable.declared)).or_default();
            match own.variable.visibility {
                Visibility::Everywhere => {}
                Visibility::Until(end) if point(end) > point(own.variable.declared) => {
                    frame.blocks.entry(point(end)).or_default().push(own)
                }
                _ => frame.own.push(own),
            }
        }
        let mut root = Scope::default();
        for Span { range, loc, part } in map.spans(function) {
            let chain: Vec<_> = std::iter::successors(Some(loc), |&at| call_around(at)).collect();
            let mut scope = &mut root;
            if let Some(part) = part {
                scope = scope.child(Kind::Part(part), &range);
            }
            for &at in chain.iter().rev() {
                if let Some(inlined) = at.inlined(&map.inlined) {
                    let call = Kind::Call { at: inlined.call, function: &inlined.function };
                    scope = scope.child(call, &range);
                }
                let Some(frame) = frames.get(&call_around(at)) else { continue };
                scope.variables.clone_from(&frame.own);
                // A block that ends later holds those that end sooner.
                for (&end, variables) in frame.blocks.iter().rev() {
                    // A breakpoint on a line may be at code that stands before the name.
                    let start = (variables[0].variable.declared.line, 0);
                    if (start..end).contains(&point(at)) {
                        scope = scope.child(Kind::Block((start, end)), &range);
                        scope.variables.clone_from(variables);
                    }
                }
            }
        }
        root
    }

    fn child(&mut self, kind: Kind<'a>, range: &Range<u32>) -> &mut Scope<'a> {
        let child = self.children.entry(kind).or_default();
        match child.ranges.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => child.ranges.push(range.clone()),
        }
        child
    }
}
