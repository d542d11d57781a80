//! Blocks, branches and `OpPhi`.
//!
//! A block is translated only after one that branches to it. So every block that dominates it
//! is done by then, whatever their order in the module, and unreachable blocks are left out.

use super::{Body, Val};
use crate::binary::{Id, Inst};
use crate::program::Program;
use crate::routine::Routine;
use crate::types::Ty;
use crate::{OrFail, Result, fail, require};
use cruller_ir::{Block, Function, Mem, Space, Unroll, Value, Values};
use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};
use std::ops::Range;

/// The blocks of a function.
#[derive(Default)]
pub struct Labels {
    /// Each label's instructions in the body, and its IR block once something branches to it.
    blocks: FxHashMap<Id, (Range<usize>, Option<Block>)>,
    /// The labels that have a block but have not been translated.
    waiting: Vec<Id>,
    /// The label being translated.
    current: Id,
}

impl<'p, 'b> Body<'p, 'b> {
    /// Fills a function that has only its entry block.
    pub fn translate(
        program: &'p mut Program<'b>,
        routine: &Routine,
        func: Function,
    ) -> Result<Function> {
        let mut body = Body::new(program, func);
        let first = body.find_labels(&routine.body)?;
        // The entry block is kept for the built-in variables, which are set as they are met.
        let entry = body.emit.block;
        let start = body.emit.func.add_block();
        body.emit.jump(start, &[]);
        body.emit.block = start;
        body.receive(routine, body.emit.func.blocks[entry].params.clone())?;
        body.jump(&routine.body, first)?;
        while let Some(label) = body.labels.waiting.pop() {
            let (range, block) = body.labels.blocks[&label].clone();
            body.labels.current = label;
            body.emit.block = block.expect("a waiting label has a block");
            body.block(routine, range)?;
        }
        Ok(body.emit.0.func)
    }

    /// Notes where each block is, and gives the first one's label.
    fn find_labels(&mut self, body: &[Inst]) -> Result<Id> {
        let mut end = body.len();
        let mut first = 0;
        let labels = body.iter().copied().enumerate().filter(|(_, inst)| inst.op == Op::Label);
        for (index, mut inst) in labels.rev() {
            first = inst.word()?;
            let earlier = self.labels.blocks.insert(first, (index + 1..end, None));
            require(earlier.is_none(), "a label is defined twice")?;
            end = index;
        }
        Ok(first)
    }

    fn receive(&mut self, routine: &Routine, params: Vec<Value>) -> Result {
        let mut params = params.into_iter();
        for (id, ty) in &routine.params {
            let pairs = ty.leaf_types().into_iter().zip(&mut params);
            let mut parts: Values = pairs.map(|(leaf, param)| self.unpack(param, leaf)).collect();
            if self.program.annotations.of(*id).by_value {
                require(parts.len() == 1, "a parameter passed by value is not a pointer")?;
                parts[0] = self.private_copy(*id, ty, parts[0])?;
            }
            self.define(*id, Val { ty: ty.clone(), parts })?;
        }
        Ok(())
    }

    /// Copies what a parameter points to: a caller's variable, or a kernel's argument.
    fn private_copy(&mut self, id: Id, pointer: &Ty, original: Value) -> Result<Value> {
        let content = self.program.pointee(pointer)?;
        let align = self.program.align(id, content.align)?;
        let copy = self.emit.slot(self.program.annotations.name(id), content.size, align);
        let mem = |space| Mem::new(space, content.align);
        self.emit.copy(copy, mem(Space::Private), original, mem(Space::Generic), content.size);
        Ok(copy)
    }

    fn block(&mut self, routine: &Routine, range: Range<usize>) -> Result {
        let header = self.emit.block;
        for &inst in &routine.body[range] {
            let is_last = self.step(routine, inst, header).map_err(|error| inst.blame(error))?;
            if is_last {
                return Ok(());
            }
        }
        fail("a block does not end with a branch or a return")
    }

