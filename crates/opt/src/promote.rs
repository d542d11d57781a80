//! Scalar replacement of aggregates and SSA construction (SROA and mem2reg): moves private variables
//! from memory into values. Parameters go at the iterated dominance frontier of the stores.
//!
//! Needs: a slot is promoted when it is only loaded and stored, at constant offsets.
//! Promises: no block or edge is added or removed, and no parameter is removed. Unset bytes are 0.
//! Trap: unions and punned pointers read parts of what was stored. So a slot is cut at both ends of
//! every access, and the pieces are joined with shifts.

use crate::edit::build;
use cruller_ir::cfg::{Cfg, Dominators};
use cruller_ir::*;
use std::ops::Range;

/// No slot is this large, and sums of smaller offsets cannot overflow.
const FARTHEST: i64 = 1 << 40;

/// The budget of [`run_within_reason`], which is far above what real programs need.
const FEWEST_ARGUMENTS_REFUSED: usize = 300_000;
const ARGUMENTS_PER_OPERATION: usize = 8;

/// A part of a slot that every access covers whole or not at all.
struct Piece {
    offset: i64,
    ty: Type,
    stored_in: Vec<Block>,
    /// Whether some block reads it before writing it.
    crosses_blocks: bool,
}

struct Access {
    offset: i64,
    ty: Type,
    block: Block,
    is_store: bool,
}

fn bytes(ty: Type) -> i64 {
    ty.size() as i64 * i64::from(ty.lanes)
}

#[derive(Default)]
struct Promoter {
    places: SecondaryMap<Value, Option<(Slot, i64)>>,
    pieces_of: SecondaryMap<Slot, Option<Range<usize>>>,
    refused: SecondaryMap<Slot, bool>,
    pieces: Vec<Piece>,
    current: Vec<Option<Value>>,
    undo: Vec<(usize, Option<Value>)>,
}

/// Promotes what it can, and says whether there was anything.
pub fn run(func: &mut Function) -> bool {
    promote(func, usize::MAX)
}

/// The same for a program's own variables, which may stay in memory. Many variables that are set on
/// many paths need arguments for each on each, so those past a budget stay. Their accesses become
/// volatile, which keeps the code generator from promoting them too.
pub fn run_within_reason(func: &mut Function) {
    promote(func, FEWEST_ARGUMENTS_REFUSED.max(ARGUMENTS_PER_OPERATION * func.size()));
}

fn promote(func: &mut Function, most_arguments: usize) -> bool {
    if func.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(func);
    let mut promoter = Promoter::default();
    for (slot, accesses) in promoter.find_accesses(func, &cfg) {
        promoter.cut(slot, &accesses);
    }
    if promoter.pieces.is_empty() {
        return false;
    }
    build(func, |b| promoter.rename(b, &cfg, most_arguments));
    true
}

impl Promoter {
    fn place(&self, func: &Function, value: Value) -> Option<(Slot, i64)> {
        match func.op(value) {
            Op::SlotAddr(slot) => Some((slot, 0)),
            _ => self.places[value],
        }
    }

    /// The slots that do not escape, each with its accesses in order.
    fn find_accesses(&mut self, func: &Function, cfg: &Cfg) -> Vec<(Slot, Vec<Access>)> {
        let mut found: Vec<Option<Vec<Access>>> =
            func.slots.values().map(|slot| slot.variables.is_empty().then(Vec::new)).collect();
        for &block in &cfg.order {
            for &inst in &func.blocks[block].insts {
                let Inst { op, ty, ref args, .. } = func.values[inst];
                let mut understood = false;
                if let Some((slot, offset)) =
                    args.first().and_then(|&first| self.place(func, first))
                {
                    match op {
                        Op::PtrAdd(scale) => {
                            let step = func
                                .as_signed(args[1])
                                .and_then(|index| index.checked_mul(scale as i64));
                            let sum = step.and_then(|step| step.checked_add(offset));
                            self.places[inst] = sum
                                .filter(|sum| (-FARTHEST..FARTHEST).contains(sum))
                                .map(|sum| (slot, sum));
                            understood = self.places[inst].is_some();
                        }
                        Op::Load(mem) | Op::Store(mem) if !mem.volatile => {
                            let is_store = args.len() == 2;
                            let ty = if is_store { func.ty(args[1]) } else { ty };
                            if let Some(accesses) = &mut found[slot.index()] {
                                accesses.push(Access { offset, ty, block, is_store });
                            }
                            understood = true;
                        }
                        _ => {}
                    }
                }
                for (slot, _) in
                    args.iter().skip(understood.into()).filter_map(|&arg| self.place(func, arg))
                {
                    found[slot.index()] = None;
                }
            }
            for (slot, _) in
                func.blocks[block].exit.uses().filter_map(|value| self.place(func, value))
            {
                found[slot.index()] = None;
            }
        }
        let kept =
            func.slots.keys().zip(found).filter_map(|(slot, accesses)| Some((slot, accesses?)));
        kept.filter(|(_, accesses)| !accesses.is_empty()).collect()
    }

