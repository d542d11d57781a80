//! Expressions that designate objects: names, members, elements, swizzles and indirection.

use super::{Binding, Checker};
use crate::ast::{Expr, ExprKind, Usage};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::{Kind, Prototype, Ty};
use cruller_front::Num;
use cruller_ir::Space;
use smallvec::SmallVec;

impl<'a> Checker<'_, 'a> {
    /// `is_called` says that an unknown name may be a built-in function.
    pub fn identifier(&mut self, token: Token, is_called: bool) -> Result<Expr<'a>> {
        let Token { name, span, .. } = token;
        self.check_availability(token)?;
        match self.lookup(name) {
            Binding::Var(var) => {
                self.note_use(var, span);
                return self.variable_in_use(var, self.scopes.depth_of(name), span);
            }
            Binding::Enumerator(num, bits) => return Ok(self.constant(num, bits, span)),
            Binding::Faulty(reported) => return Err(reported),
            Binding::Function => {}
            Binding::None if is_called => {}
            other => {
                return match (other, self.unit.names.text(name), self.function) {
                    (Binding::Typedef(_), text, _) => {
                        self.error(span, format!("expected an expression, but '{text}' is a type"))
                    }
                    (_, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(func)) => {
                        self.string(func.name.into(), span)
                    }
                    (_, text, _) => {
                        let reported = self.report(span, format!("'{text}' is not declared"));
                        self.bind(name, Binding::Faulty(reported), span).and(Err(reported))
                    }
                };
            }
        }
        // Which overload is meant, and so the real type, depends on the arguments.
        let unresolved =
            self.keep(Prototype { result: Ty::void(), params: &[], is_variadic: true });
        Ok(self.node(ExprKind::Function(name), Kind::Function(unresolved).into(), span))
    }

    /// Notes that the variable which holds this object may be written.
    pub(super) fn may_change(&self, mut expr: Expr<'a>) {
        while let ExprKind::Member(whole, _)
        | ExprKind::Element(whole, _)
        | ExprKind::Swizzle(whole, _) = expr.kind
        {
            expr = whole;
        }
        if let ExprKind::Var(var) = expr.kind {
            var.may_change.set(true);
            var.usage.set(Usage { is_set: true, ..var.usage.get() });
        }
    }

    /// Checks that something can be assigned to `target`.
    pub fn assignable(&mut self, target: Expr<'a>, span: Span) -> Result {
        let ty = target.ty;
        let repeats =
            |lanes: &[u8]| (1..lanes.len()).any(|index| lanes[..index].contains(&lanes[index]));
        let fault = match target.kind {
            _ if !target.is_lvalue => "it is not an object".to_owned(),
            _ if ty.quals.is_const => "it is 'const'".to_owned(),
            _ if ty.space() == Space::Constant => "it is in constant memory".to_owned(),
            _ if ty.element().is_some() || ty.is_handle() || !ty.is_complete() => {
                format!("it has the type '{ty}'")
            }
            ExprKind::Swizzle(_, lanes) if repeats(lanes) => "it repeats a component".to_owned(),
            _ => {
                self.may_change(target);
                return self.available(ty, span).map(drop);
            }
        };
        self.error(span, format!("cannot assign to this operand: {fault}"))
    }

    pub fn address_of(&mut self, expr: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let fault = match expr.kind {
            ExprKind::Function(_) => "a function",
            ExprKind::Swizzle(..) => "a vector's component",
            _ if expr.ty.is_handle() => "an image, a sampler, a pipe or a block",
            _ if !expr.is_lvalue => "a value that is not an object",
            _ => {
                self.may_change(expr);
                let pointer = self.pointer(expr.ty.in_space(expr.ty.space()));
                return Ok(self.node(ExprKind::AddressOf(expr), pointer, span));
            }
        };
        self.error(span, format!("cannot take the address of {fault}"))
    }

    pub fn dereference(&mut self, expr: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let expr = self.value(expr)?;
        match expr.ty.pointee() {
            Some(pointee) => Ok(self.node(ExprKind::Deref(expr), pointee, span)),
            None => self.error(span, format!("expected a pointer, but this is '{}'", expr.ty)),
        }
    }

    pub fn subscript(
        &mut self,
        mut whole: Expr<'a>,
        mut index: Expr<'a>,
        span: Span,
    ) -> Result<Expr<'a>> {
        if whole.ty.integer().is_some() && index.ty.num().is_none() {
            (whole, index) = (index, whole);
        }
        if index.ty.integer().is_none() {
            return self.error(span, format!("an index must be an integer, not '{}'", index.ty));
        }
        let index = self.converted(index, Num::Long.into());
        if let Some(element) = whole.ty.element() {
            return Ok(self.node(ExprKind::Element(whole, index), element, span));
        }
        match (whole.ty.num(), index.kind) {
            (Some((_, lanes @ 2..)), ExprKind::Const(lane)) if lane < lanes.into() => {
                Ok(self.components(whole, &[lane as u8], span))
            }
            (Some((num, 2..)), _) => {
                // The components of a swizzle are not side by side in memory.
                let is_scattered = matches!(whole.kind, ExprKind::Swizzle(..));
                let whole =
                    if is_scattered { self.conversion(whole, whole.ty, span) } else { whole };
                let ty = Ty::from(num).qualified(whole.ty.quals.inherited());
                Ok(self.node(ExprKind::Element(whole, index), ty, span))
            }
            _ if whole.ty.pointee().is_some() => {
                let address = self.binary(Tok::Plus, whole, index, span)?;
                self.dereference(address, span)
            }
            _ => self.error(span, format!("cannot index '{}'", whole.ty)),
        }
    }

    /// `whole.name`, for a struct, a union or a vector.
    pub fn member(&mut self, whole: Expr<'a>, name: Name, span: Span) -> Result<Expr<'a>> {
        let text = self.unit.names.text(name);
        if whole.ty.is_vector() {
            return match swizzle(text, whole.ty.lanes()) {
                Some(lanes) => Ok(self.components(whole, &lanes, span)),
                None => self.error(span, format!("'{}' has no components '{text}'", whole.ty)),
            };
        }
        let mut ty = whole.ty;
        let mut offset = 0;
        while let Some(field) =
            ty.layout().and_then(|layout| Some(layout.fields[layout.position(name)?]))
        {
            ty = field.ty.qualified(ty.quals.inherited());
            offset += field.offset;
            if field.name == name {
                return Ok(self.node(ExprKind::Member(whole, offset), ty, span));
            }
        }
        let hint = if whole.ty.pointee().is_some() { "; a pointer needs '->'" } else { "" };
        self.error(span, format!("'{}' has no member '{text}'{hint}", whole.ty))
    }

    pub(super) fn components(&self, whole: Expr<'a>, lanes: &[u8], span: Span) -> Expr<'a> {
        if let ExprKind::Swizzle(inner, outer) = whole.kind {
            let pick = |&lane: &u8| outer[usize::from(lane).min(outer.len() - 1)];
            let picked: SmallVec<[u8; 16]> = lanes.iter().map(pick).collect();
            return self.components(inner, &picked, span);
        }
        let (num, _) = whole.ty.num().expect("only vectors have components");
        let ty = Ty::vector(num, lanes.len() as u8).qualified(whole.ty.quals.inherited());
        self.node(ExprKind::Swizzle(whole, self.keep_all(lanes)), ty, span)
    }
}

/// The components that `text` names in a vector of `length`. The halves of a vector of three
/// are those of a vector of four.
fn swizzle(text: &str, length: u8) -> Option<SmallVec<[u8; 16]>> {
    let full = length.next_power_of_two();
    let lane = |digit: Option<usize>| digit.map(|lane| lane as u8).filter(|&lane| lane < length);
    let letters =
        |set: &str| text.chars().map(|letter| lane(set.find(letter))).collect::<Option<_>>();
    let lanes: SmallVec<[u8; 16]> = match text {
        "lo" => (0..full / 2).collect(),
        "hi" => (full / 2..full).collect(),
        "even" => (0..full).step_by(2).collect(),
        "odd" => (1..full).step_by(2).collect(),
        _ => match text.strip_prefix(['s', 'S']) {
            Some(digits) => digits
                .chars()
                .map(|c| lane(c.to_digit(16).map(|d| d as usize)))
                .collect::<Option<_>>()?,
            None => letters("xyzw").or_else(|| letters("rgba"))?,
        },
    };
    matches!(lanes.len(), 1 | 2 | 3 | 4 | 8 | 16).then_some(lanes)
}
