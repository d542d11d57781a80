//! Decides which facts about its launches a kernel's optimised code may assume.
//!
//! Launches of one shape (group size, image formats and samplers) form a family. A family's facts
//! are those that all its launches have kept, so they only ever get fewer. The number of families
//! and of variants is capped, and the last variant assumes nothing.

use crate::{Argument, Launch};
use cruller_ir::{ArgFact, ArgKind, Facts, ImageDescriptor, Kernel, Module};
use smallvec::SmallVec;
use std::time::Duration;

/// The most variants that are compiled for one kernel.
pub const MAX_VARIANTS: usize = 12;

/// Launches of further shapes share a family.
const MAX_SHAPES: usize = 5;

/// Ordinary launches should share a variant, so no smaller bound on objects is stated.
pub const MIN_OBJECT_BITS: u8 = 30;

/// The bound behind [`Facts::small_ids`].
const SMALL_ID_LIMIT: u64 = 1 << 30;

/// Where an image's format begins in its descriptor.
const FORMAT_OFFSET: u64 = std::mem::offset_of!(ImageDescriptor, channel_order) as u64;

/// What is worth stating about an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Interest {
    None,
    Integer,
    Sampler,
    Format,
    Aliasing,
}

struct Family {
    facts: Facts,
    /// Time spent without optimised code since the last request.
    heat: Duration,
    /// Whether `facts` have been handed out.
    requested: bool,
    /// Whether a request is about to be made.
    held: bool,
    requests: u8,
}

/// The launches seen of one kernel.
pub struct Specialiser {
    interests: Vec<Interest>,
    families: Vec<Family>,
    requests: usize,
    /// How many of a family's variants may assume the values of scalars and the global size.
    value_variants: u8,
}

impl Specialiser {
    /// Where launches `wait` for the compiler, a variant that goes stale costs more, so values
    /// are given up sooner.
    pub fn new(module: &Module, kernel: &Kernel, wait: bool) -> Self {
        let types = &module.functions[kernel.func].params;
        let interests = kernel.args.iter().zip(types).map(|(arg, ty)| match arg.kind {
            ArgKind::Scalar { .. } if !ty.is_float() && arg.object.is_none() => Interest::Integer,
            ArgKind::Scalar { .. } | ArgKind::Bytes { .. } => Interest::None,
            ArgKind::Pointer(_) => Interest::Aliasing,
            ArgKind::Image(..) => Interest::Format,
            ArgKind::Sampler => Interest::Sampler,
        });
        let value_variants = if wait { 1 } else { 2 };
        Specialiser {
            interests: interests.collect(),
            families: Vec::new(),
            requests: 0,
            value_variants,
        }
    }

    /// Learns from a variant that an earlier process compiled, so that its mistakes are not
    /// made again.
    pub fn remember(&mut self, facts: &Facts) {
        let family = Family {
            facts: facts.clone(),
            heat: Duration::ZERO,
            requested: true,
            held: false,
            requests: 1,
        };
        let room = self.families.len() < MAX_SHAPES && facts.local_size.is_some();
        let same_shape = |known: &&mut Family| {
            known.facts.local_size == facts.local_size
                && shaping(&self.interests, &known.facts).eq(shaping(&self.interests, facts))
        };
        match self.families.iter_mut().find(same_shape) {
            Some(known) => *known = Family { requests: known.requests + 1, ..family },
            None if room => self.families.push(family),
            None => {}
        }
    }

    /// Notes a launch that no variant can run, and returns its family.
    pub fn observe(&mut self, launch: &Launch) -> usize {
        let own = self.families.iter().position(|Family { facts, .. }| {
            facts.local_size == local_size(launch)
                && shaping(&self.interests, facts)
                    .all(|(index, fact)| keeps_value(launch, index, fact))
        });
        let Some(index) = own.or((self.families.len() > MAX_SHAPES).then_some(MAX_SHAPES)) else {
            let mut facts = self.facts_of(launch);
            // A kernel that changes its shape is unlikely to keep its values.
            if self.requests >= self.value_variants.into() {
                drop_values(&mut facts, &self.interests);
            }
            self.families.push(Family {
                facts,
                heat: Duration::ZERO,
                requested: false,
                held: false,
                requests: 0,
            });
            return self.families.len() - 1;
        };
        let family = &mut self.families[index];
        if !keeps(launch, &family.facts) {
            weaken(&mut family.facts, launch);
            if family.requests >= self.value_variants {
                drop_values(&mut family.facts, &self.interests);
            }
            family.requested = false;
        }
        index
    }

