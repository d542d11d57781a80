//! The typed tree. It lives in an arena, and every conversion in it is explicit.

use crate::names::Name;
use crate::source::Span;
use crate::token::Tok;
use crate::types::{Prototype, Ty};
use crate::warning::Warning;
use cruller_front::{Base, Form, Num};
use cruller_ir::{FuncId, GlobalId, Inline, Module, Op, Space, Unroll};
use std::cell::Cell;

/// A translation unit that has been checked.
#[derive(Default)]
pub struct Program<'a> {
    /// It holds the static variables already.
    pub module: Module,
    /// The functions that have bodies, in order.
    pub functions: Vec<&'a Func<'a>>,
    /// The functions of the blocks that are enqueued, each with the variable that names it.
    pub enqueued: Vec<(&'a Func<'a>, GlobalId)>,
}

/// What `__attribute__` said of a declaration.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    pub align: Option<u64>,
    pub packed: bool,
    pub vector: Option<VectorAttribute>,
    pub unroll: Option<Unroll>,
    pub overloadable: bool,
    pub weak: bool,
    pub inline: Option<Inline>,
    pub required_group_size: Option<[u64; 3]>,
    pub sub_group_size: Option<u32>,
    pub group_size_hint: Option<[u64; 3]>,
    pub vec_type_hint: Option<Base>,
    /// The size and kind that `mode` gives a number. It keeps its own sign.
    pub mode: Option<Num>,
    pub space: Option<Space>,
    pub availability: Availability,
    pub may_be_unused: bool,
    pub never_returns: bool,
    /// The warning for a call whose result is dropped.
    pub if_discarded: Option<Warning>,
    // Those below are for the built-in library.
    pub form: Form,
    pub broadcast: bool,
    pub since: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Availability {
    #[default]
    Available,
    /// With the string literal that says why, if any.
    Deprecated(Name),
    Unavailable(Name),
}

#[derive(Clone, Copy, Debug)]
pub enum VectorAttribute {
    Lanes(u64),
    Bytes(u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StorageClass {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
}

/// One declarator, with what its specifiers said.
pub struct Declaration<'a> {
    pub name: Name,
    pub span: Span,
    pub ty: Ty<'a>,
    pub class: StorageClass,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

/// A function, or one overload of it.
pub struct Func<'a> {
    pub name: &'a str,
    pub span: Span,
    pub prototype: Cell<&'a Prototype<'a>>,
    pub attributes: Cell<Attributes>,
    pub is_static: bool,
    pub is_inline: Cell<bool>,
    pub is_kernel: Cell<bool>,
    /// Whether it belongs to the built-in library.
    pub is_built_in: bool,
    pub body: Cell<Option<&'a Body<'a>>>,
    /// Its place in the module, once something needs it.
    pub id: Cell<Option<FuncId>>,
    /// Whether its body has a barrier, or anything else that the whole work-group must reach.
    pub synchronizes: Cell<bool>,
    /// The overload that was declared before it.
    pub previous: Option<&'a Func<'a>>,
}

impl<'a> Func<'a> {
    /// It and the overloads before it.
    pub fn overloads(&'a self) -> impl Iterator<Item = &'a Func<'a>> {
        std::iter::successors(Some(self), |func| func.previous)
    }
}

pub struct Body<'a> {
    pub params: &'a [&'a Var<'a>],
    pub statements: &'a [Stmt<'a>],
    pub variable_count: u32,
    pub label_count: u32,
    /// Whether a `goto` or `switch` could jump past a declaration.
    pub has_jumps: bool,
    pub end: Span,
}

pub struct Var<'a> {
    /// Empty for a literal.
    pub name: &'a str,
    pub span: Span,
    pub ty: Cell<Ty<'a>>,
    pub align: u64,
    pub storage: Storage,
    /// The bits of a `const` scalar whose initialiser is a constant.
    pub constant: Cell<Option<u64>>,
    /// Whether it is assigned to, or its address is taken.
    pub may_change: Cell<bool>,
    /// Where its block ends. Position 0 for one at file scope.
    pub scope_end: Cell<Span>,
    pub usage: Cell<Usage<'a>>,
}

