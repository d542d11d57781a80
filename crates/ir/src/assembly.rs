//! Inline assembly for GPUs. Each statement is the call of a declaration whose name is its text.

use crate::{Function, Linkage, Type};

/// One statement of PTX, in LLVM's notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembly<'a> {
    /// The operands are `$0` and so on, the results first.
    pub template: &'a str,
    /// One for each operand, with commas between, such as `=r,r,0`.
    pub constraints: &'a str,
    /// Whether it does more than to compute its results from its arguments.
    pub has_effects: bool,
}

impl<'a> Assembly<'a> {
    pub fn declare(self, params: &[Type], results: &[Type]) -> Function {
        let kind = if self.has_effects { "volatile" } else { "pure" };
        let name = format!("{kind} {} {}", self.constraints, self.template);
        Function::declare(&name, params, results, Linkage::Assembly)
    }

    pub fn of(func: &'a Function) -> Option<Assembly<'a>> {
        let (kind, rest) =
            func.name.split_once(' ').filter(|_| func.linkage == Linkage::Assembly)?;
        let (constraints, template) = rest.split_once(' ')?;
        Some(Assembly { template, constraints, has_effects: kind != "pure" })
    }

    /// The type of the registers that a constraint's letter stands for.
    pub fn register(letter: &str) -> Option<Type> {
        Some(match letter {
            "h" => Type::I16,
            "r" => Type::I32,
            "l" => Type::I64,
            "f" => Type::F32,
            "d" => Type::F64,
            _ => return None,
        })
    }

    /// The first constraint that means nothing in PTX.
    pub fn foreign_constraint(self) -> Option<&'a str> {
        self.constraints.split_terminator(',').find(|constraint| {
            let letter = constraint.trim_start_matches(['=', '&']);
            Assembly::register(letter).is_none() && letter.parse::<usize>().is_err()
        })
    }
}