    /// Translates an instruction, and tells whether it ends its block.
    fn step(&mut self, routine: &Routine, mut inst: Inst, header: Block) -> Result<bool> {
        let body = &routine.body[..];
        match inst.op {
            Op::Branch => self.jump(body, inst.word()?)?,
            Op::BranchConditional => {
                let condition = self.operand(&mut inst)?;
                require(condition.ty.leaves == 1, "its condition is not a truth value")?;
                let yes = self.target(body, inst.word()?)?;
                let no = self.target(body, inst.word()?)?;
                self.emit.branch(condition.parts[0], yes, no);
            }
            Op::Switch => self.switch(body, inst)?,
            Op::ReturnValue => {
                let parts = self.operand_of(&mut inst, &routine.result)?;
                let results: Values = parts.into_iter().map(|part| self.pack(part)).collect();
                self.emit.ret(&results);
            }
            Op::Return | Op::Unreachable => {
                self.program.spend(routine.result.leaves)?;
                self.emit.return_zeros();
            }
            Op::LoopMerge => {
                let control =
                    LoopControl::from_bits_truncate(inst.operands.get(2).copied().unwrap_or(0));
                self.emit.func.blocks[header].unroll = match control {
                    _ if control.contains(LoopControl::UNROLL) => Unroll::Always,
                    _ if control.contains(LoopControl::DONT_UNROLL) => Unroll::Never,
                    _ => Unroll::Auto,
                };
                return Ok(false);
            }
            _ => return self.instruction(inst).map(|()| false),
        }
        Ok(true)
    }

    fn switch(&mut self, body: &[Inst], mut inst: Inst) -> Result {
        let selector = self.integer(&mut inst)?;
        let ty = self.emit.ty(selector);
        let default = self.target(body, inst.word()?)?;
        let mut cases = Vec::new();
        while !inst.operands.is_empty() {
            cases.push((inst.literal(ty.size())? & ty.mask(), self.target(body, inst.word()?)?));
        }
        cases.sort();
        require(cases.windows(2).all(|pair| pair[0].0 != pair[1].0), "it has a case twice")?;
        self.program.spend(cases.len() as u64)?;
        self.emit.switch(selector, &cases, default);
        Ok(())
    }

    /// A block without parameters that leads from the current label to `label`.
    fn target(&mut self, body: &[Inst], label: Id) -> Result<Block> {
        let (block, args) = self.edge(body, label)?;
        if args.is_empty() {
            return Ok(block);
        }
        let from = self.emit.block;
        let between = self.emit.func.add_block();
        self.emit.block = between;
        self.emit.jump(block, &args);
        self.emit.block = from;
        Ok(between)
    }

    fn jump(&mut self, body: &[Inst], label: Id) -> Result {
        let (block, args) = self.edge(body, label)?;
        self.emit.jump(block, &args);
        Ok(())
    }

    /// The block of `label`, and the values of its parameters when coming from the current one.
    fn edge(&mut self, body: &[Inst], label: Id) -> Result<(Block, Values)> {
        let (range, known) =
            self.labels.blocks.get(&label).cloned().or_fail("a branch has no target")?;
        let block = known.unwrap_or_else(|| self.emit.func.add_block());
        let leading = body[range.clone()]
            .iter()
            .take_while(|inst| matches!(inst.op, Op::Phi | Op::Line | Op::NoLine | Op::ExtInst));
        let mut args = Values::new();
        let mut phis = Vec::<(Id, Ty)>::new();
        for &(mut phi) in leading {
            self.program.spend(1)?;
            self.program.spend_on_search(phi.operands.len())?;
            if phi.op != Op::Phi {
                continue;
            }
            let ty = self.program.ty(phi.word()?)?;
            let id = phi.word()?;
            if known.is_none() {
                self.inherit_watch(phi, &ty, id);
            }
            let pair = phi.rest().chunks_exact(2).find(|pair| pair[1] == self.labels.current);
            phi.operands = pair.or_fail("an OpPhi has no value for a block that branches to it")?;
            args.extend(self.operand_of(&mut phi, &ty)?);
            phis.push((id, ty));
        }
        if known.is_none() {
            for (id, ty) in phis {
                let leaves = ty.leaf_types().into_iter();
                let parts = leaves.map(|leaf| self.emit.func.add_param(block, leaf)).collect();
                self.define(id, Val { ty, parts })?;
            }
            self.labels.blocks.insert(label, (range, Some(block)));
            self.labels.waiting.push(label);
        }
        Ok((block, args))
    }
}
