//! Reads the text form. A `;` starts a comment, and commas and colons only separate.
//!
//! Functions, variables and slots are numbered in order. Values and blocks may have any number,
//! and a value is defined above its uses.

use crate::print::PLAIN_OPS;
use crate::*;
use rustc_hash::FxHashMap;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

/// Why a text is not IR.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("line {line}: {problem}")]
    Syntax { line: usize, problem: String },
    #[error(transparent)]
    Invalid(#[from] VerifyError),
}

type Parsed<T> = Result<T, String>;

/// Reads and verifies a module.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut reader = Reader::default();
    for (line, text) in (1..).zip(text.lines()) {
        let mut words = Words(text.split(';').next().unwrap_or(""));
        reader.line(&mut words).map_err(|problem| ParseError::Syntax { line, problem })?;
    }
    verify(&reader.module)?;
    Ok(reader.module)
}

/// The rest of a line.
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    fn peek(&self) -> &'a str {
        Words(self.0).next()
    }

    fn next(&mut self) -> &'a str {
        let rest = self.0.trim_start_matches([' ', '\t', ',', ':']);
        let end = if let Some(string) = rest.strip_prefix('"') {
            string.find('"').map_or(rest.len(), |end| end + 2)
        } else if rest.starts_with(['(', ')', '@']) {
            1
        } else {
            rest.find([' ', '\t', ',', ':', '(', ')']).unwrap_or(rest.len())
        };
        let word;
        (word, self.0) = rest.split_at(end);
        word
    }

    fn take(&mut self, word: &str) -> bool {
        self.peek() == word && self.next() == word
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        self.read(&format!("`{word}`"), |found| (found == word).then_some(()))
    }

    fn read<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        let word = self.next();
        read(word).ok_or_else(|| format!("expected {what}, found `{word}`"))
    }

    fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        self.read("a number", |word| word.parse().ok())
    }

    fn id<T: EntityRef>(&mut self, prefix: char) -> Parsed<T> {
        self.read(&format!("`{prefix}` and a number"), |word| id(word, prefix))
    }

    /// An enum's variant, spelt as in Rust.
    fn variant<T: DeserializeOwned>(&mut self) -> Parsed<T> {
        T::deserialize(self.next().into_deserializer())
            .map_err(|error: value::Error| error.to_string())
    }

    fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.read("a string", |word| {
            let mut parts = word.strip_prefix('"')?.strip_suffix('"')?.split('\\');
            let mut bytes = parts.next()?.as_bytes().to_vec();
            for part in parts {
                let (digits, rest) = part.split_at_checked(2)?;
                bytes.push(u8::from_str_radix(digits, 16).ok()?);
                bytes.extend(rest.bytes());
            }
            Some(bytes)
        })
    }

    fn string(&mut self) -> Parsed<String> {
        String::from_utf8(self.bytes()?).map_err(|error| error.to_string())
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.read("a type", |word| {
            let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
            Some(Type {
                scalar: Scalar::from_name(scalar)?,
                lanes: lanes.parse().ok().filter(|&lanes| lanes > 0)?,
            })
        })
    }

    fn space(&mut self) -> Parsed<Space> {
        self.read("an address space", Space::from_name)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        std::iter::from_fn(|| (!self.take(")")).then(|| item(self))).collect()
    }

    fn loc(&mut self) -> Parsed<Loc> {
        if !self.take("@") {
            return Ok(Loc::default());
        }
        Ok(Loc { file: self.number()?, line: self.number()?, column: self.number()? })
    }
}

fn id<T: EntityRef>(word: &str, prefix: char) -> Option<T> {
    let number: u32 = word.strip_prefix(prefix)?.parse().ok()?;
    (number < u32::MAX).then(|| T::new(number as usize))
}

