//! Calls a kernel's code: its arguments, and each thread's memory for a work-group.

use crate::compile::{self, Code, LOCAL_MARGIN_BYTES, LOCAL_MEMORY_BYTES};
use crate::loaded::LoadedKernel;
use crate::observe::{Running, Watch};
use crate::printing::PrintBuffer;
use cruller_runtime::os::{OwnStack, heap};
use cruller_runtime::{Argument, Launch, Result, ensure};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::Range;

/// A workspace is `[margin][local memory][margin][scratch][stack]`.
const SCRATCH_OFFSET: u64 = LOCAL_MEMORY_BYTES + 2 * LOCAL_MARGIN_BYTES;

/// The least that a thread maps, which is enough for nearly all kernels.
const USUAL_SCRATCH_BYTES: u64 = 4 << 20;
const USUAL_STACK_BYTES: u64 = 4 << 20;

/// Stack beyond what the code declares, for library calls and the host's signal handlers.
const STACK_MARGIN_BYTES: u64 = 1 << 20;

/// A thread keeps no more than this mapped between launches.
const KEPT_BYTES: usize = 256 << 20;

/// The most private memory that one work-group may have.
pub const MAX_PRIVATE_BYTES: u64 = 4 << 30;

thread_local!(static WORKSPACE: Cell<Option<OwnStack>> = const { Cell::new(None) });

/// A launch, set up for some code on this thread.
pub struct Invocation<'a> {
    code: &'a Code,
    launch: &'a Launch,
    _watch: Watch<'a>,
    header: compile::LaunchHeader,
    words: SmallVec<[u64; 24]>,
    printed: Option<PrintBuffer<'a>>,
    /// It is there until the invocation is dropped.
    workspace: Option<OwnStack>,
}

impl<'a> Invocation<'a> {
    /// # Safety
    /// `code` is that of the launch's kernel, and the launch keeps the facts that it assumes. There
    /// is a `printed` if the kernel prints.
    pub unsafe fn new(
        code: &'a Code,
        launch: &'a Launch,
        printed: Option<PrintBuffer<'a>>,
    ) -> Result<Invocation<'a>> {
        let (offsets, local_bytes) = launch.local_layout(code.local_bytes);
        ensure!(
            local_bytes <= LOCAL_MEMORY_BYTES,
            OutOfResources,
            "{local_bytes} bytes of local memory, and the limit is {LOCAL_MEMORY_BYTES}"
        );
        let mut offsets = offsets.into_iter();
        let words = launch.arguments.iter().map(|argument| match argument {
            Argument::Bits(word) | Argument::Shared(word, _) => *word,
            Argument::Bytes(bytes) => bytes.bytes().as_ptr() as u64,
            Argument::Local(_) => offsets.next().unwrap_or_default(),
            Argument::Memory { object, address, .. } => {
                object.image.as_ref().map_or(*address, |image| &raw const image.descriptor as u64)
            }
        });
        let range = &launch.range;
        let header = compile::LaunchHeader {
            global_offset: range.offset,
            global_size: range.global,
            local_size: range.local,
            num_groups: range.groups(),
            work_dim: range.dimensions.into(),
            data: LoadedKernel::of(launch).data_address(),
            printf: printed.as_ref().map_or(0, |buffer| buffer.address),
            ..Default::default()
        };
        let workspace = Some(workspace(code.scratch_bytes(range.group_items()), code.stack_bytes)?);
        crate::arch::see_published_code();
        let _watch = Watch::begin(code, launch);
        Ok(Invocation { code, launch, _watch, header, words: words.collect(), printed, workspace })
    }

    /// Numbers the groups along another dimension first. All invocations of a launch must agree.
    pub fn number_along(&mut self, axis: u8) {
        self.header.fastest_axis = axis.into();
    }

    /// Says whether the results are read at once, so that stores should not bypass the cache.
    pub fn keep_in_cache(&mut self, is_wanted: bool) {
        self.header.is_chained = is_wanted.into();
    }

    /// Leaves nearly all of the print buffer to the groups that run next.
    pub fn make_room_to_print(&mut self) {
        self.printed.iter_mut().for_each(PrintBuffer::make_room);
    }

    /// Runs the groups with these linear ids.
    pub fn run(&mut self, groups: Range<u64>) {
        let Invocation { code, launch, header, words, workspace: Some(workspace), .. } = self
        else {
            return;
        };
        assert!(groups.end <= header.num_groups.iter().product(), "a group is outside the range");
        let at = |offset| workspace.head().wrapping_add(offset as usize);
        let local = at(LOCAL_MARGIN_BYTES);
        let scratch = at(SCRATCH_OFFSET);
        let end = workspace.end();
        let header = &raw mut *header;
        let stack = end.addr() - workspace.stack_bytes()..end.addr();
        // SAFETY: The code suits the launch by the contract of `new`, and the launch keeps its
        // arguments' memory alive. The workspace has the layout and the sizes that the code asks
        // for. What the kernel does with its pointers is the application's responsibility.
        let call = || unsafe {
            (code.entry)(header, words.as_ptr(), local, scratch, end, groups.start, groups.end)
        };
        let run = || Running { code, launch, header, stack }.during(|| workspace.run(call));
        match &launch.lineage {
            None => run(),
            Some(lineage) => crate::device_queue::serve(lineage, run),
        }
    }
}

impl Drop for Invocation<'_> {
    fn drop(&mut self) {
        let kept =
            self.workspace.take().filter(|own| own.head_bytes() + own.stack_bytes() <= KEPT_BYTES);
        // Exit handlers run after their thread's variables are gone.
        let _ = WORKSPACE.try_with(|slot| slot.set(kept));
    }
}

/// This thread's workspace, or a larger one.
fn workspace(scratch: u64, stack: u64) -> Result<OwnStack> {
    let private = scratch.saturating_add(stack);
    ensure!(
        private <= MAX_PRIVATE_BYTES,
        OutOfResources,
        "a group needs {private} bytes of private memory, and the limit is {MAX_PRIVATE_BYTES}"
    );
    let head = (SCRATCH_OFFSET + scratch.max(USUAL_SCRATCH_BYTES)) as usize;
    let stack = (stack + STACK_MARGIN_BYTES).max(USUAL_STACK_BYTES) as usize;
    // A variable's first use registers its destructor, and the C library aborts if that fails.
    thread_local!(static IS_REGISTERED: Cell<bool> = const { Cell::new(false) });
    if !IS_REGISTERED.get() {
        heap::probe()?;
        IS_REGISTERED.set(true);
    }
    let kept = WORKSPACE.try_with(Cell::take).ok().flatten();
    match kept.filter(|own| own.head_bytes() >= head && own.stack_bytes() >= stack) {
        Some(own) => Ok(own),
        None => OwnStack::new(head, stack),
    }
}
