//! Programs and kernels on a GPU: compiling a variant for a launch, and launching it.

use crate::card::{Card, Current};
use crate::driver::Raw;
use crate::grid::{Slab, grids};
use crate::image;
use crate::memory::Block;
use crate::module::{Function, Limits};
use crate::plan::Planner;
use cruller_gpu::{ENTRY, GridHeader, Math, Plan, Ptx};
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
use smallvec::{SmallVec, smallvec};
use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// What the programs of a device share.
pub struct Compiler {
    pub target: Target,
    pub planner: Planner,
    /// The most local memory of a group.
    pub local_bytes: u64,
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
    loaded: Vec<(Facts, Plan, Arc<Function>)>,
    /// What the cache holds for the plans that have come up. The driver gets each only once a launch needs it.
    cached: Vec<(Plan, Vec<(Facts, Ptx)>)>,
    specialiser: Specialiser,
    /// Whether the compiler has declined to coarsen it.
    stays_fine: bool,
}

/// Some code, and the part of a launch that it runs, if that is not all.
pub struct Part {
    function: Arc<Function>,
    slab: Option<Slab>,
    /// The distance between the local memories of a block's groups, if it has several.
    local_stride: Option<u64>,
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
    pub fn choose(&self, current: &Current, launch: &Launch) -> Result<SmallVec<[Part; 2]>> {
        let mut variants = self.variants().lock();
        let variable_bytes = self.program.executable.usage(self.index).local_bytes;
        let mut plan = self.program.compiler.planner.plan(launch, variable_bytes);
        plan.coarsening.take_if(|_| variants.stays_fine);
        let fine = Plan { coarsening: None, ..plan };
        let at = self.variant(current, launch, plan, &mut variants)?;
        let function = variants.loaded[at].2.clone();
        let axis = plan.coarsening.map_or(0, |coarsening| coarsening.axis.into());
        let per_block = u64::from(function.groups_per_block[axis]);
        if per_block == 1 {
            variants.stays_fine |= plan != fine;
            variants.loaded[at].1 = fine;
            return Ok(smallvec![Part { function, slab: None, local_stride: None }]);
        }
        let groups = launch.range.groups()[axis];
        let whole = groups - groups % per_block;
        let local_stride = plan.coarsening.map(|coarsening| coarsening.local_bytes);
        let mut parts: SmallVec<_> = smallvec![Part {
            function,
            slab: Some(Slab { axis, groups: 0..whole, per_block }),
            local_stride
        }];
        if whole < groups {
            let at = self.variant(current, launch, fine, &mut variants)?;
            let slab = Some(Slab { axis, groups: whole..groups, per_block: 1 });
            parts.push(Part { function: variants.loaded[at].2.clone(), slab, local_stride: None });
        }
        Ok(parts)
    }

    /// The index of a loaded variant with this plan whose facts `launch` keeps.
    fn variant(
        &self,
        current: &Current,
        launch: &Launch,
        plan: Plan,
        variants: &mut Variants,
    ) -> Result<usize> {
        let Variants { loaded, cached, specialiser, .. } = variants;
        let suits = |facts: &Facts| specialise::keeps(launch, facts);
        if let Some(at) = loaded.iter().position(|(facts, own, _)| *own == plan && suits(facts)) {
            return Ok(at);
        }
        let at = cached.iter().position(|(own, _)| *own == plan).unwrap_or_else(|| {
            let stored = self.stored(plan);
            stored.iter().for_each(|(facts, _)| specialiser.remember(facts));
            cached.push((plan, stored));
            cached.len() - 1
        });
        let stored = &mut cached[at].1;
        let (facts, ptx) = match stored.iter().position(|(facts, _)| suits(facts)) {
            Some(index) => stored.remove(index),
            None => {
                let known = loaded.iter().map(|(facts, ..)| facts).find(|facts| suits(facts));
                let facts = known.cloned().unwrap_or_else(|| {
                    let family = specialiser.observe(launch);
                    specialiser.request(family)
                });
                self.compile(&facts, plan).map(|ptx| (facts, ptx))?
            }
        };
        let begun = Instant::now();
        let Loaded { card, compiler, executable, .. } = &*self.program;
        let limits =
            Limits { local_bytes: compiler.local_bytes, registers: executable.most_registers() };
        loaded.push((facts, plan, Arc::new(Function::load(card, current, &ptx, limits)?)));
        tracing::info!("the driver loaded `{}` in {:.1?}", self.name(), begun.elapsed());
        Ok(loaded.len() - 1)
    }

