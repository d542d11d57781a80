//! An image as a GPU's kernels get it.

use crate::card::Card;
use crate::driver::{Pixels, Sampling, call};
use crate::memory::Block;
use cruller_ir::ImageDescriptor;
use cruller_runtime::backend::Allocation;
use cruller_runtime::{Image, ImageType, Result};
use std::sync::Arc;

/// The objects of [`ImageDescriptor::textures`].
struct Textures {
    card: Arc<Card>,
    handles: [u64; 2],
}

/// The descriptor of the copy at `address`, with textures if they are wanted and the GPU can make them.
pub fn descriptor(
    card: &Arc<Card>,
    image: &Image,
    address: u64,
    wants_textures: bool,
) -> Result<ImageDescriptor> {
    let plain = ImageDescriptor { data: address, ..image.descriptor };
    let Some(pixels) =
        pixels(&plain).filter(|_| wants_textures && image.image_type == ImageType::D2)
    else {
        return Ok(plain);
    };
    let textures = image.attachment(address, || Textures::new(card, &pixels))?;
    Ok(ImageDescriptor { textures: textures.handles, ..plain })
}

/// The address of a whole descriptor in the GPU's memory.
pub fn stored_descriptor(card: &Arc<Card>, image: &Image, address: u64) -> Result<u64> {
    let descriptor = descriptor(card, image, address, true)?;
    let store = || {
        // SAFETY: The descriptor is integers without padding.
        let bytes: [u8; size_of::<ImageDescriptor>()] = unsafe { std::mem::transmute(descriptor) };
        let block = Block::new(card, bytes.len() as u64)?;
        block.write(0, &bytes).map(|()| block)
    };
    Ok(image.attachment(address, store)?.address())
}

/// Nothing if the texture units cannot filter this format.
fn pixels(image: &ImageDescriptor) -> Option<Pixels> {
    const ROWS_IN_LINEAR_MEMORY: u32 = 3;
    const SRGB_ORDERS: std::ops::RangeInclusive<u32> = 0x10bf..=0x10c2;
    // OpenCL's normalised and floating-point types, and CUDA's names for their channels.
    let (format, bytes) = match image.channel_type {
        _ if SRGB_ORDERS.contains(&image.channel_order) => return None,
        0x10d0 => (0x08, 1),
        0x10d1 => (0x09, 2),
        0x10d2 => (0x01, 1),
        0x10d3 => (0x02, 2),
        0x10dd => (0x10, 2),
        0x10de => (0x20, 4),
        _ => return None,
    };
    Some(Pixels {
        kind: ROWS_IN_LINEAR_MEMORY,
        address: image.data,
        format,
        channels: image.pixel_size / bytes,
        width: image.width.into(),
        height: image.height.into(),
        pitch: image.row_pitch,
        ..Pixels::default()
    })
}

impl Textures {
    /// The driver refuses rows that are not aligned. The handles are then 0, and kernels filter by themselves.
    fn new(card: &Arc<Card>, pixels: &Pixels) -> Result<Textures> {
        const EDGE_AND_BORDER: [u32; 2] = [1, 3];
        const LINEAR: u32 = 1;
        let current = card.enter()?;
        let mut made = Textures { card: card.clone(), handles: [0; 2] };
        let outcome =
            made.handles.iter_mut().zip(EDGE_AND_BORDER).try_for_each(|(handle, mode)| {
                let sampling =
                    Sampling { addressing: [mode; 3], filter: LINEAR, ..Sampling::default() };
                // SAFETY: The context is current, and the pixels outlive the object.
                unsafe {
                    call!(
                        current.driver,
                        cuTexObjectCreate(handle, pixels, &sampling, std::ptr::null())
                    )
                }
            });
        Ok(if outcome.is_ok() { made } else { Textures { card: card.clone(), handles: [0; 2] } })
    }
}

impl Drop for Textures {
    fn drop(&mut self) {
        for handle in self.handles.into_iter().filter(|&handle| handle != 0) {
            // SAFETY: A launch keeps its images alive, so none uses the object.
            self.card.release(|driver| unsafe { (driver.cuTexObjectDestroy)(handle) });
        }
    }
}
