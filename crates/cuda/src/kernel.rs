//! Programs and kernels on a GPU: compiling a variant for a launch, and launching it.

use crate::card::{Card, Current};
use crate::driver::{Raw, call};
use crate::grid::grids;
use crate::memory::Block;
use cruller_gpu::{Division, ENTRY, GridHeader, Ptx};
use cruller_ir::{Facts, ImageDescriptor, Kernel, Module};
use cruller_llvm::{Installation, Llvm};
use cruller_opt::Runner;
use cruller_runtime::backend::{Allocation, DeviceKernel, DeviceProgram};
use cruller_runtime::cache::{Cache, Key};
use cruller_runtime::os::{exit, on_compiler_stack};
use cruller_runtime::profile::{Activity, Span};
use cruller_runtime::specialise::{self, Specialiser};
use cruller_runtime::sync::Mutex;
use cruller_runtime::{Argument, Executable, Launch, Result, error};
use cruller_target::{Target, WARP_SIZE};
use smallvec::SmallVec;
use std::ffi::{CStr, c_void};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// What the programs of a device share.
pub struct Compiler {
    pub target: Target,
    pub cache: Option<Cache>,
    pub driver_version: String,
}

/// What the kernels of a program share.
struct Loaded {
    card: Arc<Card>,
    compiler: Arc<Compiler>,
    executable: Arc<Executable>,
    /// The program's global and constant variables, if it has any.
    data: Option<Block>,
}

pub struct GpuProgram {
    loaded: Arc<Loaded>,
    kernels: Vec<OnceLock<Arc<GpuKernel>>>,
}

fn llvm() -> Result<&'static Llvm> {
    exit::guarded(cruller_llvm::outlasts_exit, || {
        // An upgrade after this moment is not what gets loaded.
        Installation::current();
        Llvm::get().map_err(|cause| error!(OutOfResources, "the GPU needs LLVM: {cause}"))
    })
}

impl GpuProgram {
    pub fn new(
        card: &Arc<Card>,
        compiler: &Arc<Compiler>,
        executable: &Arc<Executable>,
    ) -> Result<Self> {
        exit::watch();
        llvm()?;
        let layout = executable.data_layout()?;
        let data = (layout.size > 0).then(|| Block::new(card, layout.size)).transpose()?;
        if let Some(data) = &data {
            let mut bytes = vec![0; layout.size as usize];
            layout.write(executable.module(), &mut bytes, data.address());
            data.write(0, &bytes)?;
        }
        let loaded = Loaded {
            card: card.clone(),
            compiler: compiler.clone(),
            executable: executable.clone(),
            data,
        };
        let kernels = executable.module().kernels.iter().map(|_| OnceLock::new()).collect();
        Ok(GpuProgram { loaded: Arc::new(loaded), kernels })
    }
}

impl DeviceProgram for GpuProgram {
    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>> {
        let new = || {
            Arc::new(GpuKernel { program: self.loaded.clone(), index, variants: OnceLock::new() })
        };
        Ok(self.kernels[index].get_or_init(new).clone())
    }

    fn data_address(&self) -> u64 {
        self.loaded.data.as_ref().map_or(0, Block::address)
    }
}

/// A kernel on a GPU.
pub struct GpuKernel {
    program: Arc<Loaded>,
    index: usize,
    variants: OnceLock<Mutex<Variants>>,
}

struct Variants {
    loaded: Vec<(Facts, Function)>,
    /// What the cache holds. The driver gets each only once a launch needs it.
    cached: Vec<(Facts, Ptx)>,
    specialiser: Specialiser,
}

/// A loaded variant.
#[derive(Clone, Copy)]
pub struct Function {
    module: Raw,
    entry: Raw,
    local_bytes: u64,
}

impl DeviceKernel for GpuKernel {
    /// Whole warps, and no idle multiprocessor if that can be had.
    fn group_size_for(&self, total_items: u64, compute_units: u32) -> u64 {
        1 << (total_items / u64::from(compute_units)).clamp(WARP_SIZE.into(), 256).ilog2()
    }
}

