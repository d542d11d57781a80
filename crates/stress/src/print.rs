//! A case as OpenCL C, and as a test file for `cruller test`.

use crate::evaluate::{Results, evaluate};
use crate::model::*;
use crate::number::{Function, Operator, Scalar, Type, UINT};
use std::fmt::{self, Display, Formatter};

/// Generated kernels use features of this version.
pub const BUILD_OPTIONS: &str = "-cl-std=CL3.0";

const HEADER: &str = "#pragma OPENCL FP_CONTRACT OFF
#define ITEMS (get_global_size(0) * get_global_size(1) * get_global_size(2))
#define GROUP_ITEMS (get_local_size(0) * get_local_size(1) * get_local_size(2))
struct S { uint a; uchar b; ushort c[3]; long d; uint4 v; };
uint observe(float x) { return isnan(x) ? 0 : as_uint(x); }
";
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Scalar::Int { bits, signed } = self.scalar else {
            return write!(f, "float{}", width(self.lanes));
        };
        let name = ["char", "short", "int", "long"][bits.ilog2() as usize - 3];
        write!(f, "{}{name}{}", if signed { "" } else { "u" }, width(self.lanes))
    }
}

fn width(lanes: usize) -> String {
    if lanes == 1 { String::new() } else { lanes.to_string() }
}

fn join(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.text)?;
        self.index.iter().try_for_each(|index| write!(f, "[{index}]"))
    }
}

impl Place {
    fn is_moved_by_components(&self) -> bool {
        self.index.is_some() && self.ty.lanes > 1
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let ty = self.ty;
        match (&self.kind, &self.operands[..]) {
            (Kind::Constant(bits), _) if ty.is_float() => {
                write!(f, "({ty})({:e}f)", f32::from_bits(*bits as u32))
            }
            (Kind::Constant(bits), _) if ty == UINT => write!(f, "{bits}u"),
            (Kind::Constant(bits), _) if ty.bits() == 64 && *bits >> 31 != 0 => {
                write!(f, "({ty})({bits}ul)")
            }
            (Kind::Constant(bits), _) => write!(f, "({ty})({})", ty.value(*bits)),
            (Kind::Query(query), _) => query.fmt(f),
            (Kind::Load(place), _) if place.is_moved_by_components() => {
                write!(f, "vload{}(0, &{place})", ty.lanes)
            }
            (Kind::Load(place), _) => place.fmt(f),
            (Kind::Unary(Function::Not), [a]) => write!(f, "({ty})(~{a})"),
            (Kind::Unary(function), [a]) => {
                write!(f, "{}({a})", format!("{function:?}").to_lowercase())
            }
            (Kind::Binary(op), [a, b]) => binary(f, *op, a, b),
            (Kind::Convert, [a]) if a.ty.is_float() && !ty.is_float() => {
                write!(f, "convert_{ty}_sat({a})")
            }
            (Kind::Convert, [a]) if ty.lanes > 1 => write!(f, "convert_{ty}({a})"),
            (Kind::Convert, [a]) => write!(f, "({ty}){a}"),
            (Kind::Observe, [a]) => write!(f, "observe({a})"),
            (Kind::Choose, [condition, a, b]) => write!(f, "({ty})({condition} ? {a} : {b})"),
            (Kind::LogicalAnd, [a, b]) => write!(f, "({a} && {b})"),
            (Kind::LogicalOr, [a, b]) => write!(f, "({a} || {b})"),
            (Kind::Component(lane), [a]) => write!(f, "({a}).s{lane}"),
            (_, parts) => write!(f, "({ty})({})", join(parts, ", ")),
        }
    }
}

fn binary(f: &mut Formatter, op: Operator, a: &Expr, b: &Expr) -> fmt::Result {
    use Operator::*;
    let (ty, name) = (a.ty, spelling(op));
    let is_promoted = ty.lanes == 1 && ty.bits() < 32;
    // Signed arithmetic must not overflow, so it is done without a sign.
    let unsigned = Type::int(if is_promoted { 32 } else { ty.bits() }, false).times(ty.lanes);
    let count = if is_promoted { format!("({b} & {})", ty.bits() - 1) } else { b.to_string() };
    let right = if matches!(op, Shl | Shr) { count } else { b.to_string() };
    match op {
        Min | Max | Rotate | MulHi | AddSat => write!(f, "{name}({a}, {b})"),
        Add | Sub | Mul | Shl if (is_promoted || ty.is_signed()) && ty.lanes == 1 => {
            write!(f, "({ty})(({unsigned}){a} {name} {right})")
        }
        _ if is_promoted && !op.is_comparison() => write!(f, "({ty})({a} {name} {right})"),
        _ => write!(f, "({a} {name} {right})"),
    }
}

