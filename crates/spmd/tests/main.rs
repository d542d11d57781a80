//! Checks the shape of the code for each file of `kernels`. The output is the report, by line,
//! and then the IR. The answers are checked by the workspace's kernel tests.

#[path = "../../opt/tests/expectations/mod.rs"]
mod expectations;

use cruller_clc::{DeviceFeatures, Input, Options};
use cruller_ir::{ArgFact, Facts};
use cruller_opt::{Context, Effort, Runner};
use cruller_spmd::{Mapping, lower};

fn main() -> std::process::ExitCode {
    expectations::run("tests/kernels", "//", |file| {
        let options = &Options::default();
        let target = &DeviceFeatures { sub_group_sizes: vec![4, 8], ..Default::default() };
        let signatures = cruller_builtins::signatures();
        let output = cruller_clc::compile(&Input {
            name: "test.cl",
            source: file.text.as_bytes(),
            headers: &[],
            options,
            target,
            signatures,
        });
        let mut module = output.module.ok_or(output.log)?;
        cruller_builtins::link(&mut module, cruller_ir::LARGEST_GROUP, 8)?;
        let sizes: Vec<u64> = file
            .setting("group")
            .unwrap_or("64 1 1")
            .split(' ')
            .map(str::parse)
            .collect::<Result<_, _>>()?;
        let object_bits = Some(file.setting("object_bits").unwrap_or("30").parse()?);
        // A number of items stands for a specialised launch, on buffers that are distinct.
        let items = file.setting("items").map(str::parse).transpose()?;
        let args =
            items.map_or(Vec::new(), |_| vec![ArgFact::Distinct; module.kernels[0].args.len()]);
        let facts = Facts {
            global_size: items.map(|items| [items, 1, 1]),
            args,
            local_size: sizes.try_into().ok(),
            zero_offset: true,
            small_ids: true,
            object_bits,
            ..Facts::default()
        };
        let width = file.setting("width").map(str::parse).transpose()?;
        let runner = &Runner::default();
        let context = &Context::new(&module, &facts, &file.target, Effort::Full, runner);
        let lowered = lower(&module.kernels[0], width.map(Mapping::plain), context)?;
        cruller_ir::verify(&lowered.module)?;
        let (func, params) = &lowered.unaliased;
        let hidden = lowered.module.functions[*func].params.len() - module.kernels[0].args.len();
        let unaliased: Vec<_> =
            params.iter().filter_map(|param| param.checked_sub(hidden)).collect();
        let report = lowered.report;
        let notes: String = report
            .notes
            .iter()
            .map(|(loc, note)| format!("line {}, {note:?}\n", loc.line))
            .collect();
        Ok(format!(
            "lanes along {:?}, obstacle {:?}, merges groups {}, several rows {}\n\
             may wait {}, unaliased {:?}\n{notes}{}",
            report.dimension,
            report.obstacle,
            report.merges_groups,
            report.rows > 1,
            lowered.needs.may_wait,
            unaliased,
            lowered.module
        ))
    })
}
