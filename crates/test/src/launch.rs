//! Runs one test's kernel once, and gathers its outputs.

use crate::format::{Kind, Test};
use crate::opencl::{Program, Session};
use std::collections::BTreeMap;

/// Bytes for some of a test's arguments, by index.
pub type Contents = BTreeMap<u32, Vec<u8>>;

/// Launches `kernel` with every value, buffer and image starting as in `initial`.
pub fn launch(
    session: &Session,
    program: &Program,
    kernel: &str,
    test: &Test,
    initial: &Contents,
) -> Result<Contents, String> {
    let kernel = program.kernel(kernel).map_err(|error| error.to_string())?;
    let mut memories = BTreeMap::new();
    let mut samplers = Vec::new();
    for (&index, argument) in &test.arguments {
        let bytes = initial.get(&index).map_or(&[][..], Vec::as_slice);
        let mut pass = |memory| kernel.set_memory(index, memories.entry(index).or_insert(memory));
        let result = match argument.kind {
            Kind::Value => kernel.set_bytes(index, bytes),
            Kind::Null(local_bytes) => kernel.set_null(index, local_bytes),
            Kind::Buffer => session.buffer(bytes).and_then(&mut pass),
            Kind::Image(format) => {
                session.image(format, argument.output.is_some(), bytes).and_then(&mut pass)
            }
            Kind::Sampler(sampling) => session
                .sampler(sampling)
                .and_then(|sampler| kernel.set_sampler(index, samplers.push_mut(sampler))),
        };
        result.map_err(|error| format!("argument {index}: {error}"))?;
    }
    // The checker is to take an output's poison for what it is: no value.
    if session.reports().is_some() {
        for (_, memory) in
            memories.iter().filter(|(index, _)| test.arguments[index].input.is_none())
        {
            session.disown_content(memory).map_err(|error| error.to_string())?;
        }
    }
    session.launch(&kernel, &test.range).map_err(|error| error.to_string())?;
    let outputs = memories.iter().filter(|(index, _)| test.arguments[index].output.is_some());
    let read: Result<_, crate::opencl::Error> =
        outputs.map(|(&index, memory)| Ok((index, session.read(memory)?))).collect();
    read.map_err(|error| error.to_string())
}
