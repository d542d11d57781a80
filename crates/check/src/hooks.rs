//! The host functions that instrumented code calls.
//!
//! Every parameter and result is an `I64`. All but `enter` take the checker and the work-item's
//! linear local id first.

use crate::checker::Checker;
use crate::objects::TAG_SHIFT;
use crate::request::{Fault, Request};
use cruller_ir::Space;
use std::cell::Cell;

/// A sampler with any of these bits may rightly ask for a pixel outside the image: it has an
/// addressing mode, or a linear filter, which also fetches neighbours that have no weight.
const LEAVES_IMAGE: u64 = 0x2e;

thread_local!(pub static CURRENT: Cell<u64> = const { Cell::new(0) });

extern "C" fn enter() -> u64 {
    CURRENT.get()
}

/// A word that the kernel which runs on this thread hands to the runtime, without the tag that it may have.
pub fn untagged(word: u64) -> u64 {
    // SAFETY: It is set only while `run_group` waits for the kernel, whose call this is part of.
    unsafe { (CURRENT.get() as *const Checker).as_ref() }
        .map_or(word, |checker| checker.untagged(word))
}

macro_rules! hooks {
    ($($(#[$doc:meta])* $variant:ident($checker:ident, $item:pat $(, $parameter:ident)*) $body:block)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Hook {
            /// Gives the checker that runs on this thread.
            Enter,
            $($(#[$doc])* $variant,)*
        }

        impl Hook {
            pub fn name(self) -> &'static str {
                match self {
                    Hook::Enter => "cruller_check_Enter",
                    $(Hook::$variant => concat!("cruller_check_", stringify!($variant)),)*
                }
            }
        }

        /// The address of the host function with this name.
        pub fn host_function(name: &str) -> Option<u64> {
            $(if name == Hook::$variant.name() {
                unsafe extern "C" fn hook(checker: *mut Checker, item: u64 $(, $parameter: u64)*) -> u64 {
                    // SAFETY: The pointer is from `enter`, so it is that of the checker whose
                    // `run_group` is under way on this thread, and which nothing else is using.
                    let $checker = unsafe { &mut *checker };
                    let $item = item as u32;
                    $body.into()
                }
                return Some(hook as *const () as u64);
            })*
            (name == Hook::Enter.name()).then_some(enter as *const () as u64)
        }
    };
}

hooks! {
    /// Gives a pointer to an object. A private variable becomes uninitialised.
    Object(checker, item, tag) { checker.pointer_to(tag as usize, item) }
    /// A private variable comes into being anew.
    Begin(checker, item, pointer) { checker.pointer_to((pointer >> TAG_SHIFT) as usize, item) }
    /// A private variable's block or function ends.
    End(checker, item, pointer) {
        checker.end((pointer >> TAG_SHIFT) as usize, item);
        0u64
    }
    /// Gives the address to load from, with the top bit set if what is there is uninitialised.
    Load(checker, item, site, pointer, shape) {
        checker.load(Request::new(item, site, pointer, shape))
    }
    /// Gives a pointer that was just loaded, with a tag if it can have one.
    Adopt(checker, _, pointer) { checker.adopt(pointer) }
    /// Stores the bits. The taint is in the upper half of the shape.
    Store(checker, item, site, pointer, shape, bits) {
        checker.store(Request::new(item, site, pointer, shape), bits, (shape >> 32) as u32);
        0u64
    }
    /// Gives the address to operate on, as for a load.
    Atomic(checker, item, site, pointer, shape) {
        checker.update(Request::new(item, site, pointer, shape))
    }
    /// Comes before a pixel is read. A sampler of 0 is none.
    ReadPixel(checker, item, site, image, sampler, x, y, z) {
        if sampler & LEAVES_IMAGE == 0 {
            checker.pixel(item, site as u32, image, [x, y, z], false);
        }
        0u64
    }
    /// Comes before a pixel is written.
    WritePixel(checker, item, site, image, x, y, z) {
        checker.pixel(item, site as u32, image, [x, y, z], true);
        0u64
    }
    /// Takes an index into [`Space::ALL`].
    InSpace(checker, item, pointer, space) {
        checker.space_of(pointer, item) == Space::ALL[space as usize]
    }
    /// Comes just before a barrier.
    Arrive(checker, item, site, flags, turns) {
        checker.gathering.arrive((item, site as u32), flags, turns);
        0u64
    }
    /// Comes just after a barrier.
    Depart(checker, _) {
        let opening = checker.gathering.depart();
        checker.pass(opening);
        0u64
    }
    SubGroupBarrier(checker, item) {
        checker.clock.sub_group_barrier(item);
        0u64
    }
    Fence(checker, _) {
        checker.clock.fence();
        0u64
    }
    /// Takes an index into [`Fault::ALL`].
    Fault(checker, item, site, fault, taint) {
        checker.fault(Fault::ALL[fault as usize], item, site as u32, taint as u32);
        0u64
    }
}
