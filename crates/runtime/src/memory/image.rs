//! Images: their shapes, their creation, and regions of pixels.

use super::storage::Storage;
use super::{Format, Mem, MemFlags, Region};
use crate::os::{HostBlock, HostPointer};
use crate::sync::Mutex;
use crate::{Command, Context, Result, bail, ensure, error};
use cruller_ir::{ImageDescriptor, ImageKind};
use std::any::Any;
use std::sync::Arc;

/// A GPU's texture units need rows that are a multiple of this apart.
const TEXTURE_PITCH: u64 = 32;

/// The kinds of image that an application can make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageType {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D3,
}

impl ImageType {
    /// The greatest width, height, and depth or number of layers.
    pub const fn max_size(self) -> [u64; 3] {
        const SIDE: u64 = 16384;
        const LAYERS: u64 = 2048;
        match self {
            ImageType::D1 => [SIDE, 1, 1],
            ImageType::D1Buffer => [1 << 27, 1, 1],
            ImageType::D1Array => [SIDE, 1, LAYERS],
            ImageType::D2 => [SIDE, SIDE, 1],
            ImageType::D2Array => [SIDE, SIDE, LAYERS],
            ImageType::D3 => [2048; 3],
        }
    }

    pub fn has_height(self) -> bool {
        self.max_size()[1] > 1
    }

    /// Whether it has a depth or layers.
    pub fn has_slices(self) -> bool {
        self.max_size()[2] > 1
    }
}

/// The image that an application asks for.
#[derive(Clone, Copy, Debug)]
pub struct ImageShape {
    pub image_type: ImageType,
    pub format: Format,
    /// The width, height, and depth or number of layers; 1 where the type has none.
    pub size: [u64; 3],
    /// The row and slice pitch of the given data, or 0 for no gaps.
    pub pitches: [u64; 2],
}

/// What an image has beyond a buffer.
pub struct Image {
    pub image_type: ImageType,
    pub format: Format,
    /// Its `data` is the address on the host.
    pub descriptor: ImageDescriptor,
    /// What devices keep for it, by the address of their copies.
    attachments: Mutex<Vec<(u64, Arc<dyn Any + Send + Sync>)>>,
}

impl Image {
    /// What `make` gave for the copy at `address`. It is dropped before that copy is.
    pub fn attachment<T: Any + Send + Sync>(
        &self,
        address: u64,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let mut attachments = self.attachments.lock();
        let own = attachments.iter().filter(|(own, _)| *own == address);
        if let Some(known) = own.filter_map(|(_, any)| any.clone().downcast().ok()).next() {
            return Ok(known);
        }
        let made = Arc::new(make()?);
        attachments.push((address, made.clone()));
        Ok(made)
    }

    /// Whether it can be a kernel's argument of this kind.
    pub(crate) fn suits(&self, kind: ImageKind) -> bool {
        kind == match (self.image_type, self.format.is_depth()) {
            (ImageType::D1, _) => ImageKind::D1,
            (ImageType::D1Buffer, _) => ImageKind::D1Buffer,
            (ImageType::D1Array, _) => ImageKind::D1Array,
            (ImageType::D2, false) => ImageKind::D2,
            (ImageType::D2, true) => ImageKind::D2Depth,
            (ImageType::D2Array, false) => ImageKind::D2Array,
            (ImageType::D2Array, true) => ImageKind::D2ArrayDepth,
            (ImageType::D3, _) => ImageKind::D3,
        }
    }

    /// The number of 32-bit values in a colour to fill it with.
    pub fn colour_components(&self) -> usize {
        if self.format.is_depth() { 1 } else { 4 }
    }

    fn size(&self) -> [u64; 3] {
        [self.descriptor.width, self.descriptor.height, self.descriptor.depth].map(u64::from)
    }

    fn pitches(&self) -> [u64; 2] {
        [self.descriptor.row_pitch, self.descriptor.slice_pitch]
    }
}

impl ImageShape {
    /// The pitches of the given data, checked and with the defaults filled in.
    fn given_pitches(&self, pixel: u64) -> Result<[u64; 2]> {
        let [row, slice] = self.pitches;
        let row = if row == 0 { self.size[0] * pixel } else { row };
        let valid = row >= self.size[0] * pixel && row.is_multiple_of(pixel);
        ensure!(valid, InvalidImageDescriptor, "{row} is no valid row pitch");
        let least = row.saturating_mul(self.size[1]);
        let slice = if slice == 0 || !self.image_type.has_slices() { least } else { slice };
        let valid = slice >= least && slice.is_multiple_of(row);
        ensure!(valid, InvalidImageDescriptor, "{slice} is no valid slice pitch");
        Ok([row, slice])
    }
}

impl Mem {
    /// Makes an image, with memory of its own or as a view of `parent`.
    pub fn image(
        context: &Arc<Context>,
        flags: MemFlags,
        shape: ImageShape,
        host: HostPointer,
        parent: Option<Arc<Mem>>,
        properties: Vec<u64>,
    ) -> Result<Arc<Mem>> {
        let ImageShape { image_type, format, size, .. } = shape;
        let pixel = format.pixel_bytes(image_type)?;
        let limit = image_type.max_size();
        let fits = (0..3).all(|axis| (1..=limit[axis]).contains(&size[axis]));
        ensure!(fits, InvalidImageSize, "the size {size:?} is not within {limit:?}");
        let given = shape.given_pitches(pixel)?;
        let (object, [row_pitch, slice_pitch]) = match parent {
            Some(parent) => parent.image_view(context, flags, &shape, given, host)?,
            None => Mem::image_storage(context, flags, &shape, pixel, given, host)?,
        };
        let descriptor = ImageDescriptor {
            data: object.host_address(),
            row_pitch,
            slice_pitch,
            width: size[0] as u32,
            height: size[1] as u32,
            depth: size[2] as u32,
            channel_order: format.order,
            channel_type: format.channel_type,
            pixel_size: pixel as u32,
            textures: [0; 2],
        };
        Ok(Arc::new(Mem {
            image: Some(Image { image_type, format, descriptor, attachments: Mutex::default() }),
            properties,
            ..object
        }))
    }

