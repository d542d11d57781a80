//! Drives the front ends and the linker. A failure's reason is the text for the build log.

use super::binary::{BinaryKind, Container, Unit};
use crate::backend::{DeviceInfo, MAX_VARIABLE_BYTES};
use crate::os::on_compiler_stack;
use crate::profile::{Activity, Span};
use crate::{Code, DeviceFeatures, Error, Result, ensure, error, features};
use cruller_clc::{Input, OptionError, Options};
use cruller_ir::{
    ArgObject, Assembly, DataLayout, Kernel, Linkage, Loc, Module, Op, Slicer, Usage,
};
use cruller_spirv::SizeLimit;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io::BufWriter;
use std::sync::{Arc, OnceLock};

/// What source text is called in messages.
pub const SOURCE_NAME: &str = "<source>";

/// Compiles OpenCL C, or SPIR-V if that is what `source` is, and links it with the built-ins.
/// Returns the module and the build log, which on failure is the error's reason.
pub fn build_source(
    name: &str,
    source: &[u8],
    options: &str,
    target: &DeviceFeatures,
) -> Result<(Module, String)> {
    const SPIRV_MAGIC: u32 = 0x0723_0203;
    let is_spirv = [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()]
        .iter()
        .any(|magic| source.starts_with(magic));
    let (object, log) = if is_spirv {
        (Compiled::from_spirv(source, &[], options, target)?, String::new())
    } else {
        Compiled::from_source(name, source, Scope::Whole, options, target)?
    };
    Ok((Compiled::link(vec![object], BinaryKind::Executable, target)?.module, log))
}

/// How much of a program a source is.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    /// All of it, so what no kernel reaches can be left out.
    Whole,
    /// A part, with the names and texts of its embedded headers.
    Part { headers: &'a [(String, Vec<u8>)] },
}

/// IR together with the input that it can be made from again.
#[derive(Clone)]
pub(super) struct Compiled {
    pub kind: BinaryKind,
    module: Module,
    units: Vec<Arc<Unit>>,
}

impl Compiled {
    /// Compiles a program's source text. Returns the object and the log.
    pub fn from_program(
        source: &[u8],
        scope: Scope,
        options: &str,
        target: &DeviceFeatures,
    ) -> Result<(Compiled, String)> {
        Compiled::from_source(SOURCE_NAME, source, scope, options, target)
    }

    fn from_source(
        name: &str,
        source: &[u8],
        scope: Scope,
        option_text: &str,
        target: &DeviceFeatures,
    ) -> Result<(Compiled, String)> {
        let mut options = Options::parse(option_text).map_err(bad_options)?;
        let headers = match scope {
            Scope::Whole => &[],
            Scope::Part { headers } => headers,
        };
        let _span = Span::begin(Activity::Build, "OpenCL C", "");
        options.whole_program = matches!(scope, Scope::Whole);
        let signatures = cruller_builtins::signatures();
        let input = Input { name, source, headers, options: &options, target, signatures };
        let output = on_compiler_stack(|| Ok(cruller_clc::compile(&input)))?;
        let module =
            output.module.ok_or_else(|| Error::new(Code::BuildProgramFailure, &output.log))?;
        let unit = Unit::Source { text: output.standalone, options: option_text.to_owned() };
        Ok((Compiled { kind: BinaryKind::Object, module, units: vec![Arc::new(unit)] }, output.log))
    }

    /// Translates SPIR-V with these values for specialisation constants.
    pub fn from_spirv(
        bytes: &[u8],
        constants: &[(u32, u64)],
        options: &str,
        target: &DeviceFeatures,
    ) -> Result<Compiled> {
        let Options { uniform_groups, debug, .. } = parse_options_without_source(options)?;
        let failure = |cause| error!(BuildProgramFailure, "error: {cause}\n");
        let mut module = on_compiler_stack(|| {
            cruller_spirv::translate(bytes, constants, &target.sub_group_sizes).map_err(failure)
        })?;
        for kernel in &mut module.kernels {
            kernel.uniform_groups |= uniform_groups;
        }
        if debug || target.is_debugged {
            module.declare_functions_at_first_lines();
        }
        let unit = Unit::Spirv {
            module: bytes.to_vec(),
            constants: constants.to_vec(),
            options: options.to_owned(),
        };
        Ok(Compiled { kind: BinaryKind::Object, module, units: vec![Arc::new(unit)] })
    }

