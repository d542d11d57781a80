//! Superword-level parallelism (SLP): puts the components of a program's vector types back together, for a
//! kernel that runs one work-item at a time. Kernels that are tuned for CPUs get their speed that way.
//!
//! Packing starts from neighbouring stores and from neighbouring parameters of loops, and follows
//! operands while all lanes do the same.
//!
//! Needs: constants have been taken out of addresses, so that neighbours share a base.
//! Promises: the scalar code stays, and is dropped later if nothing else uses it.
//! Trap: a packed access happens where its last member stood, so nothing that could tell may lie
//! between the members.

use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use rustc_hash::FxHashMap;

/// OpenCL's vector sizes that are worth packing, widest first.
const SIZES: [usize; 3] = [16, 8, 4];

/// A chain of operands is followed no further than this.
const DEEPEST: usize = 400;

/// How the lanes of a vector are made.
#[derive(Clone, Debug)]
enum Recipe {
    /// From the scalars.
    Gathered,
    /// By one operation on these vectors, or one load.
    Joint(Vec<Values>),
    /// As a parameter, which receives one of these on each edge.
    Param(Vec<Values>),
}

struct Packer<'a> {
    func: &'a mut Function,
    cfg: Cfg,
    /// Each value's block, its position there, and the number of effects before it.
    places: SecondaryMap<Value, Option<(Block, usize, usize)>>,
    recipes: FxHashMap<Values, Recipe>,
    /// The keys of `recipes` that the current seed added.
    fresh: Vec<Values>,
    vectors: FxHashMap<Values, Value>,
    /// New instructions, by their block and how many old ones precede them.
    added: FxHashMap<(Block, usize), Vec<Value>>,
    replaced: SecondaryMap<Value, Option<Value>>,
}

pub fn run(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut places = SecondaryMap::new();
    for &block in &cfg.order {
        func.blocks[block].params.iter().for_each(|&param| places[param] = Some((block, 0, 0)));
        let mut effects = 0;
        for (position, &inst) in (1..).zip(&func.blocks[block].insts) {
            places[inst] = Some((block, position, effects));
            effects += usize::from(func.op(inst).has_effect());
        }
    }
    let mut packer = Packer {
        func,
        cfg,
        places,
        recipes: FxHashMap::default(),
        fresh: Vec::new(),
        vectors: FxHashMap::default(),
        added: FxHashMap::default(),
        replaced: SecondaryMap::new(),
    };
    for block in packer.cfg.order.clone() {
        let BlockData { params, insts, .. } = packer.func.blocks[block].clone();
        if packer.cfg.preds[block].iter().any(|pred| packer.cfg.retreats(pred.0, block)) {
            packer.each_run(&params, Packer::try_params);
        }
        let impure: Vec<_> =
            insts.into_iter().filter(|&inst| !packer.func.op(inst).is_pure()).collect();
        packer.each_run(&impure, Packer::try_stores);
    }
    packer.finish();
}