/// What warnings need to know of a variable.
#[derive(Clone, Copy, Default)]
pub struct Usage<'a> {
    pub is_named: bool,
    /// Whether anything may give it a value that does not come from its old one.
    pub is_set: bool,
    /// Where it is first named in code that can run.
    pub first_run: Option<Span>,
    /// The initialiser of a scalar.
    pub first_value: Option<Expr<'a>>,
}

#[derive(Clone, Copy)]
pub enum Storage {
    /// Its number within the function.
    Private(u32),
    Static(GlobalId),
}

/// The initial value of an object, flattened.
#[derive(Clone, Copy)]
pub struct Initializer<'a> {
    /// Later parts overwrite earlier ones.
    pub parts: &'a [Part<'a>],
    /// Whether the parts may leave bytes out, which are then zero.
    pub is_partial: bool,
}

impl Initializer<'_> {
    /// The end of the furthest part.
    pub fn reach(&self) -> u64 {
        self.parts.iter().map(|part| part.offset + part.size).max().unwrap_or(0)
    }
}

#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub offset: u64,
    /// Less than the value's size for a string that loses its terminator.
    pub size: u64,
    pub value: Expr<'a>,
}

pub type Expr<'a> = &'a Node<'a>;

/// An expression. One that designates an object is read where a value is needed.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Ty<'a>,
    pub span: Span,
    pub depth: u16,
    pub is_lvalue: bool,
    /// Whether it is made of constants, so that it is worth trying to evaluate it.
    pub looks_constant: bool,
    /// Its number of operations if it is safe to evaluate where the program would not, and
    /// otherwise [`Node::UNSAFE`].
    pub cost: u8,
    pub is_parenthesized: bool,
    /// Whether warnings take it as it is: it is a cast, or the expansion of a built-in function.
    pub is_opaque: bool,
}

