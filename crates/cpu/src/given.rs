//! A launch in the terms of the optimiser's analyses.

use cruller_opt::given::{Given, Grid};
use cruller_runtime::{Argument, Launch};

pub fn grid(launch: &Launch) -> Grid {
    Grid { offset: launch.range.offset, global: launch.range.global, local: launch.range.local }
}

pub fn arguments(launch: &Launch) -> Vec<Given<'_>> {
    let given = launch.arguments.iter().map(|argument| match argument {
        Argument::Bits(bits)
        | Argument::Shared(bits, _)
        | Argument::Memory { address: bits, .. } => Given::Bits(*bits),
        Argument::Bytes(bytes) => Given::Bytes(bytes.bytes()),
        Argument::Local(_) => Given::Bytes(&[]),
    });
    given.collect()
}