    /// Adds a part of `launch` to `stream`. `printf` is the address of a buffer if the kernel prints.
    pub fn issue(
        &self,
        current: &Current,
        Part { function, slab, local_stride }: Part,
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
        let local_bytes = local_stride
            .zip(slab.as_ref())
            .map_or(local_bytes, |(stride, slab)| stride * slab.per_block);
        let mut offsets = offsets.into_iter();
        // Both lists are filled in place, since moving them costs more than filling them.
        let mut values = SmallVec::<[Value; 24]>::new();
        let mut pointers = SmallVec::<[*const c_void; 32]>::new();
        let card = &self.program.card;
        for argument in &launch.arguments {
            values.push(match *argument {
                Argument::Bits(word) | Argument::Shared(word, _) => Value::Word(word),
                Argument::Bytes(ref bytes) => Value::Bytes(bytes.bytes()),
                Argument::Local(_) => Value::Word(offsets.next().unwrap_or_default()),
                Argument::Memory { ref object, address, written } => match &object.image {
                    Some(own) if function.has_images_in_memory => {
                        Value::Word(image::stored_descriptor(card, own, address)?)
                    }
                    Some(own) => Value::Image(image::descriptor(
                        card,
                        own,
                        address,
                        function.samples_textures && !written,
                    )?),
                    None => Value::Word(address),
                },
            });
        }
        // The driver reads as many bytes as each parameter has, and those come first in a word.
        pointers.extend(values.iter().map(|value| match value {
            Value::Word(word) => (&raw const *word).cast::<c_void>(),
            Value::Bytes(bytes) => bytes.as_ptr().cast(),
            Value::Image(descriptor) => (&raw const *descriptor).cast(),
        }));

        let range = &launch.range;
        grids(range, slab.as_ref()).try_for_each(|[x, y, z]| {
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

    fn math(&self) -> Math {
        let executable = &self.program.executable;
        Math {
            exact_division: executable.needs_exact_division(),
            fuses_freely: executable.fuses_freely(),
        }
    }

    fn key(&self, plan: Plan) -> Key {
        let Compiler { target, driver_version, .. } = &*self.program.compiler;
        let compiler = format!("{driver_version} {} {:?} {plan:?}", target.key(), self.math());
        Key::new(&[
            compiler.as_bytes(),
            self.program.executable.digest(),
            &self.index.to_le_bytes(),
        ])
    }

    fn variants(&self) -> &Mutex<Variants> {
        self.variants.get_or_init(|| {
            let (module, kernel) = self.definition();
            let specialiser = Specialiser::new(module, kernel, true);
            Mutex::new(Variants {
                loaded: Vec::new(),
                cached: Vec::new(),
                specialiser,
                stays_fine: false,
            })
        })
    }

    /// What the cache holds for a plan.
    fn stored(&self, plan: Plan) -> Vec<(Facts, Ptx)> {
        let cache = self.program.compiler.cache.as_ref();
        let entries = cache.map(|cache| cache.load::<(Installation, Ptx)>(self.key(plan)));
        let usable = entries.into_iter().flatten().filter(|(_, (maker, _))| maker.is_in_force());
        usable.map(|(facts, (_, ptx))| (facts, ptx)).collect()
    }

    fn compile(&self, facts: &Facts, plan: Plan) -> Result<Ptx> {
        let (_, kernel) = self.definition();
        let compiler = &self.program.compiler;
        let _span = Span::begin(Activity::Compile, &kernel.name, "PTX");
        let llvm = llvm()?;
        let begun = Instant::now();
        let failure = |cause| error!(OutOfResources, "cannot compile `{}`: {cause}", kernel.name);
        let math = self.math();
        let compile = || {
            self.program.executable.with_kernel(self.index, |module, kernel| {
                cruller_gpu::Compiler {
                    target: &compiler.target,
                    math,
                    plan,
                    entry: ENTRY,
                    llvm,
                    runner: &Runner::default(),
                }
                .compile(module, kernel, facts)
                .map_err(failure)
            })
        };
        let ptx = exit::guarded(cruller_llvm::outlasts_exit, || on_compiler_stack(compile))?;
        tracing::info!(
            "compiled `{}` to PTX in {:.1?}, assuming {facts:?} and {plan:?}",
            kernel.name,
            begun.elapsed()
        );
        if let Some(cache) = &compiler.cache {
            cache.store(self.key(plan), facts, &(Installation::current(), ptx.clone()));
        }
        Ok(ptx)
    }
}
