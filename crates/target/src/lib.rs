//! What a processor and its code generator can do, and at what cost.
//!
//! A [`Target`] is plain data, so any of them can be compiled for on any host. No other crate of the
//! compiler asks which instruction set it has.

#![forbid(unsafe_code)]

pub mod aarch64;
mod costs;
mod name;
mod quirks;
mod support;
pub mod x86;

pub use costs::{Costs, Timing};
pub use name::Name;
pub use quirks::Quirk;
pub use support::{Operation, Right, Support};

/// What turns machine-ready IR into code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    Cranelift,
    /// With its major version, once it is loaded.
    Llvm(Option<u32>),
}

/// An instruction set, and the model to tune for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Processor {
    X86(x86::X86),
    Aarch64(aarch64::Aarch64),
    /// With its compute capability times ten.
    Nvidia(u32),
}

impl Processor {
    pub fn target(self, generator: Generator, system: System) -> Target {
        match self {
            Processor::X86(processor) => processor.target(generator, system),
            Processor::Aarch64(processor) => processor.target(generator, system),
            Processor::Nvidia(capability) => Target::nvidia(capability),
        }
    }

    /// The same for an LLVM that cannot be trusted with AVX-512.
    pub fn without_avx512(mut self) -> Processor {
        if let Processor::X86(processor) = &mut self {
            processor.features.retain(|feature| !feature.starts_with("avx512"));
        }
        self
    }
}

/// How a mask is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskForm {
    /// As a vector of `Bool`, which has a bit for each lane.
    Bits,
    /// As a vector of `I32`, each all ones or none. The generator fits it to the lanes that it meets.
    Words,
    /// As a vector of integers that are as wide as the lanes that it meets.
    Lanes,
}

/// What becomes of a vector that is wider than a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideVectors {
    /// The generator splits it.
    Accepted,
    /// It must come in parts of one register.
    Split,
    /// There are no vectors at all, so it must come lane by lane.
    Scalarised,
}

/// The vector registers and the instructions that fill them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vectors {
    /// The 32-bit lanes of one register.
    pub lanes: u16,
    pub registers: u16,
    /// The fewest lanes of a tile that has more than one.
    pub narrowest: u16,
    pub wide: WideVectors,
    pub masks: MaskForm,
    /// The bytes in the smallest lane that masked loads and stores have instructions for.
    pub smallest_masked: Option<u64>,
    /// Whether a masked store is about as fast as a plain one.
    pub has_fast_masked_store: bool,
    /// Whether these beat moving each lane by itself, for lanes of four bytes or more.
    pub has_fast_gather: bool,
    pub has_fast_scatter: bool,
    /// Whether both do under a mask, where moving each lane first takes a stand-in for the inactive ones.
    pub gathers_fast_under_mask: bool,
    /// Whether a store can bypass the caches.
    pub has_streaming_store: bool,
}

impl Vectors {
    const NONE: Vectors = Vectors {
        lanes: 1,
        registers: 0,
        narrowest: 2,
        wide: WideVectors::Scalarised,
        masks: MaskForm::Bits,
        smallest_masked: None,
        has_fast_masked_store: false,
        has_fast_gather: false,
        has_fast_scatter: false,
        gathers_fast_under_mask: false,
        has_streaming_store: false,
    };
}

/// The threads that run a launch, and the memory that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct System {
    pub threads: u32,
    /// The size of the last-level cache, or `u64::MAX` if that is not known.
    pub cache_bytes: u64,
}

impl System {
    /// For a processor that is only named.
    pub const TYPICAL: System = System { threads: 8, cache_bytes: 32 << 20 };
}

/// All that shapes a kernel's code, besides the kernel and the facts of its launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub processor: Processor,
    pub generator: Generator,
    pub vectors: Vectors,
    /// Whether `Mad` rounds once. It depends on the processor alone, so that all tiers agree.
    pub has_fma: bool,
    pub converts_half: bool,
    /// The size of every sub-group but a group's last, unless the kernel requires another.
    pub sub_group_size: u32,
    pub system: System,
    pub costs: &'static Costs,
}

/// The size of a sub-group on a CPU, on every tier.
pub const CPU_SUB_GROUP_SIZE: u32 = 8;

/// The sizes that a kernel may require there. A ballot has 32 bits.
pub const CPU_SUB_GROUP_SIZES: [u32; 4] = [4, 8, 16, 32];

/// The most work-items in a group on NVIDIA's GPUs.
pub const LARGEST_BLOCK: u64 = 1024;

/// The size of a sub-group on NVIDIA's GPUs.
pub const WARP_SIZE: u32 = 32;

/// The unit in which a CPU's memory is cached.
pub const LINE_BYTES: u64 = 64;

/// The least unit in which it is mapped.
pub const PAGE_BYTES: u64 = 4096;

impl Target {
    /// An NVIDIA GPU with this compute capability times ten.
    pub fn nvidia(capability: u32) -> Target {
        Target {
            processor: Processor::Nvidia(capability),
            generator: Generator::Llvm(None),
            vectors: Vectors::NONE,
            has_fma: true,
            converts_half: true,
            sub_group_size: WARP_SIZE,
            system: System::TYPICAL,
            costs: &costs::GENERIC,
        }
    }

    /// The same without vector registers, which makes for the quickest compilation.
    pub fn scalar(self) -> Target {
        Target { vectors: Vectors::NONE, ..self }
    }

    /// The same for one version of LLVM, and so without the quirks of the others.
    pub fn with_llvm(&self, version: u32) -> Target {
        Target { generator: Generator::Llvm(Some(version)), ..self.clone() }
    }

    /// Whether work-items share the lanes of vectors. Otherwise the hardware runs each as a thread.
    pub fn runs_items_in_lanes(&self) -> bool {
        !matches!(self.processor, Processor::Nvidia(_))
    }

    /// Whether it is a CPU on which other threads may see a thread's loads, or its stores, in another order.
    pub fn reorders_accesses(&self) -> bool {
        matches!(self.processor, Processor::Aarch64(_))
    }

    /// Whether the generator moves invariant code out of loops by itself.
    pub fn hoists_invariants(&self) -> bool {
        self.generator != Generator::Cranelift
    }

    /// The whole description, for the key of cached code.
    pub fn key(&self) -> String {
        format!("{self:?}")
    }
}
