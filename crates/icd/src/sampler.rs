//! Samplers.

use crate::ffi::Properties;
use crate::prelude::*;
use cruller_runtime::{Addressing, Filter, Header, Sampler};

const ADDRESSING_MODES: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

const FILTER_MODES: [(cl_filter_mode, Filter); 2] =
    [(CL_FILTER_NEAREST, Filter::Nearest), (CL_FILTER_LINEAR, Filter::Linear)];

fn decode<T: Copy>(table: &[(u32, T)], value: u64) -> Result<T> {
    let found = table.iter().find(|entry| u64::from(entry.0) == value);
    found.map(|entry| entry.1).ok_or_else(|| error!(InvalidValue, "{value:#x} is no sampler mode"))
}

fn encode<T: PartialEq>(table: &[(u32, T)], mode: T) -> u32 {
    table.iter().find(|entry| entry.1 == mode).map_or(0, |entry| entry.0)
}

fn new_sampler(
    context: Handle<Context>,
    [normalised, addressing, filter]: [u64; 3],
    properties: Vec<u64>,
) -> Result<Arc<Sampler>> {
    Ok(Arc::new(Sampler {
        header: Header::default(),
        context: context.owned()?,
        normalised: decode(&[(CL_FALSE, false), (CL_TRUE, true)], normalised)?,
        addressing: decode(&ADDRESSING_MODES, addressing)?,
        filter: decode(&FILTER_MODES, filter)?,
        properties,
    }))
}

pub extern "C" fn clCreateSampler(
    context: Handle<Context>,
    normalised: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    status: Out<cl_int>,
) -> Handle<Sampler> {
    create("clCreateSampler", status, || {
        new_sampler(context, [normalised, addressing, filter].map(u64::from), Vec::new())
    })
}

pub extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: PropertyList,
    status: Out<cl_int>,
) -> Handle<Sampler> {
    create("clCreateSamplerWithProperties", status, || {
        let defaults = [
            (CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
            (CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
            (CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
        ];
        let properties = Properties::read(
            properties,
            &defaults.map(|(name, _)| name.into()),
            Code::InvalidValue,
        )?;
        let modes = defaults.map(|(name, default)| properties.get(name).unwrap_or(default.into()));
        new_sampler(context, modes, properties.raw)
    })
}

pub extern "C" fn clRetainSampler(sampler: Handle<Sampler>) -> cl_int {
    entry("clRetainSampler", || sampler.retain())
}

pub extern "C" fn clReleaseSampler(sampler: Handle<Sampler>) -> cl_int {
    entry("clReleaseSampler", || sampler.release())
}

pub extern "C" fn clGetSamplerInfo<'v>(
    sampler: Handle<Sampler>,
    query: cl_sampler_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetSamplerInfo", || {
        let sampler = sampler.get()?;
        let answer = Answer(room, value, size);
        match query {
            CL_SAMPLER_REFERENCE_COUNT => answer.references(&sampler),
            CL_SAMPLER_CONTEXT => answer.object(&sampler.context),
            CL_SAMPLER_NORMALIZED_COORDS => answer.flag(sampler.normalised),
            CL_SAMPLER_ADDRESSING_MODE => {
                answer.uint(encode(&ADDRESSING_MODES, sampler.addressing))
            }
            CL_SAMPLER_FILTER_MODE => answer.uint(encode(&FILTER_MODES, sampler.filter)),
            CL_SAMPLER_PROPERTIES => answer.list(&sampler.properties),
            _ => unknown(query),
        }
    })
}
