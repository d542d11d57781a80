//! The state of one checked launch, and its answers to the kernel's requests.

use crate::barriers::{Gathering, Opening};
use crate::launch::{CheckedLaunch, histories, objects};
use crate::marks::MISSING_RESULT;
use crate::objects::{ADDRESS_MASK, Argument, MOST_OBJECTS, Object, TAG_SHIFT};
use crate::races::{Access, Clock, History};
use crate::report::{Kind, Reporter};
use crate::request::{Fault, Request};
use crate::sites::Site;
use crate::{Instrumented, Mode, hooks};
use cruller_ir::Space;
use rustc_hash::FxHashMap;
use std::sync::{Arc, MutexGuard};

/// In an answer, marks an address whose content is uninitialised.
const UNDEFINED: u64 = 1 << 63;

/// An address this low is a null pointer with an offset.
const NULL_PAGES: u64 = 1 << 16;

/// What becomes of a request.
enum Ruling {
    Object(usize),
    /// It goes to the application's own memory, about which nothing is known.
    Unchecked,
    Refused,
}

enum Map<'a> {
    Buffer(MutexGuard<'a, Vec<bool>>),
    Own(Vec<bool>),
}

/// Checks one launch.
pub struct Checker<'a> {
    launch: &'a CheckedLaunch,
    mode: Mode,
    reporter: Reporter<'a>,
    objects: Vec<Object<'a>>,
    /// The index of the first shared allocation among them.
    first_shared: usize,
    maps: Vec<Map<'a>>,
    histories: Vec<History>,
    pub(crate) clock: Clock,
    group: u64,
    pub(crate) gathering: Gathering,
    /// Set once the group has split between barriers. Nothing that it does then means anything.
    lost: bool,
    /// For each load that has found uninitialised memory, the latest object and offset.
    undefined_reads: FxHashMap<Site, (usize, u64)>,
    /// A refused access gets this instead.
    decoy: Box<u64>,
}

