//! Random kernels as data.

use crate::number::{Type, UINT};
use crate::operation::{Function, Operator};
pub use crate::waiting::*;
use serde::{Deserialize, Serialize};

/// The elements of each input buffer: enough for any 16-bit index past [`INPUT_MARGIN`].
pub const INPUT_LENGTH: usize = INPUT_MARGIN + (1 << 16);
/// An input buffer's name points this far into it, so that small negative indices are valid.
pub const INPUT_MARGIN: usize = 512;
/// The inputs repeat after this many elements, a prime, so that a wrong wrap shows.
pub const INPUT_PERIOD: usize = 61;
/// The counters for each of [`COUNTER_OPERATORS`].
pub const COUNTERS: usize = 4;
/// The order of updates by one of these does not matter.
pub const COUNTER_OPERATORS: [Operator; 4] =
    [Operator::Add, Operator::Max, Operator::Xor, Operator::Or];
/// The most work-items in a group.
pub const MAX_GROUP: usize = 256;
/// The most work-items in a launch, which keeps their indices within the inputs.
pub const MAX_ITEMS: usize = 4096;
/// The widths of a launch's bases, the large numbers that indices are offset by.
pub const BASE_BITS: [u32; 4] = [64, 32, 16, 8];
/// Element `n` of a buffer of keys is its base plus `n ^ KEY_SHUFFLE`.
pub const KEY_SHUFFLE: usize = 5;

/// A kernel and its launches.
#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    pub(crate) seed: u64,
    /// The declarations of the private variables, which start as zero.
    pub(crate) declarations: Vec<Declaration>,
    pub(crate) private_bytes: usize,
    /// The element type and the repeating content of each input buffer.
    pub(crate) inputs: [(Type, Vec<u64>); 2],
    pub(crate) restricts_inputs: bool,
    /// The element type of both output buffers.
    pub(crate) output: Type,
    /// The elements of each output buffer that belong to one work-item.
    pub(crate) cells: usize,
    /// The type of each base, with [`BASE_BITS`].
    pub(crate) base_types: [Type; 4],
    /// The type in which the kernel reads the sparse mapping.
    pub(crate) far_element: Type,
    /// The type of [`Launch::far_start`].
    pub(crate) far_index: Type,
    pub(crate) uses_barriers: bool,
    /// Unless the kernel requires it, that of the device for which the results are meant.
    pub(crate) sub_group_size: usize,
    pub(crate) requires_sub_group_size: bool,
    /// Whether the host's launch only has the kernel enqueued, with the same range.
    pub(crate) is_enqueued: bool,
    /// Whether each [`Stmt::Ticket`] puts its number into a pipe, and takes any other out.
    pub(crate) pipes_tickets: bool,
    pub(crate) body: Vec<Stmt>,
    pub(crate) launches: Vec<Launch>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub type_name: String,
    /// 1 unless it is an array.
    pub length: usize,
    pub home: Home,
}

/// Where a work-item's own variable is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Home {
    Private,
    Volatile,
    /// Its element of an array in local memory.
    Local,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub dimensions: usize,
    pub global: [usize; 3],
    pub local: [usize; 3],
    /// Whether the launch states `local`. If not, the kernel cannot tell its groups apart.
    pub has_local: bool,
    pub offset: [usize; 3],
    pub scalars: [u32; 2],
    /// Whether both output parameters are one buffer.
    pub aliased: bool,
    pub bases: [u64; 4],
    /// The first element of the sparse mapping that the kernel reads.
    pub far_start: u64,
}

impl Launch {
    pub fn items(&self) -> usize {
        self.global.iter().product()
    }

    pub fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }
}

/// How a number gets from the host to the kernel. The compiler may know the value of an argument,
/// but not that two channels carry the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Channel {
    Argument,
    /// A member of a struct that is passed by value.
    Struct,
    /// A member of a struct in a buffer.
    Buffer,
}

