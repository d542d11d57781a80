//! A case as OpenCL C.

mod expression;
mod function;
mod statement;
mod test_file;

use crate::model::*;
use expression::word;
use function::Functions;
use statement::{BARRIER, Printer};
use std::fmt::Display;

/// Generated kernels use features of this version, and need division to be exact.
pub const BUILD_OPTIONS: &str = "-cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt";

const PRAGMAS: &str = "#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
";

/// Definitions, each for a program that has a certain word.
const HELPERS: [(&str, &str); 6] = [
    ("ITEMS", "#define ITEMS (get_global_size(0) * get_global_size(1) * get_global_size(2))"),
    (
        "GROUP_ITEMS",
        "#define GROUP_ITEMS (get_local_size(0) * get_local_size(1) * get_local_size(2))",
    ),
    ("S", "struct S { uint a; uchar b; ushort c[3]; long d; uint4 v; };"),
    ("observe_half", "uint observe_half(half x) { return isnan(x) ? 0 : as_ushort(x); }"),
    ("observe_float", "uint observe_float(float x) { return isnan(x) ? 0 : as_uint(x); }"),
    (
        "observe_double",
        "uint observe_double(double x) { return isnan(x) ? 0 : as_uint2(x).x ^ as_uint2(x).y; }",
    ),
];

fn join(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn ends_word(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_word)
}

/// The text with `new` in place of a word.
fn rename(text: &str, word: &str, new: &str) -> String {
    let renamed = |piece: &str| match piece.trim_end_matches(ends_word) == word {
        true => piece.replacen(word, new, 1),
        false => piece.to_owned(),
    };
    text.split_inclusive(ends_word).map(renamed).collect()
}

impl Declaration {
    /// A declaration with this in place of the name.
    fn spelled(&self, declarator: &str) -> String {
        let qualifier = if self.home == Home::Volatile { "volatile " } else { "" };
        let suffix = if self.length == 1 { String::new() } else { format!("[{}]", self.length) };
        format!("{qualifier}{} {declarator}{suffix}", self.type_name)
    }
}

impl Case {
    /// The types and names of the kernel's parameters.
    fn parameters(&self) -> [(String, &'static str); 7] {
        let restrict = if self.restricts_inputs { "restrict" } else { "" };
        let [in0, in1] =
            self.inputs.each_ref().map(|(ty, _)| format!("global const {ty} *{restrict}"));
        let output = format!("global {} *", self.output);
        [
            (output.clone(), "out0"),
            (output, "out1"),
            ("global uint *".into(), "counters"),
            (in0, "in0"),
            (in1, "in1"),
            ("uint".into(), "n0"),
            ("uint".into(), "n1"),
        ]
    }

    /// The program, whose kernel is called `k`.
    pub fn source(&self) -> String {
        let mut functions = Functions::new(self);
        let mut body = Printer::print(&mut functions, (0, "return;"), &self.body);
        let (mut before, mut after) =
            (vec![format!("in0 += {INPUT_MARGIN}, in1 += {INPUT_MARGIN};")], Vec::new());
        for own @ Declaration { name, type_name, length, home } in &self.declarations {
            if !words(&body).any(|word| word == name) {
                continue;
            } else if *home != Home::Local {
                let zero = if *length > 1 || type_name.starts_with("struct") { "{0}" } else { "0" };
                before.push(format!("{} = {zero};", own.spelled(name)));
                continue;
            }
            let mine = format!("{name}[get_local_linear_id()]");
            before.push(format!("local {};", own.spelled(&format!("{name}[{MAX_GROUP}]"))));
            before.push(match length {
                1 => format!("{mine} = 0;"),
                _ => format!("for (int i = 0; i < {length}; i++) {mine}[i] = 0;"),
            });
            body = rename(&body, name, &mine);
        }
        if words(&body).any(|word| word == "shared") {
            before.push(format!("local uint shared[{MAX_GROUP}];"));
            before
                .push(format!("shared[get_local_linear_id()] = get_local_linear_id(); {BARRIER}"));
        }
        if words(&body).any(|word| word == "tallies") {
            let count = COUNTERS * COUNTER_OPERATORS.len();
            let each_below = |count| {
                format!("for (uint i = get_local_linear_id(); i < {count}; i += GROUP_ITEMS)")
            };
            before.push(format!("local uint tallies[{count}];"));
            before.push(format!("{} tallies[i] = 0;", each_below(count)));
            before.push(BARRIER.into());
            after.extend([BARRIER.into(), format!("{} {{", each_below(COUNTERS))]);
            for (op, first) in COUNTER_OPERATORS.into_iter().zip((0..).step_by(COUNTERS)) {
                after.push(format!(
                    "    atomic_{}(&counters[{first} + i], tallies[{first} + i]);",
                    word(op)
                ));
            }
            after.push("}".into());
        }
        let [before, after] =
            [before, after].map(|lines| join(lines.iter().map(|line| format!("    {line}\n")), ""));
        let parameters = join(self.parameters().map(|(ty, name)| format!("{ty} {name}")), ", ");
        let program = format!(
            "{}kernel void k({parameters}) {{\n{before}{body}{after}}}\n",
            functions.text()
        );
        format!("{PRAGMAS}{}\n{program}", self.helpers(&program))
    }

    fn helpers(&self, program: &str) -> String {
        let (ty, content) = &self.inputs[0];
        let values = content.iter().map(|&bits| Expr::new(*ty, Kind::Constant(bits), []));
        let table = format!("constant {ty} table[] = {{{}}};", join(values, ", "));
        let all = HELPERS.into_iter().chain([("table", &*table)]);
        let needed = all.filter(|(needed, _)| words(program).any(|word| word == *needed));
        join(needed.map(|(_, definition)| format!("{definition}\n")), "")
    }
}
