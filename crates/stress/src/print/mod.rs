//! A case as OpenCL C.

mod expression;
mod function;
mod statement;
mod test_file;
mod waiting;

use crate::evaluate::TICKET;
use crate::model::*;
use crate::parameter::Parameter;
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
const HELPERS: [(&str, &str); 7] = [
    (
        "GROUP_ID",
        "#define GROUP_ID ((get_group_id(2) * get_num_groups(1) + get_group_id(1)) \
         * get_num_groups(0) + get_group_id(0))",
    ),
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

/// An array of `uint` that a group shares.
struct LocalArray {
    name: &'static str,
    /// Without one, it has an element for each work-item.
    length: Option<usize>,
    /// The first value of element `i`.
    initial: &'static str,
}

const LOCAL_ARRAYS: [LocalArray; 6] = [
    LocalArray { name: "shared", length: None, initial: "i" },
    LocalArray { name: "tallies", length: Some(TICKET), initial: "0" },
    // The second half of the locks starts at a base, as `Locked::first_value` says.
    LocalArray { name: "local_locks", length: Some(2 * LOCKS), initial: "i < 4 ? 0 : base32" },
    LocalArray { name: "local_guarded", length: Some(LOCKS * COUNTERS), initial: "0" },
    LocalArray { name: "local_flags", length: None, initial: "0" },
    LocalArray { name: "local_payloads", length: None, initial: "0" },
];

impl LocalArray {
    fn set_up(&self) -> [String; 2] {
        let LocalArray { name, length, initial } = self;
        let filling = match length {
            Some(length) => format!("{} {name}[i] = {initial};", each_below(*length)),
            None => format!("{{ uint i = get_local_linear_id(); {name}[i] = {initial}; }}"),
        };
        [format!("local uint {name}[{}];", length.unwrap_or(MAX_GROUP)), filling]
    }
}

fn join(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn ends_word(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

fn mentions(text: &str, name: &str) -> bool {
    text.contains(name) && text.split(ends_word).any(|word| word == name)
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

/// A program, whose kernel is called `k`.
pub struct Source {
    pub text: String,
    /// The kernel has only those that it mentions.
    pub parameters: Vec<Parameter>,
}

impl Case {
    /// The program, whose kernel is called `k`.
    pub fn source(&self) -> String {
        self.program().text
    }

    pub(crate) fn program(&self) -> Source {
        let mut functions = Functions::new(self);
        let mut body = Printer::print(&mut functions, (0, "return;"), &self.body);
        let inputs = ["in0", "in1"].into_iter().filter(|name| mentions(&body, name));
        let mut before: Vec<String> =
            inputs.map(|name| format!("{name} += {INPUT_MARGIN};")).collect();
        for own @ Declaration { name, type_name, length, home } in &self.declarations {
            if !mentions(&body, name) {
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
        let arrays: Vec<_> =
            LOCAL_ARRAYS.iter().filter(|array| mentions(&body, array.name)).collect();
        before.extend(arrays.iter().flat_map(|array| array.set_up()));
        before.extend((!arrays.is_empty()).then(|| BARRIER.to_owned()));
        let [before, after] = [before, hand_in(&body)]
            .map(|lines| join(lines.iter().map(|line| format!("    {line}\n")), ""));
        let body = before + &body + &after;
        let is_needed = |parameter: &Parameter| {
            *parameter == Parameter::Output(0) || mentions(&body, parameter.name())
        };
        let parameters: Vec<Parameter> = Parameter::ALL.into_iter().filter(is_needed).collect();
        let declared = |&own: &Parameter| format!("{} {}", self.type_of(own), own.name());
        let list = join(parameters.iter().map(declared), ", ");
        let attribute = match self.requires_sub_group_size {
            true => {
                format!("__attribute__((intel_reqd_sub_group_size({})))\n", self.sub_group_size)
            }
            false => String::new(),
        };
        let name = if self.is_enqueued { "child" } else { "k" };
        let mut program =
            format!("{}{attribute}kernel void {name}({list}) {{\n{body}}}\n", functions.text());
        if self.is_enqueued {
            program += &parent(&list, &join(parameters.iter().map(|own| own.name()), ", "));
        }
        Source { text: format!("{PRAGMAS}{}\n{program}", self.helpers(&program)), parameters }
    }

    fn helpers(&self, program: &str) -> String {
        let fixed = HELPERS.into_iter().filter(|(needed, _)| mentions(program, needed));
        let mut definitions: Vec<String> = fixed.map(|(_, text)| text.to_owned()).collect();
        if mentions(program, "table") {
            let (ty, content) = &self.inputs[0];
            let values = content.iter().map(|&bits| Expr::new(*ty, Kind::Constant(bits), []));
            definitions.push(format!("constant {ty} table[] = {{{}}};", join(values, ", ")));
        }
        if mentions(program, "Bases") {
            let members = self.base_types.map(|ty| format!("{ty} of{};", ty.bits()));
            definitions.push(format!("struct Bases {{ {} }};", join(members, " ")));
        }
        if mentions(program, "View") {
            let Case { output, far_element, far_index, .. } = self;
            definitions.push(format!(
                "struct View {{ global {output} *first, *second; global const {far_element} *sparse; \
                 global const struct View *next; {far_index} start; }};"
            ));
        }
        join(definitions.iter().map(|definition| format!("{definition}\n")), "")
    }
}

/// A kernel `k` whose last work-item enqueues `child` with the same range and arguments.
fn parent(parameters: &str, arguments: &str) -> String {
    format!(
        "#define EACH(query) {{query(0), query(1), query(2)}}
kernel void k({parameters}) {{
    size_t o[] = EACH(get_global_offset), g[] = EACH(get_global_size), l[] = EACH(get_enqueued_local_size);
    ndrange_t range = ndrange_1D(*o, *g, *l);
    if (get_work_dim() == 2) range = ndrange_2D(o, g, l);
    if (get_work_dim() == 3) range = ndrange_3D(o, g, l);
    if (get_global_linear_id() == ITEMS - 1)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, range, ^{{ child({arguments}); }});
}}
"
    )
}

/// The end of a kernel with this body, which adds what was counted in local memory to `counters`.
fn hand_in(body: &str) -> Vec<String> {
    let mut updates = Vec::new();
    if mentions(body, "tallies") {
        for (op, first) in COUNTER_OPERATORS.into_iter().zip((0..).step_by(COUNTERS)) {
            let name = word(op);
            updates
                .push(format!("    atomic_{name}(&counters[{first} + i], tallies[{first} + i]);"));
        }
    }
    if mentions(body, "local_guarded") {
        let sums = (0..LOCKS).map(|lock| format!("local_guarded[{} + i]", lock * COUNTERS));
        updates.push(format!("    atomic_add(&counters[i], {});", join(sums, " + ")));
    }
    if updates.is_empty() {
        return updates;
    }
    [vec![BARRIER.into(), each_below(COUNTERS) + " {"], updates, vec!["}".into()]].concat()
}

/// The head of a loop in which a group shares out so many numbers.
fn each_below(count: usize) -> String {
    format!("for (uint i = get_local_linear_id(); i < {count}; i += GROUP_ITEMS)")
}