/// A fact about a work-item or its launch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Query {
    GlobalId(usize),
    LocalId(usize),
    GroupId(usize),
    LocalSize(usize),
    GlobalSize(usize),
    GlobalLinearId,
    LocalLinearId,
    GroupItems,
    Items,
    Scalar(usize),
    GlobalOffset(usize),
    GroupLinearId,
    /// Whether both output parameters are one buffer.
    Aliased,
    Base(usize, Channel),
    FarStart(Channel),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Region {
    /// The bytes in this range of a work-item's private memory.
    Private(usize, usize),
    Input(usize),
    /// A program-scope array that holds one period of the first input.
    Table,
    /// Each element is used by one work-item only.
    Output(usize),
    /// The local array that [`Stmt::Publish`] writes.
    Shared,
    /// Numbers just above the base with this index.
    Keys(usize),
    /// The sparse mapping.
    Far,
}

/// Something in memory.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    /// How the source spells it, or the array that it is in.
    pub text: String,
    pub region: Region,
    pub ty: Type,
    /// In components; a vector is then moved with `vload` or `vstore`.
    pub index: Option<Box<Expr>>,
}

impl Place {
    /// An element of this array.
    pub fn at(&self, index: Expr) -> Place {
        Place { index: Some(Box::new(index)), ..self.clone() }
    }
}

/// An expression without effects.
#[derive(Clone, Serialize, Deserialize)]
pub struct Expr {
    pub ty: Type,
    pub kind: Kind,
    pub operands: Vec<Expr>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Kind {
    Constant(u64),
    Query(Query),
    Load(Place),
    Unary(Function),
    Binary(Operator),
    Fma,
    Convert,
    /// A conversion between integers that saturates.
    Saturate,
    Reinterpret,
    /// The bits of a floating-point number that is not NaN.
    Observe,
    /// `?:`, which evaluates only the arm that it takes.
    Choose,
    LogicalAnd,
    LogicalOr,
    /// A vector of its operands.
    Build,
    /// These components of a vector.
    Swizzle(Vec<usize>),
    /// The components of the first operand that the second names.
    Shuffle,
    /// The third or the fourth operand, by comparing the first two component by component.
    Select(Operator),
    /// Whether any components compare so.
    Any(Operator),
    All(Operator),
    /// The operands, each added or subtracted as a `long`. As an index, it is spelled as a pointer
    /// that moves by each in turn.
    Walk(Vec<Stride>),
    /// Relates two pointers into this array, which the operands are the indices of.
    Relate(Relation, Place),
}

/// One move of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stride {
    pub is_backward: bool,
    pub unit: Unit,
}

/// What a pointer is while it moves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Element,
    Byte,
    Integer,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Relation {
    Difference,
    /// The difference of the pointers as integers.
    Bytes,
    Compare(Operator),
}

/// What a function is marked with. On the optimising tier, a call of a `noinline` one is vectorised, and
/// that of a `cold` one runs a lane at a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Attribute {
    None,
    Noinline,
    Cold,
}

impl Expr {
    pub fn new(ty: Type, kind: Kind, operands: impl Into<Vec<Expr>>) -> Expr {
        Expr { ty, kind, operands: operands.into() }
    }

    pub fn constant(ty: Type, value: i128) -> Expr {
        Expr::new(ty, Kind::Constant(ty.wrap(value)), [])
    }

    /// A query whose type is the same in every case.
    pub fn query(query: Query) -> Expr {
        let ty = match query {
            Query::Scalar(_) => UINT,
            Query::Aliased => crate::number::INT,
            _ => crate::number::ULONG,
        };
        Expr::new(ty, Kind::Query(query), [])
    }

    pub fn load(place: Place) -> Expr {
        Expr::new(place.ty, Kind::Load(place), [])
    }

    pub fn to(self, ty: Type) -> Expr {
        if self.ty == ty { self } else { Expr::new(ty, Kind::Convert, [self]) }
    }

