//! A case as a file for `cruller test`.

use super::{BUILD_OPTIONS, join};
use crate::evaluate::{Results, evaluate};
use crate::model::*;
use crate::number::UINT;

impl Case {
    /// The kernel with its launches and their results. The format cannot pass one buffer twice,
    /// so such a launch is only noted.
    pub fn test_file(&self) -> String {
        let mut text = format!(
            "/*!\n[config]\nname: random kernel {}\nkernel_name: k\nbuild_options: {BUILD_OPTIONS}\n",
            self.seed
        );
        for launch in &self.launches {
            let note = if launch.aliased {
                "# The failing launch passed one buffer as out0 and out1.\n"
            } else {
                ""
            };
            text += &format!(
                "\n[test]\n{note}{}",
                self.test_section(&Launch { aliased: false, ..launch.clone() })
            );
        }
        text + "!*/\n" + &self.source()
    }

    fn test_section(&self, launch: &Launch) -> String {
        let mut lines = vec![format!("dimensions: {}", launch.dimensions)];
        for (key, sizes) in [
            ("global_size", launch.global),
            ("local_size", launch.local),
            ("global_offset", launch.offset),
        ] {
            if launch.has_local || key != "local_size" {
                lines.push(format!("{key}: {}", join(sizes, " ")));
            }
        }
        let Results { outputs: [out0, out1], counters } =
            evaluate(self, launch).expect("a case is valid");
        for (index, (ty, start, result)) in [
            (self.output, "0 1 2 3 4 5 6", out0),
            (self.output, "0 1 2 3 4 5 6", out1),
            (UINT, "0", counters),
        ]
        .into_iter()
        .enumerate()
        {
            lines.push(format!("arg_in: {index} buffer {ty}[{}] repeat {start}", result.len()));
            lines.push(format!(
                "arg_out: {index} buffer {ty}[{}] {}",
                result.len(),
                join(&result, " ")
            ));
        }
        for (index, (ty, content)) in (3..).zip(&self.inputs) {
            let values = content.iter().map(|&bits| match ty.is_float() {
                true => format!("{:e}", ty.real(bits)),
                false => ty.value(bits).to_string(),
            });
            lines.push(format!(
                "arg_in: {index} buffer {ty}[{INPUT_LENGTH}] repeat {}",
                join(values, " ")
            ));
        }
        lines.extend(
            (5..).zip(launch.scalars).map(|(index, value)| format!("arg_in: {index} uint {value}")),
        );
        join(lines, "\n") + "\n"
    }
}