    /// Links `parts` into a library, or with the built-ins into an executable.
    pub fn link(
        parts: Vec<Compiled>,
        kind: BinaryKind,
        target: &DeviceFeatures,
    ) -> Result<Compiled> {
        let _span = Span::begin(Activity::Build, "link", "");
        let units = parts.iter().flat_map(|part| part.units.iter().cloned()).collect();
        let modules: Vec<_> = parts.into_iter().map(|part| part.module).collect();
        let failure = |cause| error!(BuildProgramFailure, "error: {cause}\n");
        on_compiler_stack(|| {
            let mut module = match <[Module; 1]>::try_from(modules) {
                Ok([only]) => only,
                Err(modules) => cruller_ir::link(modules).map_err(failure)?,
            };
            if kind == BinaryKind::Executable {
                cruller_builtins::link(&mut module, target.largest_group, target.sub_group_size)
                    .map_err(failure)?;
                check_assembly(&module, target)?;
                check_features(&module, target)?;
            }
            Ok(Compiled { kind, module, units })
        })
    }

    /// Reads a program binary. If another release or target made it, it is built again.
    pub fn from_binary(bytes: &[u8], device: &DeviceInfo) -> Result<Compiled> {
        let Container { kind, units, producer: maker, ir } = Container::read(bytes)?;
        if maker == producer(device)
            && let Ok(module) = Module::from_bytes(ir)
        {
            return Ok(Compiled { kind, module, units });
        }
        tracing::info!("rebuilding a program binary of {maker}");
        let whole = kind == BinaryKind::Executable && units.len() == 1;
        let scope = if whole { Scope::Whole } else { Scope::Part { headers: &[] } };
        let parts = units.iter().map(|unit| match &**unit {
            Unit::Source { text, options } => {
                Ok(Compiled::from_program(text, scope, options, &device.target)?.0)
            }
            Unit::Spirv { module, constants, options } => {
                Compiled::from_spirv(module, constants, options, &device.target)
            }
        });
        let rebuilt = parts
            .collect::<Result<_>>()
            .and_then(|parts| Compiled::link(parts, kind, &device.target));
        rebuilt.map_err(|error| error.with_code(Code::InvalidBinary))
    }
}

/// Refuses what needs a feature that the device lacks. Only SPIR-V gets this far with such a thing.
fn check_features(module: &Module, target: &DeviceFeatures) -> Result<()> {
    let objects =
        module.kernels.iter().flat_map(|kernel| &kernel.args).filter_map(|arg| arg.object);
    let for_arguments = objects.map(|object| match object {
        ArgObject::ReadPipe | ArgObject::WritePipe => features::PIPES,
        ArgObject::DeviceQueue => features::DEVICE_ENQUEUE,
    });
    let services = module.functions.values().filter(|func| func.linkage == Linkage::Host);
    let for_calls = services.map(|func| {
        if func.is_queue_service() { features::DEVICE_ENQUEUE } else { features::KERNEL_CLOCK }
    });
    match for_arguments.chain(for_calls).find(|feature| !features::has(target, feature)) {
        Some(feature) => Err(error!(
            BuildProgramFailure,
            "error: the program needs {feature}, which the device lacks\n"
        )),
        None => Ok(()),
    }
}

/// Refuses the inline assembly that a kernel reaches and the device cannot run.
fn check_assembly(module: &Module, target: &DeviceFeatures) -> Result<()> {
    if module.functions.values().all(|func| Assembly::of(func).is_none()) {
        return Ok(());
    }
    for call in
        module.functions.values().flat_map(|func| func.insts().map(|inst| &func.values[inst]))
    {
        let Op::Call(callee) = call.op else { continue };
        let cause = match Assembly::of(&module.functions[callee]).map(Assembly::foreign_constraint)
        {
            Some(_) if !target.inline_ptx => {
                "inline assembly runs only on NVIDIA's GPUs".to_owned()
            }
            Some(Some(constraint)) => format!("PTX has no constraint '{constraint}'"),
            _ => continue,
        };
        let Loc { file, line, column } = call.loc;
        let file = module.files.get(usize::from(file)).map_or(SOURCE_NAME, |file| &file.name);
        return Err(error!(BuildProgramFailure, "error: {cause}\n --> {file}:{line}:{column}\n"));
    }
    Ok(())
}

