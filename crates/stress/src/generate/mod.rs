//! Makes a case from a seed: its variables, buffers and launches.
//!
//! A kernel has no races because a work-item writes only its own output elements, the shared
//! array changes only between barriers, each counter has one commutative operation, and what
//! a lock guards is only added to.

mod access;
mod expression;
mod idiom;
mod index;
mod launch;
mod loops;
mod pointer;
mod statement;
mod sweep;
mod together;
mod traced;
mod waiting;

use crate::model::*;
use crate::number::*;
use crate::sparse;
use fastrand::Rng;
use launch::Launcher;
use serde::{Deserialize, Serialize};

const INTEGERS: [Type; 12] =
    [UINT, UINT, UINT, INT, INT, INT, ULONG, LONG, UCHAR, CHAR, USHORT, SHORT];
const FLOATS: [Type; 6] = [FLOAT, FLOAT, FLOAT, DOUBLE, DOUBLE, HALF];
const VECTORS: [Type; 16] = [
    UINT.times(4),
    UINT.times(4),
    UINT.times(2),
    INT.times(3),
    INT.times(8),
    UCHAR.times(4),
    CHAR.times(8),
    SHORT.times(4),
    ULONG.times(2),
    FLOAT.times(4),
    FLOAT.times(4),
    FLOAT.times(2),
    FLOAT.times(3),
    FLOAT.times(8),
    DOUBLE.times(2),
    HALF.times(4),
];

/// The largest variable to put in local memory, of which a GPU has little.
const LARGEST_LOCAL_BYTES: usize = 16;

/// The members of `struct S`, with their offsets and lengths. It has 48 bytes.
const MEMBERS: [(&str, Type, usize, usize); 5] = [
    ("a", UINT, 0, 1),
    ("b", UCHAR, 4, 1),
    ("c", USHORT, 6, 3),
    ("d", LONG, 16, 1),
    ("v", UINT.times(4), 32, 1),
];
const STRUCT_BYTES: usize = 48;

/// A private variable, or a part of one.
#[derive(Clone)]
struct Variable {
    place: Place,
    /// 1 unless it is an array.
    length: usize,
    /// Whether it has one value in all the work-items of a group.
    is_uniform: bool,
    is_counter: bool,
    /// Whether a plain pointer may point to it.
    has_address: bool,
}

struct Generator {
    rng: Rng,
    case: Case,
    variables: Vec<Variable>,
    structs: Vec<Place>,
    /// Whether a work-item's output elements lie side by side, rather than far apart.
    is_interleaved: bool,
    /// The type in which output indices are computed.
    index_type: Type,
    /// Whether output indices are computed from the global ids, as is usual without an offset.
    spells_linear_id: bool,
    /// Whether the kernel may tell one group from another. If not, the compiler may merge them.
    sees_groups: bool,
    uses_sub_groups: bool,
    /// The calls so far, which may be made again.
    calls: Vec<statement::Callable>,
    labels: usize,
    statements_left: usize,
    size: Size,
    theme: Theme,
    promises: Promises,
    /// The first use of each lock so far.
    locks: Vec<Locked>,
    /// Whether some work-items may have left the kernel by now.
    has_returned: bool,
    /// Whether a statement has taken the flags, which serve only once.
    has_flags: bool,
}

/// The idioms that a kernel has besides those of indexing. Waiting costs a kernel its lanes, and
/// loading a pointer its facts, so most kernels do neither.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Indices,
    LoadedPointers,
    Waiting,
    /// Loops of a work-item's own, as in code for CPUs.
    Sweeps,
}

/// How much a case holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// Up to 30 statements on 5 to 13 variables, which are each stored, and two or three launches.
    Large,
    /// Up to 8 statements on 2 to 6 variables, which are stored as one digest, and mostly one launch.
    Small,
    /// Up to 3 statements, most of them idioms of indexing, pointers and waiting, and small launches.
    Tiny,
}

/// What a kernel may rely on of its device.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Promises {
    pub sub_group_size: usize,
    /// Whether a kernel may require any size from 4 to 32 instead.
    pub has_other_sub_group_sizes: bool,
    /// Whether a work-item may wait for an earlier one of its group, or for a lock that another holds.
    pub items_may_wait: bool,
    pub independent_sub_groups: bool,
    /// Whether the work-items of one sub-group may share a lock, and still meet at its operations.
    pub locks_within_sub_groups: bool,
    /// Whether a kernel may follow any pointer of the host.
    pub system_svm: bool,
    /// Whether a group may wait for an earlier one, or for a lock that another holds.
    pub groups_may_wait: bool,
    pub has_pipes_and_device_queues: bool,
    /// The largest buffer that costs nothing to make over the host's memory, in bytes.
    pub largest_buffer: u64,
}

