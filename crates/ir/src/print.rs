//! Writes the text form, which [`crate::parse`] reads back.
//!
//! ```text
//! function f0 "twice" Exported Auto (ptr) -> () {
//! b0(v0: ptr):
//!     v1: i32 = load.global.4 v0 @0:2:9
//!     v2: i32 = add v1, 2:i32
//!     store.global.4 v0, v2
//!     return
//! }
//! ```

use crate::*;
use std::fmt::{self, Display, Formatter, Write};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.scalar.name())?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl Display for Mem {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{}.{}{}",
            self.space.name(),
            self.align,
            if self.volatile { ".volatile" } else { "" }
        )
    }
}

impl Display for Occupancy {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(if *self == Occupancy::Occupied { ".occupied" } else { "" })
    }
}

impl Display for Area {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Area::Item(offset) => write!(f, "item.{offset}"),
            Area::Row(offset) => write!(f, "row.{offset}"),
            Area::Group(cell) => write!(f, "group.{cell}"),
        }
    }
}

/// The operations whose text is one fixed word.
pub(crate) const PLAIN_OPS: &[(Op, &str)] = &[
    (Op::Param, "param"),
    (Op::Fma, "fma"),
    (Op::Mad, "mad"),
    (Op::Select, "select"),
    (Op::Barrier, "barrier"),
    (Op::SubGroupBarrier, "sub_group_barrier"),
    (Op::SubGroupShuffle, "sub_group_shuffle"),
    (Op::SubGroupBallot, "sub_group_ballot"),
    (Op::SubGroupMeet, "sub_group_meet"),
    (Op::Splat, "splat"),
    (Op::Build, "build"),
    (Op::Extract, "extract"),
    (Op::Permute, "permute"),
    (Op::Lookup, "lookup"),
    (Op::MaskBits, "mask_bits"),
    (Op::Any, "any"),
    (Op::All, "all"),
    (Op::Blend, "blend"),
];

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Op::Const(bits) => write!(f, "{bits}"),
            Op::SlotAddr(slot) => write!(f, "{slot}"),
            Op::GlobalAddr(global) => write!(f, "{global}"),
            Op::Unary(op) => f.write_str(op.name()),
            Op::Binary(op) => f.write_str(op.name()),
            Op::Compare(op) => f.write_str(op.name()),
            Op::Cast(op) => f.write_str(op.name()),
            Op::PtrAdd(scale) => write!(f, "ptr_add.{scale}"),
            Op::InSpace(space) => write!(f, "in_space.{}", space.name()),
            Op::Load(mem) => write!(f, "load.{mem}"),
            Op::Store(mem) => write!(f, "store.{mem}"),
            Op::MaskedLoad(mem, lanes) => write!(f, "masked_load.{mem}{lanes}"),
            Op::MaskedStore(mem, lanes) => write!(f, "masked_store.{mem}{lanes}"),
            Op::Gather(mem, lanes) => write!(f, "gather.{mem}{lanes}"),
            Op::Scatter(mem, lanes) => write!(f, "scatter.{mem}{lanes}"),
            Op::Approximate(op) => write!(f, "approximate.{}", op.name()),
            Op::Env(env) => write!(f, "env.{}", env.name()),
            Op::Save(area) => write!(f, "save.{area}"),
            Op::Restore(area) => write!(f, "restore.{area}"),
            Op::Bare(op) => write!(f, "bare.{}", op.name()),
            Op::MaskOf(op) => write!(f, "mask_of.{}", op.name()),
            Op::Stream(mem) => write!(f, "stream.{mem}"),
            Op::Atomic(op, space) => write!(f, "{}.{}", op.name(), space.name()),
            Op::Fence(scope) => write!(f, "fence.{}", scope.name()),
            Op::Query(query, dimension) => write!(f, "{}.{dimension}", query.name()),
            Op::Call(callee) => write!(f, "call.{callee}"),
            Op::Result(index) => write!(f, "result.{index}"),
            op => f.write_str(
                PLAIN_OPS.iter().find(|plain| plain.0 == op).map_or("", |plain| plain.1),
            ),
        }
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A string in which only letters, digits and harmless signs stand for themselves.
fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        if (b' '..=b'~').contains(&byte) && !b"\"\\;".contains(&byte) {
            text.push(byte.into());
        } else {
            let _ = write!(text, "\\{byte:02x}");
        }
    }
    text + "\""
}

fn operands(func: &Function, values: &[Value]) -> String {
    list(values.iter().map(|&value| match (func.op(value), func.ty(value)) {
        (Op::Const(bits), ty) if ty.is_float() => format!("{bits:#x}:{ty}"),
        (Op::Const(bits), ty) if ty.is_int() => format!("{}:{ty}", ty.signed(bits)),
        (Op::Const(bits), ty) => format!("{bits}:{ty}"),
        (op, _) if op.is_unplaced() => op.to_string(),
        _ => value.to_string(),
    }))
}