impl Packer<'_> {
    fn each_run(&mut self, mut values: &[Value], attempt: fn(&mut Self, &[Value]) -> bool) {
        while !values.is_empty() {
            let packed = SIZES
                .into_iter()
                .find(|&size| size <= values.len() && attempt(self, &values[..size]));
            values = &values[packed.unwrap_or(1)..];
        }
    }

    fn try_params(&mut self, params: &[Value]) -> bool {
        let worthwhile = self.is_uniform_run(params) && self.is_worthwhile(params, 0);
        worthwhile
            .then(|| self.vector(&Values::from_slice(params), (self.func.entry(), 0)))
            .is_some()
    }

    fn try_stores(&mut self, stores: &[Value]) -> bool {
        let Op::Store(mem) = self.func.op(stores[0]) else { return false };
        if !stores
            .iter()
            .all(|&store| matches!(self.func.op(store), Op::Store(mem) if !mem.volatile))
        {
            return false;
        }
        let values = self.operands(stores, 1);
        if !(self.is_one_type(&values)
            && self.are_adjacent(stores, self.func.ty(values[0]))
            && self.is_worthwhile(&values, stores.len() as i64))
        {
            return false;
        }
        let place = self.last_place(stores);
        let args = [self.func.args(stores[0])[0], self.vector(&values, place)];
        let store = self.add(place, Op::Store(mem), Type::VOID, &args);
        stores.iter().for_each(|&old| self.replaced[old] = Some(store));
        true
    }

    /// Plans the vector, and keeps the plan if it saves operations.
    fn is_worthwhile(&mut self, lanes: &[Value], saved: i64) -> bool {
        let worthwhile = saved + self.plan(&Values::from_slice(lanes), 0) > lanes.len() as i64;
        for lanes in self.fresh.drain(..).filter(|_| !worthwhile) {
            self.recipes.remove(&lanes);
        }
        worthwhile
    }

    fn is_one_type(&self, lanes: &[Value]) -> bool {
        let ty = self.func.ty(lanes[0]);
        !ty.is_ptr() && !ty.is_vector() && lanes.iter().all(|&lane| self.func.ty(lane) == ty)
    }

    /// Whether these are different values that one kind of operation makes in one block.
    fn is_uniform_run(&self, lanes: &[Value]) -> bool {
        let kind = |lane: Value| {
            let op = match self.func.op(lane) {
                Op::Load(mem) => Op::Load(Mem { align: 1, ..mem }),
                op => op,
            };
            (
                op,
                self.places[lane].map(|place| place.0),
                self.func.args(lane).first().map(|&arg| self.func.ty(arg)),
            )
        };
        let distinct = lanes.iter().enumerate().all(|(index, lane)| !lanes[..index].contains(lane));
        self.is_one_type(lanes)
            && distinct
            && self.places[lanes[0]].is_some()
            && lanes.iter().all(|&lane| kind(lane) == kind(lanes[0]))
    }

    fn are_adjacent(&self, accesses: &[Value], ty: Type) -> bool {
        let place = |access: Value| split_offset(self.func, self.func.args(access)[0]);
        let (base, start) = place(accesses[0]);
        (0..).zip(accesses).all(|(index, &access)| {
            place(access) == (base, start.wrapping_add(index * ty.size() as i64))
        })
    }

    /// One operand of each lane, with those of a commuting operation in the first lane's order.
    fn operands(&self, lanes: &[Value], index: usize) -> Values {
        let first = self.func.args(lanes[0]);
        let likeness = |a: Value, b: Value| {
            2 * u32::from(a == b)
                + u32::from(
                    std::mem::discriminant(&self.func.op(a))
                        == std::mem::discriminant(&self.func.op(b)),
                )
        };
        let operand = |&lane: &Value| {
            let args = self.func.args(lane);
            let commutes = matches!(self.func.op(lane), Op::Binary(op) if op.commutes());
            let swapped = commutes
                && likeness(args[1], first[0]) + likeness(args[0], first[1])
                    > likeness(args[0], first[0]) + likeness(args[1], first[1]);
            args[index ^ usize::from(swapped)]
        };
        lanes.iter().map(operand).collect()
    }

    /// Chooses a recipe, and gives the number of operations that it saves.
    fn plan(&mut self, lanes: &Values, depth: usize) -> i64 {
        // Using a vector that exists spares taking it apart.
        if self.recipes.contains_key(lanes) {
            return self.vectors.contains_key(lanes).into();
        }
        let first = lanes[0];
        let count = lanes.len() as i64;
        let effects = |lane: &Value| self.places[*lane].map(|place| place.2);
        let recipe = match (self.func.op(first), self.places[first]) {
            _ if depth > DEEPEST || !self.is_uniform_run(lanes) => Recipe::Gathered,
            (
                Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Fma | Op::Select,
                _,
            ) if !self.func.ty(self.func.args(first)[0]).is_ptr() => Recipe::Joint(
                (0..self.func.args(first).len()).map(|index| self.operands(lanes, index)).collect(),
            ),
            (Op::Load(mem), _)
                if !mem.volatile
                    && self.are_adjacent(lanes, self.func.ty(first))
                    && lanes.iter().all(|lane| effects(lane) == effects(&first)) =>
            {
                Recipe::Joint(Vec::new())
            }
            (Op::Param, Some((block, ..)))
                if block != self.func.entry()
                    && lanes.iter().all(|&lane| self.replaced[lane].is_none()) =>
            {
                let index = |lane: &Value| {
                    self.func.blocks[block]
                        .params
                        .iter()
                        .position(|param| param == lane)
                        .unwrap_or(0)
                };
                let edges = self.cfg.preds[block].iter().map(|&edge| self.func.edge(edge));
                Recipe::Param(
                    edges
                        .map(|edge| lanes.iter().map(|lane| edge.args[index(lane)]).collect())
                        .collect(),
                )
            }
            _ => Recipe::Gathered,
        };
        self.recipes.insert(lanes.clone(), recipe.clone());
        self.fresh.push(lanes.clone());
        match recipe {
            Recipe::Gathered
                if lanes
                    .iter()
                    .all(|&lane| lane == first || self.func.as_const(lane).is_some()) =>
            {
                -1
            }
            Recipe::Gathered => -count,
            Recipe::Joint(operands) => {
                count - 1
                    + operands.iter().map(|operand| self.plan(operand, depth + 1)).sum::<i64>()
            }
            Recipe::Param(passed) => {
                passed.iter().map(|operand| self.plan(operand, depth + 1)).sum()
            }
        }
    }

    fn last_place(&self, lanes: &[Value]) -> (Block, usize) {
        lanes
            .iter()
            .filter_map(|&lane| self.places[lane])
            .map(|place| (place.0, place.1))
            .max()
            .expect("a packed value stands in a block")
    }

    fn add(&mut self, place: (Block, usize), op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add_value(op, ty, args, Loc::default());
        self.added.entry(place).or_default().push(value);
        value
    }

    /// The vector of these lanes, for a use at `user`.
    fn vector(&mut self, lanes: &Values, user: (Block, usize)) -> Value {
        if let Some(&vector) = self.vectors.get(lanes) {
            return vector;
        }
        let op = self.func.op(lanes[0]);
        let ty = self.func.ty(lanes[0]).with_lanes(lanes.len() as u16);
        match self.recipes[lanes].clone() {
            Recipe::Gathered if lanes.iter().all(|&lane| lane == lanes[0]) => {
                self.add(user, Op::Splat, ty, &lanes[..1])
            }
            Recipe::Gathered => self.add(user, Op::Build, ty, lanes),
            Recipe::Joint(operands) => {
                let place = self.last_place(lanes);
                let mut args: Values =
                    operands.iter().map(|operand| self.vector(operand, place)).collect();
                args.extend(op.is_load().then(|| self.func.args(lanes[0])[0]));
                // A loop may have led back here.
                let vector = self
                    .vectors
                    .get(lanes)
                    .copied()
                    .unwrap_or_else(|| self.add(place, op, ty, &args));
                *self.vectors.entry(lanes.clone()).or_insert(vector)
            }
            Recipe::Param(passed) => {
                let block = self.last_place(lanes).0;
                let param = self.func.add_param(block, ty);
                let index = self.func.blocks[block].params.len() - 1;
                self.vectors.insert(lanes.clone(), param);
                for (number, &lane) in (0..).zip(lanes) {
                    let number = self.func.constant(Type::I32, number);
                    let extracted = self.func.add_value(
                        Op::Extract,
                        ty.lane(),
                        &[param, number],
                        Loc::default(),
                    );
                    self.added.entry((block, 0)).or_default().insert(0, extracted);
                    self.replaced[lane] = Some(extracted);
                }
                let sources = self.cfg.preds[block].clone();
                sources
                    .iter()
                    .for_each(|&(pred, edge)| self.func.edge_mut((pred, edge)).args.push(param));
                for (&(pred, edge), lanes) in sources.iter().zip(&passed) {
                    let vector = self.vector(lanes, (pred, self.func.blocks[pred].insts.len()));
                    self.func.edge_mut((pred, edge)).args[index] = vector;
                }
                param
            }
        }
    }

    fn finish(mut self) {
        for &block in &self.cfg.order {
            let old = std::mem::take(&mut self.func.blocks[block].insts);
            let mut insts = self.added.remove(&(block, 0)).unwrap_or_default();
            for (position, inst) in (1..).zip(old) {
                insts.extend(self.replaced[inst].is_none().then_some(inst));
                insts.extend(self.added.remove(&(block, position)).unwrap_or_default());
            }
            self.func.blocks[block].insts = insts;
        }
        self.func.map_uses(|value| self.replaced[value].unwrap_or(value));
    }
}
