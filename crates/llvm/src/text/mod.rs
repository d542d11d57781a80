//! Prints machine-ready IR in LLVM's assembly language, in a form that every version from 15 on reads.
//!
//! Trap: our IR has no undefined results, so nothing written here may produce poison that is used.

mod arithmetic;
mod memory;
mod places;

pub use places::Places;

use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use cruller_target::{Quirk, Target};
use std::collections::BTreeSet;
use std::fmt::{self, Write};

/// A value in the text, with the type that it has in our IR. It prints with its type.
#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: Type,
    pub name: String,
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", type_name(self.ty), self.name)
    }
}

pub fn type_name(ty: Type) -> String {
    let scalar = match ty.scalar {
        Scalar::Bool => "i1",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        scalar => scalar.name(),
    };
    vector_of(ty.lanes, scalar)
}

fn vector_of(lanes: u16, scalar: &str) -> String {
    if lanes > 1 { format!("<{lanes} x {scalar}>") } else { scalar.to_owned() }
}

/// A type as it appears in the name of an intrinsic.
fn suffix(ty: Type) -> String {
    let scalar = if ty.is_ptr() { "p0" } else { ty.scalar.name() };
    if ty.is_vector() { format!("v{}{scalar}", ty.lanes) } else { scalar.to_owned() }
}

pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn constant(ty: Type, bits: u64) -> Operand {
    let bits = bits & ty.mask();
    let name = match ty.scalar {
        _ if ty.is_vector() && bits == 0 => "zeroinitializer".into(),
        _ if ty.is_vector() => {
            format!("<{}>", list(vec![constant(ty.lane(), bits); ty.lanes.into()]))
        }
        Scalar::Ptr if bits == 0 => "null".into(),
        Scalar::Ptr => format!("inttoptr (i64 {bits} to ptr)"),
        Scalar::F32 => format!("bitcast (i32 {bits} to float)"),
        Scalar::F64 => format!("{bits:#018x}"),
        _ => bits.to_string(),
    };
    Operand { ty, name }
}

fn results_name(results: &[Type]) -> String {
    match results {
        [] => "void".into(),
        &[ty] => type_name(ty),
        _ => format!("{{{}}}", list(results.iter().map(|&ty| type_name(ty)))),
    }
}

/// Writes what a device does in its own way, and gives its result; `None` for anything else.
pub type Special<'a> = &'a dyn Fn(&mut Writer, &Function, Value, &[Operand]) -> Option<Operand>;