impl Promises {
    /// For kernels that a test file can hold, and that any device with such sub-groups can run.
    pub const PORTABLE: Promises = Promises {
        sub_group_size: cruller_cpu::compile::SUB_GROUP_SIZE as usize,
        has_other_sub_group_sizes: false,
        items_may_wait: false,
        independent_sub_groups: false,
        locks_within_sub_groups: false,
        system_svm: false,
        groups_may_wait: false,
        has_pipes_and_device_queues: false,
        largest_buffer: 0,
    };
}

/// The case for this seed.
pub fn generate(seed: u64, size: Size, promises: Promises) -> Case {
    let mut rng = Rng::with_seed(seed);
    let inputs = [(); 2].map(|()| {
        let ty = if rng.u8(..4) == 0 {
            pick(&mut rng, &[FLOAT, FLOAT, DOUBLE])
        } else {
            pick(&mut rng, &INTEGERS)
        };
        (ty, (0..INPUT_PERIOD).map(|_| interesting_bits(&mut rng, ty)).collect())
    });
    let is_tiny = size == Size::Tiny;
    let theme = match rng.u8(..if is_tiny { 10 } else { 16 }) {
        0 | 1 if promises.items_may_wait => Theme::Waiting,
        2 if promises.system_svm => Theme::LoadedPointers,
        3 | 4 => Theme::Sweeps,
        _ => Theme::Indices,
    };
    let sees_groups = rng.u8(..3) > 0;
    // A kernel with sub-groups takes several times as long to compile.
    let sub_group_odds = match theme {
        Theme::Waiting => 6,
        _ if is_tiny => 40,
        _ => 5,
    };
    let required_sub_group_size = pick(&mut rng, &[None, None, None, Some(4), Some(16), Some(32)])
        .filter(|_| promises.has_other_sub_group_sizes);
    let mut case = Case {
        seed,
        declarations: Vec::new(),
        private_bytes: 0,
        inputs,
        restricts_inputs: rng.bool(),
        output: pick(&mut rng, &[UINT, UINT, UINT, ULONG, USHORT, UCHAR]),
        cells: pick(
            &mut rng,
            match theme {
                Theme::Sweeps => &[1, 24, 40],
                _ if is_tiny => &[1, 1, 1, 2, 4],
                _ => &[1, 2, 3, 4, 4, 8, 8],
            },
        ),
        base_types: BASE_BITS.map(|bits| Type::int(bits, rng.u8(..5) < 2)),
        far_element: pick(&mut rng, &sparse::ELEMENTS),
        far_index: pick(&mut rng, &[UINT, UINT, LONG, ULONG]),
        uses_barriers: sees_groups && rng.u8(..5) < if is_tiny { 2 } else { 3 },
        sub_group_size: required_sub_group_size.unwrap_or(promises.sub_group_size),
        requires_sub_group_size: required_sub_group_size.is_some(),
        // A block has the device's own size of sub-group, and cannot capture a pipe.
        is_enqueued: promises.has_pipes_and_device_queues
            && seed % 11 == 1
            && required_sub_group_size.is_none(),
        pipes_tickets: promises.has_pipes_and_device_queues && seed % 11 > 6,
        body: Vec::new(),
        launches: Vec::new(),
    };
    // Loaded pointers reach all of the sparse mapping, and a buffer only what the device allows.
    let far_bytes = if theme == Theme::LoadedPointers { u64::MAX } else { promises.largest_buffer };
    let most_items = match theme {
        Theme::Sweeps => 96,
        _ if is_tiny => 256,
        _ => MAX_ITEMS,
    };
    case.launches =
        Launcher { rng: &mut rng, case: &case, size, sees_groups, far_bytes, most_items }
            .launches();
    let mut generator = Generator {
        is_interleaved: rng.bool(),
        index_type: pick(&mut rng, &[UINT, INT, ULONG]),
        sees_groups,
        uses_sub_groups: sees_groups && rng.u8(..sub_group_odds) == 0,
        calls: Vec::new(),
        locks: Vec::new(),
        has_returned: false,
        has_flags: false,
        spells_linear_id: case.launches.iter().all(|launch| launch.offset == [0; 3])
            && rng.u8(..4) > 0,
        statements_left: pick(
            &mut rng,
            match size {
                Size::Tiny => &[1, 1, 1, 1, 1, 2, 2, 3],
                Size::Small => &[2, 3, 4, 6, 8],
                Size::Large => &[1, 2, 4, 4, 8, 8, 15, 30],
            },
        ),
        size,
        theme,
        promises,
        rng,
        case,
        variables: Vec::new(),
        structs: Vec::new(),
        labels: 0,
    };
    generator.declare_all();
    generator.case.body = generator.kernel_body();
    generator.case
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// A number that is small, near a power of two, or anything.
fn interesting(rng: &mut Rng) -> i128 {
    match rng.u8(..8) {
        0..=3 => rng.i128(0..10),
        4 => rng.i128(-5..70),
        5 | 6 => (1 << pick(rng, &[7, 8, 15, 16, 31, 32, 63])) + rng.i128(-12..4),
        _ => rng.u64(..).into(),
    }
}

/// The bits of such a number. In floating point it is a quarter of that, or else a special value.
fn interesting_bits(rng: &mut Rng, ty: Type) -> u64 {
    let value = interesting(rng);
    match rng.u8(..24) {
        _ if !ty.is_float() => ty.wrap(value),
        0 => ty.round(pick(rng, &[-0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN])),
        // A subnormal number.
        1 => rng.u64(1..1000),
        2 | 3 => ty.round(value as f64 / -3.0),
        _ => ty.round(value as f64 / 4.0),
    }
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    /// True this many times in a hundred.
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn declare_all(&mut self) {
        let (scalars, most_others): (&[bool], _) = match self.size {
            Size::Tiny => (&[false], 0),
            Size::Small => (&[false, true], 2),
            Size::Large => (&[false, false, false, true, true], 4),
        };
        for &is_uniform in scalars {
            let ty = self.pick(&INTEGERS);
            self.declare(ty, 1, is_uniform);
        }
        if self.size == Size::Tiny && self.chance(20) {
            let (ty, length) = (self.pick(&INTEGERS), self.pick(&[2, 4, 4, 8, 19]));
            self.declare(ty, length, false);
        }
        for _ in 0..self.rng.usize(..=most_others) {
            let (integer, float, vector) =
                (self.pick(&INTEGERS), self.pick(&FLOATS), self.pick(&VECTORS));
            let length = self.pick(&[2, 4, 5, 8, 19]);
            match self.rng.u8(..12) {
                0..=2 => drop(self.declare(float, 1, false)),
                3..=5 => drop(self.declare(vector, 1, false)),
                6 | 7 => self.declare_structs(),
                8 => drop(self.declare(float, length, false)),
                _ => drop(self.declare(integer, length, false)),
            }
        }
    }

    /// Declares a variable, and sets the evaluator's bytes aside for it.
    fn allocate(
        &mut self,
        type_name: String,
        length: usize,
        ty: Type,
        size: usize,
    ) -> (Place, Home) {
        let (name, start) = (format!("v{}", self.case.declarations.len()), self.case.private_bytes);
        self.case.private_bytes += size;
        let locals = self.case.declarations.iter().filter(|own| own.home == Home::Local).count();
        let is_tiny_array = self.size == Size::Tiny && length > 1;
        let home = match self.rng.u8(..if is_tiny_array { 8 } else { 40 }) {
            0 => Home::Volatile,
            1..=3 if self.sees_groups && size <= LARGEST_LOCAL_BYTES && locals < 4 => Home::Local,
            _ => Home::Private,
        };
        self.case.declarations.push(Declaration { name: name.clone(), type_name, length, home });
        (Place { text: name, region: Region::Private(start, start + size), ty, index: None }, home)
    }

    fn declare(&mut self, ty: Type, length: usize, is_uniform: bool) -> Place {
        let (place, home) = self.allocate(ty.to_string(), length, ty, ty.size() * length);
        let has_address = home != Home::Volatile;
        let variable =
            |place, length| Variable { place, length, is_uniform, is_counter: false, has_address };
        if length > 1 && ty.size() > 1 && !ty.is_float() && has_address && self.chance(25) {
            let bytes =
                Place { text: format!("((uchar *){})", place.text), ty: UCHAR, ..place.clone() };
            self.variables.push(variable(bytes, length * ty.size()));
        }
        if ty.lanes > 1 {
            let size = ty.size() / ty.lanes;
            let component = variable(part(&place, "y", ty.times(1), size, size), 1);
            self.variables.push(Variable { has_address: false, ..component });
        }
        self.variables.push(variable(place.clone(), length));
        place
    }

    fn declare_structs(&mut self) {
        for _ in 0..2 {
            let (whole, home) = self.allocate("struct S".into(), 1, UCHAR, STRUCT_BYTES);
            for (name, ty, offset, length) in MEMBERS {
                let place = part(&whole, name, ty, offset, ty.size() * length);
                let has_address = home != Home::Volatile;
                self.variables.push(Variable {
                    place,
                    length,
                    is_uniform: false,
                    is_counter: false,
                    has_address,
                });
            }
            self.structs.push(whole);
        }
    }
}

/// A member or a component of a private variable.
fn part(whole: &Place, name: &str, ty: Type, offset: usize, size: usize) -> Place {
    let Region::Private(start, _) = whole.region else { unreachable!("variables are private") };
    let region = Region::Private(start + offset, start + offset + size);
    Place { text: format!("{}.{name}", whole.text), region, ty, index: None }
}