    fn cut(&mut self, slot: Slot, accesses: &[Access]) {
        let first = self.pieces.len();
        let piece = |offset, ty| Piece { offset, ty, stored_in: Vec::new(), crosses_blocks: false };
        if accesses
            .iter()
            .all(|access| (access.offset, access.ty) == (accesses[0].offset, accesses[0].ty))
        {
            self.pieces.push(piece(accesses[0].offset, accesses[0].ty));
        } else if accesses.iter().any(|access| access.ty.is_vector()) {
            return;
        } else {
            let mut cuts: Vec<_> = accesses
                .iter()
                .flat_map(|access| [access.offset, access.offset + bytes(access.ty)])
                .collect();
            cuts.sort_unstable();
            cuts.dedup();
            // A span longer than any scalar is a gap between accesses.
            for span in cuts.windows(2).filter(|span| span[1] - span[0] <= 8) {
                let size = (span[1] - span[0]) as u64;
                let step = 1 << size.trailing_zeros();
                self.pieces.extend(
                    (span[0]..span[1])
                        .step_by(step)
                        .map(|offset| piece(offset, Type::int_of_size(step as u64))),
                );
            }
        }
        self.pieces_of[slot] = Some(first..self.pieces.len());
        for access in accesses {
            let covered = self.covered((slot, access.offset), access.ty);
            let whole = covered.len() == 1;
            for piece in &mut self.pieces[covered] {
                // Integer accesses are often mere copies, so another type says more.
                if whole && !access.ty.is_int() {
                    piece.ty = access.ty;
                }
                if piece.stored_in.last() != Some(&access.block) {
                    piece.crosses_blocks |= !access.is_store;
                    piece.stored_in.extend(access.is_store.then_some(access.block));
                }
            }
        }
    }

    fn covered(&self, (slot, offset): (Slot, i64), ty: Type) -> Range<usize> {
        let all = self.pieces_of[slot].clone().unwrap_or_default();
        let index =
            |at| all.start + self.pieces[all.clone()].partition_point(|piece| piece.offset < at);
        index(offset)..index(offset + bytes(ty))
    }

    /// Adds a parameter wherever stores to a piece meet; gives the pieces of each block's.
    fn add_params(
        &mut self,
        func: &mut Function,
        cfg: &Cfg,
        dominators: &Dominators,
        mut arguments_left: usize,
    ) -> SecondaryMap<Block, Vec<(usize, Value)>> {
        let frontiers = dominators.frontiers(cfg);
        let mut params = SecondaryMap::<Block, Vec<(usize, Value)>>::new();
        let mut latest = SecondaryMap::<Block, Option<usize>>::new();
        for (slot, own) in self.pieces_of.iter_mut() {
            let mut joins = Vec::new();
            for index in
                own.clone().unwrap_or_default().filter(|&index| self.pieces[index].crosses_blocks)
            {
                let mut pending = self.pieces[index].stored_in.clone();
                while let Some(block) = pending.pop().filter(|_| arguments_left > 0) {
                    for &join in &frontiers[block] {
                        if latest[join].replace(index) != Some(index) {
                            arguments_left = arguments_left.saturating_sub(cfg.preds[join].len());
                            joins.push((join, index));
                            pending.push(join);
                        }
                    }
                }
                if arguments_left == 0 {
                    *own = None;
                    joins = Vec::new();
                    self.refused[slot] = true;
                    break;
                }
            }
            for (join, index) in joins {
                params[join].push((index, func.add_param(join, self.pieces[index].ty)));
            }
        }
        params
    }

