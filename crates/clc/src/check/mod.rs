//! Checks what the parser reads, and builds the typed tree.

mod block;
mod builtin;
mod call;
mod convert;
mod derive;
mod enqueue;
mod function;
mod gnu;
mod library;
mod lint;
mod operation;
mod operator;
mod overload;
mod pipe;
mod place;
mod scope;
mod variable;

pub use derive::Member;
pub use gnu::{Form, has_builtin};
pub use lint::{Guard, Watch};
pub use scope::{Binding, Tag};

use crate::ast::*;
use crate::diagnostics::{Reported, Result};
use crate::literal::{self, Number};
use crate::names::NameMap;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::Ty;
use crate::warning::Warning;
use crate::{Unit, limits, lower};
use cruller_front::Num;
use scope::Scopes;

/// What is known of the translation unit so far.
pub struct Checker<'u, 'a> {
    pub unit: &'u mut Unit<'a>,
    pub program: Program<'a>,
    pub scopes: Scopes<'a>,
    /// The last overload of each function in the source.
    functions: NameMap<Option<&'a Func<'a>>>,
    /// The last overload of each built-in function, once it has been looked up.
    built_ins: NameMap<Option<Option<&'a Func<'a>>>>,
    /// The variables that have linkage, with whether each has an initialiser.
    externals: NameMap<Option<(&'a Var<'a>, bool)>>,
    /// The function whose body is being read.
    pub function: Option<&'a Func<'a>>,
    pub variable_count: u32,
    record_count: u32,
    initialised_bytes: u64,
    /// Whether `a * b + c` may be fused.
    pub may_fuse: bool,
    /// Whether a static variable's initialiser is being read.
    pub in_static_initializer: bool,
    pub watch: lint::Watch<'a>,
    blocks: block::Blocks<'a>,
}

impl<'u, 'a> Checker<'u, 'a> {
    pub fn new(unit: &'u mut Unit<'a>) -> Self {
        Checker {
            may_fuse: !unit.dialect.is_library,
            unit,
            program: Program::default(),
            scopes: Scopes::default(),
            functions: NameMap::default(),
            built_ins: NameMap::default(),
            externals: NameMap::default(),
            function: None,
            variable_count: 0,
            record_count: 0,
            initialised_bytes: 0,
            in_static_initializer: false,
            watch: lint::Watch::default(),
            blocks: block::Blocks::default(),
        }
    }

    #[cold]
    pub fn report(&mut self, span: Span, text: impl Into<String>) -> Reported {
        self.unit.diagnostics.error(span, text.into())
    }

    #[cold]
    pub fn error<T>(&mut self, span: Span, text: impl Into<String>) -> Result<T> {
        Err(self.report(span, text))
    }