fn spelling(op: Operator) -> &'static str {
    const SPELLINGS: [&str; 19] = [
        "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "min", "max", "rotate", "mul_hi",
        "add_sat", "<", "<=", "==", "!=",
    ];
    SPELLINGS[op as usize]
}

/// How the names of atomic and collective functions spell an operator.
fn word(op: Operator) -> String {
    format!("{op:?}").to_lowercase()
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Query::GlobalId(axis) => write!(f, "get_global_id({axis})"),
            Query::LocalId(axis) => write!(f, "get_local_id({axis})"),
            Query::GroupId(axis) => write!(f, "get_group_id({axis})"),
            Query::LocalSize(axis) => write!(f, "get_local_size({axis})"),
            Query::GlobalSize(axis) => write!(f, "get_global_size({axis})"),
            Query::GlobalLinearId => f.write_str("get_global_linear_id()"),
            Query::LocalLinearId => f.write_str("get_local_linear_id()"),
            Query::GroupItems => f.write_str("GROUP_ITEMS"),
            Query::Items => f.write_str("ITEMS"),
            Query::Scalar(index) => write!(f, "n{index}"),
        }
    }
}

/// Writes statements, and knows what `break` and `continue` would leave.
#[derive(Default)]
struct Printer {
    text: String,
    depth: usize,
    innermost_breakable: usize,
    innermost_loop: usize,
}

impl Printer {
    fn line(&mut self, line: impl Display) {
        self.text += &format!("{}{line}\n", "    ".repeat(self.depth + 1));
    }

