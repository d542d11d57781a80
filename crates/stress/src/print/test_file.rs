//! A case as a file for `cruller test`.

use super::{BUILD_OPTIONS, Source, join};
use crate::evaluate::evaluate;
use crate::model::*;
use crate::number::Type;
use crate::parameter::{Argument, Parameter};

impl Case {
    /// The kernel with its launches and their results, unless they pass host pointers or a huge
    /// buffer. The format cannot pass one buffer twice either, so such a launch is only noted.
    pub fn test_file(&self) -> Option<String> {
        let Source { text: source, parameters } = self.program();
        let mut text = format!(
            "/*!\n[config]\nname: random kernel {}\nkernel_name: k\nbuild_options: {BUILD_OPTIONS}\n",
            self.seed
        );
        for launch in &self.launches {
            text += "\n[test]\n";
            if launch.aliased {
                text += "# The failing launch passed one buffer as out0 and out1.\n";
            }
            text +=
                &self.test_section(&parameters, &Launch { aliased: false, ..launch.clone() })?;
        }
        Some(text + "!*/\n" + &source)
    }

    /// The kernel, and its launches in comments.
    pub fn description(&self) -> String {
        join(self.launches.iter().map(|launch| format!("// {launch:?}\n")), "") + &self.source()
    }

    fn test_section(&self, parameters: &[Parameter], launch: &Launch) -> Option<String> {
        let mut lines = vec![format!("dimensions: {}", launch.dimensions)];
        lines.push(format!("global_size: {}", join(launch.global, " ")));
        lines.push(match launch.has_local {
            true => format!("local_size: {}", join(launch.local, " ")),
            false => "local_size: NULL".to_owned(),
        });
        lines.push(format!("global_offset: {}", join(launch.offset, " ")));
        let results = evaluate(self, launch)?;
        for (index, &parameter) in parameters.iter().enumerate() {
            match self.argument(parameter, launch) {
                Argument::Host => return None,
                Argument::Value(ty, bits) => {
                    lines.push(format!("arg_in: {index} {ty} {}", numbers(ty, &bits)));
                }
                Argument::Buffer { ty, pattern, length } => {
                    let buffer = format!("{index} buffer {ty}[{length}]");
                    let pattern = numbers(ty, &pattern[..pattern.len().min(length)]);
                    lines.push(format!("arg_in: {buffer} repeat {pattern}"));
                    let result = results.of(parameter);
                    lines.extend(
                        result.map(|bits| format!("arg_out: {buffer} {}", numbers(ty, bits))),
                    );
                }
            }
        }
        Some(join(lines, "\n") + "\n")
    }
}

fn numbers(ty: Type, components: &[u64]) -> String {
    let spelled = |&bits: &u64| match ty.is_float() {
        true => format!("{:e}", ty.real(bits)),
        false => ty.value(bits).to_string(),
    };
    join(components.iter().map(spelled), " ")
}