    /// Adds time that `family` ran without optimised code, and returns the sum. It is zero
    /// while a variant for the family is being compiled.
    pub fn warm(&mut self, family: usize, time: Duration) -> Duration {
        let family = &mut self.families[family];
        if !family.requested && !family.held {
            family.heat += time;
        }
        family.heat
    }

    /// Stops `family` from warming until its next request.
    pub fn hold(&mut self, family: usize) {
        self.families[family].held = true;
        self.families[family].heat = Duration::ZERO;
    }

    /// The facts for the next variant of `family`, which all its launches so far have kept.
    pub fn request(&mut self, family: usize) -> Facts {
        self.requests += 1;
        let family = &mut self.families[family];
        if self.requests >= MAX_VARIANTS {
            family.facts = Facts::default();
        }
        family.heat = Duration::ZERO;
        family.requested = true;
        family.held = false;
        family.requests = family.requests.saturating_add(1);
        family.facts.clone()
    }

    /// Takes back the latest request for `family`, since no variant was compiled.
    pub fn withdraw(&mut self, family: usize) {
        self.requests -= 1;
        self.families[family].requests -= 1;
        self.families[family].requested = false;
    }

    fn facts_of(&self, launch: &Launch) -> Facts {
        let distinct = distinct_arguments(launch);
        let pairs = self.interests.iter().zip(&launch.arguments).enumerate();
        let args = pairs.map(|(index, pair)| match pair {
            (Interest::Integer | Interest::Sampler, Argument::Bits(bits)) => ArgFact::Bits(*bits),
            (Interest::Format, argument) => {
                image_format(argument).map_or(ArgFact::Unknown, |bytes| ArgFact::Bytes {
                    offset: FORMAT_OFFSET,
                    bytes: bytes.as_flattened().to_vec(),
                })
            }
            (Interest::Aliasing, _) if distinct[index] => ArgFact::Distinct,
            _ => ArgFact::Unknown,
        });
        Facts {
            local_size: local_size(launch),
            global_size: Some(launch.range.global),
            work_dim: Some(launch.range.dimensions),
            zero_offset: launch.range.offset == [0; 3],
            small_ids: has_small_ids(launch),
            object_bits: object_bits(launch),
            args: args.collect(),
        }
    }
}

/// Whether code compiled under `facts` may run `launch`.
pub fn keeps(launch: &Launch, facts: &Facts) -> bool {
    let range = &launch.range;
    facts.local_size.is_none_or(|size| Some(size) == local_size(launch))
        && facts.global_size.is_none_or(|size| size == range.global)
        && facts.work_dim.is_none_or(|dimensions| dimensions == range.dimensions)
        && (!facts.zero_offset || range.offset == [0; 3])
        && (!facts.small_ids || has_small_ids(launch))
        && facts
            .object_bits
            .is_none_or(|limit| object_bits(launch).is_some_and(|bits| bits <= limit))
        && kept_arguments(launch, &facts.args).all(|is_kept| is_kept)
}

/// Drops the facts that `launch` does not keep.
fn weaken(facts: &mut Facts, launch: &Launch) {
    let range = &launch.range;
    facts.local_size.take_if(|size| Some(*size) != local_size(launch));
    facts.global_size.take_if(|size| *size != range.global);
    facts.work_dim.take_if(|dimensions| *dimensions != range.dimensions);
    facts.zero_offset &= range.offset == [0; 3];
    facts.small_ids &= has_small_ids(launch);
    facts.object_bits = facts.object_bits.zip(object_bits(launch)).map(|(old, new)| old.max(new));
    let kept: Vec<_> = kept_arguments(launch, &facts.args).collect();
    for (fact, is_kept) in facts.args.iter_mut().zip(kept) {
        if !is_kept {
            *fact = ArgFact::Unknown;
        }
    }
}

