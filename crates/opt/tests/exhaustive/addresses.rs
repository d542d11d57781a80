//! Narrowing to 8 bits in place of 32, in an object of 64 bytes in place of 2^30.

use crate::{builder, interpret, tidied};
use cruller_ir::*;
use cruller_opt::addresses::{IndexLimits, Narrowing, narrow, split_constants};
use cruller_opt::provenance::Objects;
use fastrand::Rng;

const OBJECT_BITS: u8 = 6;
const LIMITS: IndexLimits = IndexLimits { ty: Type::I8 };
const ROOTS: [u64; 2] = [0x1000, 0x7fff_0000_0000];

/// The value of a 64-bit argument, which the address may add and take away again.
const FAR: u64 = 1_700_000_000_123;

/// The parameters are two roots, two bytes, and `FAR`.
struct Generator {
    b: Builder,
    rng: Rng,
}

impl Generator {
    fn index(&mut self, depth: u32) -> Value {
        let Generator { b, rng } = self;
        if depth == 0 || rng.bool() {
            let byte = b.func.param(rng.usize(2..4));
            let constant = rng.choice([0, 1, 3, 5, 100, 253]).unwrap();
            let byte = b.binary_const(BinaryOp::Add, byte, constant);
            return b.resize(byte, Type::I64, rng.bool());
        }
        let [x, y] = [(); 2].map(|()| self.index(depth - 1));
        match self.rng.u8(..5) {
            0 => self.b.binary_const(BinaryOp::Mul, x, self.rng.i64(-3..4) as u64),
            1 => self.b.binary_const(BinaryOp::Add, x, self.rng.i64(-300..300) as u64),
            2 => self.b.binary(BinaryOp::Add, x, y),
            _ => self.b.binary(BinaryOp::Sub, x, y),
        }
    }

    fn pointer(&mut self, depth: u32) -> Value {
        if depth == 0 {
            return self.b.func.param(self.rng.usize(..2));
        }
        let base = self.pointer(depth - 1);
        let scale = self.rng.choice([1, 1, 2, 4, 12]).unwrap();
        let index = self.index(2);
        match self.rng.u8(..7) {
            0 => self.b.ptr_offset(base, self.rng.choice([1, 4, -8, 200, -256]).unwrap()),
            1 => {
                let other = self.pointer(depth - 1);
                let condition = self.b.compare_const(CompareOp::SLt, index, 20);
                self.b.select(condition, base, other)
            }
            2 => self.advanced_in_a_loop(base, index, scale),
            3 => {
                let outside =
                    self.b.ptr_offset(base, FAR.wrapping_mul(scale).wrapping_neg() as i64);
                let key = self.b.binary(BinaryOp::Add, index, self.b.func.param(4));
                self.b.ptr_add(outside, key, scale)
            }
            _ => self.b.ptr_add(base, index, scale),
        }
    }

    /// Both a pointer and a 64-bit index go round the loop twice.
    fn advanced_in_a_loop(&mut self, start: Value, step: Value, scale: u64) -> Value {
        let b = &mut self.b;
        let [header, done] = [(); 2].map(|()| b.func.add_block());
        let [pointer, index, is_first] =
            [Type::PTR, Type::I64, Type::BOOL].map(|ty| b.func.add_param(header, ty));
        let [no, yes] = [0, 1].map(|bits| b.constant(Type::BOOL, bits));
        b.jump(header, &[start, step, yes]);
        b.block = header;
        let next =
            [b.ptr_add(pointer, index, scale), b.binary_const(BinaryOp::Mul, index, u64::MAX), no];
        b.exit(Exit::Branch(is_first, [Edge::new(header, &next), Edge::new(done, &[])]));
        b.block = done;
        if self.rng.bool() { next[0] } else { pointer }
    }
}

#[test]
fn an_access_within_its_object_keeps_its_address() {
    let module = &Module::default();
    let facts = &Facts { object_bits: Some(OBJECT_BITS), ..Facts::default() };
    let objects = Objects { module, facts, params: &[ArgKind::Pointer(Space::Global); 2] };
    let mut narrowed = 0;
    let mut compared = 0;
    let mut values = Vec::new();
    for seed in 0..250 {
        let b = builder(&[Type::PTR, Type::PTR, Type::I8, Type::I8, Type::I64], Type::I64);
        let mut generator = Generator { b, rng: Rng::with_seed(seed) };
        let address = generator.pointer(1 + seed as u32 % 3);
        let mut b = generator.b;
        let access = b.load(Type::I64, address, Mem::new(Space::Global, 1));
        b.ret(&[access]);

        let mut after = b.func.clone();
        let follows = &|_| seed % 2 == 0;
        let narrowing =
            Narrowing { limits: LIMITS, accesses: vec![access], most_shift: 3, follows };
        narrow(&mut after, objects, &narrowing);
        for _ in 0..3 {
            split_constants(&mut after, LIMITS);
            after = tidied(&after);
        }
        narrowed +=
            usize::from(after.insts().any(|inst| after.op(inst) == Op::Cast(CastOp::Index)));

        for bytes in 0..1 << 16 {
            let args = [ROOTS[0], ROOTS[1], bytes & 0xff, bytes >> 8, FAR];
            let expected = interpret(&b.func, &args, &mut values);
            if ROOTS.iter().any(|&root| expected.wrapping_sub(root) < 1 << OBJECT_BITS) {
                let actual = interpret(&after, &args, &mut values);
                assert_eq!(actual, expected, "{args:?}\n{}\n{after}", b.func);
                compared += 1;
            }
        }
    }
    assert!(narrowed > 200 && compared > 1_000_000, "{narrowed} narrowed, {compared} compared");
}
