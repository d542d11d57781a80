//! Runs the passes that each file of `passes` names on its last function.

mod expectations;

use cruller_ir::{ArgKind, Facts, SecondaryMap, Space};
use cruller_opt::*;

fn main() -> std::process::ExitCode {
    expectations::run("tests/passes", ";", |file| {
        let mut module = cruller_ir::parse(&file.text)?;
        let (id, func) = module.functions.last().ok_or("no function")?;
        let mut func = func.clone();
        let object_bits = file.setting("object_bits").map(str::parse).transpose()?;
        let facts = &Facts { object_bits, ..Facts::default() };
        let runner = &Runner::default();
        let context = &Context::new(&module, facts, &file.target, Effort::Full, runner);
        for pass in file.setting("run").ok_or("no passes")?.split(' ') {
            match pass {
                "addresses" => {
                    addresses::run(&mut func, context.objects(&[ArgKind::Pointer(Space::Global)]))
                }
                "canonicalise" => drop(loops::canonicalise(&mut func)),
                "dispatch" => dispatch::make_reducible(&mut func),
                "fission" => drop(fission::run(&mut func, 1, |func, _| {
                    let floats = func.values.keys().filter(|&value| func.ty(value).is_float());
                    floats.map(|value| (value, 1)).collect::<SecondaryMap<_, _>>()
                })),
                "flatten" => flatten::run(&mut func),
                "hoist" => hoist::run(&mut func),
                "inline" => {
                    let order = module.reach([id]).functions;
                    let mut inliner = inline::Inliner::new(&order, context);
                    for &callee in order.iter().filter(|&&callee| callee != id) {
                        inliner.finish(callee, module.functions[callee].clone());
                    }
                    inliner.inline_into(id, &mut func)?;
                }
                "promote" => drop(promote::run(&mut func)),
                "tidy" => tidy(&mut func, context),
                "unroll" => drop(unroll::run(&mut func)),
                _ => return Err(format!("there is no pass `{pass}`").into()),
            }
            cruller_ir::verify_function(&module, &func)?;
        }
        let text = func.to_string();
        module.functions[id] = func;
        cruller_ir::parse(&module.to_string())?;
        Ok(text)
    })
}