impl Node<'_> {
    pub const UNSAFE: u8 = u8::MAX;
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    /// The bits of each component. Those beyond 64 are zero.
    Const(u64),
    Var(&'a Var<'a>),
    /// A function's name, which can only be called.
    Function(Name),
    /// A compound literal in a function.
    Temporary(&'a Var<'a>, &'a Initializer<'a>),
    Deref(Expr<'a>),
    /// Also an array's decay to a pointer.
    AddressOf(Expr<'a>),
    /// What lies at an offset in a struct or union.
    Member(Expr<'a>, u64),
    /// An element of an array or a vector, at a 64-bit index.
    Element(Expr<'a>, Expr<'a>),
    Swizzle(Expr<'a>, &'a [u8]),
    /// A cast to the node's type, which may copy a scalar into each component.
    Convert(Expr<'a>),
    Reinterpret(Expr<'a>),
    /// The components of all of these.
    Vector(&'a [Expr<'a>]),
    /// `-`, `~` or `!`.
    Unary(Tok, Expr<'a>),
    /// Arithmetic on two operands of the node's type.
    Binary {
        op: Tok,
        may_fuse: bool,
        left: Expr<'a>,
        right: Expr<'a>,
    },
    /// A comparison of two operands of one type.
    Compare(Tok, Expr<'a>, Expr<'a>),
    /// `&&` or `||`.
    Logical(Tok, Expr<'a>, Expr<'a>),
    /// A pointer plus a 64-bit number of elements.
    PointerAdd(Expr<'a>, Expr<'a>),
    Conditional(Expr<'a>, Expr<'a>, Expr<'a>),
    Comma(Expr<'a>, Expr<'a>),
    Assign(Expr<'a>, Expr<'a>),
    /// An assignment whose value is computed from [`ExprKind::Old`].
    Update {
        target: Expr<'a>,
        value: Expr<'a>,
        gives_old: bool,
    },
    /// What the target of the innermost [`ExprKind::Update`] holds.
    Old,
    Call(&'a Func<'a>, &'a [Expr<'a>]),
    /// A call of a scalar function for each component of its vector arguments.
    CallEach(&'a Func<'a>, &'a [Expr<'a>]),
    /// A call of the library's `__printf` with the arguments of `printf`.
    Printf(&'a Func<'a>, &'a [Expr<'a>]),
    Operation(&'a Op, &'a [Expr<'a>]),
    /// `to_global` and its kin.
    PointerIfIn(Space, Expr<'a>),
    /// GNU's `({ ... })`, and the expression that gives its value.
    Statements(&'a [Stmt<'a>], Option<Expr<'a>>),
}

impl<'a> ExprKind<'a> {
    /// Calls `visit` with the operands. Statements and initialisers are not among them.
    #[inline]
    pub fn with_operands<T>(self, visit: impl FnOnce(&[Expr<'a>]) -> T) -> T {
        use ExprKind::*;
        let operands: &[Expr] = match self {
            Const(_) | Var(_) | Function(_) | Old | Temporary(..) | Statements(..) => &[],
            Deref(a) | AddressOf(a) | Member(a, _) | Swizzle(a, _) | PointerIfIn(_, a) => &[a],
            Convert(a) | Reinterpret(a) | Unary(_, a) => &[a],
            Element(a, b) | Compare(_, a, b) | Logical(_, a, b) | PointerAdd(a, b) => &[a, b],
            Comma(a, b) | Assign(a, b) | Update { target: a, value: b, .. } => &[a, b],
            Binary { left, right, .. } => &[left, right],
            Conditional(a, b, c) => &[a, b, c],
            Vector(all) | Call(_, all) | CallEach(_, all) | Printf(_, all) | Operation(_, all) => {
                all
            }
        };
        visit(operands)
    }
}

/// A place to jump to, numbered within its function.
#[derive(Clone, Copy, PartialEq)]
pub struct Label(pub u32);

/// A statement. Blocks leave no trace, and `break` and `continue` are jumps to labels.
#[derive(Clone, Copy)]
pub enum Stmt<'a> {
    Expr(Expr<'a>),
    Init(&'a Var<'a>, &'a Initializer<'a>),
    /// A chain of `if` and `else if`.
    If(&'a [Arm<'a>]),
    Loop(&'a Loop<'a>),
    Switch(&'a Switch<'a>),
    Label(Label),
    Goto(Label, Span),
    Return(Option<Expr<'a>>, Span),
    Asm(&'a Asm<'a>),
    /// For the checker alone: a private variable comes into being, without a value.
    Begin(&'a Var<'a>),
    /// For the checker alone: a private variable's block ends.
    End(&'a Var<'a>),
}

pub struct Asm<'a> {
    /// As [`cruller_ir::Assembly`] has it.
    pub template: &'a str,
    pub outputs: &'a [AsmOperand<'a>],
    pub inputs: &'a [AsmOperand<'a>],
    pub has_effects: bool,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct AsmOperand<'a> {
    pub constraint: &'a str,
    pub value: Expr<'a>,
}

impl AsmOperand<'_> {
    /// The output whose register this input has.
    pub fn tie(&self) -> Option<usize> {
        self.constraint.parse().ok()
    }
}

#[derive(Clone, Copy)]
pub struct Arm<'a> {
    /// None for the final `else`.
    pub condition: Option<Expr<'a>>,
    pub body: &'a [Stmt<'a>],
    /// Whether something outside may jump into the body.
    pub has_labels: bool,
}

pub struct Loop<'a> {
    pub condition: Option<Expr<'a>>,
    /// False for `do`.
    pub tests_first: bool,
    pub body: &'a [Stmt<'a>],
    pub step: Option<Expr<'a>>,
    pub continue_label: Label,
    pub break_label: Label,
    pub unroll: Unroll,
    pub span: Span,
}

pub struct Switch<'a> {
    pub value: Expr<'a>,
    /// Sorted by their bits.
    pub cases: &'a [(u128, Label)],
    pub default: Label,
    /// It ends with the label that `break` jumps to.
    pub body: &'a [Stmt<'a>],
}
