//! Writes functions in LLVM's assembly language, in a form that every version from 15 on reads.
//!
//! Our IR has no undefined results, so nothing written here may produce poison.

mod arithmetic;
mod memory;

use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use std::collections::BTreeSet;
use std::fmt::{self, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Without `mask_registers`, a vector of `Bool` is kept as 32-bit lanes of all ones or none,
    /// as the processor's comparisons give it.
    Cpu {
        mask_registers: bool,
        converts_half: bool,
    },
    Gpu,
}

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
    dialect: Dialect,
    pub special: Special<'a>,
    /// Instructions that start every function.
    pub preamble: String,
    out: String,
    declarations: BTreeSet<String>,
    temporaries: usize,
    /// The current function's values, in the form in which they are kept.
    values: SecondaryMap<Value, Option<Operand>>,
    /// The label of the block being written.
    label: String,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module, dialect: Dialect) -> Self {
        let (preamble, out, declarations, values, label) = Default::default();
        Writer {
            module,
            dialect,
            special: &|_, _, _, _| None,
            preamble,
            out,
            declarations,
            temporaries: 0,
            values,
            label,
        }
    }

    pub fn line(&mut self, text: fmt::Arguments) {
        let _ = writeln!(self.out, "{text}");
    }

    /// The whole text, given the attributes of its functions.
    pub fn finish(mut self, attributes: &str) -> String {
        for declaration in std::mem::take(&mut self.declarations) {
            self.line(format_args!("declare {declaration}"));
        }
        self.line(format_args!("attributes #0 = {{ {attributes} }}"));
        self.out
    }

    /// Writes an instruction with a result.
    pub fn define(&mut self, ty: Type, text: fmt::Arguments) -> Operand {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format_args!("  {name} = {text}"));
        Operand { ty, name }
    }

    /// Calls a function that the module does not define.
    pub fn external(&mut self, ty: Type, name: &str, args: &[&Operand]) -> Operand {
        let result = type_name(ty);
        self.declarations.insert(format!(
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

    /// The type in which values of a type are kept.
    fn kept(&self, ty: Type) -> Type {
        let widened = ty.is_bool()
            && ty.is_vector()
            && matches!(self.dialect, Dialect::Cpu { mask_registers: false, .. });
        if widened { Type::I32.with_lanes(ty.lanes) } else { ty }
    }

    fn kept_value(&self, func: &Function, value: Value) -> Operand {
        let (ty, kept) = (func.ty(value), self.kept(func.ty(value)));
        let name = match func.op(value) {
            Op::Const(bits) => {
                return constant(kept, if ty == kept { bits } else { bits.wrapping_neg() });
            }
            Op::SlotAddr(slot) => format!("%{slot}"),
            Op::GlobalAddr(global) => format!("%{global}"),
            _ => {
                return self.values[value]
                    .clone()
                    .unwrap_or_else(|| Operand { ty: kept, name: format!("%{value}") });
            }
        };
        Operand { ty, name }
    }

    fn value(&mut self, func: &Function, value: Value) -> Operand {
        let kept = self.kept_value(func, value);
        match func.op(value) {
            _ if kept.ty == func.ty(value) || !func.ty(value).is_bool() => kept,
            Op::Const(bits) => constant(func.ty(value), bits),
            _ => self.compare("icmp slt", &kept, &constant(kept.ty, 0)),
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
        let (linkage, name) =
            symbol.map_or(("internal ", id.to_string()), |symbol| ("", symbol.to_owned()));
        let cold = if func.inline == Inline::Cold { " cold noinline" } else { "" };
        self.line(format_args!(
            "define {linkage}{} @{name}({}){cold} #0 {{",
            results_name(&func.results),
            list(params)
        ));
        self.body(func);
    }

    /// Writes a function's blocks and its closing brace. Its parameters have their values' names.
    pub fn body(&mut self, func: &Function) {
        for (slot, data) in &func.slots {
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
            self.label = block.to_string();
            for &inst in &func.blocks[block].insts {
                let result = self.inst(func, inst);
                let kept = self.kept(result.ty);
                self.values[inst] = Some(self.convert("sext", kept, &result));
            }
            let exit = &func.blocks[block].exit;
            let operands: Vec<_> =
                exit.operands().iter().map(|&value| self.value(func, value)).collect();
            self.exit(block, exit, &operands);
            for (index, edge) in exit.edges().iter().enumerate() {
                if index == 1 && edge.to == exit.edges()[0].to {
                    self.label = format!("{block}.else");
                    self.line(format_args!("{block}.else:\n  br label %{}", edge.to));
                }
                sources[edge.to].push((
                    self.label.clone(),
                    edge.args.iter().map(|&arg| self.kept_value(func, arg)).collect(),
                ));
            }
            bodies.push(std::mem::take(&mut self.out));
        }
        self.out = head;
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
                    type_name(self.kept(func.ty(param)))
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
        // These treat a mask alike in either form.
        let as_kept = matches!(op, Op::Binary(_) | Op::Permute);
        let x = args.iter().enumerate().map(|(index, &arg)| {
            if as_kept || op == Op::Select && index > 0 {
                self.kept_value(func, arg)
            } else {
                self.value(func, arg)
            }
        });
        let x: Vec<_> = x.collect();
        if let Some(result) = (self.special)(self, func, inst, &x) {
            return result;
        }
        match op {
            Op::Unary(op) => self.unary(op, &x[0]),
            Op::Binary(op) => self.binary(op, &x[0], &x[1], func.as_signed(args[1])),
            Op::Compare(op) => self.compare(arithmetic::predicate(op), &x[0], &x[1]),
            Op::Cast(op) => self.cast(op, ty, &x[0]),
            Op::Fma => self.intrinsic("fma", &[&x[0], &x[1], &x[2]]),
            Op::Select => self.select(&x[0], &x[1], &x[2]),
            Op::Call(id) => {
                let callee = &self.module.functions[id];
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
                self.call(
                    callee.results.first().copied().unwrap_or(ty),
                    format_args!("{} @{id}({})", results_name(&callee.results), list(&x)),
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
            Op::Splat | Op::Build | Op::Extract | Op::Permute | Op::Lookup | Op::MaskBits => {
                self.lanes(func, inst, &x)
            }
            _ => self.memory(func, inst, &x),
        }
    }

    fn insert(&mut self, ty: Type, lanes: &[Operand]) -> Operand {
        let empty = Operand { ty, name: "undef".into() };
        (0..).zip(lanes).fold(empty, |vector, (index, lane)| {
            self.define(ty, format_args!("insertelement {vector}, {lane}, i32 {index}"))
        })
    }

    fn extract(&mut self, vector: &Operand, lane: &Operand) -> Operand {
        let lane = self.simple("urem", lane, &constant(Type::I32, vector.ty.lanes.into()));
        self.define(vector.ty.lane(), format_args!("extractelement {vector}, {lane}"))
    }

    fn lanes(&mut self, func: &Function, inst: Value, x: &[Operand]) -> Operand {
        let Inst { op, ty, ref args, .. } = func.values[inst];
        let picks = type_name(Type::I32.with_lanes(ty.lanes));
        match op {
            Op::Splat => {
                let scalar = self.convert("sext", self.kept(ty).lane(), &x[0]);
                let first = self.insert(self.kept(ty), &[scalar]);
                self.define(
                    first.ty,
                    format_args!("shufflevector {first}, {first}, {picks} zeroinitializer"),
                )
            }
            Op::Build if args.iter().all(|&arg| func.as_const(arg).is_some()) => {
                Operand { ty, name: format!("<{}>", list(x)) }
            }
            Op::Build => self.insert(ty, x),
            Op::Extract
                if func.as_const(args[1]).is_some_and(|lane| lane < x[0].ty.lanes.into()) =>
            {
                self.define(ty, format_args!("extractelement {}, {}", x[0], x[1]))
            }
            Op::Extract => self.extract(&x[0], &x[1]),
            Op::Permute => self.define(
                x[0].ty.with_lanes(ty.lanes),
                format_args!("shufflevector {}, {}, {picks} <{}>", x[0], x[1], list(&x[2..])),
            ),
            Op::Lookup => {
                let lanes = (0..ty.lanes).map(|lane| {
                    let pick =
                        self.define(Type::I32, format_args!("extractelement {}, i32 {lane}", x[1]));
                    self.extract(&x[0], &pick)
                });
                let lanes: Vec<_> = lanes.collect();
                self.insert(ty, &lanes)
            }
            _ => {
                let count = x[0].ty.lanes;
                let bits = self.define(ty, format_args!("bitcast {} to i{count}", x[0]));
                if count == 64 {
                    bits
                } else {
                    self.define(ty, format_args!("zext i{count} {} to i64", bits.name))
                }
            }
        }
    }
}
