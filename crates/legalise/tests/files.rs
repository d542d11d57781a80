//! Legalises the function of each file in `expansions`, for each target that the file names. Any of them
//! is tried on any host, and the result is verified to be what that target has.

#[path = "../../opt/tests/expectations/mod.rs"]
mod expectations;

use cruller_ir::Facts;
use cruller_opt::{Context, Effort, Runner};

fn main() -> std::process::ExitCode {
    expectations::run("tests/expansions", ";", |file| {
        let module = cruller_ir::parse(&file.text)?;
        cruller_ir::verify(&module)?;
        let mut func = module.functions.values().next().ok_or("no function")?.clone();
        let facts = &Facts::default();
        let runner = &Runner::default();
        let effort =
            if file.setting("effort") == Some("quick") { Effort::Quick } else { Effort::Full };
        cruller_legalise::function(
            &mut func,
            &Context::new(&module, facts, &file.target, effort, runner),
        );
        cruller_legalise::verify_machine(&func, &file.target)?;
        Ok(func.to_string())
    })
}