fn operation(word: &str) -> Option<Op> {
    let (name, detail) = word.split_once('.').unwrap_or((word, ""));
    let mem = || {
        let mut parts = detail.split('.');
        let space = Space::from_name(parts.next()?)?;
        let align = parts.next()?.parse().ok()?;
        Some(Mem { space, align, volatile: parts.next() == Some("volatile") })
    };
    let occupancy =
        if detail.ends_with(".occupied") { Occupancy::Occupied } else { Occupancy::Unknown };
    let area = || match detail.split_once('.')? {
        ("item", offset) => offset.parse().ok().map(Area::Item),
        ("row", offset) => offset.parse().ok().map(Area::Row),
        ("group", cell) => cell.parse().ok().map(Area::Group),
        _ => None,
    };
    match name {
        "ptr_add" => detail.parse().ok().map(Op::PtrAdd),
        "in_space" => Space::from_name(detail).map(Op::InSpace),
        "load" => mem().map(Op::Load),
        "store" => mem().map(Op::Store),
        "masked_load" => Some(Op::MaskedLoad(mem()?, occupancy)),
        "masked_store" => Some(Op::MaskedStore(mem()?, occupancy)),
        "gather" => Some(Op::Gather(mem()?, occupancy)),
        "scatter" => Some(Op::Scatter(mem()?, occupancy)),
        "approximate" => Approximation::from_name(detail).map(Op::Approximate),
        "env" => Env::from_name(detail).map(Op::Env),
        "save" => area().map(Op::Save),
        "restore" => area().map(Op::Restore),
        "bare" => BareOp::from_name(detail).map(Op::Bare),
        "mask_of" => CompareOp::from_name(detail).map(Op::MaskOf),
        "stream" => mem().map(Op::Stream),
        "fence" => Scope::from_name(detail).map(Op::Fence),
        "call" => id(detail, 'f').map(Op::Call),
        "result" => detail.parse().ok().map(Op::Result),
        _ => (PLAIN_OPS.iter().find(|plain| plain.1 == word).map(|plain| plain.0))
            .or_else(|| UnaryOp::from_name(word).map(Op::Unary))
            .or_else(|| BinaryOp::from_name(word).map(Op::Binary))
            .or_else(|| CompareOp::from_name(word).map(Op::Compare))
            .or_else(|| CastOp::from_name(word).map(Op::Cast))
            .or_else(|| Some(Op::Atomic(AtomicOp::from_name(name)?, Space::from_name(detail)?)))
            .or_else(|| Some(Op::Query(Query::from_name(name)?, detail.parse().ok()?))),
    }
}

#[derive(Default)]
struct Reader {
    module: Module,
    body: Option<Body>,
}

impl Reader {
    fn line(&mut self, words: &mut Words) -> Parsed<()> {
        if words.peek().is_empty() {
            return Ok(());
        }
        match self.body.take() {
            Some(body) if words.take("}") => drop(self.module.functions.push(body.func)),
            Some(mut body) => {
                body.line(words)?;
                self.body = Some(body);
            }
            None => self.item(words)?,
        }
        words.read("the end of the line", |word| word.is_empty().then_some(()))
    }

    fn item(&mut self, words: &mut Words) -> Parsed<()> {
        match words.next() {
            "file" => self.module.files.push(SourceFile { name: words.string()?, text: None }),
            "variable" => {
                words.expect(&self.module.globals.next_key().to_string())?;
                let name = words.string()?;
                let linkage = words.variant()?;
                let space = words.space()?;
                let size = words.number()?;
                let align = words.number()?;
                let init = words.bytes()?;
                let mut pointers = Vec::new();
                while !words.peek().is_empty() {
                    pointers.push(InitPointer {
                        at: words.number()?,
                        target: words.id('g')?,
                        addend: words.number()?,
                    });
                }
                self.module.globals.push(Global {
                    name,
                    linkage,
                    space,
                    size,
                    align,
                    init,
                    pointers,
                });
            }
            "kernel" => self.module.kernels.push(Kernel {
                name: words.string()?,
                func: words.id('f')?,
                uniform_groups: words.next() == "uniform",
                attributes: words.string()?,
                required_group_size: words.list(Words::number)?.try_into().ok(),
                required_sub_group_size: words
                    .take("sub_groups")
                    .then(|| words.number())
                    .transpose()?,
                handle: words.take("handle").then(|| words.id('g')).transpose()?,
                args: Vec::new(),
            }),
            "host" => self.module.host_variables.push((words.string()?, words.id('g')?)),
            "address" => self.module.function_addresses.push((words.id('g')?, words.id('f')?)),
            "argument" => {
                let kernel =
                    self.module.kernels.last_mut().ok_or("an argument must follow a kernel")?;
                kernel.args.push(argument(words)?);
            }
            "function" => {
                words.expect(&self.module.functions.next_key().to_string())?;
                let name = words.string()?;
                let linkage = words.variant()?;
                let inline = words.variant()?;
                let params = words.list(Words::ty)?;
                words.expect("->")?;
                let mut func = Function::declare(&name, &params, &words.list(Words::ty)?, linkage);
                func.inline = inline;
                words.expect("{")?;
                self.body = Some(Body { func, ..Body::default() });
            }
            word => return Err(format!("`{word}` starts no item")),
        }
        Ok(())
    }
}