impl<'a> Checker<'a> {
    /// # Safety
    /// The buffers of `launch`, and the program's variables, stay valid while the checker lives.
    pub unsafe fn new(
        kernel: &'a Instrumented,
        launch: &'a CheckedLaunch,
        mode: Mode,
    ) -> Checker<'a> {
        let items: u64 = launch.local.iter().product();
        let mut objects = objects(kernel, launch);
        // Work-items share the `printf` buffer by rules of its own.
        let end_of_shared = objects.len() - launch.printf.iter().len();
        let histories = histories(&mut objects[..end_of_shared]);
        let records = launch.records();
        let mut maps: Vec<_> = records.iter().map(|record| Map::Buffer(record.lock())).collect();
        for object in &mut objects {
            if let Some((own, start)) = &object.memory.written {
                let index = records.iter().position(|record| Arc::ptr_eq(record, own));
                object.map = index.map(|index| (index, *start as usize));
            } else if matches!(object.space, Space::Local | Space::Private) {
                object.map = Some((maps.len(), 0));
                maps.push(Map::Own(vec![
                    false;
                    object.memory.size.max(object.stride * items) as usize
                ]));
            }
        }
        Checker {
            launch,
            mode,
            reporter: Reporter::new(kernel, launch),
            objects,
            first_shared: end_of_shared - launch.shared.len(),
            maps,
            histories,
            clock: Clock::new(launch.sub_group_size, items),
            group: 0,
            gathering: Gathering::default(),
            lost: false,
            undefined_reads: FxHashMap::default(),
            decoy: Box::new(0),
        }
    }

    /// Calls `run`, which must run just this group of the instrumented kernel, on this thread.
    pub fn run_group(&mut self, group: u64, run: impl FnOnce()) {
        self.group = group;
        self.lost = false;
        self.clock.start_group(group);
        for index in 0..self.objects.len() {
            if self.objects[index].space == Space::Local {
                self.forget(index, 0);
            }
        }
        hooks::CURRENT.set(&raw mut *self as u64);
        run();
        hooks::CURRENT.set(0);
        let opening = self.gathering.finish();
        self.pass(opening);
    }

    /// Whether each of `size` bytes at an address in an object is initialised, if that is kept.
    #[inline(always)]
    fn defined(&mut self, object: usize, address: u64, size: u64) -> Option<&mut [bool]> {
        let (map, first) = self.objects[object].place_in_map(address)?;
        let bytes = match &mut self.maps[map] {
            Map::Buffer(bytes) => &mut bytes[..],
            Map::Own(bytes) => bytes,
        };
        bytes.get_mut(first..first + size as usize)
    }

    fn forget(&mut self, object: usize, item: u32) {
        let start = self.objects[object].start(item);
        let size = self.objects[object].memory.size;
        self.defined(object, start, size).unwrap_or_default().fill(false);
    }

    pub(crate) fn pointer_to(&mut self, tag: usize, item: u32) -> u64 {
        let object = &self.objects[tag - 1];
        let start = object.start(item) + object.entry;
        let space = object.space;
        if space == Space::Private {
            self.forget(tag - 1, item);
            self.objects[tag - 1].has_ended[item as usize] = false;
        }
        if space == Space::Generic { start } else { start | (tag as u64) << TAG_SHIFT }
    }

    pub(crate) fn end(&mut self, tag: usize, item: u32) {
        self.objects[tag - 1].has_ended[item as usize] = true;
    }

    /// Tags a pointer that was loaded from memory, if it is into a shared allocation.
    pub(crate) fn adopt(&self, pointer: u64) -> u64 {
        let tag = self.launch.shared_at(pointer).map(|index| self.first_shared + index + 1);
        pointer | (tag.filter(|&tag| tag < MOST_OBJECTS).unwrap_or(0) as u64) << TAG_SHIFT
    }

    /// The object that a pointer's tag names. Without a tag, as after a trip through an integer,
    /// it is the one that holds the address.
    #[inline(always)]
    fn object_of(&self, pointer: u64, item: u32) -> Option<usize> {
        match (pointer >> TAG_SHIFT) as usize {
            0 => {
                let shared = self.launch.shared_at(pointer).map(|index| self.first_shared + index);
                let printf = self.first_shared + self.launch.shared.len()..self.objects.len();
                let mut candidates = (0..self.first_shared).chain(shared).chain(printf);
                candidates.find(|&index| self.objects[index].holds(pointer, item))
            }
            tag => Some(tag - 1).filter(|&index| index < self.objects.len()),
        }
    }

    pub(crate) fn space_of(&self, pointer: u64, item: u32) -> Space {
        self.object_of(pointer, item).map_or(Space::Global, |index| self.objects[index].space)
    }

    #[inline(always)]
    fn rule(&mut self, request: Request, writes: bool) -> Ruling {
        let Some(index) = self.object_of(request.pointer, request.item) else {
            if self.launch.unknown_memory && (NULL_PAGES..=ADDRESS_MASK).contains(&request.pointer)
            {
                return Ruling::Unchecked;
            }
            return self.refuse(Kind::Wild, request, None, writes);
        };
        let object = &self.objects[index];
        let offset = request.address().wrapping_sub(object.start(request.item));
        let kind = if offset >= object.memory.size || offset + request.size() > object.memory.size {
            Kind::OutOfBounds
        } else if object.has_ended.get(request.item as usize) == Some(&true) {
            Kind::Dangling
        } else if offset & (u64::from(request.shape.align) - 1) != 0 {
            Kind::Misaligned
        } else if !(if writes { object.memory.writable } else { object.memory.readable }) {
            Kind::Forbidden
        } else if self.lost {
            return Ruling::Refused;
        } else {
            return Ruling::Object(index);
        };
        self.refuse(kind, request, Some(index), writes)
    }

    #[cold]
    fn refuse(
        &mut self,
        kind: Kind,
        request: Request,
        object: Option<usize>,
        writes: bool,
    ) -> Ruling {
        if self.lost || !self.reporter.is_new(kind, request.site, 0) {
            return Ruling::Refused;
        }
        let verb = if writes { "write" } else { "read" };
        let access = format!("{verb} of {} bytes", request.size());
        let place = object.map(|index| self.place(index, request)).unwrap_or_default();
        let title = match kind {
            Kind::OutOfBounds => format!("out-of-bounds {access} {place}"),
            Kind::Dangling => format!("{access} {place}, whose lifetime has ended"),
            Kind::Misaligned => {
                format!("misaligned {verb} {place}: it needs a multiple of {}", request.shape.align)
            }
            Kind::Forbidden if writes => format!("{access} to read-only memory {place}"),
            Kind::Forbidden => format!("{access} from write-only memory {place}"),
            _ if request.pointer < NULL_PAGES => format!("{access} through a null pointer"),
            _ => format!("out-of-bounds {access} at {:#x}, which is in no object", request.pointer),
        };
        self.reporter.report(&title, &[("by", request.site, Some((self.group, request.item)))]);
        Ruling::Refused
    }

    fn place(&self, index: usize, request: Request) -> String {
        let object = &self.objects[index];
        // An offset far below zero has borrowed from the tag, so its sign is that of an address.
        let offset = request.address().wrapping_sub(object.start(request.item)) << (64 - TAG_SHIFT);
        format!("at offset {} of {}", offset as i64 >> (64 - TAG_SHIFT), object.describe())
    }

    #[inline(always)]
    fn note(&mut self, index: usize, request: Request, writes: bool, atomic: bool, repeats: bool) {
        let Some(history) = self.objects[index].history else { return };
        let Request { site, item, .. } = request;
        let access = Access { time: self.clock.now, site, item: item as u16, writes, atomic };
        let bytes = request.address()..request.address() + request.size();
        if let Some(past) = self.histories[history].note(&self.clock, access, bytes, repeats) {
            self.race(index, request, writes, past);
        }
    }

    #[cold]
    fn race(&mut self, index: usize, request: Request, writes: bool, past: Access) {
        if !self.reporter.is_new(Kind::Race, request.site, past.site) {
            return;
        }
        let group = self.clock.group_id(past.time);
        let scope = if group == self.group { "within a work-group" } else { "between work-groups" };
        let verb = |writes| if writes { "written by" } else { "read by" };
        let places = [
            (verb(writes), request.site, Some((self.group, request.item))),
            (verb(past.writes), past.site, Some((group, past.item.into()))),
        ];
        self.reporter.report(&format!("data race {scope} {}", self.place(index, request)), &places);
    }

    /// The address for a request that reads, marked if its content is uninitialised.
    #[inline(always)]
    fn answer(&mut self, ruling: &Ruling, request: Request) -> u64 {
        let index = match *ruling {
            Ruling::Object(index) => index,
            Ruling::Unchecked => return request.address(),
            Ruling::Refused => {
                *self.decoy = 0;
                return &raw mut *self.decoy as u64;
            }
        };
        let is_defined =
            self.defined(index, request.address(), request.size()).is_none_or(|bytes| {
                !bytes.contains(&false) || request.shape.copies && bytes.contains(&true)
            });
        if is_defined {
            return request.address();
        }
        let offset = request.address() - self.objects[index].start(request.item);
        self.undefined_reads.insert(request.site, (index, offset));
        request.address() | UNDEFINED
    }

    /// A volatile load counts as atomic, since that is how older kernels spell an atomic load.
    pub(crate) fn load(&mut self, request: Request) -> u64 {
        let ruling = self.rule(request, false);
        if request.shape.volatile {
            self.clock.acquire();
        }
        if let Ruling::Object(index) = ruling {
            self.note(index, request, false, request.shape.volatile, false);
        }
        self.answer(&ruling, request)
    }

    pub(crate) fn update(&mut self, request: Request) -> u64 {
        let ruling = self.rule(request, true);
        let answer = self.answer(&ruling, request);
        self.clock.release();
        self.clock.acquire();
        let Ruling::Object(index) = ruling else { return answer };
        self.note(index, request, true, true, false);
        self.defined(index, request.address(), request.size()).unwrap_or_default().fill(true);
        if answer & UNDEFINED == 0 || request.shape.replaces {
            return answer;
        }
        self.fault(Fault::UndefinedUpdate, request.item, request.site, request.site);
        request.address()
    }

    pub(crate) fn store(&mut self, request: Request, mut bits: u64, taint: Site) {
        let object = match self.rule(request, true) {
            Ruling::Object(index) => Some(index),
            Ruling::Unchecked => None,
            Ruling::Refused => return,
        };
        let is_global = object.is_none_or(|index| self.objects[index].space == Space::Global);
        // Tags mean nothing to the host or to another launch.
        if is_global && request.shape.is_pointer {
            bits &= ADDRESS_MASK;
        }
        let bytes = &bits.to_le_bytes()[..request.size() as usize];
        // SAFETY: The bytes are within an object that `new` was promised, or that the checker
        // owns, or in shared virtual memory, for which the application answers.
        let target =
            unsafe { std::slice::from_raw_parts_mut(request.address() as *mut u8, bytes.len()) };
        let repeats = self.mode == Mode::Usual && target.iter().eq(bytes);
        target.copy_from_slice(bytes);
        if is_global && request.shape.copies {
            self.untag_copy(request, object);
        }
        let Some(index) = object else { return };
        self.note(index, request, true, false, repeats);
        // What is reported here is not reported again when it is read.
        let is_reported = taint != 0 && is_global && !request.shape.copies;
        if is_reported {
            self.fault(Fault::UndefinedStore, request.item, request.site, taint);
        }
        let is_defined = taint == 0 || is_reported;
        self.defined(index, request.address(), request.size()).unwrap_or_default().fill(is_defined);
    }

    /// A struct is copied in pieces. If this one completes a pointer in it, its tag must go.
    fn untag_copy(&self, request: Request, target: Option<usize>) {
        let end = request.address() + request.size();
        let start = end - size_of::<u64>() as u64;
        let is_whole = target.is_none_or(|index| self.objects[index].holds(start, request.item));
        if !(is_whole && end.is_multiple_of(size_of::<u64>() as u64)) {
            return;
        }
        // SAFETY: The word is aligned, and within the memory that `store` has just written to.
        let word = unsafe { &mut *(start as *mut u64) };
        *word = self.untagged(*word);
    }

    /// A word without its tag, if it is a pointer to an object that outlives the launch.
    pub(crate) fn untagged(&self, word: u64) -> u64 {
        let address = word & ADDRESS_MASK;
        let points_into = |index: usize| {
            let Object { space, memory, .. } = &self.objects[index];
            matches!(space, Space::Global | Space::Constant)
                && address.wrapping_sub(memory.address) <= memory.size
        };
        if word != address && self.object_of(word, 0).is_some_and(points_into) {
            address
        } else {
            word
        }
    }

    #[cold]
    pub(crate) fn fault(&mut self, fault: Fault, item: u32, site: Site, taint: Site) {
        if self.lost || !self.reporter.is_new(Kind::Fault(fault), site, 0) {
            return;
        }
        let mut places = vec![("by", site, Some((self.group, item)))];
        let mut title = String::from(match fault {
            Fault::DivisionByZero => "integer division by zero",
            Fault::ComponentOutOfRange => "the index of a vector's component is out of range",
            Fault::Unreachable => "`__builtin_unreachable` or `__builtin_trap` is reached",
            Fault::UndefinedBranch => "a branch depends on an uninitialised value",
            Fault::UndefinedAddress => "an address depends on an uninitialised value",
            Fault::UndefinedOperand => "an atomic operation is given an uninitialised value",
            Fault::UndefinedStore => "an uninitialised value is stored to global memory",
            Fault::UndefinedUpdate => "an atomic operation updates an uninitialised value",
        });
        if let Some(&(index, offset)) = self.undefined_reads.get(&taint) {
            title += &format!(", from offset {offset} of {}", self.objects[index].describe());
            places.extend((taint != site).then_some(("the value was read here", taint, None)));
        } else if let Some(name) = self.reporter.variable(taint) {
            title += &match name.strip_prefix(MISSING_RESULT) {
                Some(function) => format!(", since `{function}` ended without returning a value"),
                None => format!(", from the variable `{name}`"),
            };
        }
        self.reporter.report(&title, &places);
    }

    /// Reports an access to a pixel outside its image. The built-in itself keeps within memory.
    pub(crate) fn pixel(&mut self, item: u32, site: Site, image: u64, at: [u64; 3], writes: bool) {
        let Some(index) = self.object_of(image, item) else { return };
        let Some(Argument::Image { size, .. }) = self.launch.arguments.get(index) else { return };
        let is_inside = at.iter().zip(size).all(|(&at, &size)| at < size.into());
        if is_inside || self.lost || !self.reporter.is_new(Kind::OutOfBounds, site, 0) {
            return;
        }
        let [x, y, z] = at.map(|bits| bits as i32);
        let [width, height, depth] = size;
        let verb = if writes { "write" } else { "read" };
        let name = self.objects[index].name;
        let title = format!(
            "out-of-bounds {verb} of pixel ({x}, {y}, {z}) of `{name}` \
             (image, {width} x {height} x {depth} pixels)"
        );
        self.reporter.report(&title, &[("by", site, Some((self.group, item)))]);
    }

    /// Lets the clock pass a barrier, if one has opened, and reports who was missing from it.
    pub(crate) fn pass(&mut self, opening: Option<Opening>) {
        let Some(Opening { first, count, stray, out_of_step, flags }) = opening else { return };
        let items: u64 = self.launch.group_size(self.group).iter().product();
        let diverges = count != items || out_of_step.is_some();
        if diverges && !self.lost && self.reporter.is_new(Kind::Divergence, first.1, 0) {
            let title = match count == items {
                true => {
                    "barrier divergence: work-items reach this barrier in different turns of a loop"
                        .into()
                }
                false => {
                    format!("barrier divergence: {count} of {items} work-items reach this barrier")
                }
            };
            let place = |label, (item, site)| (label, site, Some((self.group, item)));
            let mut places = vec![place("reached by", first)];
            places.extend(stray.map(|stray| place("another is reached by", stray)));
            places.extend(out_of_step.map(|late| place("in another turn, reached by", late)));
            self.reporter.report(&title, &places);
        }
        self.lost |= stray.is_some();
        self.clock.barrier(flags);
    }
}