    fn rename(&mut self, b: &mut Builder, cfg: &Cfg, most_arguments: usize) {
        let dominators = Dominators::new(cfg);
        let params = self.add_params(&mut b.func, cfg, &dominators, most_arguments);
        let mut order = cfg.order.clone();
        order.sort_unstable_by_key(|&block| dominators.preorder(block));
        self.current = vec![None; self.pieces.len()];
        let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
        let mut open: Vec<(Block, usize)> = Vec::new();
        for block in order {
            while let Some((_, mark)) = open.pop_if(|top| !dominators.dominates(top.0, block)) {
                self.undo.drain(mark..).rev().for_each(|(piece, old)| self.current[piece] = old);
            }
            open.push((block, self.undo.len()));
            params[block].iter().for_each(|&(piece, param)| self.assign(piece, param));
            b.block = block;
            for inst in std::mem::take(&mut b.func.blocks[block].insts) {
                let data = &mut b.func.values[inst];
                data.args.iter_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
                b.loc = data.loc;
                // An address that was itself just loaded from a variable waits for the next run.
                let address =
                    b.func.args(inst).first().and_then(|&first| self.place(&b.func, first));
                if let Op::Load(mem) | Op::Store(mem) = &mut b.func.values[inst].op {
                    mem.volatile |= address.is_some_and(|place| self.refused[place.0]);
                }
                match (b.func.op(inst), address.filter(|place| self.pieces_of[place.0].is_some())) {
                    (Op::Load(_), Some(place)) => {
                        replaced[inst] = Some(self.load(b, place, b.ty(inst)))
                    }
                    (Op::Store(_), Some(place)) => self.store(b, place, b.func.args(inst)[1]),
                    (Op::PtrAdd(_), Some(_)) => {}
                    _ => b.func.blocks[block].insts.push(inst),
                }
            }
            let mut exit = b.func.blocks[block].take_exit();
            exit.map_uses(|value| replaced[value].unwrap_or(value));
            for edge in exit.edges_mut() {
                edge.args.extend(params[edge.to].iter().map(|&(piece, _)| self.read(b, piece)));
            }
            b.func.blocks[block].exit = exit;
        }
    }

    fn assign(&mut self, piece: usize, value: Value) {
        self.undo.push((piece, self.current[piece].replace(value)));
    }

    fn read(&self, b: &mut Builder, piece: usize) -> Value {
        self.current[piece].unwrap_or_else(|| b.constant(self.pieces[piece].ty, 0))
    }

    fn load(&self, b: &mut Builder, place: (Slot, i64), ty: Type) -> Value {
        let covered = self.covered(place, ty);
        let mut whole = self.read(b, covered.start);
        if covered.len() > 1 {
            let wide = Type::int_of_size(ty.size());
            whole = b.constant(wide, 0);
            for index in covered {
                let piece = &self.pieces[index];
                let part = self.read(b, index);
                let part = b.reinterpret(part, Type::int_of_size(piece.ty.size()));
                let part = b.resize(part, wide, false);
                let part = b.binary_const(BinaryOp::Shl, part, 8 * (piece.offset - place.1) as u64);
                whole = b.binary(BinaryOp::Or, whole, part);
            }
        }
        b.reinterpret(whole, ty)
    }

    fn store(&mut self, b: &mut Builder, place: (Slot, i64), value: Value) {
        let covered = self.covered(place, b.ty(value));
        let split = covered.len() > 1;
        for index in covered {
            let Piece { offset, ty, .. } = &self.pieces[index];
            let mut part = value;
            if split {
                part = b.reinterpret(part, Type::int_of_size(b.ty(value).size()));
                part = b.binary_const(BinaryOp::LShr, part, 8 * (offset - place.1) as u64);
                part = b.resize(part, Type::int_of_size(ty.size()), false);
            }
            let part = b.reinterpret(part, *ty);
            self.assign(index, part);
        }
    }
}
