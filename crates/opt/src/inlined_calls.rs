//! Remembers, for a debugger, which call each inlined operation came with.

use cruller_ir::debug::{FIRST_INLINED_FILE, InlinedCall};
use cruller_ir::{Function, Loc};
use rustc_hash::FxHashMap;

/// A copy of `callee` whose locations say that it was called at `call`. It adds to `calls`.
pub fn called_at(callee: &Function, call: Loc, calls: &mut Vec<InlinedCall>) -> Function {
    let mut site = Site { function: &callee.name, call, calls, files: FxHashMap::default() };
    let mut copy = callee.clone();
    for loc in copy.locs_mut().filter(|loc| loc.is_known()) {
        *loc = site.within(*loc);
    }
    copy
}

struct Site<'a> {
    function: &'a str,
    call: Loc,
    calls: &'a mut Vec<InlinedCall>,
    /// What each of the callee's files has become.
    files: FxHashMap<u16, u16>,
}

impl Site<'_> {
    fn within(&mut self, loc: Loc) -> Loc {
        if let Some(&file) = self.files.get(&loc.file) {
            return Loc { file, ..loc };
        }
        let inlined = match loc.inlined(self.calls).cloned() {
            Some(inner) => InlinedCall { call: self.within(inner.call), ..inner },
            None => InlinedCall { function: self.function.into(), file: loc.file, call: self.call },
        };
        // Once the numbers run out, further calls have no frames of their own.
        let Ok(file) = u16::try_from(usize::from(FIRST_INLINED_FILE) + self.calls.len()) else {
            return self.call;
        };
        self.calls.push(inlined);
        self.files.insert(loc.file, file);
        Loc { file, ..loc }
    }
}