    pub fn with(self, op: Operator, right: Expr) -> Expr {
        let (ty, right) =
            (if op.is_comparison() { crate::number::INT } else { self.ty }, right.to(self.ty));
        Expr::new(ty, Kind::Binary(op), [self, right])
    }

    pub fn with_constant(self, op: Operator, value: usize) -> Expr {
        let right = Expr::constant(self.ty, value as i128);
        self.with(op, right)
    }
}

/// The work-items that compute something together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Team {
    SubGroup,
    Group,
}

/// What a [`Team`] computes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Collective {
    Reduce(Operator),
    InclusiveSum,
    /// Each takes the value of the lane this far on, round the sub-group.
    Shuffle(usize),
    /// Each takes the first one's value.
    Broadcast,
    Any,
}

/// How a loop is spelled.
#[derive(Clone, Serialize, Deserialize)]
pub enum LoopForm {
    For,
    /// A `do` loop, whose first round begins at this statement if the condition holds. That
    /// makes a loop with two entries.
    EnteredAt(usize, Expr),
}

/// The counter starts at `first`, and becomes `next` after each round. Rounds begin while `more` holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loop {
    pub label: usize,
    pub counter: Place,
    pub first: Expr,
    pub more: Expr,
    pub next: Expr,
    pub form: LoopForm,
    pub body: Vec<Stmt>,
}

/// How an atomic update is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum AtomicForm {
    Plain,
    Explicit,
    /// A loop round `atomic_cmpxchg`.
    Retried,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Stmt {
    Assign(Place, Expr),
    /// An assignment through a pointer to one of two places, the first if the condition holds.
    AssignEither(Expr, [Place; 2], Expr),
    /// A copy of one private struct to another.
    Copy(Place, Place),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Loop(Box<Loop>),
    /// The last arm is the default. An arm runs on into the next unless it leaves.
    Switch {
        label: usize,
        value: Expr,
        arms: Vec<Vec<Stmt>>,
    },
    /// A block whose end can be jumped to.
    Block(usize, Vec<Stmt>),
    /// A block that is spelled as a call of a function, to which the variables are passed.
    Call {
        label: usize,
        attribute: Attribute,
        /// Whether ids and sizes are passed too. A function that asks for them is always inlined.
        takes_ids: bool,
        body: Vec<Stmt>,
    },
    /// A jump to the end of the loop, switch, block or function with this label.
    Leave(usize),
    /// A jump to the next round of the loop with this label.
    Continue(usize),
    Return,
    Barrier,
    /// Between two barriers, the work-items for which the condition holds each set another
    /// element of the shared array.
    Publish {
        condition: Expr,
        value: Expr,
        target: Place,
    },
    /// A tree reduction of the shared array in place, with a barrier after each level.
    Fold(Operator),
    /// An atomic update of a global or local counter, by one of [`COUNTER_OPERATORS`].
    Count {
        operator: usize,
        is_local: bool,
        form: AtomicForm,
        index: Expr,
        value: Expr,
    },
    /// Takes a number from one counter, and adds its square to another.
    Ticket,
    /// An atomic update, or else exchange, of an output element, whose old value goes to `old`.
    Fetch {
        old: Place,
        target: Place,
        operator: Option<Operator>,
        value: Expr,
    },
    Together(Place, Team, Collective, Expr),
    Locked(Box<Locked>),
    Relay(Box<Relay>),
    Semaphore(Box<Semaphore>),
}

impl Stmt {
    /// The statements directly within.
    pub fn bodies(&mut self) -> Vec<&mut Vec<Stmt>> {
        match self {
            Stmt::If(_, yes, no) => vec![yes, no],
            Stmt::Loop(iteration) => vec![&mut iteration.body],
            Stmt::Block(_, body) | Stmt::Call { body, .. } => vec![body],
            Stmt::Switch { arms, .. } => arms.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

/// Visits each statement, and then those within it.
pub fn each_statement(body: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for statement in body {
        visit(statement);
        statement.bodies().into_iter().for_each(|inner| each_statement(inner, visit));
    }
}
