//! Program objects: where they come from, and the state of their build for each device.

mod binary;
mod compile;
mod instance;
mod variable;

pub use binary::BinaryKind;
pub use compile::{Executable, SOURCE_NAME, build_source};
pub(crate) use instance::Instance;

use crate::backend::DeviceProgram;
use crate::sync::Mutex;
use crate::{Code, Context, Device, DeviceFeatures, Error, Header, Result, bail, ensure, error};
use compile::{Compiled, Scope, parse_options_without_source};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a program was made from.
pub enum Origin {
    Source(Vec<u8>),
    Spirv(Vec<u8>),
    Binary,
    Link,
}

/// How the latest build went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

/// A program's state for one device.
#[derive(Clone, Default)]
pub struct BuildInfo {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    pub product: Option<Arc<Executable>>,
    /// There is one once an executable has been built.
    loaded: Option<Arc<dyn DeviceProgram>>,
}

/// A product and its build log.
type Outcome = Result<(Arc<Executable>, String)>;

/// By id, the size of each specialisation constant, and its value if one was set.
type Constants = BTreeMap<u32, (usize, Option<u64>)>;

/// A program.
#[repr(C)]
pub struct Program {
    pub header: Header,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
    /// One per device.
    builds: Mutex<Vec<BuildInfo>>,
    /// They are unknown in a module that cannot be built.
    constants: Mutex<Option<Constants>>,
    /// Each kernel object holds a clone.
    attachment: Arc<()>,
    pub context: Arc<Context>,
}

impl Program {
    pub fn from_source(context: &Arc<Context>, source: Vec<u8>) -> Arc<Program> {
        Program::new(context, context.devices.clone(), Origin::Source(source))
    }

    pub fn from_spirv(context: &Arc<Context>, module: &[u8]) -> Result<Arc<Program>> {
        let constants =
            match crate::os::on_compiler_stack(|| Ok(cruller_spirv::spec_constants(module)))? {
                Ok(constants) => {
                    Some(constants.into_iter().map(|(id, size)| (id, (size, None))).collect())
                }
                // The build will fail, and it has a log to say why.
                Err(cause) if cause.is_unsupported => None,
                Err(cause) => bail!(InvalidValue, "{cause}"),
            };
        let program =
            Program::new(context, context.devices.clone(), Origin::Spirv(module.to_vec()));
        *program.constants.lock() = constants;
        Ok(program)
    }

    /// Gives a specialisation constant its value for later builds.
    pub fn specialise(&self, id: u32, value: &[u8]) -> Result<()> {
        ensure!(
            matches!(self.origin, Origin::Spirv(_)),
            InvalidProgram,
            "the program is not SPIR-V"
        );
        let mut constants = self.constants.lock();
        let Some(constants) = &mut *constants else { return Ok(()) };
        let (size, bits) = constants
            .get_mut(&id)
            .ok_or_else(|| error!(InvalidSpecId, "there is no constant {id}"))?;
        ensure!(
            value.len() == *size,
            InvalidValue,
            "constant {id} has {size} bytes, not {}",
            value.len()
        );
        *bits = Some(scalar_bits(value));
        Ok(())
    }

    /// Makes a program from one binary per device. `report` hears how each one fared.
    pub fn from_binaries(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        binaries: &[&[u8]],
        mut report: impl FnMut(usize, Option<Code>),
    ) -> Result<Arc<Program>> {
        devices.iter().try_for_each(|device| context.index_of(device).map(drop))?;
        let program = Program::new(context, devices.to_vec(), Origin::Binary);
        let mut outcome = Ok(());
        for (index, (device, bytes)) in devices.iter().zip(binaries).enumerate() {
            let compiled = match bytes {
                [] => Err(error!(InvalidValue, "binary {index} is missing")),
                _ => Compiled::from_binary(bytes, device.info()),
            };
            report(index, compiled.as_ref().err().map(|error| error.code));
            let stored =
                compiled.map(|c| program.builds.lock()[index].product = Some(Executable::new(c)));
            outcome = outcome.and(stored);
        }
        outcome.map(|()| program)
    }