pub(super) fn parse_options_without_source(text: &str) -> Result<Options> {
    Options::parse_without_source(text).map_err(bad_options)
}

fn bad_options(cause: OptionError) -> Error {
    error!(InvalidBuildOptions, "error: {cause}\n")
}

fn producer(device: &DeviceInfo) -> String {
    let target = blake3::hash(format!("{:?}", device.target).as_bytes());
    format!("{} for target {}", device.driver_version, &target.to_hex()[..16])
}

/// The product of a build, with what is derived from it on demand. Devices get only those
/// that are linked with the built-ins.
pub struct Executable {
    pub(super) compiled: Compiled,
    /// The index of each of the application's kernels by its name.
    indices: HashMap<String, usize>,
    /// The index of each enqueued block by the offset of its handle among the variables.
    blocks: OnceLock<HashMap<u64, usize>>,
    slicer: OnceLock<Slicer>,
    /// By the indices of the kernel and of its argument.
    size_limits: OnceLock<BTreeMap<(usize, usize), u64>>,
    usages: Vec<OnceLock<Usage>>,
    digest: OnceLock<blake3::Hash>,
    binary: OnceLock<Vec<u8>>,
}

impl Executable {
    pub(super) fn new(compiled: Compiled) -> Arc<Executable> {
        let kernels = &compiled.module.kernels;
        let named = kernels.iter().zip(0..).filter(|(kernel, _)| kernel.handle.is_none());
        Arc::new(Executable {
            indices: named.map(|(kernel, index)| (kernel.name.clone(), index)).collect(),
            blocks: OnceLock::new(),
            slicer: OnceLock::new(),
            size_limits: OnceLock::new(),
            usages: kernels.iter().map(|_| OnceLock::new()).collect(),
            digest: OnceLock::new(),
            binary: OnceLock::new(),
            compiled,
        })
    }

    pub fn module(&self) -> &Module {
        &self.compiled.module
    }

    pub fn kind(&self) -> BinaryKind {
        self.compiled.kind
    }

    pub(super) fn index_of(&self, kernel: &str) -> Option<usize> {
        self.indices.get(kernel).copied()
    }

    /// The index of the enqueued block whose handle is at this offset among the variables.
    pub(crate) fn block_at(&self, offset: u64) -> Option<usize> {
        let blocks = self.blocks.get_or_init(|| {
            let layout = DataLayout::of(self.module());
            let kernels = self.module().kernels.iter().zip(0..);
            kernels
                .filter_map(|(kernel, index)| Some((layout.offset(kernel.handle?), index)))
                .collect()
        });
        blocks.get(&offset).copied()
    }

    /// Has `compile` work on the kernel with this index, in a module that has no other.
    pub fn with_kernel<T>(&self, index: usize, compile: impl FnOnce(&Module, &Kernel) -> T) -> T {
        let program = self.module();
        let module = if program.kernels.len() == 1 {
            Cow::Borrowed(program)
        } else {
            let slicer = self.slicer.get_or_init(|| Slicer::new(program));
            Cow::Owned(slicer.slice(program, &program.kernels[index]))
        };
        compile(&module, &module.kernels[0])
    }

    /// What the kernel with this index needs.
    pub fn usage(&self, kernel: usize) -> &Usage {
        self.usages[kernel].get_or_init(|| self.module().usage(&self.module().kernels[kernel]))
    }

    /// Where the program's global and constant variables go, if they are not too large.
    pub fn data_layout(&self) -> Result<DataLayout> {
        let layout = DataLayout::of(self.module());
        let size = layout.size;
        let limit = MAX_VARIABLE_BYTES;
        ensure!(
            size <= limit,
            BuildProgramFailure,
            "error: {size} bytes of variables exceed {limit}\n"
        );
        Ok(layout)
    }