    fn block(&mut self, body: &[Stmt]) {
        self.depth += 1;
        body.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    /// Writes a label if something jumps to it.
    fn label(&mut self, name: String) {
        if self.text.contains(&format!("goto {name};")) {
            self.line(format!("{name}:;"));
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        let outer = (self.innermost_breakable, self.innermost_loop);
        match statement {
            Stmt::If(condition, yes, no) => {
                self.line(format!("if ({condition}) {{"));
                self.block(yes);
                if !no.is_empty() {
                    self.line("} else {");
                    self.block(no);
                }
                self.line("}");
            }
            Stmt::Loop { label, counter, limit, form, body } => {
                self.iteration(*label, counter, limit, form, body)
            }
            Stmt::Switch { label, value, arms } => {
                self.innermost_breakable = *label;
                self.line(format!("switch ({value}) {{"));
                for (index, arm) in arms.iter().enumerate() {
                    self.line(if index + 1 == arms.len() {
                        "default:;".to_owned()
                    } else {
                        format!("case {index}:")
                    });
                    self.block(arm);
                }
                self.line("}");
            }
            Stmt::Block(_, body) => body.iter().for_each(|statement| self.statement(statement)),
            Stmt::Leave(label) if *label == self.innermost_breakable => self.line("break;"),
            Stmt::Leave(label) => self.line(format!("goto after{label};")),
            Stmt::Continue(label) if *label == self.innermost_loop => self.line("continue;"),
            Stmt::Continue(label) => self.line(format!("goto next{label};")),
            _ => self.line(simple(statement)),
        }
        (self.innermost_breakable, self.innermost_loop) = outer;
        if let Stmt::Loop { label, .. } | Stmt::Switch { label, .. } | Stmt::Block(label, _) =
            statement
        {
            self.label(format!("after{label}"));
        }
    }

    fn iteration(
        &mut self,
        label: usize,
        counter: &Place,
        limit: &Expr,
        form: &LoopForm,
        body: &[Stmt],
    ) {
        (self.innermost_breakable, self.innermost_loop) = (label, label);
        let LoopForm::EnteredAt(start, condition) = form else {
            self.line(format!("for ({counter} = 0; {counter} < {limit}; {counter}++) {{"));
            self.block(body);
            self.label(format!("next{label}"));
            return self.line("}");
        };
        let (first, rest) = body.split_at((*start).min(body.len()));
        self.line(format!("{counter} = 0;"));
        self.line(format!("if ({condition}) goto inside{label};"));
        self.line("do {");
        self.block(first);
        self.label(format!("inside{label}"));
        self.block(rest);
        self.label(format!("next{label}"));
        self.line(format!("}} while ({counter}++, {counter} < {limit});"));
    }
}

fn simple(statement: &Stmt) -> String {
    let ticket = COUNTERS * COUNTER_OPERATORS.len();
    match statement {
        Stmt::Assign(place, value) if place.is_moved_by_components() => {
            format!("vstore{}({value}, 0, &{place});", place.ty.lanes)
        }
        Stmt::Assign(place, value) => format!("{place} = {value};"),
        Stmt::AssignEither(condition, [yes, no], value) => {
            format!("*({condition} ? &{yes} : &{no}) = {value};")
        }
        Stmt::Copy(to, from) => format!("{to} = {from};"),
        Stmt::Return => "return;".to_owned(),
        Stmt::Publish { condition, value } => format!(
            "{{ uint value = {value}; bool writes = {condition}; {BARRIER} \
             if (writes) shared[get_local_linear_id()] = value; {BARRIER} }}"
        ),
        Stmt::Count { operator, is_local, index, value } => {
            let (name, array) = (
                word(COUNTER_OPERATORS[*operator]),
                if *is_local { "tallies" } else { "counters" },
            );
            format!("atomic_{name}(&{array}[{} + {index}], {value});", operator * COUNTERS)
        }
        Stmt::Ticket => format!(
            "{{ uint n = atomic_inc(&counters[{ticket}]); atomic_add(&counters[{}], n * n); }}",
            ticket + 1
        ),
        Stmt::SubGroup(place, collective, value) => match collective {
            Collective::Reduce(op) => format!("{place} = sub_group_reduce_{}({value});", word(*op)),
            Collective::InclusiveSum => format!("{place} = sub_group_scan_inclusive_add({value});"),
            Collective::Shuffle(distance) => format!(
                "{place} = sub_group_shuffle({value}, (get_sub_group_local_id() + {distance}) % get_sub_group_size());"
            ),
            Collective::Any => format!("{place} = sub_group_any({value}) != 0;"),
        },
        _ => BARRIER.to_owned(),
    }
}

impl Case {
    /// The kernel, which is called `k`.
    pub fn source(&self) -> String {
        let mut body = Printer::default();
        self.body.iter().for_each(|statement| body.statement(statement));
        let words: Vec<&str> = body.text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        let (mut before, mut after) = (Printer::default(), Printer::default());
        before.line(format!("in0 += {INPUT_MARGIN}, in1 += {INPUT_MARGIN};"));
        self.declarations
            .iter()
            .filter(|own| words.contains(&&*own.name))
            .for_each(|own| before.line(&own.text));
        if words.contains(&"shared") {
            before.line(format!("local uint shared[{MAX_GROUP}];"));
            before
                .line(format!("shared[get_local_linear_id()] = get_local_linear_id(); {BARRIER}"));
        }
        if words.contains(&"tallies") {
            let count = COUNTERS * COUNTER_OPERATORS.len();
            before.line(format!("local uint tallies[{count}];"));
            before.line(format!("for (uint i = get_local_linear_id(); i < {count}; i += GROUP_ITEMS) tallies[i] = 0;"));
            before.line(BARRIER);
            after.line(BARRIER);
            after.line(format!(
                "for (uint i = get_local_linear_id(); i < {COUNTERS}; i += GROUP_ITEMS) {{"
            ));
            for (op, first) in COUNTER_OPERATORS.into_iter().zip((0..).step_by(COUNTERS)) {
                after.line(format!(
                    "    atomic_{}(&counters[{first} + i], tallies[{first} + i]);",
                    word(op)
                ));
            }
            after.line("}");
        }
        let (output, [(in0, _), (in1, _)]) = (self.output, &self.inputs);
        format!(
            "{HEADER}\nkernel void k(global {output} *out0, global {output} *out1, global uint *counters,\n              \
             global const {in0} *in0, global const {in1} *in1, uint n0, uint n1) {{\n{}{}{}}}\n",
            before.text, body.text, after.text
        )
    }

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
            lines.push(format!("{key}: {}", join(sizes, " ")));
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
                true => format!("{:e}", f32::from_bits(bits as u32)),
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