impl GpuKernel {
    pub fn name(&self) -> &str {
        &self.definition().1.name
    }

    pub fn prints(&self) -> bool {
        self.program.executable.usage(self.index).printf
    }

    /// The code for `launch`, compiled now if there is none.
    pub fn choose(&self, current: &Current, launch: &Launch) -> Result<Function> {
        let mut variants = self.variants().lock();
        if let Some((_, function)) =
            variants.loaded.iter().find(|(facts, _)| specialise::keeps(launch, facts))
        {
            return Ok(*function);
        }
        let (facts, ptx) =
            match variants.cached.iter().position(|(facts, _)| specialise::keeps(launch, facts)) {
                Some(index) => variants.cached.remove(index),
                None => {
                    let family = variants.specialiser.observe(launch);
                    let facts = variants.specialiser.request(family);
                    self.compile(&facts).map(|ptx| (facts, ptx))?
                }
            };
        let begun = Instant::now();
        let function = load(current, &ptx)?;
        tracing::info!(
            "the driver loaded `{}` in {:.1?}",
            self.definition().1.name,
            begun.elapsed()
        );
        variants.loaded.push((facts, function));
        Ok(function)
    }

    /// Adds `launch` to `stream`. `printf` is the address of a buffer if the kernel prints.
    pub fn issue(
        &self,
        current: &Current,
        function: Function,
        launch: &Launch,
        printf: u64,
        stream: Raw,
    ) -> Result<()> {
        enum Value<'a> {
            Word(u64),
            Bytes(&'a [u8]),
            Image(ImageDescriptor),
        }
        let (offsets, local_bytes) = launch.local_layout(function.local_bytes);
        let mut offsets = offsets.into_iter();
        // Both lists are filled in place, since moving them costs more than filling them.
        let mut values = SmallVec::<[Value; 24]>::new();
        let mut pointers = SmallVec::<[*const c_void; 32]>::new();
        values.extend(launch.arguments.iter().map(|argument| match argument {
            Argument::Bits(word) | Argument::Shared(word, _) => Value::Word(*word),
            Argument::Bytes(bytes) => Value::Bytes(bytes.bytes()),
            Argument::Local(_) => Value::Word(offsets.next().unwrap_or_default()),
            Argument::Memory { object, address, .. } => match &object.image {
                Some(image) => Value::Image(ImageDescriptor { data: *address, ..image.descriptor }),
                None => Value::Word(*address),
            },
        }));
        // The driver reads as many bytes as each parameter has, and those come first in a word.
        pointers.extend(values.iter().map(|value| match value {
            Value::Word(word) => (&raw const *word).cast::<c_void>(),
            Value::Bytes(bytes) => bytes.as_ptr().cast(),
            Value::Image(descriptor) => (&raw const *descriptor).cast(),
        }));

        let range = &launch.range;
        grids(range).try_for_each(|[x, y, z]| {
            let header = GridHeader {
                global_offset: range.offset,
                global_size: range.global,
                local_size: range.local,
                num_groups: range.groups(),
                first_group: [x, y, z].map(|span| span.first_group),
                work_dim: range.dimensions.into(),
                data: self.program.data.as_ref().map_or(0, Block::address),
                printf,
            };
            pointers.truncate(values.len());
            pointers.push((&raw const header).cast());
            // SAFETY: There is one pointer per parameter, and the driver copies the values before
            // it returns. The launch keeps its memory and this kernel alive until it is done.
            let status = unsafe {
                (current.driver.cuLaunchKernel)(
                    function.entry,
                    x.groups,
                    y.groups,
                    z.groups,
                    x.group_size,
                    y.group_size,
                    z.group_size,
                    local_bytes as u32,
                    stream,
                    pointers.as_ptr(),
                    std::ptr::null(),
                )
            };
            current.driver.check("cuLaunchKernel", status)
        })
    }

    fn definition(&self) -> (&Module, &Kernel) {
        let module = self.program.executable.module();
        (module, &module.kernels[self.index])
    }

