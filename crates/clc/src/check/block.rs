//! Blocks. Each literal becomes a function, whose first parameter is a struct of what it captures, if anything:
//!
//! ```text
//! int (^scale)(int) = ^(int x) { return x * k; };     int f(struct { int k; } c, int x) { return x * c.k; }
//! scale(3);                                           scale = &(struct){ k };  f(*scale, 3);
//! ```

use super::Checker;
use super::overload::Variant;
use crate::ast::*;
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::types::*;
use cruller_ir::{GlobalId, Space};
use std::cell::Cell;

/// The alignment of the largest built-in type. It serves before all captures are known.
const CAPTURES_ALIGN: u64 = 128;

#[derive(Default)]
pub struct Blocks<'a> {
    /// Those whose bodies are being read, the innermost last.
    open: Vec<OpenBlock<'a>>,
    pub(super) literals: Vec<Literal<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Literal<'a> {
    pub func: &'a Func<'a>,
    /// The struct of its captures, if there are any.
    pub captures: Option<Ty<'a>>,
    /// It gets one when it is first enqueued.
    pub handle: Option<GlobalId>,
}

struct OpenBlock<'a> {
    /// Variables of this depth or less are outside it.
    depth: usize,
    /// Whether the next `return` gives it its result type.
    infers_result: bool,
    parameter: &'a Var<'a>,
    /// Each variable, its field, and the value that the code around the block gives it.
    captures: Vec<(&'a Var<'a>, Field<'a>, Expr<'a>)>,
}

/// A block whose body has been read, and which is yet to become an expression of the code around it.
pub struct ClosedBlock<'a> {
    literal: usize,
    prototype: &'a Prototype<'a>,
    parts: Vec<Part<'a>>,
}