    fn image_storage(
        context: &Arc<Context>,
        flags: MemFlags,
        shape: &ImageShape,
        pixel: u64,
        given: [u64; 2],
        host: HostPointer,
    ) -> Result<(Mem, [u64; 2])> {
        ensure!(
            shape.image_type != ImageType::D1Buffer,
            InvalidImageDescriptor,
            "no buffer is given"
        );
        flags.check_host_pointer(host)?;
        let pointless = host.is_null() && shape.pitches != [0, 0];
        ensure!(!pointless, InvalidImageDescriptor, "there are pitches but no data");
        let [width, height, depth] = shape.size;
        let row = width * pixel;
        let pitch =
            if context.memories.is_empty() { row } else { row.next_multiple_of(TEXTURE_PITCH) };
        let pitches =
            if flags.contains(MemFlags::USE_HOST_PTR) { given } else { [pitch, pitch * height] };
        let bytes = pitches[1].saturating_mul(depth);
        let limit = context.max_allocation_bytes();
        ensure!(bytes <= limit, AllocationFailure, "an image of {bytes} bytes exceeds {limit}");
        let storage = Storage::new(context, flags, bytes, host, |block: &mut HostBlock| {
            for n in 0..height * depth {
                block.copy_from(
                    n * pitch,
                    host,
                    n % height * given[0] + n / height * given[1],
                    row,
                );
            }
        })?;
        Ok((Mem::over(context, flags, Arc::new(storage), bytes), pitches))
    }

    fn image_view(
        self: &Arc<Self>,
        context: &Context,
        flags: MemFlags,
        shape: &ImageShape,
        given: [u64; 2],
        host: HostPointer,
    ) -> Result<(Mem, [u64; 2])> {
        context.check_owns(&self.context, "memory object")?;
        let inherited = flags.inherit(self.flags)?;
        flags.check_host_pointer(host)?;
        let pitches = match (shape.image_type, &self.image) {
            (ImageType::D1Buffer | ImageType::D2, None) if self.is_buffer() => given,
            (ImageType::D2, Some(image)) if image.image_type == ImageType::D2 => {
                ensure!(shape.size == image.size(), InvalidImageDescriptor, "the sizes differ");
                let compatible = shape.format.can_view(image.format);
                ensure!(compatible, InvalidImageFormatDescriptor, "the formats are not compatible");
                image.pitches()
            }
            (wanted, _) => {
                bail!(InvalidImageDescriptor, "the object cannot back a {wanted:?} image")
            }
        };
        let bytes = pitches[1];
        ensure!(
            bytes <= self.size,
            InvalidImageSize,
            "the image needs {bytes} bytes, not {}",
            self.size
        );
        Ok((self.view(inherited, 0, bytes), pitches))
    }

    pub fn as_image(&self) -> Result<&Image> {
        self.image.as_ref().ok_or_else(|| error!(InvalidMemObject, "the object is not an image"))
    }

    /// A box of pixels. The API counts the layers of a 1D array in the second coordinate.
    pub fn pixel_region(self: &Arc<Self>, origin: [u64; 3], extent: [u64; 3]) -> Result<Region> {
        let image = self.as_image()?;
        let mut size = image.size();
        let mut pitches = image.pitches();
        if image.image_type == ImageType::D1Array {
            size = [size[0], size[2], 1];
            pitches = [pitches[1], 0];
        }
        let inside = |n: usize| extent[n] > 0 && origin[n].saturating_add(extent[n]) <= size[n];
        ensure!((0..3).all(inside), InvalidValue, "{extent:?} at {origin:?} is not in {size:?}");
        let in_bytes = |[x, y, z]: [u64; 3]| [x * u64::from(image.descriptor.pixel_size), y, z];
        Region::new(Some(self), in_bytes(origin), pitches, in_bytes(extent))
    }

    /// The application's memory that `pixels` of this image are read into or written from.
    pub fn host_pixels(
        &self,
        pixels: &Region,
        pointer: HostPointer,
        [row, slice]: [u64; 2],
    ) -> Result<Region> {
        let pitches = match self.as_image()?.image_type {
            ImageType::D1Array if slice != 0 => [slice, 0],
            image_type if image_type.has_slices() || slice == 0 => [row, slice],
            _ => bail!(InvalidValue, "the image has no slices, but a slice pitch is given"),
        };
        Region::host_box(pointer, [0; 3], pitches, pixels.extent())
    }

    /// The command that fills a box of pixels with a colour of floats or integers.
    pub fn fill_pixels(
        self: &Arc<Self>,
        origin: [u64; 3],
        extent: [u64; 3],
        colour: &[u32],
    ) -> Result<Command> {
        Command::fill(self.pixel_region(origin, extent)?, &self.as_image()?.format.pack(colour))
    }
}