    fn division(&self) -> Division {
        match self.program.executable.needs_exact_division() {
            true => Division::CorrectlyRounded,
            false => Division::Approximate,
        }
    }

    fn key(&self) -> Key {
        let Compiler { target, driver_version, .. } = &*self.program.compiler;
        let compiler = format!("{driver_version} {} {:?}", target.key(), self.division());
        Key::new(&[
            compiler.as_bytes(),
            self.program.executable.digest(),
            &self.index.to_le_bytes(),
        ])
    }

    fn variants(&self) -> &Mutex<Variants> {
        self.variants.get_or_init(|| {
            let (module, kernel) = self.definition();
            let mut specialiser = Specialiser::new(module, kernel, true);
            let cache = self.program.compiler.cache.as_ref();
            let entries = cache.map(|cache| cache.load::<(Installation, Ptx)>(self.key()));
            let usable =
                entries.into_iter().flatten().filter(|(_, (maker, _))| maker.is_in_force());
            let cached: Vec<_> = usable.map(|(facts, (_, ptx))| (facts, ptx)).collect();
            cached.iter().for_each(|(facts, _)| specialiser.remember(facts));
            Mutex::new(Variants { loaded: Vec::new(), cached, specialiser })
        })
    }

    fn compile(&self, facts: &Facts) -> Result<Ptx> {
        let (_, kernel) = self.definition();
        let compiler = &self.program.compiler;
        let _span = Span::begin(Activity::Compile, &kernel.name, "PTX");
        let llvm = llvm()?;
        let begun = Instant::now();
        let failure = |cause| error!(OutOfResources, "cannot compile `{}`: {cause}", kernel.name);
        let division = self.division();
        let compile = || {
            self.program.executable.with_kernel(self.index, |module, kernel| {
                cruller_gpu::Compiler {
                    target: &compiler.target,
                    division,
                    llvm,
                    runner: &Runner::default(),
                }
                .compile(module, kernel, facts)
                .map_err(failure)
            })
        };
        let ptx = exit::guarded(cruller_llvm::outlasts_exit, || on_compiler_stack(compile))?;
        tracing::info!(
            "compiled `{}` to PTX in {:.1?}, assuming {facts:?}",
            kernel.name,
            begun.elapsed()
        );
        if let Some(cache) = &compiler.cache {
            cache.store(self.key(), facts, &(Installation::current(), ptx.clone()));
        }
        Ok(ptx)
    }
}

impl Drop for GpuKernel {
    fn drop(&mut self) {
        for (_, function) in self
            .variants
            .get()
            .iter()
            .flat_map(|variants| std::mem::take(&mut variants.lock().loaded))
        {
            // SAFETY: A launch keeps its kernel alive, so none is running.
            self.program.card.release(|driver| unsafe { (driver.cuModuleUnload)(function.module) });
        }
    }
}

/// Has the driver compile `ptx` for the current context's GPU.
fn load(current: &Current, ptx: &Ptx) -> Result<Function> {
    const ERROR_LOG_AND_ITS_SIZE: [u32; 2] = [5, 6];
    let text = format!("{}\0", ptx.text);
    let name = format!("{}\0", ENTRY);
    let mut module = Raw::default();
    let mut entry = Raw::default();
    let mut log = vec![0u8; 4096];
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1];
    // SAFETY: The strings end in NUL, and the options describe `log`.
    let loaded = on_compiler_stack(AssertUnwindSafe(|| unsafe {
        call!(
            current.driver,
            cuModuleLoadDataEx(
                &mut module,
                text.as_ptr(),
                2,
                ERROR_LOG_AND_ITS_SIZE.as_ptr(),
                values.as_mut_ptr()
            )
        )?;
        call!(current.driver, cuModuleGetFunction(&mut entry, module, name.as_ptr()))
    }));
    loaded.map_err(|mut error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        error.reason = format!("{error}\n{log}").trim_end().to_owned();
        error
    })?;
    Ok(Function { module, entry, local_bytes: ptx.local_bytes })
}