fn argument(words: &mut Words) -> Parsed<KernelArg> {
    let name = words.string()?;
    let type_name = words.string()?;
    let kind = match words.next() {
        "pointer" => ArgKind::Pointer(words.space()?),
        "scalar" => ArgKind::Scalar { size: words.number()? },
        "bytes" => ArgKind::Bytes { size: words.number()?, align: words.number()? },
        "image" => ArgKind::Image(words.variant()?, words.variant()?),
        "sampler" => ArgKind::Sampler,
        word => return Err(format!("`{word}` is no kind of argument")),
    };
    let [is_const, is_restrict, is_volatile] =
        ["const", "restrict", "volatile"].map(|flag| words.take(flag));
    let embedded = match words.take("within") {
        true => Some(Embedded { arg: words.number()?, offset: words.number()? }),
        false => None,
    };
    let object = words.take("is").then(|| words.variant()).transpose()?;
    Ok(KernelArg { kind, name, type_name, is_const, is_restrict, is_volatile, embedded, object })
}

/// The function being read.
#[derive(Default)]
struct Body {
    func: Function,
    current: Option<Block>,
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
}

impl Body {
    fn line(&mut self, words: &mut Words) -> Parsed<()> {
        if words.take("slot") {
            words.expect(&self.func.slots.next_key().to_string())?;
            self.func.slots.push(SlotData {
                name: words.string()?,
                size: words.number()?,
                align: words.number()?,
                variables: Vec::new(),
            });
            return Ok(());
        }
        if id::<Block>(words.peek(), 'b').is_some() {
            let block = self.block(words)?;
            for (name, ty) in words.list(|words| Ok((words.id('v')?, words.ty()?)))? {
                self.values.insert(name, self.func.add_param(block, ty));
            }
            if !words.peek().is_empty() {
                self.func.blocks[block].unroll = words.variant()?;
            }
            self.current = Some(block);
            return Ok(());
        }
        let block = self.current.ok_or("an instruction must stand in a block")?;
        self.func.blocks[block].exit = if words.take("jump") {
            Exit::Jump(self.edge(words)?)
        } else if words.take("branch") {
            Exit::Branch(self.operand(words)?, [self.edge(words)?, self.edge(words)?])
        } else if words.take("return") {
            Exit::Return(self.operands(words)?)
        } else {
            return self.inst(block, words);
        };
        self.func.blocks[block].exit_loc = words.loc()?;
        self.current = None;
        Ok(())
    }

    fn inst(&mut self, block: Block, words: &mut Words) -> Parsed<()> {
        let name = id::<Value>(words.peek(), 'v');
        let mut ty = Type::VOID;
        if name.is_some() {
            words.next();
            ty = words.ty()?;
            words.expect("=")?;
        }
        let op = words.read("an operation", operation)?;
        let args = self.operands(words)?;
        let value = self.func.add_value(op, ty, &args, words.loc()?);
        self.func.blocks[block].insts.push(value);
        self.values.extend(name.map(|name| (name, value)));
        Ok(())
    }

    fn block(&mut self, words: &mut Words) -> Parsed<Block> {
        Ok(*self.blocks.entry(words.id('b')?).or_insert_with(|| self.func.add_block()))
    }

    fn edge(&mut self, words: &mut Words) -> Parsed<Edge> {
        Ok(Edge::new(self.block(words)?, &words.list(|words| self.operand(words))?))
    }

    fn operands(&mut self, words: &mut Words) -> Parsed<Values> {
        std::iter::from_fn(|| (!matches!(words.peek(), "" | "@")).then(|| self.operand(words)))
            .collect()
    }

    fn operand(&mut self, words: &mut Words) -> Parsed<Value> {
        let word = words.next();
        if let Some(name) = id(word, 'v') {
            return self.values.get(&name).copied().ok_or_else(|| format!("{word} is not defined"));
        }
        if let Some(op) = id(word, 's').map(Op::SlotAddr).or(id(word, 'g').map(Op::GlobalAddr)) {
            return Ok(self.func.unplaced(op, Type::PTR));
        }
        let bits = match word.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16),
            None => word.parse(),
        };
        let bits = bits.map_err(|_| format!("expected an operand, found `{word}`"))?;
        Ok(self.func.constant(words.ty()?, bits as u64))
    }
}
