//! Numbers the places where something is checked, once for each chain of calls that leads there.
//!
//! Kernels do not recurse, so the chains can be counted. A function owns a range of numbers, in
//! which each check takes one and each call takes as many as its callee owns. At run time a
//! function is told where its range starts, and a number can be followed back down the calls.

use cruller_ir::{FuncId, Loc, SecondaryMap};

/// A check and the calls that led to it. 0 is none, so that it can stand for "no taint".
pub type Site = u32;

/// The number of the kernel's first site.
pub const FIRST_SITE: Site = 1;

#[derive(Clone, Debug)]
pub enum Role {
    Check,
    /// The source of the taint of a variable that lives in registers.
    Variable(String),
    Call(FuncId),
}

/// The sites of one function, counted from the start of its range.
#[derive(Clone, Debug, Default)]
pub struct Range {
    function: String,
    entries: Vec<(u64, Loc, Role)>,
    pub length: u64,
}

impl Range {
    pub fn new(function: &str) -> Range {
        Range { function: function.to_owned(), ..Range::default() }
    }

    /// Reserves `count` numbers, and gives the first.
    pub fn add(&mut self, loc: Loc, role: Role, count: u64) -> u64 {
        let first = self.length;
        self.entries.push((first, loc, role));
        self.length = first.saturating_add(count);
        first
    }
}

/// What a site stands for.
#[derive(Debug, Default)]
pub struct Trace<'a> {
    /// Places in the user's source and their functions, innermost first.
    pub frames: Vec<(Loc, &'a str)>,
    pub variable: Option<&'a str>,
}

impl Trace<'_> {
    pub fn loc(&self) -> Loc {
        self.frames.first().map(|frame| frame.0).unwrap_or_default()
    }
}

#[derive(Debug, Default)]
pub struct Sites(pub SecondaryMap<FuncId, Range>);

impl Sites {
    pub fn trace(&self, kernel: FuncId, site: Site) -> Trace<'_> {
        let mut range = &self.0[kernel];
        let mut number = site.wrapping_sub(FIRST_SITE).into();
        let mut trace = Trace::default();
        while let Some((first, loc, role)) =
            range.entries[..range.entries.partition_point(|entry| entry.0 <= number)].last()
        {
            if loc.is_known() {
                trace.frames.insert(0, (*loc, &range.function));
            }
            match role {
                Role::Call(callee) => (range, number) = (&self.0[*callee], number - first),
                Role::Variable(name) => return Trace { variable: Some(name), ..trace },
                Role::Check => break,
            }
        }
        trace
    }
}