    fn new(context: &Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Program> {
        Arc::new(Program {
            header: Header::default(),
            builds: Mutex::new(vec![BuildInfo::default(); devices.len()]),
            devices,
            origin,
            constants: Mutex::default(),
            attachment: Arc::new(()),
            context: context.clone(),
        })
    }

    /// Builds an executable for `devices`, or for all if none is named.
    pub fn build(&self, devices: &[Arc<Device>], options: &str) -> Result<()> {
        ensure!(!matches!(self.origin, Origin::Link), InvalidOperation, "the program is linked");
        self.run_step(devices, options, |target, previous| match (&self.origin, previous) {
            (Origin::Binary, Some(product)) => {
                parse_options_without_source(options)?;
                if product.kind() == BinaryKind::Executable {
                    return Ok((product.clone(), String::new()));
                }
                let linked =
                    Compiled::link(vec![product.compiled.clone()], BinaryKind::Executable, target)?;
                Ok((Executable::new(linked), String::new()))
            }
            _ => {
                let (object, log) = self.translate(Scope::Whole, options, target)?;
                Ok((
                    Executable::new(Compiled::link(vec![object], BinaryKind::Executable, target)?),
                    log,
                ))
            }
        })
    }

    /// Compiles an object for `devices`, or for all if none is named.
    pub fn compile(
        &self,
        devices: &[Arc<Device>],
        options: &str,
        headers: &[(String, Vec<u8>)],
    ) -> Result<()> {
        let has_input = !matches!(self.origin, Origin::Binary | Origin::Link);
        ensure!(has_input, InvalidOperation, "the program has no source");
        let outcome = self.run_step(devices, options, |target, _| {
            let (object, log) = self.translate(Scope::Part { headers }, options, target)?;
            Ok((Executable::new(object), log))
        });
        outcome.map_err(|error| match error.code {
            Code::InvalidBuildOptions => error.with_code(Code::InvalidCompilerOptions),
            Code::BuildProgramFailure => error.with_code(Code::CompileProgramFailure),
            _ => error,
        })
    }

    /// Links `parts` for `devices`, or for all if none is named. If the link itself fails, there
    /// is still a program, which holds the log.
    pub fn link(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        options: &str,
        parts: &[Arc<Program>],
    ) -> Result<(Arc<Program>, Result<()>)> {
        ensure!(!parts.is_empty(), InvalidValue, "there is nothing to link");
        parts.iter().try_for_each(|part| context.check_owns(&part.context, "program"))?;
        devices.iter().try_for_each(|device| context.index_of(device).map(drop))?;
        let parsed = cruller_clc::Options::parse_link(options);
        let library =
            parsed.map_err(|cause| error!(InvalidLinkerOptions, "{cause}"))?.create_library;
        let kind = if library { BinaryKind::Library } else { BinaryKind::Executable };
        let devices = if devices.is_empty() { &context.devices } else { devices };

        let mut inputs = Vec::new();
        for device in devices {
            let products = parts.iter().filter_map(|part| part.build_info(device).ok()?.product);
            let objects: Vec<_> = products.filter(|p| p.kind() != BinaryKind::Executable).collect();
            if !objects.is_empty() {
                ensure!(objects.len() == parts.len(), InvalidOperation, "a part is not compiled");
                inputs.push((device, objects));
            }
        }
        ensure!(!inputs.is_empty(), InvalidOperation, "no part is a compiled object or a library");

        let program = Program::new(context, devices.to_vec(), Origin::Link);
        let mut outcome = Ok(());
        for (device, objects) in inputs {
            outcome = outcome.and(program.run_step(
                std::slice::from_ref(device),
                options,
                |target, _| {
                    let parts = objects.iter().map(|object| object.compiled.clone()).collect();
                    Ok((Executable::new(Compiled::link(parts, kind, target)?), String::new()))
                },
            ));
        }
        Ok((program, outcome.map_err(|error| error.with_code(Code::LinkProgramFailure))))
    }

    fn translate(
        &self,
        scope: Scope,
        options: &str,
        target: &DeviceFeatures,
    ) -> Result<(Compiled, String)> {
        match &self.origin {
            Origin::Source(source) => Compiled::from_program(source, scope, options, target),
            Origin::Spirv(module) => {
                let set: Vec<_> = self
                    .constants
                    .lock()
                    .iter()
                    .flatten()
                    .filter_map(|(&id, &(_, bits))| Some((id, bits?)))
                    .collect();
                Ok((Compiled::from_spirv(module, &set, options, target)?, String::new()))
            }
            Origin::Binary | Origin::Link => bail!(InvalidBinary, "the device has no binary"),
        }
    }

    /// Runs `step` for each device, on its target and its previous product, and records the outcome.
    fn run_step(
        &self,
        devices: &[Arc<Device>],
        options: &str,
        step: impl Fn(&DeviceFeatures, Option<&Arc<Executable>>) -> Outcome,
    ) -> Result<()> {
        let devices = if devices.is_empty() { &self.devices } else { devices };
        let named: Vec<_> =
            devices.iter().map(|device| self.index_of(device)).collect::<Result<_>>()?;
        // A build for a device is one for its sub-devices too.
        let is_covered = |index: &usize| {
            named.contains(index) || self.devices[*index].position_in(devices).is_some()
        };
        let indices: Vec<_> = (0..self.devices.len()).filter(is_covered).collect();
        let mut builds = self.builds.lock();
        ensure!(
            Arc::strong_count(&self.attachment) == 1,
            InvalidOperation,
            "the program has kernels"
        );
        let busy = indices.iter().any(|&index| builds[index].status == BuildStatus::InProgress);
        ensure!(!busy, InvalidOperation, "the program is being built");
        // A binary is the only input that its program has, so it outlasts a failure.
        let is_binary = matches!(self.origin, Origin::Binary);
        for &index in &indices {
            let product = builds[index].product.take().filter(|_| is_binary);
            let status = BuildStatus::InProgress;
            let options = options.to_owned();
            builds[index] = BuildInfo { status, options, product, ..BuildInfo::default() };
        }
        drop(builds);

        let mut first_error = Ok(());
        let mut latest: Option<(&DeviceFeatures, Outcome)> = None;
        for index in indices {
            let backend = &self.devices[index].backend;
            let target = &backend.info().target;
            let mut build = self.builds.lock()[index].clone();
            let outcome = match latest.take() {
                Some((same, outcome)) if same == target && !is_binary => outcome,
                _ => Error::catch(|| step(target, build.product.as_ref())),
            };
            latest = Some((target, outcome.clone()));
            let outcome = outcome.and_then(|(product, log)| {
                if product.kind() == BinaryKind::Executable {
                    build.loaded = Some(Error::catch(|| backend.load(&product))?);
                }
                build.status = BuildStatus::Succeeded;
                build.log = log;
                build.product = Some(product);
                Ok(())
            });
            if let Err(error) = outcome {
                build.status = BuildStatus::Failed;
                build.log = error.reason.clone();
                first_error = first_error.and(Err(match error.code {
                    Code::InvalidBuildOptions | Code::InvalidBinary => error,
                    _ => error.with_code(Code::BuildProgramFailure),
                }));
            }
            self.builds.lock()[index] = build;
        }
        first_error
    }

    fn index_of(&self, device: &Device) -> Result<usize> {
        let index = device.position_in(&self.devices);
        index.ok_or_else(|| error!(InvalidDevice, "the device is not one of the program's"))
    }

    pub fn build_info(&self, device: &Device) -> Result<BuildInfo> {
        let index = self.index_of(device)?;
        Ok(self.builds.lock()[index].clone())
    }

    /// The executable of the first device that has one.
    pub fn executable(&self) -> Result<Arc<Executable>> {
        let builds = self.builds.lock();
        let built = builds.iter().find(|build| build.loaded.is_some());
        let product = built.and_then(|build| build.product.clone());
        product.ok_or_else(|| error!(InvalidProgramExecutable, "the program is not built"))
    }

    /// The kernel `name` on each device that has it, and the token that a kernel object holds.
    pub(crate) fn instantiate(&self, name: &str) -> Result<(Vec<Option<Instance>>, Arc<()>)> {
        self.executable()?;
        let builds = self.builds.lock();
        let instances = builds.iter().map(|build| {
            let executable = build.product.clone()?;
            let loaded = build.loaded.as_ref()?;
            let index = executable.index_of(name)?;
            Some(Instance::new(executable, loaded.clone(), index))
        });
        Ok((instances.map(Option::transpose).collect::<Result<_>>()?, self.attachment.clone()))
    }
}

/// The bits of a scalar of up to eight bytes.
pub(crate) fn scalar_bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
