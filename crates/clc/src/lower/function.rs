//! The state of lowering one function, and its entry and exit.

use super::Linker;
use super::place::Place;
use crate::ast::{Func, Var};
use crate::source::Span;
use crate::types::Ty;
use cruller_front::Emitter;
use cruller_ir::*;

/// Where a private variable is.
#[derive(Clone, Default)]
pub enum Home<'a> {
    /// It has not been needed yet.
    #[default]
    Unknown,
    Memory(Place<'a>),
    /// It never changes, so it is simply these values.
    Values(Values),
}

/// The target of a compound assignment.
pub struct Updating<'a> {
    pub place: Place<'a>,
    pub ty: Ty<'a>,
    /// What was read from it.
    pub old: Values,
}

pub struct Lowering<'m, 'l, 'a> {
    pub emit: Emitter,
    pub module: &'m mut Module,
    /// Nothing while a constant expression is evaluated.
    pub linker: Option<&'m mut Linker<'l, 'a>>,
    pub homes: Vec<Home<'a>>,
    pub labels: Vec<Option<Block>>,
    /// Whether a variable's initialisation is sure to come before each use of it.
    pub inits_dominate: bool,
    /// Where an aggregate result goes.
    pub result: Option<Place<'a>>,
    /// The compound assignments being lowered, the innermost last.
    pub updates: Vec<Updating<'a>>,
    /// Whether a constant expression has met something that needs the program to run.
    pub is_dynamic: bool,
    /// The variables for a debugger, with their addresses.
    pub shown: Vec<(&'a Var<'a>, Value)>,
}

impl<'m, 'l, 'a> Lowering<'m, 'l, 'a> {
    pub fn new(
        module: &'m mut Module,
        linker: Option<&'m mut Linker<'l, 'a>>,
        mut func: Function,
    ) -> Self {
        let entry = func.add_block();
        for ty in func.params.clone() {
            func.add_param(entry, ty);
        }
        Lowering {
            emit: Emitter::new(func),
            module,
            linker,
            homes: Vec::new(),
            labels: Vec::new(),
            inits_dominate: false,
            result: None,
            updates: Vec::new(),
            is_dynamic: false,
            shown: Vec::new(),
        }
    }

    /// Gives `declaration` the body of `func`. With `is_entry`, vectors and aggregates arrive as
    /// [`ArgKind::Bytes`].
    pub fn function(
        module: &'m mut Module,
        linker: &'m mut Linker<'l, 'a>,
        func: &Func<'a>,
        declaration: Function,
        is_entry: bool,
    ) -> Function {
        let body = func.body.get().expect("only definitions are lowered");
        let mut this = Lowering::new(module, Some(linker), declaration);
        this.homes.resize(body.variable_count as usize, Home::Unknown);
        this.labels.resize(body.label_count as usize, None);
        this.inits_dominate = !body.has_jumps;
        let params = this.emit.func.blocks[this.emit.block].params.clone();
        let mut rest = &params[..];
        if this.linker.as_ref().is_some_and(|linker| linker.shows_functions) {
            // Its own span may be that of an earlier prototype.
            this.locate(body.params.first().map_or(func.span, |param| param.span));
            this.emit.func.declared = std::mem::take(&mut this.emit.loc);
        }
        for var in body.params {
            // A debugger stops at the first line, where the parameters must be in place.
            if !this.shows_variables() {
                this.locate(var.span);
            }
            rest = this.receive(var, rest, is_entry);
        }
        this.result =
            rest.first().map(|&address| Place::private(address, func.prototype.get().result));
        this.statements(body.statements);
        this.locate(body.end);
        this.anchor_line();
        this.fall_off(func);
        this.describe_variables(body.params);
        let size = this.size();
        if let Some(linker) = this.linker {
            linker.room = linker.room.saturating_sub(size);
        }
        this.emit.0.func
    }

    /// Binds a parameter to the first of `values`, and gives the others.
    fn receive<'v>(
        &mut self,
        var: &'a Var<'a>,
        values: &'v [Value],
        is_entry: bool,
    ) -> &'v [Value] {
        let ty = var.ty.get();
        let as_bytes = is_entry && ty.arrives_as_bytes();
        let (own, rest) = values.split_at(if as_bytes { 1 } else { ty.ir().1 });
        let bytes = Place::new(own[0], Mem::new(Space::Constant, ty.align()));
        match (as_bytes, ty.is_aggregate()) {
            (true, true) if var.may_change.get() => {
                let copy = self.variable(var);
                self.copy(copy, bytes, ty.size());
            }
            (true, true) => self.settle(var, Home::Memory(bytes)),
            (false, true) => self.settle(var, Home::Memory(Place::private(own[0], ty))),
            (true, false) => {
                let values = self.load(bytes, ty);
                self.set_first_value(var, values);
            }
            (false, false) => self.set_first_value(var, Values::from_slice(own)),
        }
        rest
    }

    /// Sets the place in the source of the instructions that follow.
    pub fn locate(&mut self, span: Span) {
        if let Some(sources) = self.linker.as_ref().and_then(|linker| linker.sources) {
            self.emit.loc = sources.loc(span);
        }
    }

    /// What the function counts for against the limit on instructions.
    fn size(&self) -> usize {
        self.emit.func.values.len() + self.emit.func.blocks.len()
    }

    /// Whether to stop: the program is too large, or a constant expression is none.
    pub fn is_hopeless(&self) -> bool {
        self.linker.as_ref().map_or(self.is_dynamic, |linker| self.size() >= linker.room)
    }

    /// Stand-ins for a value of this type.
    pub fn zeros(&mut self, ty: Ty) -> Values {
        let (ty, count) = ty.ir();
        (0..count).map(|_| self.emit.constant(ty, 0)).collect()
    }

    pub fn new_block(&mut self) -> Block {
        self.emit.func.add_block()
    }

    /// Lets the current block run on into `block`, and goes on there.
    pub fn continue_in(&mut self, block: Block) {
        self.emit.jump(block, &[]);
        self.emit.block = block;
    }
}