    /// A hash of the module, which covers the source, its included files and the front end's options.
    pub fn digest(&self) -> &[u8] {
        // A launch asks for it, and must not need a block as large as the module.
        let hash = || {
            let hasher = postcard::to_io(self.module(), BufWriter::new(blake3::Hasher::new()));
            let hasher = hasher.ok().and_then(|hasher| hasher.into_inner().ok());
            hasher.expect("a module has only sized parts, and hashing cannot fail").finalize()
        };
        self.digest.get_or_init(hash).as_bytes()
    }

    /// The program binary. `device` is one of those that it was built for.
    pub fn binary(&self, device: &DeviceInfo) -> &[u8] {
        self.binary.get_or_init(|| {
            let Compiled { kind, module, units } = &self.compiled;
            let producer = &producer(device);
            let ir = &module.to_bytes();
            Container { kind: *kind, units: units.clone(), producer, ir }.write()
        })
    }

    /// The most bytes that the memory of a kernel's argument may have, if the program limits it.
    pub(crate) fn size_limit(&self, kernel: usize, argument: usize) -> Option<u64> {
        self.size_limits.get_or_init(|| self.find_size_limits()).get(&(kernel, argument)).copied()
    }

    fn find_size_limits(&self) -> BTreeMap<(usize, usize), u64> {
        let limits = self.compiled.units.iter().filter_map(|unit| match &**unit {
            Unit::Source { .. } => None,
            Unit::Spirv { module, constants, .. } => {
                on_compiler_stack(|| Ok(cruller_spirv::size_limits(module, constants))).ok()?.ok()
            }
        });
        let entry =
            |limit: SizeLimit| Some(((self.index_of(&limit.kernel)?, limit.argument), limit.bytes));
        limits.flatten().filter_map(entry).collect()
    }

    /// The text of one of the module's files, if the program has it. This allocates nothing.
    pub fn source_text(&self, file: u16) -> Option<&[u8]> {
        let (before, rest) = self.module().files.split_at_checked(file.into())?;
        let mut sources = self.compiled.units.iter().filter_map(|unit| match &**unit {
            Unit::Source { text, .. } => Some(text),
            Unit::Spirv { .. } => None,
        });
        let name = &rest.first()?.name;
        if name != SOURCE_NAME {
            return sources.find_map(|text| cruller_clc::standalone_file(text, name));
        }
        let unit = before.iter().filter(|file| file.name == SOURCE_NAME).count();
        cruller_clc::standalone_file(sources.nth(unit)?, "")
    }

    /// The same for one line, which is trimmed.
    pub fn source_line(&self, loc: Loc) -> Option<&str> {
        let mut lines = self.source_text(loc.file)?.split(|&byte| byte == b'\n');
        Some(lines.nth((loc.line as usize).checked_sub(1)?)?.utf8_chunks().next()?.valid().trim())
    }

    /// Whether any of it was built with `-cl-opt-disable`.
    pub fn is_unoptimised(&self) -> bool {
        self.options().any(|options| options.opt_disable)
    }

    /// Whether any of it was built with `-g`.
    pub(crate) fn is_built_for_debugging(&self) -> bool {
        self.options().any(|options| options.debug)
    }

    /// Whether any of it asks that single-precision division and square root be correctly rounded.
    pub fn needs_exact_division(&self) -> bool {
        self.options().any(|options| options.exact_division)
    }

    /// Whether all of it lets any product be fused with any sum.
    pub fn fuses_freely(&self) -> bool {
        self.options().all(|options| options.mad_enable || options.unsafe_math)
    }

    /// The most registers that it wants a GPU's thread to have.
    pub fn most_registers(&self) -> Option<u32> {
        self.options().filter_map(|options| options.most_registers).min()
    }

    fn options(&self) -> impl Iterator<Item = Options> {
        self.compiled.units.iter().filter_map(|unit| match &**unit {
            Unit::Source { options, .. } | Unit::Spirv { options, .. } => {
                parse_options_without_source(options).ok()
            }
        })
    }
}
