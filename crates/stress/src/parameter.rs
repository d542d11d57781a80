//! The parameters that a kernel may have, and what a launch passes for each.

use crate::evaluate::TICKET;
use crate::model::*;
use crate::number::{Type, UINT, ULONG};
use crate::sparse;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parameter {
    Output(usize),
    Counters,
    Input(usize),
    Scalar(usize),
    Base(usize),
    /// All the bases, in a struct that is passed by value.
    Bases,
    /// The same struct in a buffer.
    StoredBases,
    Keys(usize),
    /// A buffer over the sparse mapping, as far as the launch reads it.
    Far,
    FarStart,
    /// A struct of host pointers: to both outputs, to the sparse mapping and to its own copy.
    View,
    /// The same struct in a buffer.
    Views,
    /// The same buffer, as integers.
    Addresses,
    /// The address of the first output, as an integer.
    Address,
    Locks,
    Guarded,
    Flags,
    Payloads,
    /// The two ends of one pipe.
    Sink,
    Tap,
}

/// What is passed for a parameter.
pub enum Argument {
    /// The components of a value.
    Value(Type, Vec<u64>),
    /// So many elements, in which the pattern repeats.
    Buffer { ty: Type, pattern: Vec<u64>, length: usize },
    /// Something that depends on the host's addresses, so that no file can hold it.
    Host,
}

impl Argument {
    /// Those of a buffer.
    pub fn elements(&self) -> Vec<u64> {
        let Argument::Buffer { pattern, length, .. } = self else { return Vec::new() };
        pattern.iter().copied().cycle().take(*length).collect()
    }
}

impl Parameter {
    #[rustfmt::skip]
    pub const ALL: [Parameter; 29] = {
        use Parameter::*;
        [
            Output(0), Output(1), Counters, Input(0), Input(1), Scalar(0), Scalar(1),
            Base(0), Base(1), Base(2), Base(3), Bases, StoredBases, Keys(0), Keys(1), Keys(2), Keys(3),
            Far, FarStart, View, Views, Addresses, Address, Locks, Guarded, Flags, Payloads, Sink, Tap,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            Parameter::Output(index) => ["out0", "out1"][index],
            Parameter::Counters => "counters",
            Parameter::Input(index) => ["in0", "in1"][index],
            Parameter::Scalar(index) => ["n0", "n1"][index],
            Parameter::Base(index) => ["base64", "base32", "base16", "base8"][index],
            Parameter::Bases => "bases",
            Parameter::StoredBases => "stored_bases",
            Parameter::Keys(index) => ["keys64", "keys32", "keys16", "keys8"][index],
            Parameter::Far => "far",
            Parameter::FarStart => "far_start",
            Parameter::View => "view",
            Parameter::Views => "views",
            Parameter::Addresses => "addresses",
            Parameter::Address => "address",
            Parameter::Locks => "locks",
            Parameter::Guarded => "guarded",
            Parameter::Flags => "flags",
            Parameter::Payloads => "payloads",
            Parameter::Sink => "sink",
            Parameter::Tap => "tap",
        }
    }

    /// Whether it passes pointers that only system SVM lets a kernel follow.
    pub fn holds_pointers(self) -> bool {
        use Parameter::*;
        matches!(self, View | Views | Addresses | Address)
    }
}

impl Case {
    /// A parameter's type in OpenCL C.
    pub(crate) fn type_of(&self, parameter: Parameter) -> String {
        use Parameter::*;
        let restrict = if self.restricts_inputs { "restrict" } else { "" };
        match parameter {
            Output(_) => format!("global {} *", self.output),
            Counters | Guarded | Payloads => "global uint *".into(),
            Locks | Flags => "volatile global uint *".into(),
            Input(index) => format!("global const {} *{restrict}", self.inputs[index].0),
            Scalar(_) => "uint".into(),
            Base(index) => self.base_types[index].to_string(),
            Bases => "struct Bases".into(),
            StoredBases if self.restricts_inputs => "constant struct Bases *".into(),
            StoredBases => "global const struct Bases *".into(),
            Keys(index) => format!("global const {} *", self.base_types[index]),
            Far => format!("global const {} *", self.far_element),
            FarStart => self.far_index.to_string(),
            View => "struct View".into(),
            Views => "global const struct View *".into(),
            Addresses => "global const ulong *".into(),
            Address => "ulong".into(),
            Sink => "write_only pipe uint".into(),
            Tap => "read_only pipe uint".into(),
        }
    }

    pub(crate) fn argument(&self, parameter: Parameter, launch: &Launch) -> Argument {
        use Parameter::*;
        let repeating = |ty, pattern, length| Argument::Buffer { ty, pattern, length };
        let whole = |ty, content: Vec<u64>| repeating(ty, content.clone(), content.len());
        let [of64, of32, of16, of8] = launch.bases;
        let packed_bases = vec![of64, of32 | of16 << 32 | of8 << 48];
        match parameter {
            Output(_) => repeating(self.output, (0..7).collect(), launch.items() * self.cells),
            Counters => repeating(UINT, vec![0], TICKET + 2),
            Input(index) => {
                repeating(self.inputs[index].0, self.inputs[index].1.clone(), INPUT_LENGTH)
            }
            Scalar(index) => Argument::Value(UINT, vec![launch.scalars[index].into()]),
            Base(index) => Argument::Value(self.base_types[index], vec![launch.bases[index]]),
            Bases => Argument::Value(ULONG.times(2), packed_bases),
            StoredBases => whole(ULONG, packed_bases),
            Keys(base) => {
                let keys = (0..).map_while(|index| self.key(launch, base, index));
                whole(self.base_types[base], keys.collect())
            }
            Far if launch.far_start == 0 => {
                let element = |index| sparse::element(self.far_element, 0, index);
                let pattern = (0..sparse::PERIOD).filter_map(element).collect();
                repeating(self.far_element, pattern, sparse::WINDOW as usize)
            }
            FarStart => Argument::Value(self.far_index, vec![launch.far_start]),
            Far | View | Views | Addresses | Address | Sink | Tap => Argument::Host,
            Locks => whole(
                UINT,
                (0..2 * LOCKS).map(|word| Locked::first_value(word / 2, launch)).collect(),
            ),
            Guarded => repeating(UINT, vec![0], LOCKS * COUNTERS),
            Flags | Payloads => repeating(UINT, vec![0], launch.items()),
        }
    }

    /// An element of the keys above a base. They suffice for any id, output or small array.
    pub(crate) fn key(&self, launch: &Launch, base: usize, index: usize) -> Option<u64> {
        let length = (launch.items() * self.cells).clamp(MAX_GROUP, MAX_ITEMS).next_multiple_of(8);
        let key = i128::from(launch.bases[base]) + (index ^ KEY_SHUFFLE) as i128;
        (index < length).then(|| self.base_types[base].wrap(key))
    }
}
