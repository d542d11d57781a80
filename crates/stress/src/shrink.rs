//! Makes a failing case small, one edit at a time.

use crate::model::*;

/// Counts down to the one edit that is to be made.
struct Editor {
    skip: usize,
    is_done: bool,
}

/// A case from which no single edit can take anything without making `fails` false.
pub fn shrink(mut case: Case, mut fails: impl FnMut(&Case) -> bool) -> Case {
    let passes: [fn(&mut Editor, &mut Case); 3] = [
        Editor::launches,
        |editor, case| editor.statements(&mut case.body),
        |editor, case| each_expression(&mut case.body, &mut |expr| editor.expression(expr)),
    ];
    let mut has_shrunk = true;
    while std::mem::take(&mut has_shrunk) {
        for pass in passes {
            let mut skip = 0;
            loop {
                let (mut editor, mut smaller) = (Editor { skip, is_done: false }, case.clone());
                pass(&mut editor, &mut smaller);
                if !editor.is_done {
                    break;
                } else if fails(&smaller) {
                    (case, has_shrunk) = (smaller, true);
                } else {
                    skip += 1;
                }
            }
        }
    }
    case
}

impl Editor {
    /// Whether to make the edit that is offered now.
    fn takes(&mut self) -> bool {
        let takes = !self.is_done && self.skip == 0;
        (self.is_done, self.skip) = (self.is_done || takes, self.skip.saturating_sub(1));
        takes
    }

    fn launches(&mut self, case: &mut Case) {
        let count = case.launches.len();
        if let Some(index) = (0..count).find(|_| count > 1 && self.takes()) {
            case.launches.remove(index);
        }
        for launch in &mut case.launches {
            launch.aliased = launch.aliased && !self.takes();
            for axis in 0..3 {
                if launch.offset[axis] != 0 && self.takes() {
                    launch.offset[axis] = 0;
                }
                if launch.global[axis] > launch.local[axis] && self.takes() {
                    launch.global[axis] = launch.local[axis];
                }
                if launch.local[axis] > 1 && self.takes() {
                    launch.local[axis] /= 2;
                    launch.global[axis] = launch.global[axis].div_ceil(2);
                }
            }
        }
    }

    fn statements(&mut self, body: &mut Vec<Stmt>) {
        for index in (0..body.len()).rev() {
            let mut replacements = vec![Vec::new()];
            match &body[index] {
                Stmt::If(_, yes, no) => replacements.extend([yes.clone(), no.clone()]),
                Stmt::Loop { label, body, .. } | Stmt::Block(label, body)
                    if !jumps_to(body, *label) =>
                {
                    replacements.push(body.clone())
                }
                _ => {}
            }
            if let Some(replacement) = replacements.into_iter().find(|_| self.takes()) {
                body.splice(index..=index, replacement);
                return;
            }
            bodies(&mut body[index]).into_iter().for_each(|inner| self.statements(inner));
        }
    }

    fn expression(&mut self, expr: &mut Expr) {
        if matches!(expr.kind, Kind::Constant(_)) {
            return;
        }
        let operands = expr.operands.iter().filter(|operand| operand.ty == expr.ty).cloned();
        let mut replacements =
            [0, 1].map(|value| Expr::constant(expr.ty, value)).into_iter().chain(operands);
        if let Some(replacement) = replacements.find(|_| self.takes()) {
            *expr = replacement;
            return;
        }
        if let Kind::Load(Place { index: Some(index), .. }) = &mut expr.kind {
            self.expression(index);
        }
        expr.operands.iter_mut().for_each(|operand| self.expression(operand));
    }
}

fn bodies(statement: &mut Stmt) -> Vec<&mut Vec<Stmt>> {
    match statement {
        Stmt::If(_, yes, no) => vec![yes, no],
        Stmt::Loop { body, .. } | Stmt::Block(_, body) => vec![body],
        Stmt::Switch { arms, .. } => arms.iter_mut().collect(),
        _ => Vec::new(),
    }
}

fn jumps_to(body: &[Stmt], label: usize) -> bool {
    body.iter().any(|statement| match statement {
        Stmt::Leave(target) | Stmt::Continue(target) => *target == label,
        _ => bodies(&mut statement.clone()).into_iter().any(|inner| jumps_to(inner, label)),
    })
}

fn each_expression(body: &mut [Stmt], visit: &mut dyn FnMut(&mut Expr)) {
    for statement in body {
        match statement {
            Stmt::Assign(place, value) | Stmt::SubGroup(place, _, value) => {
                visit(value);
                place.index.iter_mut().for_each(|index| visit(index));
            }
            Stmt::AssignEither(first, _, second)
            | Stmt::Publish { condition: first, value: second }
            | Stmt::Count { index: first, value: second, .. }
            | Stmt::Loop { limit: first, form: LoopForm::EnteredAt(_, second), .. } => {
                visit(first);
                visit(second);
            }
            Stmt::If(only, ..)
            | Stmt::Loop { limit: only, .. }
            | Stmt::Switch { value: only, .. } => visit(only),
            _ => {}
        }
        bodies(statement).into_iter().for_each(|inner| each_expression(inner, visit));
    }
}