    pub fn keep<T>(&self, value: T) -> &'a T {
        self.unit.arena.alloc(value)
    }

    pub fn keep_all<T: Copy>(&self, values: &[T]) -> &'a [T] {
        self.unit.arena.alloc_slice_copy(values)
    }

    /// Makes a node, and works out what is known of it from its operands.
    pub fn node(&self, kind: ExprKind<'a>, ty: Ty<'a>, span: Span) -> Expr<'a> {
        use ExprKind::*;
        let (mut looks_constant, mut cost) = match kind {
            Const(_) | Member(..) | Swizzle(..) | Vector(_) => (true, 0),
            Var(var) => {
                let is_plain = matches!(var.storage, Storage::Private(_)) && !ty.quals.is_volatile;
                let is_known = var.constant.get().is_some();
                (is_known, if is_plain || is_known { 0 } else { Node::UNSAFE })
            }
            Binary { op: Tok::Slash | Tok::Percent, .. } => (true, Node::UNSAFE),
            Convert(_) | Reinterpret(_) | Unary(..) | Binary { .. } => (true, 1),
            Compare(..) | Logical(..) | PointerAdd(..) | Conditional(..) => (true, 1),
            _ => (false, Node::UNSAFE),
        };
        let mut depth = 0;
        kind.with_operands(|operands| {
            for operand in operands {
                looks_constant &= operand.looks_constant;
                cost = cost.saturating_add(operand.cost);
                depth = depth.max(operand.depth);
            }
        });
        let is_lvalue = match kind {
            Var(_) | Deref(_) | Temporary(..) => true,
            Member(whole, _) | Element(whole, _) | Swizzle(whole, _) => whole.is_lvalue,
            _ => false,
        };
        let depth = depth.saturating_add(1);
        self.keep(Node {
            kind,
            ty,
            span,
            depth,
            is_lvalue,
            looks_constant,
            cost,
            is_parenthesized: false,
            is_opaque: false,
        })
    }

    pub fn parenthesized(&self, expr: Expr<'a>) -> Expr<'a> {
        self.keep(Node { is_parenthesized: true, ..*expr })
    }

    pub fn opaque(&self, expr: Expr<'a>) -> Expr<'a> {
        self.keep(Node { is_opaque: true, ..*expr })
    }

    /// A node that holds expressions other than as operands, the deepest of which is given.
    pub fn enclosing(
        &mut self,
        kind: ExprKind<'a>,
        ty: Ty<'a>,
        deepest: u16,
        span: Span,
    ) -> Result<Expr<'a>> {
        let node =
            self.keep(Node { depth: deepest.saturating_add(1), ..*self.node(kind, ty, span) });
        self.shallow(node)
    }

    /// Refuses an expression that is too deep to lower.
    pub fn shallow(&mut self, expr: Expr<'a>) -> Result<Expr<'a>> {
        let what = "the depth of this expression";
        self.unit.diagnostics.within(limits::EXPRESSION_DEPTH, expr.depth, what, expr.span)?;
        Ok(expr)
    }

    pub fn constant(&self, num: Num, bits: u64, span: Span) -> Expr<'a> {
        self.node(ExprKind::Const(bits & num.ir().mask()), num.into(), span)
    }

    pub fn number(&mut self, token: Token) -> Result<Expr<'a>> {
        let span = token.span;
        let dialect = self.unit.dialect;
        let number = literal::number(self.unit.names.bytes(token.name));
        let (suffix, single, double) = match number.or_else(|text| self.error(span, text))? {
            Number::Int(num, bits) => return Ok(self.constant(num, bits, span)),
            Number::Float(suffix, single, double) => (suffix, single, double),
        };
        let is_single = !dialect.double || self.unit.input.options.single_precision_constant;
        let num = suffix.unwrap_or(if is_single { Num::Float } else { Num::Double });
        if suffix == Some(Num::Float) && (single.is_infinite() || (single == 0.0 && double != 0.0))
        {
            self.warn(Warning::LiteralRange, span, "this number is outside the range of 'float'");
        }
        Ok(match num {
            Num::Float => self.constant(Num::Float, single.to_bits().into(), span),
            num => {
                let ty = self.available(num.into(), span)?;
                self.converted(self.constant(Num::Double, double.to_bits(), span), ty)
            }
        })
    }

    /// Refuses a floating-point type that the device cannot compute with.
    pub fn available(&mut self, ty: Ty<'a>, span: Span) -> Result<Ty<'a>> {
        let extension = match ty.num() {
            Some((Num::Half, _)) if !self.unit.dialect.half => "cl_khr_fp16",
            Some((Num::Double, _)) if !self.unit.dialect.double => "cl_khr_fp64",
            _ => return Ok(ty),
        };
        self.error(span, format!("the type '{ty}' needs {extension}, which the device lacks"))
    }

    /// The bits of a scalar, if it is a constant.
    pub fn evaluate(&mut self, expr: Expr<'a>) -> Option<u128> {
        match expr.kind {
            ExprKind::Const(bits) => Some(bits.into()),
            _ => lower::evaluate(&mut self.program.module, expr),
        }
    }

    /// The value of an integer expression, if it is a constant.
    pub fn integer_value(&mut self, expr: Expr<'a>) -> Option<i128> {
        Some(expr.ty.integer()?.value(self.evaluate(expr)?))
    }

    /// The value of an integer constant expression.
    pub fn integer_constant(&mut self, expr: Expr<'a>) -> Result<i128> {
        self.integer_value(expr)
            .ok_or_else(|| self.report(expr.span, "expected an integer constant"))
    }
}