impl<'a> Checker<'_, 'a> {
    pub fn require_blocks(&mut self, span: Span) -> Result {
        match self.unit.dialect.blocks {
            true => Ok(()),
            false => {
                self.error(span, "blocks need -cl-std=CL2.0 or later, and a device that has them")
            }
        }
    }

    /// The type that `^` makes of a function's type in a declarator.
    pub fn block_of(&mut self, function: Ty<'a>, span: Span) -> Result<Ty<'a>> {
        self.require_blocks(span)?;
        match function.kind {
            Kind::Function(prototype) if !prototype.is_variadic => {
                Ok(Kind::Block(self.keep(Block { prototype, literal: None })).into())
            }
            _ => self.error(span, "a block must have the type of a function that is not variadic"),
        }
    }

    /// Makes the function of a block, whose body is read next. The caller has set aside the outer function's state.
    pub fn open_block(
        &mut self,
        prototype: &'a Prototype<'a>,
        infers_result: bool,
        span: Span,
    ) -> &'a Func<'a> {
        let outer = self.function.map_or("program", |func| func.name);
        let number = self.blocks.literals.len();
        let func = self.keep(Func {
            name: self.unit.arena.alloc_str(&format!("{outer}^{number}")),
            span,
            prototype: Cell::new(prototype),
            attributes: Cell::default(),
            is_static: true,
            is_inline: Cell::new(false),
            is_kernel: Cell::new(false),
            is_built_in: false,
            body: Cell::new(None),
            id: Cell::new(None),
            synchronizes: Cell::new(false),
            previous: None,
        });
        (self.function, self.variable_count) = (Some(func), 0);
        let record = Kind::Record(self.new_record(false, Name::NONE)).into();
        let parameter = self.private_variable("captured", record, CAPTURES_ALIGN, span);
        let depth = self.scopes.depth();
        self.blocks.open.push(OpenBlock { depth, infers_result, parameter, captures: Vec::new() });
        func
    }

    /// Gives a block that has stated no result type that of its first `return`.
    pub fn infer_result(&mut self, value: Option<Expr<'a>>, span: Span) -> Result {
        let infers = |block: &mut OpenBlock| std::mem::take(&mut block.infers_result);
        if let (true, Some(func), Some(value)) =
            (self.blocks.open.last_mut().is_some_and(infers), self.function, value)
            && let Kind::Function(prototype) = self
                .function_giving(value.ty.of_value(), func.prototype.get().params, false, span)?
                .kind
        {
            func.prototype.set(prototype);
        }
        Ok(())
    }

    /// Ends the innermost block, whose function gets `body`.
    pub fn close_block(
        &mut self,
        func: &'a Func<'a>,
        body: Result<Body<'a>>,
    ) -> Result<ClosedBlock<'a>> {
        let OpenBlock { parameter, captures, .. } = self.blocks.open.pop().expect("one is open");
        let mut body = body?;
        let prototype = func.prototype.get();
        let ty = parameter.ty.get();
        let fields: Vec<_> = captures.iter().map(|capture| capture.1).collect();
        if let (Kind::Record(record), Some(last)) = (ty.kind, fields.last()) {
            let align = fields.iter().map(|field| field.ty.align()).max().unwrap_or(1);
            let size = (last.offset + last.ty.size()).next_multiple_of(align);
            let depth =
                fields.iter().map(|field| field.ty.depth()).max().unwrap_or(0).saturating_add(1);
            let fields = self.keep_all(&fields);
            record.layout.set(Some(self.keep(Layout { fields, names: &[], size, align, depth })));
            let span = func.span;
            let first =
                Param { name: Name::NONE, ty, span, spelling: None, align, broadcast: false };
            let params = self.keep_all(&[&[first], prototype.params].concat());
            func.prototype.set(self.keep(Prototype { params, ..*prototype }));
            body.params = self.keep_all(&[&[parameter], body.params].concat());
        }
        func.body.set(Some(self.keep(body)));
        let part = |&(_, field, value): &(_, Field, _)| Part {
            offset: field.offset,
            size: field.ty.size(),
            value,
        };
        let parts: Vec<_> = captures.iter().map(part).collect();
        let captures = (!parts.is_empty()).then_some(ty);
        self.blocks.literals.push(Literal { func, captures, handle: None });
        Ok(ClosedBlock { literal: self.blocks.literals.len() - 1, prototype, parts })
    }

    /// The literal as an expression of the code around it, where it takes its copies.
    pub fn block_literal(&mut self, block: ClosedBlock<'a>, span: Span) -> Result<Expr<'a>> {
        let ClosedBlock { literal, prototype, parts } = block;
        let ty = Kind::Block(self.keep(Block { prototype, literal: Some(literal) })).into();
        let Some(captures) = self.blocks.literals[literal].captures else {
            return Ok(self.node(ExprKind::Const(0), ty, span));
        };
        if self.in_static_initializer {
            return self.error(span, "a static block cannot capture a private variable");
        }
        let initializer = Initializer { parts: self.keep_all(&parts), is_partial: true };
        let copies = self.compound_literal(captures, initializer, span)?;
        Ok(self.node(ExprKind::AddressOf(copies), ty, span))
    }

    /// A variable that was declared at this depth, as the code that is being read sees it.
    pub(super) fn variable_in_use(
        &mut self,
        var: &'a Var<'a>,
        depth: usize,
        span: Span,
    ) -> Result<Expr<'a>> {
        let ty = var.ty.get();
        let mut expr = self.node(ExprKind::Var(var), ty, span);
        let outermost = self.blocks.open.partition_point(|block| block.depth < depth);
        if outermost == self.blocks.open.len() || matches!(var.storage, Storage::Static(_)) {
            return Ok(expr);
        }
        if let Kind::Block(_) = ty.kind {
            return self.error(span, format!("a block cannot capture the block '{}'", var.name));
        }
        // It may be the length of an array.
        if let Some(bits) = var.constant.get() {
            return Ok(self.node(ExprKind::Const(bits), ty.of_value(), span));
        }
        // An array is captured by reference.
        let is_array = ty.element().is_some();
        if is_array {
            expr = self.address_of(expr, span)?;
        }
        for level in outermost..self.blocks.open.len() {
            expr = self.capture(level, var, expr, span);
        }
        if is_array { self.dereference(expr, span) } else { Ok(expr) }
    }

    /// The copy that an open block has of `var`, which is `outside` in the code around it.
    fn capture(
        &mut self,
        level: usize,
        var: &'a Var<'a>,
        outside: Expr<'a>,
        span: Span,
    ) -> Expr<'a> {
        let name = self.unit.names.intern(var.name.as_bytes());
        let OpenBlock { parameter, captures, .. } = &mut self.blocks.open[level];
        let known = captures.iter().find(|capture| std::ptr::eq(capture.0, var));
        let field = known.map(|capture| capture.1).unwrap_or_else(|| {
            let ty = outside.ty.unqualified();
            let end = captures.last().map_or(0, |(_, last, _)| last.offset + last.ty.size());
            let field = Field { name, ty, offset: end.next_multiple_of(ty.align()) };
            captures.push((var, field, outside));
            field
        });
        let parameter = *parameter;
        let whole = self.node(ExprKind::Var(parameter), parameter.ty.get(), span);
        let quals = Quals { is_const: true, space: Some(Space::Private), ..Quals::default() };
        self.node(ExprKind::Member(whole, field.offset), field.ty.qualified(quals), span)
    }

    /// The index of the literal that an expression of a block's type stands for.
    pub(super) fn literal_of(&mut self, block: Expr<'a>) -> Result<usize> {
        match block.ty.kind {
            Kind::Block(&Block { literal: Some(literal), .. }) => Ok(literal),
            _ => self.error(block.span, "it is not known here which block this is"),
        }
    }

    pub(super) fn call_block(&mut self, block: Expr<'a>, args: &[Expr<'a>]) -> Result<Expr<'a>> {
        let span = block.span;
        let index = self.literal_of(block)?;
        let Literal { func, captures, .. } = self.blocks.literals[index];
        let expected = func.prototype.get().params.len() - captures.iter().len();
        if args.len() != expected {
            let text =
                format!("this block takes {expected} arguments, but is given {}", args.len());
            return self.error(span, text);
        }
        let Some(captures) = captures else {
            let call = self.call_as(Variant::plain(func), args, span)?;
            return self.comma(block, call, span);
        };
        let copies =
            self.dereference(self.conversion(block, self.pointer(captures), span), span)?;
        self.call_as(Variant::plain(func), &[&[copies], args].concat(), span)
    }
}