fn place(loc: Loc) -> String {
    if loc.is_known() {
        format!(" @{}:{}:{}", loc.file, loc.line, loc.column)
    } else {
        String::new()
    }
}

/// One instruction, as its function prints it.
pub fn inst_text(func: &Function, inst: Value) -> String {
    let Inst { op, ty, ref args, loc } = func.values[inst];
    let named = ty != Type::VOID || matches!(op, Op::Call(_));
    let result = if named { format!("{inst}: {ty} = ") } else { String::new() };
    format!("{result}{op} {}", operands(func, args)).trim_end().to_owned() + &place(loc)
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let params = list(&self.params);
        let results = list(&self.results);
        writeln!(
            f,
            "{} {:?} {:?} ({params}) -> ({results}) {{",
            quoted(&self.name),
            self.linkage,
            self.inline
        )?;
        for (slot, data) in &self.slots {
            writeln!(f, "    slot {slot} {} {} {}", quoted(&data.name), data.size, data.align)?;
        }
        let order = if self.is_defined() { cfg::Cfg::new(self).order } else { Vec::new() };
        for block in order {
            let data = &self.blocks[block];
            let params =
                list(data.params.iter().map(|&param| format!("{param}: {}", self.ty(param))));
            match data.unroll {
                Unroll::Auto => writeln!(f, "{block}({params}):")?,
                unroll => writeln!(f, "{block}({params}): {unroll:?}")?,
            }
            for &inst in &data.insts {
                writeln!(f, "    {}", inst_text(self, inst))?;
            }
            let edges = list(
                data.exit
                    .edges()
                    .iter()
                    .map(|edge| format!("{}({})", edge.to, operands(self, &edge.args))),
            );
            let used = operands(self, data.exit.operands());
            let exit = match data.exit {
                Exit::Jump(_) => format!("jump {edges}"),
                Exit::Branch(..) => format!("branch {used}, {edges}"),
                Exit::Return(_) => format!("return {used}"),
            };
            writeln!(f, "    {}{}", exit.trim_end(), place(data.exit_loc))?;
        }
        writeln!(f, "}}")
    }
}

impl Display for ArgKind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            ArgKind::Pointer(space) => write!(f, "pointer {}", space.name()),
            ArgKind::Scalar { size } => write!(f, "scalar {size}"),
            ArgKind::Bytes { size, align } => write!(f, "bytes {size} {align}"),
            ArgKind::Image(kind, access) => write!(f, "image {kind:?} {access:?}"),
            ArgKind::Sampler => write!(f, "sampler"),
        }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for file in &self.files {
            writeln!(f, "file {}", quoted(&file.name))?;
        }
        for (id, global) in &self.globals {
            let Global { name, linkage, space, size, align, init, pointers } = global;
            write!(
                f,
                "variable {id} {} {linkage:?} {} {size} {align} {}",
                quoted(name),
                space.name(),
                quoted(init)
            )?;
            for InitPointer { at, target, addend } in pointers {
                write!(f, ", {at} {target} {addend}")?;
            }
            writeln!(f)?;
        }
        for (name, global) in &self.host_variables {
            writeln!(f, "host {} {global}", quoted(name))?;
        }
        for (global, func) in &self.function_addresses {
            writeln!(f, "address {global} {func}")?;
        }
        for kernel in &self.kernels {
            let groups = if kernel.uniform_groups { "uniform" } else { "non_uniform" };
            write!(
                f,
                "kernel {} {} {groups} {}",
                quoted(&kernel.name),
                kernel.func,
                quoted(&kernel.attributes)
            )?;
            write!(f, " ({})", list(kernel.required_group_size.iter().flatten()))?;
            kernel
                .required_sub_group_size
                .iter()
                .try_for_each(|size| write!(f, " sub_groups {size}"))?;
            kernel.handle.iter().try_for_each(|handle| write!(f, " handle {handle}"))?;
            writeln!(f)?;
            for arg in &kernel.args {
                let flags = [
                    (arg.is_const, " const"),
                    (arg.is_restrict, " restrict"),
                    (arg.is_volatile, " volatile"),
                ];
                let flags: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
                let place = |Embedded { arg, offset }| format!(" within {arg} {offset}");
                let place = arg.embedded.map(place).unwrap_or_default();
                let object = arg.object.map(|object| format!(" is {object:?}")).unwrap_or_default();
                writeln!(
                    f,
                    "    argument {} {} {}{flags}{place}{object}",
                    quoted(&arg.name),
                    quoted(&arg.type_name),
                    arg.kind
                )?;
            }
        }
        self.functions.iter().try_for_each(|(id, func)| write!(f, "\nfunction {id} {func}"))
    }
}
