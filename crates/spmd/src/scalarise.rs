//! Replaces each vector by its lanes, for a code generator without vectors. That is how
//! sub-groups run on the first tier.

use cruller_ir::*;

/// Promises: no value of the result has several lanes.
pub fn scalarise(src: &Function) -> Function {
    let mut func = Function::define(&src.name, &src.params, &src.results, src.linkage);
    func.slots = src.slots.clone();
    let mut s = Scalariser { b: Builder::new(func), src, lanes: SecondaryMap::new() };
    let order = cfg::Cfg::new(src).order;
    let mut blocks = SecondaryMap::with_default(src.entry());
    for (index, &param) in src.blocks[src.entry()].params.iter().enumerate() {
        s.lanes[param] = vec![s.b.func.param(index)];
    }
    for &block in &order[1..] {
        blocks[block] = s.b.func.add_block();
        for &param in &src.blocks[block].params {
            s.lanes[param] = (0..src.ty(param).lanes)
                .map(|_| s.b.func.add_param(blocks[block], src.ty(param).lane()))
                .collect();
        }
    }
    for block in order {
        s.b.block = blocks[block];
        for &inst in &src.blocks[block].insts {
            s.lanes[inst] = s.inst(inst);
        }
        let mut exit = src.blocks[block].exit.clone();
        let passed: Vec<Values> = exit
            .edges()
            .iter()
            .map(|edge| edge.args.iter().flat_map(|&arg| s.of(arg)).collect())
            .collect();
        exit.map_uses(|value| s.of(value)[0]);
        exit.edges_mut()
            .iter_mut()
            .zip(passed)
            .for_each(|(edge, args)| *edge = Edge { to: blocks[edge.to], args });
        s.b.exit(exit);
    }
    s.b.func
}

struct Scalariser<'a> {
    b: Builder,
    src: &'a Function,
    lanes: SecondaryMap<Value, Vec<Value>>,
}

impl Scalariser<'_> {
    fn of(&mut self, value: Value) -> Vec<Value> {
        let Inst { op, ty, .. } = self.src.values[value];
        if op.is_floating() {
            vec![self.b.func.floating(op, ty.lane()); ty.lanes.into()]
        } else {
            self.lanes[value].clone()
        }
    }

    fn inst(&mut self, inst: Value) -> Vec<Value> {
        let Inst { op, ty, ref args, .. } = self.src.values[inst];
        let args: Vec<_> = args.iter().map(|&arg| self.of(arg)).collect();
        let count = args.iter().map(Vec::len).fold(ty.lanes.into(), usize::max);
        match op {
            Op::Build => args.concat(),
            Op::Splat => vec![args[0][0]; count],
            Op::Permute => {
                let both = args[..2].concat();
                args[2..]
                    .iter()
                    .map(|pick| both[self.b.func.as_const(pick[0]).unwrap_or(0) as usize])
                    .collect()
            }
            Op::Extract | Op::Lookup => {
                args[1].iter().map(|&lane| self.pick(&args[0], lane)).collect()
            }
            Op::MaskBits => {
                let zero = self.b.constant(ty, 0);
                vec![(0..).zip(&args[0]).fold(zero, |bits, (lane, &truth)| {
                    let bit = self.b.resize(truth, ty, false);
                    let bit = self.b.binary_const(BinaryOp::Shl, bit, lane);
                    self.b.binary(BinaryOp::Or, bits, bit)
                })]
            }
            Op::Load(mem) | Op::MaskedLoad(mem) | Op::Gather(mem) => {
                let addresses = self.addresses(&args[0], args.get(1), ty.lane(), count);
                addresses.into_iter().map(|address| self.b.load(ty.lane(), address, mem)).collect()
            }
            Op::Store(mem) | Op::MaskedStore(mem) | Op::Scatter(mem) => {
                let addresses = self.addresses(&args[0], args.get(2), self.b.ty(args[1][0]), count);
                addresses
                    .into_iter()
                    .zip(&args[1])
                    .for_each(|(address, &value)| self.b.store(address, value, mem));
                Vec::new()
            }
            _ => {
                let lane = |lane: usize| {
                    args.iter().map(|arg| arg[lane.min(arg.len() - 1)]).collect::<Values>()
                };
                (0..count).map(|at| self.b.inst(op, ty.lane(), &lane(at))).collect()
            }
        }
    }

    fn pick(&mut self, lanes: &[Value], lane: Value) -> Value {
        if let Some(lane) = self.b.func.as_const(lane) {
            return lanes[lane as usize % lanes.len()];
        }
        let lane = self.b.binary_const(BinaryOp::URem, lane, lanes.len() as u64);
        (1..).zip(&lanes[1..]).fold(lanes[0], |picked, (at, &value)| {
            let here = self.b.compare_const(CompareOp::Eq, lane, at);
            self.b.select(here, value, picked)
        })
    }

    /// Each lane's address. An inactive lane gets that of a cleared variable.
    fn addresses(
        &mut self,
        pointers: &[Value],
        mask: Option<&Vec<Value>>,
        ty: Type,
        count: usize,
    ) -> Vec<Value> {
        let mut addresses = pointers.to_vec();
        addresses.extend(
            (pointers.len()..count)
                .map(|lane| self.b.ptr_offset(pointers[0], lane as i64 * ty.size() as i64)),
        );
        let Some(mask) = mask else { return addresses };
        let (spare, zero) = (self.b.slot("", 8, 8), self.b.constant(Type::I64, 0));
        self.b.store(spare, zero, Mem::new(Space::Private, 8));
        addresses
            .into_iter()
            .zip(mask)
            .map(|(address, &active)| self.b.select(active, address, spare))
            .collect()
    }
}