pub struct Writer<'a> {
    module: &'a Module,
    target: &'a Target,
    pub special: Special<'a>,
    /// Instructions that start every function.
    pub preamble: String,
    /// What the symbols of functions begin with.
    pub prefix: &'a str,
    /// The variables that have been given an address already.
    pub placed_slots: Vec<Slot>,
    /// It is there if instructions are to have locations.
    pub places: Option<Places>,
    out: String,
    declarations: BTreeSet<String>,
    temporaries: usize,
    /// The results of the current function's instructions.
    values: SecondaryMap<Value, Option<Operand>>,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module, target: &'a Target) -> Self {
        Writer {
            module,
            target,
            special: &|_, _, _, _| None,
            preamble: String::new(),
            prefix: "",
            placed_slots: Vec::new(),
            places: None,
            out: String::new(),
            declarations: BTreeSet::new(),
            temporaries: 0,
            values: SecondaryMap::new(),
        }
    }

    pub fn line(&mut self, text: fmt::Arguments) {
        let start = self.out.len();
        let _ = self.out.write_fmt(text);
        // Only instructions are indented.
        if let Some(places) = self.places.as_ref().filter(|_| self.out[start..].starts_with(' ')) {
            let _ = write!(self.out, ", !dbg !{}", places.current);
        }
        self.out.push('\n');
    }

    fn move_to(&mut self, loc: Loc) {
        self.places.iter_mut().for_each(|places| places.move_to(loc));
    }

    /// The whole text, given the attributes of its functions.
    pub fn finish(&mut self, attributes: &str) -> String {
        for declaration in std::mem::take(&mut self.declarations) {
            self.line(format_args!("declare {declaration}"));
        }
        self.line(format_args!("attributes #0 = {{ {attributes} }}"));
        self.out.extend(self.places.iter().flat_map(Places::metadata));
        std::mem::take(&mut self.out)
    }

    /// Writes an instruction with a result.
    pub fn define(&mut self, ty: Type, text: fmt::Arguments) -> Operand {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format_args!("  {name} = {text}"));
        Operand { ty, name }
    }

    pub fn declare(&mut self, signature: String) {
        self.declarations.insert(signature);
    }

    /// Calls a function that the module does not define.
    pub fn external(&mut self, ty: Type, name: &str, args: &[&Operand]) -> Operand {
        let result = type_name(ty);
        self.declare(format!(
            "{result} @{name}({})",
            list(args.iter().map(|arg| type_name(arg.ty)))
        ));
        self.call(ty, format_args!("{result} @{name}({})", list(args)))
    }

    pub fn call(&mut self, ty: Type, text: fmt::Arguments) -> Operand {
        if ty != Type::VOID {
            return self.define(ty, format_args!("call {text}"));
        }
        self.line(format_args!("  call {text}"));
        constant(ty, 0)
    }

    /// Calls an intrinsic that is named after its result's type.
    pub fn intrinsic(&mut self, name: &str, args: &[&Operand]) -> Operand {
        self.external(args[0].ty, &format!("llvm.{name}.{}", suffix(args[0].ty)), args)
    }

    fn value(&self, func: &Function, value: Value) -> Operand {
        let ty = func.ty(value);
        let name = match (func.op(value), &self.values[value]) {
            (_, Some(result)) => return result.clone(),
            (Op::Const(bits), _) => return constant(ty, bits),
            (Op::SlotAddr(slot), _) => format!("%{slot}"),
            (Op::GlobalAddr(global), _) => format!("%{global}"),
            _ => format!("%{value}"),
        };
        Operand { ty, name }
    }

    /// A mask as LLVM's vector of `i1`.
    fn truths(&mut self, mask: &Operand) -> Operand {
        if mask.ty.is_bool() {
            mask.clone()
        } else {
            self.compare("icmp slt", mask, &constant(mask.ty, 0))
        }
    }

    /// Writes a function, which is exported if it has a `symbol`. Host functions need nothing.
    pub fn function(&mut self, id: FuncId, symbol: Option<&str>, unaliased: &[usize]) {
        let func = &self.module.functions[id];
        if !func.is_defined() {
            return;
        }
        let params = func.blocks[func.entry()].params.iter().enumerate().map(|(index, &param)| {
            format!(
                "{} {}%{param}",
                type_name(func.ty(param)),
                if unaliased.contains(&index) { "noalias " } else { "" }
            )
        });
        let (linkage, name) = symbol
            .map_or(("internal ", format!("{}{id}", self.prefix)), |symbol| {
                ("", symbol.to_owned())
            });
        let cold = if func.inline == Inline::Cold { " cold noinline" } else { "" };
        let place =
            self.places.as_mut().map(|places| format!(" !dbg !{}", places.enter_function()));
        let place = place.unwrap_or_default();
        self.line(format_args!(
            "define {linkage}{} @{name}({}){cold} #0{place} {{",
            results_name(&func.results),
            list(params)
        ));
        self.body(func);
    }

    /// Writes a function's blocks and its closing brace. Its parameters have their values' names.
    pub fn body(&mut self, func: &Function) {
        let placed = std::mem::take(&mut self.placed_slots);
        for (slot, data) in func.slots.iter().filter(|(slot, _)| !placed.contains(slot)) {
            self.line(format_args!(
                "  %{slot} = alloca [{} x i8], align {}",
                data.size.max(1),
                data.align
            ));
        }
        self.out += &self.preamble;
        self.line(format_args!("  br label %b0"));
        self.values.clear();
        let cfg = Cfg::new(func);
        let head = std::mem::take(&mut self.out);
        // Parameters are written last, when the names of what they receive are known.
        let mut bodies = Vec::new();
        let mut sources = SecondaryMap::<Block, Vec<(String, Vec<Operand>)>>::new();
        for &block in &cfg.order {
            for &inst in &func.blocks[block].insts {
                self.move_to(func.values[inst].loc);
                self.values[inst] = Some(self.inst(func, inst));
            }
            self.move_to(func.blocks[block].exit_loc);
            let exit = &func.blocks[block].exit;
            let operands: Vec<_> =
                exit.operands().iter().map(|&value| self.value(func, value)).collect();
            self.exit(block, exit, &operands);
            for (index, edge) in exit.edges().iter().enumerate() {
                let mut label = block.to_string();
                if index == 1 && edge.to == exit.edges()[0].to {
                    label += ".else";
                    self.line(format_args!("{label}:\n  br label %{}", edge.to));
                }
                let args = edge.args.iter().map(|&arg| self.value(func, arg));
                sources[edge.to].push((label, args.collect()));
            }
            bodies.push(std::mem::take(&mut self.out));
        }
        self.out = head;
        self.move_to(Loc::default());
        for (&block, body) in cfg.order.iter().zip(bodies) {
            self.line(format_args!("{block}:"));
            for (index, &param) in
                func.blocks[block].params.iter().enumerate().filter(|_| block != func.entry())
            {
                let incoming = list(
                    sources[block]
                        .iter()
                        .map(|(label, args)| format!("[{}, %{label}]", args[index].name)),
                );
                self.line(format_args!(
                    "  %{param} = phi {} {incoming}",
                    type_name(func.ty(param))
                ));
            }
            self.out += &body;
        }
        self.line(format_args!("}}"));
    }

    fn exit(&mut self, block: Block, exit: &Exit, operands: &[Operand]) {
        match (exit, operands) {
            (Exit::Jump(edge), _) => self.line(format_args!("  br label %{}", edge.to)),
            (Exit::Branch(_, [yes, no]), _) => {
                // Two edges to one block may pass different values, which a phi tells apart by label.
                let no = if yes.to == no.to { format!("{block}.else") } else { no.to.to_string() };
                self.line(format_args!("  br {}, label %{}, label %{no}", operands[0], yes.to));
            }
            (_, []) => self.line(format_args!("  ret void")),
            (_, [value]) => self.line(format_args!("  ret {value}")),
            (_, values) => {
                let ty = results_name(&values.iter().map(|value| value.ty).collect::<Vec<_>>());
                let whole = (0..).zip(values).fold("undef".to_owned(), |whole, (index, value)| {
                    self.define(
                        Type::VOID,
                        format_args!("insertvalue {ty} {whole}, {value}, {index}"),
                    )
                    .name
                });
                self.line(format_args!("  ret {ty} {whole}"));
            }
        }
    }

    fn inst(&mut self, func: &Function, inst: Value) -> Operand {
        let Inst { op, ty, ref args, .. } = func.values[inst];
        let x: Vec<_> = args.iter().map(|&arg| self.value(func, arg)).collect();
        if let Some(result) = (self.special)(self, func, inst, &x) {
            return result;
        }
        match op {
            Op::Unary(op) => self.unary(op, &x[0]),
            Op::Binary(op) => self.binary(op, &x[0], &x[1]),
            Op::Bare(op) => self.bare(op, ty, &x),
            Op::Compare(op) => self.compare(arithmetic::predicate(op), &x[0], &x[1]),
            Op::Cast(op) => self.cast(op, ty, &x[0]),
            Op::Fma => self.intrinsic("fma", &[&x[0], &x[1], &x[2]]),
            Op::Select | Op::Blend => {
                let truths = self.truths(&x[0]);
                let [yes, no] = [1, 2].map(|at| self.choice(func, args[at]));
                self.select(&truths, &yes, &no)
            }
            Op::MaskOf(op) => {
                let truths = self.compare(arithmetic::predicate(op), &x[0], &x[1]);
                self.convert("sext", ty, &truths)
            }
            Op::Call(id) => {
                let callee = &self.module.functions[id];
                if let Some(statement) = Assembly::of(callee) {
                    return self.assembly(statement, &callee.results, &x);
                }
                if !callee.is_defined() {
                    let x: Vec<_> = x
                        .iter()
                        .map(|arg| {
                            if arg.ty.size() < 4 {
                                self.convert("zext", Type::I32, arg)
                            } else {
                                arg.clone()
                            }
                        })
                        .collect();
                    return self.external(
                        callee.results.first().copied().unwrap_or(ty),
                        &callee.name,
                        &x.iter().collect::<Vec<_>>(),
                    );
                }
                // Only the name of a result of several values is used.
                let prefix = self.prefix;
                self.call(
                    callee.results.first().copied().unwrap_or(ty),
                    format_args!("{} @{prefix}{id}({})", results_name(&callee.results), list(&x)),
                )
            }
            Op::Result(index) => match func.op(args[0]) {
                Op::Call(id) if self.module.functions[id].results.len() > 1 => self.define(
                    ty,
                    format_args!(
                        "extractvalue {} {}, {index}",
                        results_name(&self.module.functions[id].results),
                        x[0].name
                    ),
                ),
                _ => x[0].clone(),
            },
            Op::Splat | Op::Build | Op::Extract | Op::Permute | Op::MaskBits => {
                self.lanes(func, inst, &x)
            }
            _ => self.memory(func, inst, &x),
        }
    }

    /// One side of a selection.
    fn choice(&mut self, func: &Function, value: Value) -> Operand {
        let ty = func.ty(value);
        let zero = func.as_const(value).filter(|bits| ty.is_float() && bits & ty.mask() >> 1 == 0);
        let Some(zero) = zero.filter(|_| self.target.has(Quirk::ChoiceLosesSignOfZero)) else {
            return self.value(func, value);
        };
        let hidden = self.opaque(&constant(ty.lane(), zero));
        if ty.is_vector() { self.splat(ty, hidden) } else { hidden }
    }

    /// A copy of a scalar that LLVM cannot see through.
    pub fn opaque(&mut self, scalar: &Operand) -> Operand {
        let ty = scalar.ty;
        let (text, constraints) = match self.target.runs_items_in_lanes() {
            true => (String::new(), if ty.is_float() { "=w,0".into() } else { "=r,0".into() }),
            false => {
                let register = crate::ptx::constraint(ty);
                (format!("mov.b{} $0, $1;", ty.bits()), format!("={register},{register}"))
            }
        };
        let statement = Assembly { template: &text, constraints: &constraints, has_effects: false };
        self.assembly(statement, &[ty], std::slice::from_ref(scalar))
    }

    /// One that has effects may touch any memory, and the other threads of a warp may take part in it.
    pub fn assembly(&mut self, statement: Assembly, results: &[Type], args: &[Operand]) -> Operand {
        let Assembly { template, constraints, has_effects } = statement;
        let escape = |byte: u8| match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
            _ => format!("\\{byte:02x}"),
        };
        let template: String = template.bytes().map(escape).collect();
        let all = constraints.split_terminator(',').chain(has_effects.then_some("~{memory}"));
        let constraints = all.collect::<Vec<_>>().join(",");
        let (kind, attributes) = match has_effects {
            true => ("sideeffect ", "convergent"),
            false => ("", "nounwind readnone willreturn"),
        };
        self.call(
            results.first().copied().unwrap_or(Type::VOID),
            format_args!(
                "{} asm {kind}\"{template}\", \"{constraints}\"({}) {attributes}",
                results_name(results),
                list(args)
            ),
        )
    }

    fn splat(&mut self, ty: Type, scalar: Operand) -> Operand {
        let first = self.insert(ty, &[scalar]);
        let picks = type_name(Type::I32.with_lanes(ty.lanes));
        self.define(ty, format_args!("shufflevector {first}, {first}, {picks} zeroinitializer"))
    }

    fn insert(&mut self, ty: Type, lanes: &[Operand]) -> Operand {
        let empty = Operand { ty, name: "undef".into() };
        (0..).zip(lanes).fold(empty, |vector, (index, lane)| {
            self.define(ty, format_args!("insertelement {vector}, {lane}, i32 {index}"))
        })
    }

    fn lanes(&mut self, func: &Function, inst: Value, x: &[Operand]) -> Operand {
        let Inst { op, ty, ref args, .. } = func.values[inst];
        let picks = type_name(Type::I32.with_lanes(ty.lanes));
        match op {
            Op::Splat => self.splat(ty, x[0].clone()),
            Op::Build if args.iter().all(|&arg| func.as_const(arg).is_some()) => {
                Operand { ty, name: format!("<{}>", list(x)) }
            }
            Op::Build => self.insert(ty, x),
            Op::Extract
                if func.as_const(args[1]).is_some_and(|lane| lane < x[0].ty.lanes.into()) =>
            {
                self.define(ty, format_args!("extractelement {}, {}", x[0], x[1]))
            }
            Op::Extract => {
                let lane = self.simple("urem", &x[1], &constant(Type::I32, x[0].ty.lanes.into()));
                self.define(ty, format_args!("extractelement {}, {lane}", x[0]))
            }
            Op::Permute => self.define(
                x[0].ty.with_lanes(ty.lanes),
                format_args!("shufflevector {}, {}, {picks} <{}>", x[0], x[1], list(&x[2..])),
            ),
            _ => {
                let truths = self.truths(&x[0]);
                let count = truths.ty.lanes;
                let bits = self.define(ty, format_args!("bitcast {truths} to i{count}"));
                if count == 64 {
                    bits
                } else {
                    self.define(ty, format_args!("zext i{count} {} to i64", bits.name))
                }
            }
        }
    }
}