/// The facts about arguments that are part of a shape, each with its index. Code that does not
/// know them is many times slower.
fn shaping<'a>(
    interests: &[Interest],
    facts: &'a Facts,
) -> impl Iterator<Item = (usize, &'a ArgFact)> {
    let is_shaping =
        |index: usize| matches!(interests.get(index), Some(Interest::Format | Interest::Sampler));
    facts.args.iter().enumerate().filter(move |(index, _)| is_shaping(*index))
}

fn drop_values(facts: &mut Facts, interests: &[Interest]) {
    facts.global_size = None;
    for (fact, interest) in facts.args.iter_mut().zip(interests) {
        if *interest == Interest::Integer {
            *fact = ArgFact::Unknown;
        }
    }
}

/// Whether `launch` keeps each of these facts about its arguments.
fn kept_arguments(launch: &Launch, facts: &[ArgFact]) -> impl Iterator<Item = bool> {
    let distinct = distinct_arguments(launch);
    facts.iter().enumerate().map(move |(index, fact)| match fact {
        ArgFact::Distinct => distinct.get(index) == Some(&true),
        _ => keeps_value(launch, index, fact),
    })
}

/// Whether an argument has the value that a fact states, if it states one.
fn keeps_value(launch: &Launch, index: usize, fact: &ArgFact) -> bool {
    let Some(argument) = launch.arguments.get(index) else { return false };
    match fact {
        ArgFact::Unknown | ArgFact::Distinct => true,
        ArgFact::Bits(expected) => matches!(argument, Argument::Bits(bits) if bits == expected),
        ArgFact::Bytes { offset, bytes } => {
            *offset == FORMAT_OFFSET
                && image_format(argument).is_some_and(|format| format.as_flattened() == bytes)
        }
    }
}

fn local_size(launch: &Launch) -> Option<[u64; 3]> {
    launch.range.is_uniform().then_some(launch.range.local)
}

fn has_small_ids(launch: &Launch) -> bool {
    (0..3).all(|axis| launch.range.offset[axis] + launch.range.global[axis] <= SMALL_ID_LIMIT)
}

fn object_bits(launch: &Launch) -> Option<u8> {
    let largest = launch
        .arguments
        .iter()
        .filter_map(Argument::host_range)
        .map(|range| range.end - range.start)
        .max();
    let bits = largest.unwrap_or(1).next_power_of_two().ilog2() as u8;
    (!has_unknown_pointers(launch)).then_some(bits.max(MIN_OBJECT_BITS))
}

/// Whether a pointer is into no known object. It may then be anywhere within any object of the process.
fn has_unknown_pointers(launch: &Launch) -> bool {
    let is_unknown = |argument: &Argument| {
        matches!(argument, Argument::Shared(..)) && argument.host_range().is_none()
    };
    launch.arguments.iter().any(is_unknown)
}

/// Whether each argument overlaps no other. Sub-buffers, images of buffers and buffers over one host
/// array all overlap on the host.
fn distinct_arguments(launch: &Launch) -> SmallVec<[bool; 32]> {
    let may_be_distinct = !has_unknown_pointers(launch);
    let mut distinct = SmallVec::from_elem(may_be_distinct, launch.arguments.len());
    let ranges = launch.arguments.iter().enumerate();
    let mut ranges: SmallVec<[_; 16]> =
        ranges.filter_map(|(index, argument)| Some((index, argument.host_range()?))).collect();
    ranges.sort_unstable_by_key(|(_, range)| range.start);
    // In this order a range overlaps another if an earlier one reaches it, or it reaches the next.
    let mut reach = 0;
    for (at, (index, range)) in ranges.iter().enumerate() {
        let reaches_next = ranges.get(at + 1).is_some_and(|(_, next)| next.start < range.end);
        distinct[*index] &= reach <= range.start && !reaches_next;
        reach = reach.max(range.end);
    }
    distinct
}

fn image_format(argument: &Argument) -> Option<[[u8; 4]; 3]> {
    let Argument::Memory { object, .. } = argument else { return None };
    let image = &object.image.as_ref()?.descriptor;
    Some([image.channel_order, image.channel_type, image.pixel_size].map(u32::to_ne_bytes))
}
