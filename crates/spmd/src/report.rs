//! What the vectoriser decided, for `cruller explain`.

use cruller_ir::Loc;
use std::collections::BTreeSet;
use std::fmt;

/// A finding at one place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    Uniform {
        store: bool,
    },
    Consecutive {
        store: bool,
    },
    Strided {
        store: bool,
        bytes: i64,
    },
    /// Consecutive or not, as a test at run time finds.
    Tested {
        store: bool,
    },
    /// The same for all lanes or not, as a test at run time finds.
    TestedUniform,
    /// Moved together with the other fields of its struct or vector.
    Bundled {
        store: bool,
    },
    Gather,
    Scatter,
    UniformBranch,
    /// Uniform when a test at the start of the region passes.
    GuessedBranch,
    DivergentBranch,
    DivergentLoop,
    CombinedAtomic,
    SerialAtomic,
    SerialCall,
    VectorCall,
    /// A work-item's own loop whose iterations are lanes, perhaps after a test of its addresses.
    OwnLoop {
        width: u16,
        is_tested: bool,
    },
    /// One whose branches are tested for so many iterations at once, which are passed over if none is taken.
    SkippingLoop {
        width: u16,
    },
    /// With the number of values that each item saves.
    Barrier {
        saved: usize,
    },
}

/// Why a kernel runs one work-item at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Requested,
    NoVectors,
    Irreducible,
    SpinLock,
    OneItem,
    PrivateMemory,
    TooLarge,
    Cheaper,
    OwnLoops,
}

/// How a kernel was compiled.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Work-items per row of a tile.
    pub width: u16,
    /// The most rows in a tile.
    pub rows: u16,
    /// Whether more rows should be faster, but would have taken longer to compile.
    pub has_rows_to_gain: bool,
    /// The dimension that the lanes run along, or `None` for the linear local id.
    pub dimension: Option<usize>,
    /// Whether neighbouring groups run as one.
    pub merges_groups: bool,
    /// Whether the iterations of some loop are lanes.
    pub has_own_loops: bool,
    pub obstacle: Option<Obstacle>,
    pub notes: BTreeSet<(Loc, Note)>,
}

impl Report {
    pub(crate) fn add(&mut self, loc: Loc, note: Note) {
        if loc.is_known() {
            self.notes.insert((loc, note));
        }
    }
}

impl Note {
    /// Whether it is a likely cause of slowness.
    pub fn is_costly(self) -> bool {
        matches!(
            self,
            Note::Gather
                | Note::Scatter
                | Note::DivergentLoop
                | Note::SerialAtomic
                | Note::SerialCall
                | Note::Strided { .. }
        )
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let access = |store: bool| if store { "store" } else { "load" };
        match *self {
            Note::Uniform { store } => {
                write!(f, "uniform {}: one address for all lanes", access(store))
            }
            Note::Consecutive { store } => write!(f, "consecutive {}", access(store)),
            Note::Strided { store, bytes } => {
                write!(f, "strided {}: lanes are {bytes} bytes apart", access(store))
            }
            Note::Tested { store } => {
                write!(f, "{} that is tested for being consecutive each time", access(store))
            }
            Note::TestedUniform => f.write_str("load that is tested for being uniform each time"),
            Note::Bundled { store } => {
                write!(f, "bundled {}: neighbouring fields move together", access(store))
            }
            Note::Gather => f.write_str("gather: each lane loads from its own address"),
            Note::Scatter => f.write_str("scatter: each lane stores to its own address"),
            Note::UniformBranch => f.write_str("uniform branch"),
            Note::GuessedBranch => {
                f.write_str("branch that needs a mask only where its lanes disagree")
            }
            Note::DivergentBranch => f.write_str("divergent branch: both sides run, under masks"),
            Note::DivergentLoop => {
                f.write_str("divergent loop: it runs until its slowest lane is done")
            }
            Note::CombinedAtomic => f.write_str("atomic on one address, combined for all lanes"),
            Note::SerialAtomic => f.write_str("atomic that runs one lane at a time"),
            Note::SerialCall => {
                f.write_str("call that is not inlined, and runs one lane at a time")
            }
            Note::VectorCall => {
                f.write_str("call that is not inlined, and runs for all lanes at once")
            }
            Note::OwnLoop { width, is_tested } => {
                let condition =
                    if is_tested { ", if a test finds that they do not overlap" } else { "" };
                write!(f, "vectorised loop: {width} iterations run at once{condition}")
            }
            Note::SkippingLoop { width } => {
                write!(
                    f,
                    "loop that passes over {width} iterations at once while none has an effect"
                )
            }
            Note::Barrier { saved } => write!(
                f,
                "barrier: each work-item saves {saved} value{}",
                if saved == 1 { "" } else { "s" }
            ),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Obstacle::Requested => "that width was asked for",
            Obstacle::NoVectors => "the target has no vectors",
            Obstacle::Irreducible => "a `goto` enters a loop in the middle",
            Obstacle::SpinLock => {
                "a loop waits for another work-item, which would deadlock in lockstep"
            }
            Obstacle::OneItem => "a group has one work-item",
            Obstacle::PrivateMemory => {
                "its private variables are too large to have one copy per lane"
            }
            Obstacle::TooLarge => "as vector code it would take too long to compile",
            Obstacle::OwnLoops => "the iterations of its own loops make better lanes",
            Obstacle::Cheaper => {
                "its gathers, scatters, atomics or calls would cost more than vectors save"
            }
        })
    }
}
