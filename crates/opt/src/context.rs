//! What every pass may assume, and the one way in which passes run.

use crate::provenance::Objects;
use crate::runner::{Pass, Runner};
use cruller_ir::{ArgKind, Facts, Function, Module, Stage, verify_function, verify_stage};
use cruller_target::Target;

/// How much time the optimiser may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Only what saves the code generator more time than it costs.
    Quick,
    Full,
}

/// The surroundings of the function that a pass works on.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The variables and the signatures that the function refers to.
    pub module: &'a Module,
    pub facts: &'a Facts,
    pub target: &'a Target,
    pub effort: Effort,
    pub runner: &'a Runner,
    /// The kinds of the function's first parameters, as far as they are a kernel's.
    pub params: &'a [ArgKind],
    /// Whether locations are to tell of the calls that were inlined, in code built with `-g`.
    pub keeps_calls: bool,
    /// The stage that passes must leave the function at, or none in a [trial](Context::trial).
    stage: Option<Stage>,
}

impl<'a> Context<'a> {
    /// For the functions of work-items.
    pub fn new(
        module: &'a Module,
        facts: &'a Facts,
        target: &'a Target,
        effort: Effort,
        runner: &'a Runner,
    ) -> Self {
        let stage = Some(Stage::WorkItem);
        Context { module, facts, target, effort, runner, params: &[], keeps_calls: false, stage }
    }

    /// A function that runs whole groups has other parameters than its kernel.
    pub fn at(self, stage: Stage) -> Self {
        let params = if stage < Stage::Vector { self.params } else { &[] };
        Context { stage: Some(stage), params, ..self }
    }

    pub fn with_params(self, params: &'a [ArgKind]) -> Self {
        Context { params, ..self }
    }

    pub fn within(self, module: &'a Module) -> Self {
        Context { module, ..self }
    }

    pub fn assuming(self, facts: &'a Facts) -> Self {
        Context { facts, ..self }
    }

    /// For work on a copy that is only measured. It is not printed, and its time is the running pass's.
    pub fn trial(self) -> Self {
        Context { stage: None, ..self }
    }

    /// What is known of the objects of a function whose first parameters have these kinds.
    pub fn objects(&self, params: &'a [ArgKind]) -> Objects<'a> {
        Objects { module: self.module, facts: self.facts, params }
    }

    /// Runs a pass on a function.
    pub fn run<T>(
        &self,
        pass: Pass,
        func: &mut Function,
        work: impl FnOnce(&mut Function) -> T,
    ) -> T {
        let result = match self.stage {
            Some(_) => self.runner.time(pass, || work(func)),
            None => work(func),
        };
        self.finished(pass, func);
        result
    }

    /// Runs a pass that makes a function.
    pub fn make(&self, pass: Pass, work: impl FnOnce() -> Function) -> Function {
        let mut made = Function::default();
        self.run(pass, &mut made, |made| *made = work());
        made
    }

    /// Prints and verifies what a pass has left, as far as the runner wants that.
    ///
    /// # Panics
    /// If it is invalid, which is the pass's fault.
    pub fn finished(&self, pass: Pass, func: &Function) {
        if self.stage.is_some() {
            self.runner.print(pass, func);
        }
        let verify = || {
            verify_function(self.module, func)?;
            // Which of the other stages' operations a machine has is for its target to say.
            let stage = self.stage.filter(|&stage| stage != Stage::Machine);
            stage.map_or(Ok(()), |stage| verify_stage(func, stage))
        };
        if self.runner.verifies()
            && let Err(error) = verify()
        {
            panic!("after {}: {error}\n{func}", pass.name());
        }
    }
}
