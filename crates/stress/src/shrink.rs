//! Makes a failing case small, one edit at a time.

use crate::model::*;

/// Counts down to the one edit that is to be made.
struct Editor {
    skip: usize,
    is_done: bool,
}

/// A case from which no single edit can take anything without making `fails` false.
pub fn shrink(mut case: Case, mut fails: impl FnMut(&Case) -> bool) -> Case {
    let passes: [fn(&mut Editor, &mut Case); 4] = [
        Editor::launches,
        |editor, case| editor.statements(&mut case.body),
        |editor, case| {
            each_statement(&mut case.body, &mut |statement| {
                expressions(statement).into_iter().for_each(|expr| editor.expression(expr))
            })
        },
        Editor::declarations,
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
            if launch.far_start != 0 && self.takes() {
                launch.far_start = 0;
            }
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

    fn declarations(&mut self, case: &mut Case) {
        for declaration in &mut case.declarations {
            if declaration.home != Home::Private && self.takes() {
                declaration.home = Home::Private;
            }
        }
    }

    fn statements(&mut self, body: &mut Vec<Stmt>) {
        for index in (0..body.len()).rev() {
            let mut replacements = vec![Vec::new()];
            match &body[index] {
                Stmt::If(_, yes, no) => replacements.extend([yes.clone(), no.clone()]),
                other => replacements.extend(unwrapped(other)),
            }
            if let Some(replacement) = replacements.into_iter().find(|_| self.takes()) {
                body.splice(index..=index, replacement);
                return;
            }
            body[index].bodies().into_iter().for_each(|inner| self.statements(inner));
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

/// The statement's body, if that can stand in its place.
fn unwrapped(statement: &Stmt) -> Option<Vec<Stmt>> {
    let (label, mut body) = match statement {
        Stmt::Loop(iteration) => (iteration.label, iteration.body.clone()),
        Stmt::Block(label, body) | Stmt::Call { label, body, .. } => (*label, body.clone()),
        _ => return None,
    };
    let mut is_target = false;
    each_statement(&mut body, &mut |inner| {
        is_target |=
            matches!(inner, Stmt::Leave(target) | Stmt::Continue(target) if *target == label)
    });
    (!is_target).then_some(body)
}

/// The expressions directly in a statement.
fn expressions(statement: &mut Stmt) -> Vec<&mut Expr> {
    match statement {
        Stmt::Assign(place, value)
        | Stmt::Together(place, _, _, value)
        | Stmt::Fetch { target: place, value, .. } => {
            std::iter::once(value).chain(place.index.as_deref_mut()).collect()
        }
        Stmt::AssignEither(first, _, second) | Stmt::Count { index: first, value: second, .. } => {
            vec![first, second]
        }
        Stmt::Publish { condition, value, target } => {
            [condition, value].into_iter().chain(target.index.as_deref_mut()).collect()
        }
        Stmt::Locked(locked) => vec![&mut locked.free, &mut locked.index, &mut locked.value],
        Stmt::Relay(relay) => vec![&mut relay.value],
        Stmt::Semaphore(semaphore) => vec![&mut semaphore.value],
        Stmt::If(only, ..) | Stmt::Switch { value: only, .. } => vec![only],
        Stmt::Loop(iteration) => match &mut **iteration {
            Loop { first, more, form: LoopForm::EnteredAt(_, enters), .. } => {
                vec![first, more, enters]
            }
            Loop { first, more, .. } => vec![first, more],
        },
        _ => Vec::new(),
    }
}
